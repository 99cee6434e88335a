//! The account page, and the admin's page.

use super::*;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_person_manages_their_tokens_password_and_sign_ins() {
    let server = Server::start().await;
    let browser = Browser::start().await;
    browser.run("await context.addInitScript('window.confirm = () => true')").await;
    browser.sign_in(&server).await;
    browser.click("a:text-is('Account')").await;
    browser.fill("[name=name]", "Backup job").await;
    browser.press("Create token").await;
    let job = server.with_token(&browser.text("#new-token pre").await);
    job.get("/agents").await.ok();
    browser.click("tr:has-text('Backup job') button").await;
    browser.see("Token revoked.").await;
    job.get("/agents").await.problem(401);

    let phone = Session::of(&server).await;
    for (current, outcome) in [("a wrong one", "The current password is wrong."), (PASSWORD, "Password changed.")] {
        browser.fill("[name=current]", current).await;
        browser.fill("[name=new]", "another long password").await;
        browser.press("Change password").await;
        browser.see(outcome).await;
    }
    assert_eq!(phone.get("/pending").await.status, 303);
    server.sign_in(ADMIN_EMAIL, "another long password").await;
    browser.press("Sign out everywhere").await;
    browser.see("Forgot your password?").await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_admin_invites_a_person_and_disables_them() {
    let server = Server::start().await;
    let browser = Browser::start().await;
    browser.run("await context.addInitScript('window.confirm = () => true')").await;
    browser.sign_in(&server).await;
    browser.click("a:text-is('People')").await;
    let mut links = Vec::new();
    for email in ["first@example.com", "second@example.com"] {
        browser.fill("[name=email]", email).await;
        browser.press("Create invite").await;
        browser.see(&format!("Send this link to {email}")).await;
        links.push(browser.text("#new-invite pre").await);
    }
    browser.click("tr:has-text('second@') button").await;
    browser.see("Invite withdrawn.").await;
    assert_eq!(browser.goto(&links[1]).await, 403);

    browser.goto(&links[0]).await;
    browser.fill("[name=password]", PASSWORD).await;
    browser.press("Create account").await;
    browser.see("Get started").await;
    browser.see("graft setup hermes").await;
    assert!(!browser.text("nav").await.contains("People"));
    let invited = Session::of(&server.sign_in("first@example.com", PASSWORD).await).await;

    browser.press("Sign out").await;
    browser.see("Forgot your password?").await;
    browser.submit_sign_in(&server).await;
    browser.click("a:text-is('People')").await;
    browser.press("Disable").await;
    browser.see("Account disabled.").await;
    assert_eq!(invited.get("/pending").await.status, 303);
}
