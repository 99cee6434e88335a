//! Adding, pairing and removing a bot, through the API, the command line and the page.

use std::io::Write as _;
use std::process::Stdio;

use graft_storage::{Clock, Database, Keyring, Store, Timestamp};

use super::*;

#[tokio::test]
async fn the_first_private_chat_with_the_code_is_the_owners() {
    let (api, server) = start(Server::builder()).await;
    let bot = api.bot(1001);
    let add = async |token: &str| server.post("/telegram", json!({ "token": token })).await;
    server.get("/telegram").await.problem(404);
    for bad in ["", "1001", "graft_bot", "1001:short", "../../x:y"] {
        assert!(add(bad).await.problem(422).contains("not a bot's token"));
    }
    assert_eq!(api.request_count(), 0);
    assert!(add(&format!("1001:{}", "x".repeat(35))).await.problem(422).contains("does not accept this token"));
    bot.set_webhook("https://agent.example/hook");
    assert!(add(&bot.token).await.problem(409).contains("such as your agent"));
    bot.set_webhook("");

    let mut codes = Vec::new();
    for pasted in
        ["\u{feff}\"@\"\r\n", "Use this token to access the HTTP API:\n@\nKeep it safe.", "/bot@/getMe", "API:@"]
    {
        let added = add(&pasted.replace('@', &bot.token)).await.ok();
        let code = text(&added["pairingCode"]);
        assert_eq!(added["pairingUrl"], format!("https://t.me/graft1001_bot?start={code}"));
        assert!(code.len() == 16 && !codes.contains(&code));
        codes.push(code);
    }
    bot.hears(STRANGER, &format!("/start {}", codes[0]));
    bot.hears_in(-5, STRANGER, &format!("/start {}", codes[3]));
    bot.hears(OWNER, &format!("/start@graft1001_bot  {} ", codes[3].to_uppercase()));
    bot.hears(STRANGER, &format!("/start {}", codes[3]));
    let paired = status_with(&server, "state", "paired").await;
    assert_eq!(paired["pairedWith"], format!("<b>Owner</b> (user {OWNER})"));
    assert_eq!(paired["pairingCode"], Value::Null);
    bot.shows(&["Paired."]).await;

    let other = server.invite("other@example.com").await;
    other.get("/telegram").await.problem(404);
    other.delete("/telegram").await.problem(404);
    assert!(other.post("/telegram", json!({ "token": bot.token })).await.problem(409).contains("Another account"));

    // Disabling an account frees its bot, since the token is deleted.
    let others_bot = api.bot(1002);
    pair(&other, &others_bot).await;
    let id = text(&other.get("/me").await.ok()["id"]);
    server.post(&format!("/people/{id}/disable"), json!({})).await.ok();
    assert_eq!(add(&others_bot.token).await.ok()["username"], "graft1002_bot");
}

#[tokio::test]
async fn a_code_expires_after_fifteen_minutes() {
    let (api, server) = start(Server::builder()).await;
    let bot = api.bot(1001);
    let added = server.post("/telegram", json!({ "token": bot.token })).await.ok();
    let now = Clock::system().now();
    let life = text(&added["pairingExpiresAt"]).parse::<Timestamp>().unwrap().since(now);
    assert!((14 * 60..=15 * 60).contains(&life.as_secs()), "{life:?}");
    eventually("a poll", async || bot.has_been_polled().then_some(())).await;

    // The end of the code's life is moved to now, behind the server's back.
    let database = Database::Sqlite(server.data_dir().join("graft.db"));
    let store = Store::open_beside(&database, &Keyring::File(server.data_dir().join("keyring.key"))).await.unwrap();
    let person = store.read().people().await.unwrap()[0].id;
    let mut tx = store.begin(person).await.unwrap();
    let mut state: Value = tx.read().adapter_state("telegram", person).await.unwrap().unwrap();
    state["codeExpiresAt"] = json!(now);
    tx.put_adapter_state("telegram", person, Some(&state)).await.unwrap();
    tx.commit().await.unwrap();

    // The reply to it would be dropped within a second of the worker's start.
    tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
    bot.hears(OWNER, &format!("/start {}", text(&added["pairingCode"])));
    bot.shows(&["This chat is not paired."]).await;
    assert_eq!(status_with(&server, "state", "expired").await["pairingCode"], Value::Null);
}

#[tokio::test]
async fn another_poller_is_reported_and_a_new_pairing_ends_the_old_chats_say() {
    let phone = Phone::paired().await;
    let tea = phone.ask("tea").await;
    let message = phone.bot.shows(&["tea"]).await;
    let poll = format!("{}/bot{}/getUpdates?timeout=1", phone.api.url(), phone.bot.token);
    http().get(poll).send().await.unwrap();
    status_with(&phone.server, "problem", "Something else is polling this bot").await;
    phone.bot.shows(&["Something else is polling this bot"]).await;

    let code = text(&phone.server.post("/telegram/pairing", json!({})).await.ok()["pairingCode"]);
    phone.bot.hears(STRANGER, &format!("/start {code}"));
    status_with(&phone.server, "pairedWith", "Stranger").await;
    assert_eq!(phone.bot.press(OWNER, &message, "Approve").await, "Only the owner can answer.");
    assert_eq!(phone.state_of(&tea).await, "open");
}

#[tokio::test]
async fn the_command_line_sets_a_bot_up_and_its_token_outlives_a_new_key() {
    let (api, mut server) = start(Server::builder()).await;
    let bot = api.bot(1001);
    server.secret(&bot.token);
    let run = async |server: &Server, arguments: &[&str], input: &str| {
        let mut command = server.command();
        command.args(arguments).env("GRAFT_URL", &server.url).env("GRAFT_TOKEN", &server.token);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = tokio::task::spawn_blocking(|| child.wait_with_output()).await.unwrap().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        server.assert_no_secret(&printed);
        printed
    };
    let added = run(&server, &["telegram", "add"], &format!("{}\r\n", bot.token)).await;
    let start = added.lines().map(str::trim).find(|line| line.starts_with("/start ")).expect(&added);

    server.stop().await;
    assert!(run(&server, &["rotate-key"], "").await.contains("Secrets sealed again: 1."));
    server.restart().await;
    bot.hears(OWNER, start);
    bot.shows(&["Paired."]).await;
    assert!(run(&server, &["telegram", "show"], "").await.starts_with("@graft1001_bot is paired with <b>Owner</b>"));
    assert!(run(&server, &["telegram", "pair"], "").await.contains("https://t.me/graft1001_bot?start="));
    assert_eq!(run(&server, &["telegram", "remove"], "").await, "Removed the bot.\n");
    assert!(run(&server, &["telegram", "show"], "").await.contains("There is no such Telegram bot."));
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_page_leads_from_a_token_to_a_paired_chat() {
    let (api, server) = start(Server::builder()).await;
    let bot = api.bot(1001);
    server.secret(&bot.token);
    let browser = Browser::start().await;
    browser.sign_in(&server).await;
    browser.goto(&format!("{}/channels", server.url)).await;
    browser.fill("#telegram-token", "graft_bot").await;
    browser.press("Add bot").await;
    browser.see("not a bot's token").await;
    browser.fill("#telegram-token", &bot.token).await;
    browser.press("Add bot").await;
    let start = browser.text("#telegram-bot pre").await;
    browser.look("telegram-pairing").await;

    bot.hears(OWNER, &start);
    browser.see("sends your asks to <b>Owner</b>").await;
    bot.set_down(true);
    browser.see("Telegram gave no usable reply").await;
    browser.look("telegram-paired").await;
    server.assert_no_secret(&text(&browser.run("return page.content()").await));
    browser.run("await page.evaluate(() => { window.confirm = () => true; })").await;
    browser.press("Remove bot").await;
    browser.see("Removed.").await;
    server.get("/telegram").await.problem(404);
}
