use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures_util::FutureExt as _;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::eventually;

/// A loopback vendor that records every request. Unless told otherwise it answers 200 with `{method, path}`.
pub struct Vendor {
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
    shared: Arc<Mutex<Shared>>,
    _task: JoinSet<()>,
}

/// One request as it arrived.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub method: String,
    pub path: String,
    /// Without the `?`.
    pub query: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

#[derive(Default)]
struct Shared {
    requests: Vec<Recorded>,
    routes: Vec<(String, String, Handler)>,
}

type Handler = Arc<dyn Fn(Recorded) -> BoxFuture<'static, Response> + Send + Sync>;

impl Vendor {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::default();
        let router = Router::new().fallback(handle).layer(DefaultBodyLimit::disable()).with_state(Arc::clone(&shared));
        let mut task = JoinSet::new();
        task.spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, shared, _task: task }
    }

    /// Answers a route with this status and JSON.
    pub fn reply(&self, method: &str, path: &str, status: u16, body: Value) {
        self.on(method, path, move |_| (StatusCode::from_u16(status).unwrap(), Json(body.clone())));
    }

    /// Answers a route with any axum response. A method of `*` and a path's last `*` match anything. The newest wins.
    pub fn on<R: IntoResponse>(
        &self,
        method: &str,
        path: &str,
        handler: impl Fn(Recorded) -> R + Send + Sync + 'static,
    ) {
        self.on_async(method, path, move |request| std::future::ready(handler(request).into_response()));
    }

    /// The same for a handler that waits.
    pub fn on_async<F>(&self, method: &str, path: &str, handler: impl Fn(Recorded) -> F + Send + Sync + 'static)
    where
        F: Future<Output: IntoResponse> + Send + 'static,
    {
        let handler: Handler = Arc::new(move |request| handler(request).map(IntoResponse::into_response).boxed());
        self.shared.lock().unwrap().routes.push((method.to_owned(), path.to_owned(), handler));
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Recorded> {
        self.shared.lock().unwrap().requests.clone()
    }

    /// Those that are neither GET nor HEAD.
    pub fn writes(&self) -> Vec<Recorded> {
        self.requests().into_iter().filter(|request| graft_storage::is_write(&request.method)).collect()
    }

    /// The first request to this path. A connection's test may follow it with one that has no credential.
    pub fn first_request_to(&self, path: &str) -> Recorded {
        self.requests().into_iter().find(|it| it.path == path).unwrap_or_else(|| panic!("no request to {path}"))
    }

    /// Waits for a request to this path, and gives the latest.
    pub async fn request_to(&self, path: &str) -> Recorded {
        eventually(&format!("a request to {path}"), async || self.requests().into_iter().rfind(|it| it.path == path))
            .await
    }
}

impl Recorded {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

async fn handle(
    shared: State<Arc<Mutex<Shared>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let path = uri.path().to_owned();
    let query = uri.query().unwrap_or_default().to_owned();
    let request = Recorded { method: method.to_string(), path, query, headers, body };
    let fits =
        |pattern: &str, text: &str| pattern.strip_suffix('*').map_or(pattern == text, |start| text.starts_with(start));
    let handler = {
        let mut shared = shared.lock().unwrap();
        shared.requests.push(request.clone());
        let route =
            shared.routes.iter().rfind(|(method, path, _)| fits(method, &request.method) && fits(path, &request.path));
        route.map(|(.., handler)| Arc::clone(handler))
    };
    match handler {
        Some(handler) => handler(request).await,
        None => Json(json!({ "method": request.method, "path": request.path })).into_response(),
    }
}
