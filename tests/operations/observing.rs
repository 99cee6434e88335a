//! Metrics, logs and probes.

use std::collections::BTreeMap;

use sqlx::{AssertSqlSafe, Connection as _, Executor as _, PgConnection};

use super::*;

#[tokio::test]
async fn metrics_count_what_happened_and_name_nobody() {
    let shop = Shop::start(Server::builder().env("GRAFT_METRICS_TOKEN", TOKEN)).await;
    shop.agent.connect().await.call("acme__unknown", json!({})).await.failed("tool_not_found");
    let (status, page) = get(&shop.server, "/metrics", TOKEN).await;
    assert_eq!(status, 200);
    let samples = page.lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
    let samples: BTreeMap<_, f64> = samples.map(|(name, value)| (name, value.parse().unwrap())).collect();
    let rows = shop.server.list("/activity?kind=run").await;
    let runs = rows.iter().filter(|row| row["outcome"] != "tool_not_found").count() as f64;
    for (name, value) in [
        (r#"graft_calls_total{outcome="ok"}"#, 2.0),
        (r#"graft_calls_total{outcome="awaiting_approval"}"#, 2.0),
        (r#"graft_calls_total{outcome="tool_not_found"}"#, 1.0),
        (r#"graft_answers_total{channel="api",answer="approved"}"#, 1.0),
        (r#"graft_run_duration_seconds_bucket{le="+Inf"}"#, runs),
        ("graft_run_duration_seconds_count", runs),
        (concat!(r#"graft_build_info{version=""#, env!("CARGO_PKG_VERSION"), r#""}"#), 1.0),
        ("graft_open_asks", 1.0),
        ("graft_parked_actors", 0.0),
        ("graft_database_up", 1.0),
        (r#"graft_workers{state="running"}"#, 0.0),
    ] {
        assert_eq!(samples.get(name), Some(&value), "{name} in:\n{page}");
    }
    assert!(samples[r#"graft_workers{state="idle"}"#] > 0.0 && samples["graft_run_duration_seconds_sum"] > 0.0);
    assert!(!cfg!(target_os = "linux") || samples["process_resident_memory_bytes"] > 1e6);
    for personal in ["acme", "@", &shop.agent.id, &shop.connection.id] {
        assert!(!page.contains(personal), "{personal} in:\n{page}");
    }
}

#[tokio::test]
async fn only_the_metrics_token_opens_the_metrics_and_it_opens_nothing_else() {
    let mut server = Server::start().await;
    assert_eq!(get(&server, "/metrics", TOKEN).await.0, 404);
    server.set("GRAFT_METRICS_TOKEN", TOKEN);
    server.restart().await;
    for token in ["", &TOKEN[1..], &server.token, &server.agent("other").await.token] {
        assert_eq!(get(&server, "/metrics", token).await.0, 401);
    }
    assert_eq!(get(&server, "/api/v1/agents", TOKEN).await.0, 401);
    assert_says(&Server::builder().env("GRAFT_METRICS_TOKEN", "short").refusal().await, "GRAFT_METRICS_TOKEN");
}

#[tokio::test]
async fn a_requests_id_is_in_its_response_and_on_the_lines_of_its_run() {
    let shop = Shop::start(Server::builder().env("GRAFT_LOG_FORMAT", "json").env("GRAFT_LOG", "debug")).await;
    let mcp = shop.agent.connect().await;
    for (given, is_kept) in [("from-a-proxy.1", true), (r#"x" level="ERROR"#, false), ("", false)] {
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "acme__list" } });
        let response = mcp.http(reqwest::Method::POST).header("x-request-id", given).json(&call).send().await.unwrap();
        let id = response.headers()["x-request-id"].to_str().unwrap().to_owned();
        response.text().await.unwrap();
        assert_eq!(id == given, is_kept);
        let log = shop.server.log();
        let lines = log.lines().filter(|line| line.contains(&id)).map(|line| serde_json::from_str(line).unwrap());
        let lines: Vec<Value> = lines.collect();
        assert!(lines.iter().all(|line| line["span"]["request_id"] == id), "{log}");
        assert!(lines.iter().any(|line| line["message"] == "ran a tool" && line["outcome"] == "ok"), "{log}");
        assert!(lines.iter().any(|line| line["route"] == "/mcp" && line["status"] == 200), "{log}");
    }
    http().get(&shop.open.url).send().await.unwrap();
    assert!(!shop.server.log().contains(shop.open.url.split_once("t=").unwrap().1));
}

#[tokio::test]
async fn a_stopping_node_is_not_ready_but_serves_for_its_delay() {
    let server = Server::builder().env("GRAFT_STOP_DELAY_SECONDS", 600).start().await;
    assert_eq!(get(&server, "/api/ready", "").await, (200, r#"{"status":"ready"}"#.to_owned()));
    let pid = rustix::process::Pid::from_raw(server.pid().cast_signed()).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    assert_says(&once_ready_is(&server, 503).await, "stopping");
    assert_eq!(get(&server, "/api/live", "").await.0, 200);
    server.agent("other").await.connect().await.tools().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_without_its_database_is_live_and_not_ready() {
    let server = Server::builder().postgres().env("GRAFT_METRICS_TOKEN", TOKEN).start().await;
    let command = server.command();
    let url = command.get_envs().find(|(name, _)| *name == "GRAFT_DATABASE_URL").unwrap().1.unwrap();
    let name = url::Url::parse(url.to_str().unwrap()).unwrap().path()[1..].to_owned();
    let mut postgres = PgConnection::connect(&std::env::var("GRAFT_TEST_POSTGRES_URL").unwrap()).await.unwrap();
    let mut run = async |sql: String| postgres.execute(AssertSqlSafe(sql)).await.unwrap();

    run(format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false")).await;
    run(format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")).await;
    assert_says(&once_ready_is(&server, 503).await, "no_database");
    assert_eq!(get(&server, "/api/live", "").await.0, 200);
    assert_says(&get(&server, "/metrics", TOKEN).await.1, "graft_database_up 0");
    run(format!("ALTER DATABASE {name} ALLOW_CONNECTIONS true")).await;
    once_ready_is(&server, 200).await;
}

async fn once_ready_is(server: &Server, wanted: u16) -> String {
    eventually("readiness to change", async || Some(get(server, "/api/ready", "").await).filter(|it| it.0 == wanted))
        .await
        .1
}

async fn get(server: &Server, path: &str, token: &str) -> (u16, String) {
    let response = http().get(format!("{}{path}", server.url)).bearer_auth(token).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

const TOKEN: &str = "a-metrics-token-for-tests";
