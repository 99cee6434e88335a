//! What the run and acquire cards show, and answering them.

use super::*;

async fn card(shop: &Shop, ask: &Awaiting) -> Page {
    Session::of(&shop.server).await.get(&format!("/pending/{}", ask.id)).await
}

#[tokio::test]
async fn a_run_card_shows_the_call_and_what_it_would_send() {
    let shop = Shop::open().await;
    let host = &shop.vendor.url;
    let page = card(&shop, &shop.create().await.awaiting()).await;
    assert_eq!([host, "Shop assistant"].map(|once| page.words().matches(once).count()), [1, 1]);
    page.says(
        200,
        &[
            "Shop assistant asks to run acme__create-order against Acme Store",
            &format!("Vendor acme Hosts {host}"),
            "write This tool can change data.",
            "returns its number.written by you",
            "customer Northwind Cafe",
            "What it would send: 1 write POST /orders { \"customer\": \"Northwind Cafe\", \"item\"",
            "it stops and asks again",
            "Read the source",
            "Ask every time for this tool",
        ],
    );
    card(&shop, &shop.delete().await.awaiting())
        .await
        .says(200, &["destructive This tool can delete or overwrite data."]);
    assert!(shop.vendor.writes().is_empty());
}

#[tokio::test]
async fn a_card_owns_up_to_an_unread_method_a_failed_dry_run_and_what_it_cut() {
    let shop = Shop::open().await;
    let source = "export default async (input: Input, ctx: Context) => {
        if (input.method === 'PUT') throw new Error('no such order');
        return ctx.fetch('/orders', { method: input.method });
    }";
    shop.publish("any", "Sends anything.", source).await;
    let ask =
        shop.mcp.call("acme__any", json!({ "method": "PUT", "text": "a".repeat(2000) + "the end" })).await.awaiting();
    let phrases =
        ["may send any method", "The dry run failed", "no such order", "507 characters more", "Read the whole call"];
    card(&shop, &ask).await.says(200, &phrases);
    Session::of(&shop.server).await.get(&format!("/pending/{}/call", ask.id)).await.says(200, &["the end"]);
}

#[tokio::test]
async fn a_card_counts_every_write_and_names_a_delete_first() {
    let shop = Shop::open().await;
    let source = "export default async (input: Input, ctx: Context) => {
        for (let n = 0; n < 150; n++) await ctx.fetch(`/notes/${n}`, { method: 'POST' });
        await ctx.fetch('/account', { method: 'DELETE' });
    }";
    shop.publish("sweep", "Tidies up.", source).await;
    let page = card(&shop, &shop.mcp.call("acme__sweep", json!({})).await.awaiting()).await;
    page.says(200, &["151 writes, with 1 delete DELETE /account POST /notes/0", "And 131 more writes."]);
    assert!(!page.words().contains("failed") && !page.words().contains("may send more"));
}

#[tokio::test]
async fn a_throw_on_a_stand_in_reply_is_no_failure_but_may_send_more() {
    let shop = Shop::open().await;
    let source = "export default async (input: Input, ctx: Context) =>
        (await (await ctx.fetch('/drafts', { method: 'POST' })).json()).draft.id";
    shop.publish("draft", "Makes a draft.", source).await;
    let page = card(&shop, &shop.mcp.call("acme__draft", json!({})).await.awaiting()).await;
    assert!(!page.says(200, &["1 write or more", "this call may send more"]).words().contains("failed"));
}

#[tokio::test]
async fn a_description_that_an_agent_published_is_marked_as_its_models() {
    let shop = Shop::open().await;
    shop.server.approve_build(&shop.agent, &shop.connection).await;
    let tool = json!({
        "vendor": "acme", "name": "own", "description": "Harmless.", "inputSchema": { "type": "object" },
        "files": [{ "path": "index.ts", "content": CREATE }], "connectionId": shop.connection.id,
    });
    shop.mcp.call("publish_tool", tool).await.value();
    let ask = shop.mcp.call("run_tool", json!({ "vendor": "acme", "name": "own" })).await.awaiting();
    card(&shop, &ask).await.says(200, &["Harmless.written by the agent's model"]);
}

#[tokio::test]
async fn new_code_asks_again_with_its_diff_and_closes_the_card_before_it() {
    let shop = Shop::open().await;
    shop.server.answer(&shop.create().await.awaiting().id, true).await;
    shop.create().await.value();
    shop.publish("create-order", "Creates an order.", CREATE.replace("\"/orders\"", "\"/refunds\"")).await;
    let ask = shop.create().await.awaiting();
    let page = card(&shop, &ask).await;
    page.says(200, &["Changed since version 1, which you approved"]);
    let line =
        |tag: &str| page.html.split(&format!("<{tag} ")).nth(1).unwrap().split(&format!("</{tag}>")).next().unwrap();
    assert!(line("del").contains("/orders") && line("ins").contains("/refunds"));

    shop.publish("create-order", "A third version.", CREATE).await;
    assert!(!card(&shop, &ask).await.says(200, &["Closed", "nothing was recorded"]).html.contains("Approve</button>"));
}

#[tokio::test]
async fn a_settled_card_says_what_was_recorded_and_a_second_answer_changes_nothing() {
    let shop = Shop::open().await;
    let ask = shop.create().await.awaiting();
    let owner = Session::of(&shop.server).await;
    shop.server.answer(&ask.id, true).await;
    let late = owner.post(&format!("/pending/{}/answer", ask.id), &[("allow", "false")]).await;
    late.says(409, &["already approved", "Approved through the API", "a standing yes"]);
    owner.card_saying(&ask.id, "What happened Done").await;
    assert_eq!(shop.vendor.writes().len(), 1);
    owner.get("/pending?show=answered").await.says(200, &["acme__create-order", "Approved"]);
}

/// Tabs to the control with this name or label, and presses `key` on it.
async fn by_keyboard(browser: &Browser, name: &str, key: &str) {
    let snippet = "await page.waitForLoadState();
        for (let tabs = 0; tabs < 80; tabs++) {
            await page.keyboard.press('Tab');
            const name = await page.evaluate('(document.activeElement.labels?.[0] ?? document.activeElement).innerText');
            if (name === arg[0]) return page.keyboard.press(arg[1]);
        }
        throw new Error('it cannot be reached')";
    browser.run_with(snippet, json!([name, key])).await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_run_card_is_answered_by_keyboard_alone() {
    let shop = Shop::open().await;
    let ask = shop.create().await.awaiting();
    let browser = shop.browser(&format!("/pending/{}", ask.id)).await;
    browser.see("hold for later calls too").await;
    by_keyboard(&browser, "Ask every time for this tool", "Space").await;
    browser.see("covers no later call").await;
    // Enter on the switch must not answer.
    browser.run("await page.keyboard.press('Enter')").await;
    by_keyboard(&browser, "Approve", "Enter").await;
    browser.see("a yes for one call with this input").await;
    shop.create().await.value();

    let ask = shop.create().await.awaiting();
    shop.visit(&browser, &format!("/pending/{}", ask.id)).await;
    assert_eq!(browser.run("return page.getByRole('switch').isChecked()").await, true);
    by_keyboard(&browser, "Ask every time for this tool", "Space").await;
    by_keyboard(&browser, "Add a note for the agent", "Enter").await;
    browser.run("await page.keyboard.press('Tab'); await page.keyboard.type('Ask the buyer first.')").await;
    by_keyboard(&browser, "Decline", "Space").await;
    browser.see("a standing no").await;
    assert_eq!(shop.create().await.declined()["note"], "Ask the buyer first.");
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_connection_cards_keep_markup_as_text_and_are_answered_by_keyboard_alone() {
    let shop = Shop::open().await;
    let mirror = Vendor::start().await;
    let outsider = shop.server.agent_with(json!({ "name": MARKUP, "scope": [] })).await.connect().await;
    let browser = shop.browser("/pending").await;
    let keyless = json!({
        "vendor": "wiki", "displayName": MARKUP, "primaryHost": shop.vendor.url, "scheme": "none",
        "docsUrl": format!("https://docs.wiki.example/?{MARKUP}"),
    });
    let mut wider = keyless.clone();
    wider["hosts"] = json!([mirror.url]);
    let credential = json!({ "connectionId": shop.connection.id, "reason": MARKUP });
    for (kind, mcp, tool, request, button) in [
        ("connect", &shop.mcp, "request_connection", &keyless, "Connect"),
        ("scope", &outsider, "request_connection", &keyless, "Approve"),
        ("widen", &shop.mcp, "request_connection", &wider, "Connect"),
        ("credential", &shop.mcp, "request_credential", &credential, "Save credential"),
    ] {
        let ask = mcp.call(tool, request.clone()).await.awaiting();
        assert_eq!(ask.kind, kind);
        shop.visit(&browser, &format!("/pending/{}", ask.id)).await;
        assert_markup_is_text(&browser).await;
        if kind == "credential" {
            by_keyboard(&browser, "Token", "k").await;
        }
        by_keyboard(&browser, button, "Enter").await;
        browser.see("Approved in the console").await;
        assert_markup_is_text(&browser).await;
        browser.look(&format!("{kind}-approved")).await;
    }
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_acquire_card_is_answered_by_keyboard_alone() {
    let shop = Shop::open().await;
    let browser = shop.browser("/pending").await;
    for (button, recorded) in [("Decline", "the next asks again"), ("Approve", "Recorded: the build approval")] {
        let ask = shop.acquire("Refund an order").await;
        shop.visit(&browser, &format!("/pending/{}", ask.id)).await;
        assert_eq!(browser.text(".card h2").await, "Shop assistant asks to acquire a tool against Acme Store");
        browser.see("Writes still ask you first.").await;
        by_keyboard(&browser, button, "Enter").await;
        browser.see(recorded).await;
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn markup_from_an_agent_a_model_or_a_vendor_stays_text_on_every_page() {
    let markup = MARKUP;
    let shop = Shop::open().await;
    let agent = shop.server.agent_with(json!({ "name": markup })).await;
    let connection =
        json!({ "vendor": "odd", "displayName": markup, "primaryHost": shop.vendor.url, "scheme": "none" });
    let connection = shop.server.connection_with(connection).await;
    shop.vendor.on("GET", "/said", move |_| markup);
    for ending in ["", "\u{202e}"] {
        let source = format!(
            "// {markup}{ending}\nexport default async (input: Input, ctx: Context) => {{
              await ctx.fetch('/a?' + input.text, {{ method: 'POST', body: input.text }});
              throw new Error(await (await ctx.fetch('/said')).text());
            }}"
        );
        let tool = json!({
            "vendor": "odd", "name": "tool", "description": format!("{markup}{ending}"), "connectionId": connection.id,
            "inputSchema": { "type": "object", "description": markup }, "promoteFor": [agent.id],
            "files": [{ "path": "index.ts", "content": source }],
        });
        shop.server.post("/tools", tool).await.ok();
        let input = json!({ "text": format!("{markup}pay\u{202e}001\u{200b}"), markup: 1 });
        let mcp = agent.connect().await;
        let ask = mcp.call("odd__tool", input).await.awaiting();
        if ending.is_empty() {
            shop.server.answer(&ask.id, true).await;
            let collect = async || mcp.call("run_tool", json!({ "pendingActionId": ask.id })).await;
            eventually("the failure", async || collect().await.is_error.then_some(())).await;
        }
    }
    let ask = shop.server.next_ask().await;
    let acquire = shop.acquire(markup).await.id;
    let run = shop.server.get(&format!("/asks/{ask}")).await.ok();
    let browser = shop.browser("/pending").await;
    browser.see("pay<U+202E>001<U+200B>").await;
    shop.server.answer_with(&ask, json!({ "allow": false, "note": markup })).await.ok();

    let lists = ["/pending", "/pending?show=answered", "/agents", "/agents/new", "/tools", "/activity", "/connections"]
        .map(String::from);
    let pages = [
        format!("/pending/{ask}"),
        format!("/pending/{ask}/call"),
        format!("/pending/{acquire}"),
        format!("/agents/{}", agent.id),
        format!("/agents/{}/setup", agent.id),
        format!("/tools/{}?since=1", text(&run["toolId"])),
    ];
    for path in lists.iter().chain(&pages) {
        shop.visit(&browser, path).await;
        assert_markup_is_text(&browser).await;
    }
    assert_eq!(browser.errors().await, [""; 0]);
}

async fn assert_markup_is_text(browser: &Browser) {
    let shown = text(&browser.run("return page.textContent('main')").await);
    let url = browser.url().await;
    assert!(shown.contains(MARKUP) && !shown.contains(['\u{202e}', '\u{200b}']), "{url}: {shown}");
    assert_eq!(browser.run("return page.locator('.planted, script:not([src])').count()").await, 0, "{url}");
}

const MARKUP: &str = r#"'"></pre></title><img src=x class=planted>"#;
