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

#[tokio::test]
#[ignore = "needs OpenClaw, Chromium and Gitea"]
async fn four_of_five_comments_are_sent_from_one_link_after_a_restart() {
    let mut site = Site::start(Server::builder()).await;
    site.gitea.post(&site.issues, titled("Release")).await;
    let comments = format!("{}/1/comments", site.issues);
    let agent = site.server.agent("openclaw").await;
    site.server.tool(&site.connection, "comment", &module("POST", &comments), &[&agent]).await;

    let bodies = ["The build is green", "Docs are ready", "Ship it on Friday", "Upgrade tested", "Notes are drafted"];
    let comment = |driver: Driver, body: &&str| driver.call("gitea__comment", json!({ "body": body }));
    let chat = bodies.iter().fold(Driver::openclaw(&agent), comment).run().await;
    assert!(chat.results.iter().all(|result| result.contains("awaiting_approval")), "{chat:?}");
    let asks = site.open_asks_of(&agent).await;
    assert_eq!(asks.len(), 5);
    site.server.restart().await;

    let browser = Browser::start().await;
    browser.run(AT_PHONE_WIDTH).await;
    browser.goto(&chat.link()).await;
    browser.submit_sign_in(&site.server).await;
    for body in bodies {
        browser.see(body).await;
    }
    assert_eq!(site.gitea.get(&comments).await, json!([]));
    let untick = "await page.locator('tbody', { hasText: arg }).getByRole('checkbox').uncheck()";
    browser.run_with(untick, json!(bodies[2])).await;
    browser.see("4 of 5 ticked").await;
    browser.look("five-comments").await;
    browser.run(AT_PHONE_WIDTH).await;
    browser.press("Approve").await;

    let posted = eventually("four comments", async || {
        site.gitea.get(&comments).await.as_array().filter(|posted| posted.len() >= 4).cloned()
    })
    .await;
    let posted_bodies: Vec<_> = posted.iter().map(|comment| text(&comment["body"])).collect();
    assert_eq!(posted_bodies, [bodies[0], bodies[1], bodies[3], bodies[4]]);
    browser.look("four-comments-sent").await;

    // Each run of the driver has a new home, so this conversation knows nothing of the first.
    let chat = Driver::openclaw(&agent).call("list_pending", json!({})).run().await;
    for comment in &posted {
        assert!(chat.results[0].contains(&text(&comment["html_url"])), "{chat:?}");
    }
    assert!(chat.results[0].contains(&asks[2]), "{chat:?}");
    assert_eq!(site.open_asks_of(&agent).await, [asks[2].clone()], "the unticked call still waits");
    assert_eq!(site.gitea.get(&comments).await, json!(posted));
}

const AT_PHONE_WIDTH: &str = "await page.setViewportSize({ width: 390, height: 800 })";
