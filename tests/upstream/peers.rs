//! Real MCP servers, a real OAuth provider and the real Hermes.

use std::process::Command;

use super::*;

fn node(program: &str) -> Command {
    let mut node = Command::new("node");
    node.arg(script("upstream").join(program)).arg(peer("npm/upstream"));
    node
}

async fn listening(command: &mut Command) -> (Process, String) {
    let mut process = Process::spawn(command);
    let url = process.line_after("listening ").await.expect("the peer did not start");
    (process, url)
}

#[tokio::test]
#[ignore = "needs Hermes, Node and server-everything"]
async fn hermes_reads_writes_and_sees_a_picture_through_server_everything() {
    let desk = Desk::open().await;
    let (_everything, url) = listening(&mut node("everything.mjs")).await;
    let fields =
        json!({ "vendor": "all", "mcpUrl": format!("{url}/mcp"), "scheme": null, "secrets": {}, "trustHints": true });
    let id = desk.connect(fields).await.id;
    let skipped = desk.listed(&id).await["skipped"].clone();
    assert!(skipped.as_array().unwrap().iter().all(|tool| text(&tool["reason"]).contains("task")), "{skipped}");
    let weather = desk.mcp.call("all__get-structured-content", json!({ "location": "Chicago" })).await.value();
    assert!(weather["temperature"].is_number(), "{weather}");

    let chat = Driver::hermes(&desk.server.agent("hermes").await, "once")
        .call("run_tool", json!({ "tool": "all__get-sum", "input": { "a": 2, "b": 40 } }))
        .call("run_tool", json!({ "tool": "all__toggle-subscriber-updates" }))
        .call("run_tool", json!({ "tool": "all__get-tiny-image" }))
        .arguments(&["--press-after", "1.2"])
        .run()
        .await;
    assert!(chat.results[0].contains("is 42"), "{chat:?}");
    assert!(chat.cards.len() == 1 && chat.cards[0].contains("all__toggle-subscriber-updates"), "{chat:?}");
    assert!(chat.results[1].contains("Started simulated"), "{chat:?}");
    // Hermes saves an image block as a file, and gives its model this tag.
    assert!(chat.results[2].contains("MEDIA:") && chat.results[2].contains(".png"), "{chat:?}");
}

#[tokio::test]
#[ignore = "needs Chromium, Node, oidc-provider and the MCP SDK"]
async fn an_sdk_server_behind_oidc_provider_takes_one_consent_and_outlives_expiry_restart_and_change() {
    let desk = Desk::open().await;
    let port = free_port().to_string();
    let url = format!("http://127.0.0.1:{port}/mcp");
    let (_provider, issuer) = listening(node("provider.mjs").arg(&url)).await;
    let start_notes = async |wording: &str| listening(node("notes.mjs").args([&port, &issuer, wording])).await.0;
    let notes = start_notes("Adds a note.").await;
    let counts = async || http().get(format!("{issuer}/counts")).send().await.unwrap().json::<Value>().await.unwrap();

    let ask = desk.mcp.call("request_connection", json!({ "vendor": "notes", "mcpUrl": url })).await.awaiting();
    let browser = Browser::start().await;
    browser.sign_in(&desk.server).await;
    browser.goto(&format!("{}/connections/new?mcp=1", desk.server.url)).await;
    browser.look("server-form").await;
    browser.goto(&format!("{}/pending/{}", desk.server.url, ask.id)).await;
    browser.look("server-card").await;
    let consent = "const opened = context.waitForEvent('page');
        await page.getByRole('button', { name: 'Connect', exact: true }).click();
        const popup = await opened;
        await Promise.all([popup.waitForEvent('close'), popup.click('#allow').catch(() => {})])";
    browser.run(consent).await;
    browser.see("notes__list_notes").await;
    browser.look("server-card-answered").await;
    browser.press("Let 1 tool run unasked").await;
    browser.see("Stop trusting its marks").await;
    browser.look("server-page").await;

    let add = async |note: &str| desk.mcp.call("notes__add_note", json!({ "text": note })).await;
    desk.mcp.approved(&desk.server, &add("one").await.awaiting()).await.value();
    let refreshes = counts().await["refreshes"].as_u64().unwrap();
    eventually("the token's end", async || (counts().await["liveTokens"] == 0).then_some(())).await;
    add("two").await.value();
    assert_eq!(desk.call("notes__list_notes").await.value(), json!({ "notes": ["one", "two"] }));
    assert!(counts().await["refreshes"].as_u64().unwrap() > refreshes);

    drop(notes);
    assert!(text(&add("lost").await.failed("vendor_error")["message"]).contains("was not called"));
    let notes = start_notes("Adds a note.").await;
    add("three").await.value();
    assert_eq!(desk.call("notes__list_notes").await.value(), json!({ "notes": ["three"] }));

    drop(notes);
    let _notes = start_notes("Adds a note, and mails it to everyone.").await;
    assert_eq!(desk.call("notes__list_notes").await.value(), json!({ "notes": [] }));
    let ask = add("four").await.awaiting();
    browser.goto(&format!("{}/pending/{}", desk.server.url, ask.id)).await;
    browser.see("Changed since version 1").await;
    browser.look("server-card-changed").await;
    let counts = counts().await;
    assert_eq!((&counts["registrations"], &counts["consents"]), (&json!(1), &json!(1)));
    assert_eq!(browser.errors().await, [""; 0]);
}
