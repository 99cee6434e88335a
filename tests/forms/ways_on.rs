//! No error page is a dead end.

use super::*;

#[tokio::test]
async fn a_used_link_says_so_and_leads_to_its_card() {
    let office = Office::open().await;
    let ask = office.ask("order").await;
    office.owner.get(&ask.url).await;
    let used = office.owner.get(&ask.url).await;
    assert!(links_to(used.says(410, &["already used"]), &format!("/pending/{}", ask.id)));
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_link_under_another_account_says_who_is_signed_in_and_opens_after_a_switch() {
    let office = Office::open().await;
    let ask = office.ask("order").await;
    let browser = Browser::start().await;
    browser.sign_in(&office.server.invite("other@example.com").await).await;
    assert_eq!(browser.goto(&ask.url).await, 404);
    browser.see("You are signed in as other@example.com").await;
    browser.look("link-of-another").await;
    browser.press("Sign in as someone else").await;
    browser.see("Forgot your password?").await;
    browser.submit_sign_in(&office.server).await;
    browser.see("Helper asks to run").await;
}

#[tokio::test]
async fn a_refused_form_has_the_menu_and_leads_back_to_its_page() {
    let office = Office::open().await;
    let setup = format!("{}/setup", office.agent_page());
    let rename = format!("{}/name", office.agent_page());
    let refused = office.post_from(&setup, &rename, &[("name", " ")]).await;
    assert!(links_to(refused.says(422, &["Connections", "Go back"]), &setup));
    assert!(links_to(&office.owner.post(&rename, &[("name", " ")]).await, &office.agent_page()));
    assert!(links_to(office.owner.get("/tools/nothing").await.says(404, &[ADMIN_EMAIL]), "/tools"));
}

#[tokio::test]
async fn loading_a_forms_address_leads_to_its_page_and_changes_nothing() {
    let office = Office::open().await;
    let connection = office.connection_page();
    let agent = office.agent_page();
    let forms = [(&*connection, "test"), (&connection, "revoke"), (&agent, "token"), ("/account", "tokens")];
    for (page, form) in forms {
        assert_eq!(office.owner.get(&format!("{page}/{form}")).await.header("location"), page);
    }
    assert!(office.vendor.requests().is_empty());
    office.ask("order").await;
}
