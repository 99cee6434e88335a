//! The official clients.

use tokio::process::Command;

use super::*;

/// Runs a client's script as a new agent, and checks its read, its card and its link.
async fn assert_completes(shop: &Shop, mut client: Command, revision: &str) {
    let agent = shop.server.agent("hermes").await;
    let writes = shop.vendor.writes().len();
    let output =
        within("the client", client.arg(&agent.mcp_url).arg(&agent.token).kill_on_drop(true).output()).await.unwrap();
    assert!(output.status.success(), "{revision}: {}", String::from_utf8_lossy(&output.stderr));
    let seen: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&seen["revision"], &seen["errors"]), (&json!(revision), &json!([])));
    assert!(seen["tools"].as_array().unwrap().contains(&json!("run_tool")));
    assert_eq!(seen["cards"].as_array().unwrap().len(), 2);
    let [read, write, link] = [0, 1, 2].map(|at| &seen["results"][at]);
    assert_eq!((&read["method"], &write["method"]), (&json!("GET"), &json!("POST")));
    assert!(link["status"] == "awaiting_approval" && text(&link["url"]).contains("/pending/"));
    assert_eq!(shop.vendor.writes().len(), writes + 1);
}

#[tokio::test]
#[ignore = "needs Node and the MCP packages"]
async fn the_typescript_clients_complete_a_read_a_card_and_a_link_on_each_revision() {
    let shop = Shop::open().await;
    for (package, revision) in
        [("sdk", "2025-11-25"), ("client", "2025-06-18"), ("client", "2025-11-25"), ("client", "2026-07-28")]
    {
        let mut node = Command::new("node");
        node.arg(script("mcp_client.mjs")).arg(peer("npm/mcp")).args([package, revision]);
        assert_completes(&shop, node, revision).await;
    }
}

#[tokio::test]
#[ignore = "needs Python and the mcp package"]
async fn the_python_client_completes_a_read_a_card_and_a_link_on_each_revision() {
    let shop = Shop::open().await;
    for (mode, revision) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        let mut python = Command::new(peer("python/bin/python"));
        python.arg(script("mcp_client.py")).arg(mode);
        assert_completes(&shop, python, revision).await;
    }
}
