//! Drives the sandbox as a library, with the built binary as its worker.
#![cfg(test)]

mod bodies;
#[cfg(target_os = "linux")]
mod confinement;
mod failures;
mod fetching;
mod web_apis;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use graft_storage::{ConnectionId, Digest, Failure};
use graft_toolbox::sandbox::{Code, CodeModule, Fetch, Fetched, Outlet, Run, Sandbox, SandboxConfig};
use serde_json::{Value, json};

fn sandbox() -> Sandbox {
    Sandbox::new(SandboxConfig { program: env!("CARGO_BIN_EXE_graft").into(), memory_bytes: 64 << 20 })
}

fn module(path: &str, js: &str, imports: &[(&str, &str)]) -> CodeModule {
    let imports = imports.iter().map(|(specifier, path)| (specifier.to_string(), path.to_string())).collect();
    CodeModule { path: path.into(), js: js.into(), imports, lines: Vec::new() }
}

fn run_of(modules: Vec<CodeModule>) -> Run {
    Run {
        digest: Digest::of_parts(modules.iter().map(|module| &module.js)),
        code: Arc::new(Code { modules }),
        agent: None,
        connection: ConnectionId::generate(),
        origins: vec!["https://api.vendor.example".into(), "https://files.vendor.example:8443".into()],
        primary_host: "https://api.vendor.example/v1".into(),
        proxy_key: "key-of-this-run".into(),
        input: json!({}),
        files: Default::default(),
        may_write: false,
        is_dry_run: false,
        timeout: Duration::from_secs(60),
    }
}

/// A tool with this as the body of its function, which starts on line 1.
fn tool(body: &str) -> Run {
    run_of(vec![module("index.ts", &format!("export default async function (input, ctx) {{ {body} }}"), &[])])
}

type Answer = Result<Fetched, Failure>;

/// An outlet that answers by a function, and keeps what it was asked.
struct Vendor {
    answer: Box<dyn Fn(Fetch) -> BoxFuture<'static, Answer> + Send + Sync>,
    seen: Mutex<Vec<Fetch>>,
}

impl Vendor {
    fn new<F: Future<Output = Answer> + Send + 'static>(answer: impl Fn(Fetch) -> F + Send + Sync + 'static) -> Self {
        Self { answer: Box::new(move |fetch| answer(fetch).boxed()), seen: Mutex::default() }
    }

    fn always(answer: Answer) -> Self {
        Self::new(move |_| std::future::ready(answer.clone()))
    }

    fn empty() -> Self {
        Self::always(reply(200, "application/json", "{}"))
    }

    fn seen(&self) -> Vec<Fetch> {
        self.seen.lock().unwrap().clone()
    }

    async fn run(&self, run: Run) -> Result<Value, Failure> {
        Ok(serde_json::from_str(&sandbox().run(run, self).await?).expect("a result is JSON"))
    }
}

impl Outlet for Vendor {
    fn fetch(&self, fetch: Fetch) -> BoxFuture<'_, Answer> {
        self.seen.lock().unwrap().push(fetch.clone());
        (self.answer)(fetch)
    }

    fn note(&self, _: String) {}
}

fn reply(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Answer {
    let headers = vec![("Content-Type".into(), content_type.into())];
    Ok(Fetched {
        status,
        headers,
        body: body.into().into(),
        file: None,
        url: "https://api.vendor.example/v1/".into(),
        redirected: false,
    })
}

fn header<'a>(fetch: &'a Fetch, name: &str) -> Option<&'a str> {
    fetch.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
}
