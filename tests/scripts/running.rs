//! What a script can do, and what its agent is told.

use std::sync::Arc;

use futures_util::FutureExt as _;
use tokio::sync::Semaphore;

use super::*;

#[tokio::test]
async fn a_script_pages_by_the_replys_headers_and_returns_only_its_own_value() {
    let shop = Shop::open().await;
    let paged = "export default (input: Input, ctx: Context) => ctx.fetch(`/items?page=${input.page}`);";
    shop.server.tool(&shop.connection, "page", paged, &[]).await;
    shop.vendor.on("GET", "/items", |request| {
        let link = if request.query == "page=3" { "" } else { r#"</items?page=9>; rel="next""# };
        ([("link", link), ("x-total-count", "6"), ("content-type", "application/json")], "[9007199254740993,2]")
    });
    let script = r#"
        const all = [];
        for (let page = 1, more = true; more; page++) {
            const items = await call("acme__page", { page });
            all.push(...items);
            more = items.$headers.link;
            console.log("of", items.$headers["x-total-count"]);
        }
        return all;"#;
    let outcome = run(&shop, script).await;
    assert_eq!(outcome.json, json!([9_007_199_254_740_993_u64, 2].repeat(3)));
    assert_eq!(outcome.note.unwrap(), "Calls: {\"acme__page\":{\"done\":3}}. It logged: of 6\nof 6\nof 6");
    let rows = async || Some(shop.server.list("/activity?kind=run").await).filter(|rows| rows.len() == 3);
    assert!(eventually("a row for each call", rows).await.iter().all(|row| row["tool"] == "acme__page"));

    let first = run(&shop, r#"return (await call("acme__page", { page: 1 })).length"#).await;
    assert!(first.note.unwrap().contains("more pages of acme__page"));
}

#[tokio::test]
async fn code_is_read_as_models_write_it_and_a_mistake_is_named() {
    let shop = Shop::open().await;
    for script in ["return 2", "```js\nreturn 2\n```", "\u{feff}const call = 2;\r\nreturn call // two"] {
        assert_eq!(run(&shop, script).await.value(), 2, "{script}");
    }
    assert!(run(&shop, "async () => 2").await.note.unwrap().contains("body of an async function"));
    for (script, words) in [
        ("const a = 1;\nconst b: number = 2;", "line 2: SyntaxError"),
        ("\n\nnull.x", "The script threw at line 3: TypeError"),
        ("return ctx.fetch('/orders')", "ctx is not defined"),
        ("return fetch('/orders')", "no fetch"),
        ("\nawait call('acme__nothing')", "line 2: Error: acme__nothing:"),
        ("await call('list')", "whole name"),
        ("await call('acme__create', {}, { dryRun: true })", "not an option of call()"),
        ("await call('run_script', { code: '' })", "whole name"),
    ] {
        let failed = run(&shop, script).await.failed("tool_threw");
        assert!(text(&failed["message"]).contains(words), "{script}: {failed}");
    }
    let misread = run(&shop, "return (await call('acme__list')).items.length").await.failed("tool_threw");
    assert_eq!(misread["shapeOfLastResult"], "{method: string, path: string}");
    let mcp = shop.agent.connect().await;
    mcp.call("run_script", json!({ "code": TWO_TOOLS, "dryRun": true })).await.failed("input_invalid");
    assert!(open_asks(&shop).await.is_empty());
}

#[tokio::test]
async fn writes_wait_behind_one_link_and_run_in_the_scripts_order() {
    let shop = Shop::open().await;
    let script = r#"
        const numbers = Array.from({ length: 40 }, (_, n) => n);
        const replies = await Promise.all(numbers.map((n) => call(n % 2 ? "acme__delete" : "acme__create", { n })));
        call("acme__create", { n: 40 });
        await call("acme__create", { n: 0 });
        return replies[0].status;"#;
    let waiting = run(&shop, script).await;
    assert!(waiting.json.to_string().len() < 1500 && waiting.json["result"] == "awaiting_approval", "{waiting:?}");
    assert_eq!(waiting.json["calls"], json!({ "acme__create": { "waiting": 21 }, "acme__delete": { "waiting": 20 } }));
    assert!(text(&waiting.json["message"]).contains("41 calls from a script (DESTRUCTIVE"), "{waiting:?}");
    let script = waiting.awaiting().id;
    let mcp = shop.agent.connect().await;
    let pending = mcp.call("list_pending", json!({})).await.value()["items"].take();
    assert_eq!(
        (&pending[0]["pendingActionId"], &pending[0]["state"], &pending[1]),
        (&json!(script), &json!("waiting"), &Value::Null)
    );
    assert_eq!(sent(&shop), NOTHING);

    approve_once(&shop, &open_asks(&shop).await).await;
    let outcome = outcome_of(&shop, &script).await;
    assert!(outcome["status"] == "done" && outcome["calls"]["acme__delete"] == json!({ "done": 20 }), "{outcome}");
    assert_eq!(sent(&shop), Vec::from_iter(0..=40));
    let each =
        mcp.call("read_result", json!({ "resultId": outcome["resultId"], "fields": ["input", "result.method"] }));
    assert_eq!(each.await.value()[1], json!({ "input": { "n": 1 }, "result": { "method": "DELETE" } }));
    assert_eq!(mcp.call("list_pending", json!({})).await.value()["items"], json!([]));

    let other = shop.server.agent("other").await.connect().await;
    for tool in ["run_tool", "cancel_pending"] {
        other.call(tool, json!({ "pendingActionId": script })).await.failed("not_found");
    }
}

#[tokio::test]
async fn a_script_that_is_run_again_repeats_no_write() {
    let shop = Shop::open().await;
    run(&shop, TWO_TOOLS).await.awaiting();
    let asks = open_asks(&shop).await;
    assert_eq!(run(&shop, TWO_TOOLS).await.json["calls"]["acme__create"], json!({ "waiting": 3 }));
    assert_eq!(open_asks(&shop).await, asks);

    shop.server.answer_with(&asks[0], json!({ "allow": true, "also": asks[1..] })).await.ok();
    let again = run(&shop, TWO_TOOLS).await;
    assert!(again.json == "five" && again.note.unwrap().contains("identical, earlier call"));
    assert_eq!(sent(&shop), [1, 2, 3, 4, 5]);
}

#[tokio::test]
async fn a_script_whose_client_had_gone_sends_no_write_twice_when_it_comes_back() {
    let shop = Shop::open().await;
    answer_ahead(&shop, "acme__create", json!({})).await;
    let gate = Arc::new(Semaphore::new(0));
    let waits = Arc::clone(&gate);
    shop.vendor.on_async("GET", "/orders", move |_| Arc::clone(&waits).acquire_owned().map(|_| "[]"));
    let script = r#"
        for (const n of [1, 1, 2]) await call("acme__create", { n });
        await call("acme__delete", { n: 9 });
        await call("acme__list");
        await call("acme__create", { n: 3 });"#;
    let mcp = shop.agent.connect().await;
    let mut first = mcp.start("run_script", code(script));
    eventually("the read", async || {
        shop.vendor.requests().into_iter().find(|it| it.method == "GET" && it.path == "/orders")
    })
    .await;
    mcp.cancel(&first).await;
    gate.add_permits(1);
    first.next().await;
    assert!(open_asks(&shop).await.is_empty());

    assert_eq!(run(&shop, script).await.json["calls"]["acme__create"], json!({ "done": 4 }));
    assert_eq!(sent(&shop), [1, 1, 2, 3]);
    run(&shop, script).await.awaiting();
    assert_eq!(sent(&shop).len(), 8, "a script whose reply was delivered is a new one");
}

#[tokio::test]
async fn nor_does_one_whose_client_went_while_its_card_was_up() {
    let shop = Shop::open().await;
    answer_ahead(&shop, "acme__create", json!({})).await;
    let mut first = shop.agent.connect_with_forms().await.start("run_script", code(TWO_TOOLS));
    first.card().await;
    drop(first);
    run(&shop, TWO_TOOLS).await.awaiting();
    assert_eq!((sent(&shop), open_asks(&shop).await.len()), (vec![1, 2, 3], 2));
}

#[tokio::test]
async fn a_vendors_refusals_are_told_even_if_the_script_hides_them() {
    let shop = Shop::open().await;
    shop.vendor.reply("GET", "/orders", 500, json!({ "error": "down" }));
    let caught =
        run(&shop, r#"try { await call("acme__list") } catch (error) { return [error.reason, error.status] }"#).await;
    assert_eq!(caught.json, json!(["vendor_error", 500]));
    assert!(caught.note.unwrap().contains("down"));

    shop.vendor.reply("DELETE", "/orders", 403, json!({ "error": "locked" }));
    let script = run(&shop, TWO_TOOLS).await.awaiting().id;
    approve_once(&shop, &open_asks(&shop).await).await;
    let outcome = outcome_of(&shop, &script).await;
    assert_eq!(outcome["calls"], json!({ "acme__create": { "done": 3 }, "acme__delete": { "failed": 2 } }));
    assert!(
        outcome["status"] == "partly_done" && text(&outcome["problems"][0]["body"]).contains("locked"),
        "{outcome}"
    );
}

#[tokio::test]
async fn as_many_scripts_as_an_agent_may_start_all_get_their_calls_through() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect().await;
    let script =
        |n| format!(r#"return {n} + (await Promise.all(Array(20).fill("acme__list").map((it) => call(it)))).length"#);
    let calls: Vec<_> = (0..32).map(|n| mcp.start("run_script", code(&script(n)))).collect();
    for (n, mut call) in calls.into_iter().enumerate() {
        assert_eq!(call.outcome().await.value(), n + 20);
    }
}

#[tokio::test]
async fn a_script_is_not_told_done_of_calls_that_a_later_one_took_over() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect_with_forms().await;
    let mut first = mcp.start("run_script", code(TWO_TOOLS));
    first.card().await;
    let second = run(&shop, TWO_TOOLS).await.awaiting();
    let asks = open_asks(&shop).await;
    let third = run(&shop, "await call('acme__create', { n: 1 })").await.awaiting();
    shop.server.answer(&asks[0], false).await;
    assert_eq!(first.outcome().await.json["status"], "taken_over");
    approve_once(&shop, &asks[3..]).await;
    assert_eq!(outcome_of(&shop, &second.id).await["status"], "taken_over");
    assert_eq!(outcome_of(&shop, &third.id).await["status"], "declined");
}

#[tokio::test]
async fn a_write_that_got_no_reply_is_not_told_as_not_done() {
    let mut shop = Shop::open().await;
    shop.vendor.on_async("POST", "/orders", |_| std::future::pending::<()>());
    let script = run(&shop, "await call('acme__create', { n: 1 })").await.awaiting().id;
    approve_once(&shop, &open_asks(&shop).await).await;
    eventually("the write", async || shop.vendor.writes().pop()).await;
    shop.server.restart().await;
    assert_eq!(outcome_of(&shop, &script).await["status"], "outcome_unknown");
}

#[tokio::test]
async fn fields_beside_a_scripts_id_narrow_each_result_and_the_metrics_have_its_status() {
    let token = "a-token-that-opens-only-the-metrics-page";
    let shop = Shop::on(Server::builder().env("GRAFT_METRICS_TOKEN", token)).await;
    let script = run(&shop, TWO_TOOLS).await.awaiting().id;
    let metrics = http().get(format!("{}/metrics", shop.server.url)).bearer_auth(token).send().await.unwrap();
    let metrics = metrics.text().await.unwrap();
    assert!(metrics.contains(r#"outcome="awaiting_approval"} 1"#) && !metrics.contains(r#"outcome="ok""#), "{metrics}");

    let asks = open_asks(&shop).await;
    approve_once(&shop, &asks[..4]).await;
    outcome_of(&shop, &script).await;
    let arguments = json!({ "pendingActionId": script, "fields": ["method", "nothing"] });
    let narrowed = shop.agent.connect().await.call("run_tool", arguments).await;
    let mut each = ["POST", "POST", "POST", "DELETE"].map(|method| json!({ "method": method })).to_vec();
    each.push(json!({ "state": "waiting", "pendingActionId": asks[4] }));
    assert_eq!(narrowed.json["result"], json!(each));
    assert!(narrowed.note.unwrap().contains(r#"nothing at ["nothing"]"#));
}
