//! Inputs, replies and results stay within one budget, and the server within a cap.

use axum::body::{Body, Bytes};
use futures_util::future::join_all;
use futures_util::stream;

use super::*;

/// A server with the smallest budget, and no more memory than such a server needs.
async fn small_shop() -> Shop {
    // Threads' stacks count against the cap, so their number must not follow the machine's cores.
    let settings = Server::builder().env("TOKIO_WORKER_THREADS", 2).env("GRAFT_RUN_TIMEOUT_SECONDS", 300);
    let shop = Shop::open(settings.env("GRAFT_MEMORY_BUDGET_MIB", 32)).await;
    #[cfg(target_os = "linux")]
    limit(&shop.server, rustix::process::Resource::Data, Some(128 << 20));
    shop
}

#[tokio::test]
async fn replies_that_together_outweigh_the_memory_all_arrive_whole() {
    let shop = small_shop().await;
    let page = Bytes::from(vec![b'x'; 1 << 20]);
    let declared = page.clone();
    shop.vendor.on("GET", "/declared", move |_| declared.clone());
    shop.vendor.on("GET", "/chunked", move |_| Body::from_stream(stream::iter([std::io::Result::Ok(page.clone())])));
    let read =
        "const size = async (n: number) => (await (await ctx.fetch(n % 2 ? '/declared' : '/chunked')).bytes()).length;
        return Promise.all(Array.from({ length: 12 }, (_, n) => size(n)));";
    shop.tool("pages", read).await;
    for outcome in join_all((0..10).map(|_| shop.mcp.call("acme__pages", json!({})))).await {
        assert_eq!(outcome.value(), json!(vec![1 << 20; 12]));
    }
}

#[tokio::test]
async fn large_writes_with_large_replies_do_not_wait_for_each_other_for_ever() {
    let shop = small_shop().await;
    shop.vendor.on("POST", "/echo", |request| request.body);
    let write = "const echo = (n: number) => ctx.fetch('/echo', { method: 'POST', body: `${n}`.repeat(3 << 19) });
        return Promise.all(Array.from({ length: 8 }, async (_, n) => (await (await echo(n)).bytes()).length));";
    shop.tool("echo", write).await;
    shop.approve("acme__echo").await;
    assert_eq!(shop.mcp.call("acme__echo", json!({})).await.value(), json!(vec![3 << 19; 8]));
}

#[tokio::test]
async fn large_results_take_turns() {
    let shop = small_shop().await;
    shop.tool("long", "return 'x'.repeat(2 << 20);").await;
    for outcome in join_all((0..16).map(|_| shop.mcp.call("acme__long", json!({})))).await {
        assert_eq!(outcome.value()["truncated"], true);
    }
}

#[tokio::test]
async fn scripts_with_large_inputs_and_results_take_turns_with_their_own_calls() {
    let shop = small_shop().await;
    shop.tool("long", "return 'x'.repeat(1 << 20);").await;
    let script = |n| {
        let code = format!(
            "const input = {{ text: '{n}'.repeat(1 << 18) }};
            const all = await Promise.all(Array.from({{ length: 10 }}, () => call('acme__long', input)));
            return all[0] + all.length;"
        );
        shop.mcp.call("run_script", json!({ "code": code }))
    };
    for outcome in join_all((0..3).map(script)).await {
        assert!(text(&outcome.value()["note"]).contains("1048580 characters"));
    }
}

#[tokio::test]
async fn large_inputs_past_the_budget_are_refused_while_ordinary_ones_go_on() {
    let shop = small_shop().await;
    let release = shop.holding_tool().await;
    let large = json!({ "name": "acme__hold", "input": { "text": "x".repeat(2 << 20) } });
    let mut held = shop.mcp.start("run_tool", large.clone());
    shop.vendor_has_seen(1).await;

    let other = shop.another_agent().await;
    let refusal = other.start("run_tool", large.clone()).response().await;
    assert!(text(&refusal["error"]["message"]).contains("memory budget"), "{refusal}");
    other.call("run_tool", json!({ "name": "acme__list", "input": { "text": "x".repeat(10_000) } })).await.value();

    release.cancel();
    held.outcome().await.value();
    other.call("run_tool", large).await.value();
}

#[tokio::test]
async fn an_input_is_weighed_by_its_values_also_inside_a_string() {
    let shop = Shop::open(Server::builder()).await;
    let numbers = json!({ "v": vec![1; 500_000] });
    for input in [numbers.clone(), numbers.to_string().into()] {
        let refusal = shop.mcp.start("run_tool", json!({ "name": "acme__list", "input": input })).response().await;
        assert!(text(&refusal["error"]["message"]).contains("too many values"), "{refusal}");
    }
    shop.mcp.call("acme__list", json!({ "csv": "1,".repeat(500_000) })).await.value();
}
