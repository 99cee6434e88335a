//! `GET /metrics`, in Prometheus's text format. Every label's value is one of Graft's own words.

use std::fmt::Display;

use axum::extract::State;
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use graft_actors::{Metrics, OwnerHandle, RunTimes};
use graft_storage::Digest;

use super::{DATABASE_TIME, Operations, memory};

pub(super) async fn serve(State(operations): State<Operations>, headers: HeaderMap) -> Response {
    let Some(token) = &operations.metrics_token else {
        return (StatusCode::NOT_FOUND, "Metrics are off: set GRAFT_METRICS_TOKEN.\n").into_response();
    };
    // Digests are compared, so the time that it takes tells nothing of the token.
    if bearer(&headers).map(Digest::of_token).as_ref() != Some(token) {
        let refusal = "Send GRAFT_METRICS_TOKEN as a bearer token.\n";
        return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], refusal).into_response();
    }
    let mut page = Page::default();
    page.counters(operations.graft.metrics());
    page.gauges(&operations.graft).await;
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8"), (CACHE_CONTROL, "no-store")], page.text)
        .into_response()
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

#[derive(Default)]
struct Page {
    text: String,
    family: &'static str,
}

impl Page {
    fn counters(&mut self, metrics: &Metrics) {
        self.family("graft_calls_total", "counter", "Agents' tool calls, by outcome.");
        for (outcome, count) in metrics.calls() {
            self.sample(&format!(r#"{{outcome="{outcome}"}}"#), count);
        }
        self.family("graft_answers_total", "counter", "Answers to asks, by channel.");
        for ((channel, allow), count) in metrics.answers() {
            let answer = if *allow { "approved" } else { "declined" };
            self.sample(&format!(r#"{{channel="{channel}",answer="{answer}"}}"#), count);
        }
        let RunTimes { within, count, sum } = metrics.run_times();
        self.family("graft_run_duration_seconds", "histogram", "How long tools ran, without the wait for an answer.");
        for (bound, runs) in within {
            self.sample(&format!(r#"_bucket{{le="{bound}"}}"#), runs);
        }
        self.sample(r#"_bucket{le="+Inf"}"#, count);
        self.sample("_sum", sum.as_secs_f64());
        self.sample("_count", count);
    }

    async fn gauges(&mut self, graft: &OwnerHandle) {
        let open = tokio::time::timeout(DATABASE_TIME, graft.read().count_all_open_asks()).await;
        let open = open.ok().and_then(Result::ok);
        self.gauge("graft_database_up", "Whether the database answered this scrape.", Some(u8::from(open.is_some())));
        self.gauge("graft_open_asks", "Open asks in the store, on all nodes.", open);
        self.gauge("graft_parked_actors", "Actors that keep failing.", Some(graft.parked().len()));
        let (running, idle) = graft.workers();
        self.family("graft_workers", "gauge", "Sandbox workers, by state.");
        self.sample(r#"{state="running"}"#, running);
        self.sample(r#"{state="idle"}"#, idle);
        self.gauge("graft_worker_memory_bytes", "The workers' private memory.", memory::children());
        self.gauge("process_resident_memory_bytes", "The server's resident memory.", memory::own());
        self.family("graft_build_info", "gauge", "The release.");
        self.sample(concat!(r#"{version=""#, env!("CARGO_PKG_VERSION"), r#""}"#), 1);
    }

    /// One that is unknown is left out.
    fn gauge(&mut self, name: &'static str, help: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.family(name, "gauge", help);
            self.sample("", value);
        }
    }

    fn family(&mut self, name: &'static str, kind: &str, help: &str) {
        self.family = name;
        self.text += &format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
    }

    fn sample(&mut self, after_name: &str, value: impl Display) {
        self.text += &format!("{}{after_name} {value}\n", self.family);
    }
}
