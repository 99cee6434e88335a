//! Vendors' own SDKs, installed from the npm registry.

use std::fs;
use std::time::Duration;

use axum::http::StatusCode;
use futures_util::future::join_all;

use super::{publish, run};
use crate::publishing::on_disk;
use crate::support::*;

const TEXT: &str = "Größe?>";

/// Each module in `tests/peers/sdks`, its package and version, the path that it calls and a part of its body.
const SDKS: [[&str; 5]; 7] = [
    ["stripe", "stripe", "23.4.0", "/v1/customers", "name=Gr%C3%B6%C3%9Fe%3F%3E&metadata[plan]=pro"],
    ["octokit", "@octokit/rest", "22.0.1", "/repos/acme/site/issues", r#"{"title":"Größe?>"}"#],
    ["notion", "@notionhq/client", "5.26.0", "/v1/pages", r#"{"text":{"content":"Größe?>"}}"#],
    ["openai", "openai", "7.79.0", "/chat/completions", r#"[{"role":"user","content":"Größe?>"}]"#],
    ["linear", "@linear/sdk", "104.2.0", "/graphql", r#"{"input":{"teamId":"team","title":"Größe?>"}}"#],
    ["slack", "@slack/web-api", "8.8.0", "/chat.postMessage", "channel=C1&text=Gr%C3%B6%C3%9Fe%3F%3E"],
    ["gmail", "@googleapis/gmail", "22.0.1", "/gmail/v1/users/me/messages/send", r#"{"raw":"R3LDtsOfZT8-"}"#],
];

fn source(name: &str) -> String {
    fs::read_to_string(script(&format!("sdks/{name}.ts"))).unwrap()
}

#[tokio::test]
#[ignore = "needs npm and its registry"]
async fn seven_sdks_publish_as_writes_and_make_credentialed_requests_with_npm_gone() {
    let mut server = Server::start().await;
    let vendor = Vendor::start().await;
    let connection = server.connection("acme", &format!("{}/base", vendor.url)).await;
    let linear = json!({ "issueCreate": { "success": true, "lastSyncId": 1, "issue": { "id": "made" } } });
    vendor.reply("POST", "/base/*", 200, json!({ "id": "made", "ok": true, "ts": "made", "data": linear }));
    let owner = &server;
    let home = &connection;
    let publishes = SDKS.map(|[name, package, version, ..]| async move {
        let published = publish(owner, home, name, &source(name), json!({ package: version })).await.ok();
        assert_eq!(published["annotations"], json!({ "readOnlyHint": false, "destructiveHint": false }), "{name}");
        let directory = on_disk(owner, &published["path"]);
        assert!(directory.join("node_modules").join(package).is_dir() && directory.join("package-lock.json").is_file());
    });
    join_all(publishes).await;

    server.set("PATH", "");
    server.restart().await;
    for [name, _, _, path, body] in SDKS {
        assert_eq!(run(&server, &connection, name, TEXT).await.value(), json!({ "id": "made" }), "{name}");
        let request = vendor.writes().pop().unwrap();
        assert_eq!(request.path, format!("/base{path}"));
        assert_eq!(request.header("authorization"), Some(&*format!("Bearer {}", connection.key)), "{name}");
        assert!(String::from_utf8_lossy(&request.body).contains(body), "{request:?}");
        assert!(!format!("{request:?}").contains("graft_run_"), "{request:?}");
    }
    assert_eq!(vendor.requests().len(), SDKS.len());
}

#[tokio::test]
#[ignore = "needs npm and its registry"]
async fn each_sdk_with_its_default_retries_sends_one_write_to_a_failing_vendor() {
    let server = Server::builder().env("GRAFT_RUN_TIMEOUT_SECONDS", 10).start().await;
    let vendor = Vendor::start().await;
    let connection = server.connection("acme", &vendor.url).await;
    let mut agents = Vec::new();
    for [name, package, version, ..] in SDKS {
        publish(&server, &connection, name, &source(name), json!({ package: version })).await.ok();
        let agent = server.agent_with(json!({ "name": name })).await;
        server.put(&format!("/agents/{}/approvals/acme__{name}", agent.id), json!({})).await.ok();
        agents.push((name, agent.connect().await));
    }
    for (status, seconds) in [(500, 0), (504, 0), (200, 11), (200, 3600)] {
        vendor.on_async("POST", "/*", move |_| async move {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            StatusCode::from_u16(status).unwrap()
        });
        let earlier = vendor.writes().len();
        let calls = agents.iter().map(|(name, mcp)| {
            mcp.call("run_tool", json!({ "vendor": "acme", "name": name, "input": { "text": TEXT } }))
        });
        for outcome in join_all(calls).await {
            let said = outcome.json.to_string();
            let warning = if seconds == 11 { "writesDone" } else { "have taken effect" };
            assert!(outcome.is_error && said.contains(warning), "{status} after {seconds} s: {said}");
        }
        let writes = vendor.writes().split_off(earlier);
        for [name, _, _, path, _] in SDKS {
            let count = writes.iter().filter(|write| write.path == path).count();
            assert_eq!(count, 1, "{name}, {status} after {seconds} s");
        }
    }
}

#[tokio::test]
#[ignore = "needs Gitea, npm and its registry"]
async fn octokit_pages_through_giteas_issues_by_its_link_headers() {
    let server = Server::start().await;
    let gitea = Gitea::start().await;
    let connection = gitea.connect(&server).await;
    let repository = gitea.repository("site").await;
    let titles: Vec<_> = (1..=8).map(|number| format!("Issue {number}")).collect();
    for title in &titles {
        gitea.post(&format!("{repository}/issues"), json!({ "title": title })).await;
    }
    publish(&server, &connection, "pages", &source("octokit-pages"), json!({ "@octokit/rest": "22.0.1" })).await.ok();

    let mut found: Vec<String> =
        serde_json::from_value(run(&server, &connection, "pages", "site").await.value()).unwrap();
    found.sort();
    assert_eq!(found, titles);
    let three_pages = |row: &Value| row["requests"].as_array().is_some_and(|requests| requests.len() == 3);
    eventually("a run of three requests", async || server.list("/activity").await.into_iter().find(three_pages)).await;
}
