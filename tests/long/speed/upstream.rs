//! What Graft adds to a read of an upstream MCP server.

use super::*;

const ROUNDS: usize = 20;

#[tokio::test]
#[ignore = "a benchmark"]
async fn a_read_through_an_mcp_server() {
    let mut setup = Setup::start().await;
    let fields = json!({
        "vendor": "up", "mcpUrl": format!("{}/mcp", setup.vendor.url), "trustHints": true,
        "scheme": "bearer", "secrets": { "token": KeyedVendor::KEY },
    });
    let connection = setup.server.connection_with(fields).await;
    assert_eq!(setup.server.post(&format!("/connections/{}/test", connection.id), json!({})).await.ok()["ok"], true);
    let (_process, through_graft, _) = setup.subject().await.launch();
    let direct = Client::initialize(&setup.vendor.url, KeyedVendor::KEY).unwrap();

    let before = setup.vendor.served();
    let mut ways = [("Directly", direct, "list", Vec::new()), ("Through Graft", through_graft, "up__list", Vec::new())];
    for _ in 0..ROUNDS {
        for (_, client, tool, times) in &mut ways {
            times.extend(Times::of_calls(client, &params(tool, json!({})), READS / ROUNDS).0);
        }
    }
    assert_eq!(setup.vendor.served() - before, 2 * (READS + READS / 10), "each call reached the server once");
    println!("\n| a read of an MCP server | p50, ms | p99, ms |\n|---|---|---|");
    for (name, .., times) in ways {
        let times = Times::from_iter(times);
        println!("| {name} | {:.2} | {:.2} |", times.percentile(50), times.percentile(99));
    }
}
