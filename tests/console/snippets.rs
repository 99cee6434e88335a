//! Each snippet of an agent's page, as shown, in the real program that it is for.

use std::path::Path;
use std::process::Stdio;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::*;

/// Rotates the agent's token, so that only the snippet can work, and gives the snippet.
async fn snippet(shop: &Shop, id: &str) -> String {
    let page = Session::of(&shop.server).await.post(&format!("/agents/{}/token", shop.agent.id), &[]).await;
    let fold = page.html.split_once(&format!("id=\"{id}-snippet\"")).unwrap().1;
    fold.split_once("<pre>").unwrap().1.split_once("</pre>").unwrap().0.replace("&#34;", "\"")
}

async fn lists_orders(shop: &Shop, driver: Driver, config: &str) {
    let driver = driver.call("acme__list-orders", json!({})).arguments(&["--server-name", "graft", "--config", config]);
    assert!(driver.run().await.results[0].contains("/orders"));
    assert_eq!(shop.vendor.requests().len(), 1);
}

/// A program with a home of its own. Whatever it sends beyond loopback ends at the shop's vendor.
fn confined(program: &str, shop: &Shop, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home).current_dir(home);
    for name in ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"] {
        command.env(name, &shop.vendor.url);
    }
    command.env("no_proxy", "127.0.0.1").env("NO_PROXY", "127.0.0.1").kill_on_drop(true);
    command
}

#[tokio::test]
#[ignore = "needs Hermes"]
async fn hermes_calls_a_tool_with_its_snippet() {
    let shop = Shop::open().await;
    let to_json = "import json, sys, yaml; print(json.dumps(yaml.safe_load(sys.argv[1])))";
    let mut python = Command::new(peer("harness/hermes/bin/python"));
    let config = python.args(["-c", to_json, &snippet(&shop, "hermes").await]).output().await.unwrap().stdout;
    lists_orders(&shop, Driver::hermes(&shop.agent, "noninteractive"), &String::from_utf8(config).unwrap()).await;
}

#[tokio::test]
#[ignore = "needs OpenClaw"]
async fn openclaw_calls_a_tool_with_its_snippet() {
    let shop = Shop::open().await;
    lists_orders(&shop, Driver::openclaw(&shop.agent), &snippet(&shop, "openclaw").await).await;
}

#[tokio::test]
#[ignore = "needs Claude Code"]
async fn claude_code_connects_with_its_snippet() {
    let shop = Shop::open().await;
    let home = TempDir::new().unwrap();
    let script =
        format!(r#"claude() {{ node "$0" "$@"; }}; {} && claude mcp list"#, snippet(&shop, "claude-code").await);
    let mut shell = confined("sh", &shop, home.path());
    shell.arg("-c").arg(script).arg(peer("npm/clients/node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs"));
    shell.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").stdin(Stdio::null());
    let output = within("Claude Code", shell.output()).await.unwrap();
    let listed = String::from_utf8_lossy(&output.stdout);
    assert!(listed.lines().any(|line| line.starts_with("graft:") && line.ends_with(" Connected")), "{output:?}");
}

#[tokio::test]
#[ignore = "needs Codex"]
async fn codex_lists_the_tools_with_its_snippet() {
    let shop = Shop::open().await;
    let home = TempDir::new().unwrap();
    std::fs::create_dir(home.path().join(".codex")).unwrap();
    std::fs::write(home.path().join(".codex/config.toml"), snippet(&shop, "codex").await).unwrap();
    let mut codex = confined("node", &shop, home.path());
    codex.arg(peer("npm/clients/node_modules/@openai/codex/bin/codex.js")).arg("app-server").stderr(Stdio::null());
    let mut codex = codex.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = codex.stdin.take().unwrap();
    let mut output = BufReader::new(codex.stdout.take().unwrap()).lines();

    let mut reply = Value::Null;
    let hello = json!({ "clientInfo": { "name": "test", "version": "1" } });
    for (method, params) in [("initialize", hello), ("mcpServerStatus/list", json!({}))] {
        let request = json!({ "id": method, "method": method, "params": params });
        input.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        while reply["id"] != method {
            reply = serde_json::from_str(&within("Codex", output.next_line()).await.unwrap().unwrap()).unwrap();
        }
    }
    drop(input);
    within("Codex to end", codex.wait()).await.unwrap();
    assert!(reply["result"]["data"][0]["tools"].to_string().contains("acme__list-orders"), "{reply}");
}
