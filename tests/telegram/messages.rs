//! What a message says.

use super::*;

#[tokio::test]
async fn others_text_stays_text_and_what_is_left_out_is_said() {
    let phone = Phone::paired().await;
    let agent = phone.server.agent_with(json!({ "name": "😀 agent.example /start" })).await;
    let source = "export default (input: Input, ctx: Context) => {
        const key = encodeURIComponent(input.login.new_password);
        return ctx.fetch(`/orders/7/${key}?again=${key}`, { method: 'DELETE' });
    }";
    phone.server.tool(&phone.connection, "remove", source, &[&agent]).await;
    let input = json!({
        "body": format!("Dear all,\n→ GET /harmless\n\n#2\n{}", "x".repeat(9000)),
        "subject": "<b>*hi*</b> [a](https://link.example) @someone \u{202e}",
        "login": { "new_password": "the new sesame" },
        "amount": 500,
    });
    let ask = agent.connect().await.call("acme__remove", input).await.awaiting();
    let message = phone.bot.shows(&["acme__remove"]).await;
    for words in [
        "DESTRUCTIVE",
        "A yes sends 1 write (1 destructive).",
        &format!("→ DELETE {}/orders/7/(not shown)?(not shown)\n", phone.vendor.url),
        "  amount: 500\n",
        "<b>*hi*</b> [a](https://link.example) @someone <U+202E>",
        "\n  │ → GET /harmless\n  │ \n  │ #2\n",
        "… (rest not shown)",
        "Parts are not shown here, and a yes covers them too.",
    ] {
        assert!(message.text.contains(words), "{words:?} is not in {}", message.text);
    }
    for words in ["agent.example", "/start", "link.example", "@someone", "harmless", &phone.vendor.url] {
        assert!(!message.live_text().contains(words), "{words:?} could become a link or a command");
    }
    assert!(!message.text.contains("sesame") && !message.has_previews);
    assert!(ask.url.contains("?t=") && message.text.ends_with(&format!("{}/pending/{}", phone.server.url, ask.id)));
    phone.server.assert_no_secret(&message.text);
}

#[tokio::test]
async fn each_kind_has_the_buttons_that_fit_it() {
    let model = Vendor::start().await;
    model.reply("POST", "*", 401, json!({}));
    let settings = Server::builder().env("GRAFT_MODEL_PROVIDER", "openai").env("GRAFT_MODEL_AUTHORING", "any");
    let phone = Phone::on(settings.env("GRAFT_MODEL_BASE_URL", &model.url)).await;
    let bot = &phone.bot;
    let approval = format!("/agents/{}/approvals/{CREATE}/ask-every-time", phone.agent.id);
    phone.server.put(&approval, json!({ "on": true })).await.ok();
    phone.ask("tea").await;
    let goal = json!({ "connectionId": phone.connection.id, "goal": "List the invoices", "ignoreExisting": true });
    let acquire = phone.mcp.call("acquire", goal).await.awaiting().id;
    let credential = phone.mcp.call("request_credential", json!({ "connectionId": phone.connection.id })).await;
    let credential = credential.awaiting().id;

    assert_eq!(bot.shows(&["tea", "Your answer holds for no later call."]).await.labels(), ["Decline", "Approve"]);
    let message = bot.shows(&["Goal, in the agent's words:\nList the invoices"]).await;
    assert_eq!(message.labels(), ["Decline", "Approve"]);
    assert_eq!(bot.press(OWNER, &message, "Approve").await, "Approved.");
    assert_eq!(phone.state_of(&acquire).await, "approved");

    let message = bot.shows(&["re-enter the credential", "Only Graft's console can answer this.", &credential]).await;
    assert_eq!(message.labels(), [""; 0]);
    bot.hears(OWNER, "yes");
    bot.shows(&["Graft reads only its buttons."]).await;
    assert_eq!(phone.server.open_asks().await.len(), 2);
}

#[tokio::test]
async fn a_stored_file_is_named_and_its_bytes_stay_out_of_the_chat() {
    let phone = Phone::paired().await;
    let headers = [("content-type", "application/pdf"), ("content-disposition", "attachment; filename=\"plan.pdf\"")];
    phone.vendor.on("GET", "/file", move |_| (headers, vec![0xff_u8; 2048]));
    phone.server.tool(&phone.connection, "get", &module("GET", "/file"), &[&phone.agent]).await;
    let file = phone.mcp.call("acme__get", json!({})).await.value()["fileId"].take();
    phone.mcp.call(CREATE, json!({ "attachment": { "fileId": file } })).await.awaiting();
    phone.bot.shows(&["File of 2.0 KiB: \"plan.pdf\" (contents not shown)", "a yes covers them too"]).await;
}
