//! The real harnesses, each from an empty home folder.

use super::*;
use crate::mcp::Shop;

/// Has the driver run `graft setup` in place of writing Graft's entry itself. The token that it is given goes unused.
fn set_up(shop: &Shop, driver: Driver, arguments: &str) -> Driver {
    let program = env!("CARGO_BIN_EXE_graft");
    let url = &shop.server.url;
    let command = format!("echo '{PASSWORD}' | '{program}' setup {arguments} --url {url} --email {ADMIN_EMAIL}");
    driver.arguments(&["--server-name", "graft", "--setup", &command])
}

fn run_tool(name: &str) -> Value {
    json!({ "vendor": "acme", "name": name, "input": {} })
}

#[tokio::test]
#[ignore = "needs Hermes"]
async fn hermes_makes_a_call_and_is_woken() {
    let shop = Shop::open().await;
    let folder = TempDir::new().unwrap();
    let ended = folder.path().join("ended");
    let arguments = format!("hermes --wake-url http://127.0.0.1:{}/webhooks/graft", free_port());
    let driver = Driver::hermes(&shop.agent, "noninteractive").call("run_tool", run_tool("create"));
    let driver = set_up(&shop, driver, &arguments).woken(&ended).call("list_pending", json!({}));
    let approve = async {
        while !ended.exists() {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        shop.server.answer(&shop.server.next_ask().await, true).await;
    };
    let (seen, ()) = tokio::join!(driver.run(), approve);
    assert!(seen.replies[0].contains("/orders"), "{seen:?}");
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
#[ignore = "needs OpenClaw"]
async fn openclaw_makes_a_call() {
    let shop = Shop::open().await;
    let arguments = format!("openclaw --wake-url http://127.0.0.1:{}/hooks/wake", free_port());
    let seen = set_up(&shop, Driver::openclaw(&shop.agent).call("run_tool", run_tool("list")), &arguments).run().await;
    assert!(seen.results[0].contains("/orders"), "{seen:?}");
    assert_eq!(shop.server.list("/activity?kind=run").await[0]["agentId"], shop.server.list("/agents").await[1]["id"]);
}

#[tokio::test]
#[ignore = "needs Codex"]
async fn codex_makes_a_call() {
    let shop = Shop::open().await;
    let seen = set_up(&shop, Driver::codex(&shop.agent).call("run_tool", run_tool("list")), "codex").run().await;
    assert!(seen.results[0].contains("/orders"), "{seen:?}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Claude Code"]
async fn claude_code_connects_and_again_after_its_token_was_rotated() {
    let server = Server::start().await;
    // Whatever it sends beyond loopback ends here.
    let proxy = Vendor::start().await;
    let mut home = Home::new();
    let program = peer("npm/clients/node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs");
    let launcher = format!(
        "export https_proxy={0} HTTPS_PROXY={0} http_proxy={0} HTTP_PROXY={0} no_proxy=127.0.0.1 NO_PROXY=127.0.0.1\n\
         CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 exec node '{1}' \"$@\"",
        proxy.url,
        program.display()
    );
    home.install("claude", &launcher);
    home.programs = format!("{}:{}", home.programs, std::env::var("PATH").unwrap());
    assert!(home.setup(&server, "claude").unwrap().contains("`claude mcp get graft` finds Graft."));

    server.post(&format!("/agents/{}/token", text(&server.list("/agents").await[0]["id"])), json!({})).await.ok();
    assert!(home.setup(&server, "claude --name Second").unwrap().contains("finds Graft."));
}
