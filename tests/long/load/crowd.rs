//! Two hundred agents that hold all they can: streams, uploads, a stalled vendor, and replies of 9 MiB.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::*;

pub(super) struct Crowd {
    /// An agent at its limit of calls in flight.
    flooder: Agent,
    /// An agent whose large requests fill its share.
    uploader: Agent,
    outcomes: Arc<Mutex<BTreeMap<String, usize>>>,
    tasks: JoinSet<()>,
    _streams: Vec<Call>,
    _vendor: Vendor,
}

impl Crowd {
    pub(super) async fn gather(bench: &Bench) -> Self {
        let server = &bench.server;
        let vendor = Vendor::start().await;
        // The crowd and its vendor stand for other machines, so their one thread gives way to the server.
        tokio::spawn(async { rustix::process::setpriority_process(None, 10).unwrap() }).await.unwrap();
        let row = format!(r#"{{"id":1234567,"state":"open","body":"{}"}},"#, "Lorem ipsum dolor sit amet. ".repeat(8));
        let page = Bytes::from(format!("[{}0]", row.repeat((9 << 20) / row.len())));
        vendor.on("GET", "/large", move |_| page.clone());
        vendor.on_async("GET", "/stalls", |_| std::future::pending::<()>());
        let connection = server.connection("acme", &vendor.url).await;
        let large = "export default async (_: Input, ctx: Context) => (await ctx.fetch('/large')).text();";
        server.tool(&connection, "large", large, &[]).await;
        server.tool(&connection, "stall", &module("GET", "/stalls"), &[]).await;

        let mut agents = Vec::new();
        let mut sessions = Vec::new();
        for _ in 0..scaled(200) {
            agents.push(server.agent("other").await);
            sessions.push(agents.last().unwrap().connect().await);
        }
        let mut crowd = Self {
            flooder: server.agent("other").await,
            uploader: server.agent("other").await,
            outcomes: Arc::default(),
            tasks: JoinSet::new(),
            _streams: idle_streams(&sessions, scaled(1000)).await,
            _vendor: vendor,
        };
        for (n, (agent, mcp)) in agents.into_iter().zip(sessions).enumerate() {
            match n % 10 {
                0 => crowd.keep_calling(mcp, "9 MiB reply", json!({ "name": "acme__large" })),
                1 => drop(crowd.tasks.spawn(keep_stalling_uploads(agent))),
                _ => crowd.keep_calling(mcp, "stalled vendor", json!({ "name": "acme__stall" })),
            }
            // Real agents do not all start, and so time out, in the same instant.
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        for _ in 0..32 {
            crowd.keep_calling(crowd.flooder.connect().await, "flood", json!({ "name": "acme__stall" }));
        }
        for _ in 0..4 {
            let call = json!({ "name": "acme__stall", "input": { "text": "x".repeat(2 << 20) } });
            crowd.keep_calling(crowd.uploader.connect().await, "2 MiB input", call);
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
        crowd
    }

    fn keep_calling(&mut self, mcp: Mcp, kind: &'static str, arguments: Value) {
        let outcomes = Arc::clone(&self.outcomes);
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "run_tool", "arguments": arguments } });
        let call = Bytes::from(call.to_string());
        self.tasks.spawn(async move {
            loop {
                let request = mcp.http(reqwest::Method::POST).header("content-type", "application/json");
                let answer = async { request.body(call.clone()).send().await?.text().await }.await;
                let outcome = answer.as_ref().map_or("cut off", |answer| outcome_in(answer));
                *outcomes.lock().unwrap().entry(format!("{kind}: {outcome}")).or_default() += 1;
                if outcome == "refused" {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        });
    }

    /// Each limit, with the slowest of ten refusals in milliseconds, from the first byte sent to the last received.
    pub(super) async fn refusals(&self) -> Vec<(&'static str, f64)> {
        let with = |input: Value| params("run_tool", json!({ "name": "acme__stall", "input": input }));
        let deep = (0..70).fold(json!({}), |inner, _| json!({ "a": inner }));
        let limits = [
            ("32 calls in flight", &self.flooder, with(json!({}))),
            ("memory budget", &self.uploader, with(json!({ "v": vec![1; 400_000] }))),
            ("4 MiB", &self.uploader, with(json!({ "text": "x".repeat(5 << 20) }))),
            ("too many values", &self.uploader, with(json!({ "v": vec![1; 600_000] }))),
            ("64 levels", &self.uploader, with(deep)),
        ];
        let mut slowest = Vec::new();
        for (limit, agent, params) in limits {
            let mut client = Client::initialize(agent.mcp_url.trim_end_matches("/mcp"), &agent.token).unwrap();
            let refuse = move || (0..10).map(|_| time(|| client.call(&params, limit))).fold(0.0, f64::max);
            slowest.push((limit, tokio::task::spawn_blocking(refuse).await.unwrap()));
        }
        slowest
    }

    /// How the crowd's calls ended.
    pub(super) fn leave(self) -> BTreeMap<String, usize> {
        self.outcomes.lock().unwrap().clone()
    }
}

fn outcome_in(answer: &str) -> &str {
    match answer.split_once(r#"\"reason\":\""#) {
        Some((_, rest)) => rest.split('\\').next().unwrap(),
        None if answer.contains(r#""error":"#) => "refused",
        None => "ok",
    }
}

/// Sends a quarter of a large request, and starts again when the server has given up on it.
async fn keep_stalling_uploads(agent: Agent) {
    let address = agent.mcp_url.trim_start_matches("http://").trim_end_matches("/mcp");
    let head = format!("host: {address}\r\nauthorization: Bearer {}\r\ncontent-length: {}", agent.token, 4 << 20);
    let start = format!("POST /mcp HTTP/1.1\r\n{head}\r\n\r\n{}", " ".repeat(1 << 20));
    loop {
        let mut socket = TcpStream::connect(address).await.unwrap();
        socket.write_all(start.as_bytes()).await.unwrap();
        socket.read_to_end(&mut Vec::new()).await.ok();
    }
}
