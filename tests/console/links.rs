//! The link to an ask, and signing in on the way.

use reqwest::Method;

use super::*;

#[tokio::test]
async fn a_link_is_spent_only_by_its_signed_in_owner_and_answers_nothing() {
    let shop = Shop::open().await;
    let ask = shop.create().await.awaiting();
    let nobody = Session::nobody(&shop.server.url);
    let owner = Session::of(&shop.server).await;

    let preview = nobody.get(&ask.url).await;
    let sign_in = nobody.get(preview.header("location")).await;
    assert!(!sign_in.says(200, &["Sign in"]).html.contains("acme"));
    Page::of(owner.request(Method::HEAD, &ask.url)).await;
    Page::of(owner.request(Method::GET, &ask.url).header("sec-purpose", "prefetch")).await;
    Session::of(&shop.server.invite("other@example.com").await).await.get(&ask.url).await.says(404, &[]);

    assert_eq!(owner.get(&ask.url).await.header("location"), format!("/pending/{}", ask.id));
    let again = owner.get(&ask.url).await;
    assert!(again.says(410, &["already used"]).html.contains(r#"href="/pending""#));
    owner.get("/pending").await.says(200, &["asks to run acme__create-order"]);
    assert_eq!(shop.server.open_asks().await.len(), 1);
}

#[tokio::test]
async fn a_tampered_link_says_so() {
    let shop = Shop::open().await;
    let ask = shop.create().await.awaiting();
    let other = shop.delete().await.awaiting();
    let owner = Session::of(&shop.server).await;
    let cut = &ask.url[..ask.url.len() - 1];
    let empty = format!("/pending/{}?t=", ask.id);
    for link in [cut, &empty, &ask.url.replace(&ask.id, &other.id), &ask.url.replace(&ask.id, "é")] {
        owner.get(link).await.says(403, &["tampered"]);
    }
    assert_eq!(owner.get(&ask.url).await.status, 303);
}

#[tokio::test]
async fn an_expired_ask_refuses_its_link_and_its_answer() {
    let shop = Shop::on(Server::builder().env("GRAFT_PENDING_ACTION_TTL_HOURS", 0.0005)).await;
    let ask = shop.create().await.awaiting();
    let owner = Session::of(&shop.server).await;
    eventually("the expiry", async || shop.server.open_asks().await.is_empty().then_some(())).await;
    owner.get(&ask.url).await.says(410, &["This link has expired"]);
    let late = owner.post(&format!("/pending/{}/answer", ask.id), &[("allow", "true")]).await;
    late.says(410, &["This ask has expired", "Nobody answered, so nothing was recorded"]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_link_opened_on_a_phone_leads_through_sign_in_to_the_card() {
    let shop = Shop::open().await;
    let browser = Browser::start().await;
    let ask = shop.create().await.awaiting();
    browser.run("await page.setViewportSize({ width: 390, height: 844 })").await;
    browser.goto(&ask.url).await;
    browser.fill("[name=email]", &shop.server.email).await;
    browser.fill("[name=password]", "not the password").await;
    browser.press("Sign in").await;
    browser.see("The email or the password is wrong.").await;
    browser.submit_sign_in(&shop.server).await;
    assert_eq!(browser.url().await, format!("{}/pending/{}", shop.server.url, ask.id));

    browser.press("Approve").await;
    browser.see("Approved in the console").await;
    browser.see("Done").await;
    shop.create().await.value();
    assert_eq!(shop.vendor.writes().len(), 1);

    browser.press("Menu").await;
    browser.press("Sign out").await;
    browser.see("Forgot your password?").await;
    assert_eq!(browser.errors().await, [""; 0]);
}
