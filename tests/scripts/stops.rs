//! Whatever stops a single call stops it in a script, and a script that is stopped says what it had done.

use super::*;

/// The reason for which this call fails or is declined in a script.
async fn stop_of(shop: &Shop, arguments: &str) -> Value {
    run(shop, &format!("try {{ return await call({arguments}) }} catch (error) {{ return error.reason }}")).await.json
}

#[tokio::test]
async fn a_no_the_scope_and_the_schema_refuse_a_scripts_call() {
    let shop = Shop::open().await;
    answer_ahead(&shop, "acme__list", json!({ "allow": false })).await;
    assert_eq!(stop_of(&shop, "'acme__list'").await, "declined");
    assert_eq!(stop_of(&shop, "'acme__create', [1]").await, "input_invalid");
    assert_eq!(stop_of(&shop, "'acme__create', { n: 10n ** 30n + 1n }").await, "too_large");

    let second = second_account(&shop).await;
    answer_ahead(&shop, "acme__create", json!({ "connectionId": second.id })).await;
    let on_second = format!("'acme__create', {{ n: 1 }}, {{ connectionId: '{}' }}", second.id);
    assert_eq!(stop_of(&shop, &on_second).await["method"], "POST");
    assert_eq!(shop.vendor.writes()[0].header("authorization"), Some("Bearer the-second-accounts-key"));
    shop.server.patch(&format!("/agents/{}", shop.agent.id), json!({ "scope": [shop.connection.id] })).await.ok();
    assert_eq!(stop_of(&shop, &on_second).await, "connection_not_in_scope");
    assert_eq!(sent(&shop), [1]);
}

#[tokio::test]
async fn the_limits_of_a_yes_an_effect_and_ask_every_time_make_a_scripts_call_wait() {
    let shop = Shop::open().await;
    shop.server.tool(&shop.connection, "any", ANY_METHOD, &[]).await;
    answer_ahead(&shop, "acme__any", json!({})).await;
    answer_ahead(&shop, "acme__create", json!({ "uses": 2 })).await;
    answer_ahead(&shop, "acme__list/ask-every-time", json!({ "on": true })).await;
    let script = r#"
        await Promise.all([1, 1, 1, 1, 1].map((n, at) => call("acme__create", { n, at })));
        await call("acme__any", { n: 2, method: "POST" });
        await call("acme__any", { n: 3, method: "DELETE" });
        return (await call("acme__list")).status;"#;
    let outcome = run(&shop, script).await.json;
    let calls = json!({
        "acme__any": { "done": 1, "waiting": 1 },
        "acme__create": { "done": 2, "waiting": 3 },
        "acme__list": { "waiting": 1 },
    });
    assert_eq!((&outcome["calls"], &outcome["result"]), (&calls, &json!("awaiting_approval")));
    assert_eq!(sent(&shop), [1, 1, 2]);
}

#[tokio::test]
async fn a_script_that_throws_loops_or_fills_its_memory_says_which_calls_ran_and_which_wait() {
    let settings = Server::builder().env("GRAFT_RUN_TIMEOUT_SECONDS", 5).env("GRAFT_RUN_MEMORY_MIB", 16);
    let shop = Shop::on(settings).await;
    answer_ahead(&shop, "acme__create", json!({})).await;
    let mcp = shop.agent.connect().await;
    for (end, reason) in [
        ("throw new Error('no')", "tool_threw"),
        ("for (;;);", "timeout"),
        ("for (const all = []; ; ) all.push(new Array(1e5).fill(0));", "out_of_memory"),
    ] {
        let script = format!("await call('acme__create', {{ n: 1 }}); await call('acme__delete', {{ n: 2 }}); {end}");
        let failed = run(&shop, &script).await.failed(reason);
        let asks = open_asks(&shop).await;
        let each = json!([
            { "tool": "acme__create", "input": { "n": 1 }, "state": "done" },
            { "tool": "acme__delete", "input": { "n": 2 }, "state": "waiting", "pendingActionId": asks[0] },
        ]);
        assert_eq!(failed["eachCall"], each);
        assert!(
            text(&failed["message"]).starts_with("The script") && text(&failed["url"]).contains(&asks[0]),
            "{failed}"
        );
        let cancelled = mcp.call("cancel_pending", json!({ "pendingActionId": failed["pendingActionId"] })).await;
        assert!(cancelled.value()["cancelled"] == 1 && open_asks(&shop).await.is_empty());
    }
    assert_eq!(sent(&shop), [1, 1, 1]);
}

#[tokio::test]
async fn a_write_that_is_under_way_when_its_script_throws_is_awaited_and_told() {
    let shop = Shop::open().await;
    answer_ahead(&shop, "acme__create", json!({})).await;
    shop.vendor.on_async("POST", "/orders", |_| tokio::time::sleep(std::time::Duration::from_millis(500)));
    let script = "call('acme__create', { n: 1 }); await call('acme__list'); throw new Error('no')";
    assert_eq!(run(&shop, script).await.failed("tool_threw")["calls"]["acme__create"], json!({ "done": 1 }));
}

#[tokio::test]
async fn a_script_that_catches_every_error_is_stopped_at_a_thousand_calls() {
    let shop = Shop::on(Server::builder().env("GRAFT_RUN_TIMEOUT_SECONDS", 55)).await;
    let failed = run(&shop, "for (let n = 0; ; n++) await call('acme__create', [n]).catch(() => {})").await;
    let failed = failed.failed("rate_limited");
    assert!(
        failed["calls"] == json!({ "acme__create": { "failed": 1000 } }) && failed.to_string().len() < 2000,
        "{failed}"
    );
    let last = json!({ "resultId": failed["resultId"], "fields": ["999.input"] });
    assert_eq!(shop.agent.connect().await.call("read_result", last).await.value(), json!([{ "input": [999] }]));
}

#[tokio::test]
async fn what_the_owner_does_while_a_script_runs_holds_for_its_calls() {
    let shop = Shop::open().await;
    let script = "await call('acme__create', { n: 1 });
        while (!(await call('acme__list')).go) await new Promise((go) => setTimeout(go, 100));
        await call('acme__delete', { n: 2 })";
    let mcp = shop.agent.connect().await;
    let mut running = mcp.start("run_script", code(script));
    shop.vendor.request_to("/orders").await;
    assert!(open_asks(&shop).await.is_empty(), "the card opens whole, when the script has ended");
    answer_ahead(&shop, "acme__create", json!({ "allow": false })).await;
    shop.vendor.reply("GET", "/orders", 200, json!({ "go": true }));
    let calls = running.outcome().await.json["calls"].take();
    assert_eq!([&calls["acme__create"], &calls["acme__delete"]], [&json!({ "declined": 1 }), &json!({ "waiting": 1 })]);

    let reads = shop.vendor.requests().len();
    let mut running =
        mcp.start("run_script", code("await call('acme__list'); await new Promise((go) => setTimeout(go, 20000))"));
    eventually("the read", async || (shop.vendor.requests().len() > reads).then_some(())).await;
    shop.server.post(&format!("/agents/{}/revoke", shop.agent.id), json!({})).await.ok();
    running.outcome().await.failed("approval_withdrawn");
    assert_eq!(sent(&shop), NOTHING);
}
