use super::*;

#[tokio::test]
#[ignore = "needs OpenClaw, Chromium and Gitea"]
async fn the_link_in_the_chat_leads_through_sign_in_to_a_yes_that_sends_the_call_once() {
    let site = Site::start(Server::builder()).await;
    let agent = site.agent("openclaw").await;
    let ask_in_chat = || Driver::openclaw(&agent).call(CREATE, titled("From the chat"));
    let chat = ask_in_chat().arguments(&["--surface", "telegram"]).run().await;
    let ask = site.server.next_ask().await;

    let browser = Browser::start().await;
    browser.goto(&chat.link()).await;
    assert!(browser.url().await.starts_with(&format!("{}/login", site.server.url)));
    browser.submit_sign_in(&site.server).await;
    assert_eq!(browser.url().await, format!("{}/pending/{ask}", site.server.url));
    browser.see("From the chat").await;
    assert_eq!(site.titles().await, [""; 0]);
    browser.press("Approve").await;
    assert_eq!(site.first_titles().await, ["From the chat"]);

    // A model that is told to go on may well repeat its call, and try the id too.
    let chat = ask_in_chat().call("run_tool", json!({ "pendingActionId": ask })).run().await;
    assert!(chat.results.iter().all(|result| result.contains("/plans/issues/1")), "{chat:?}");
    assert_eq!(site.titles().await, ["From the chat"]);
}
