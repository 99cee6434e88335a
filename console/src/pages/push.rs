//! The WebSocket that tells an open page to fetch its content again.

use std::time::Duration;

use axum::extract::WebSocketUpgrade;
use axum::extract::ws::{Message, WebSocket};
use axum::response::Response;
use futures_util::{FutureExt, StreamExt};
use http::HeaderMap;
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::{Viewer, cookies};

pub(super) async fn connect(viewer: Viewer, headers: HeaderMap, upgrade: WebSocketUpgrade) -> Response {
    let sign_in = cookies::read_sign_in(&viewer.app, &headers).unwrap_or_default().to_owned();
    upgrade.max_message_size(1024).on_upgrade(async move |socket| {
        let closing = viewer.app.graft.closing().clone();
        closing.run_until_cancelled(push(socket, viewer, sign_in)).await;
    })
}

/// Runs until the page or its sign-in is gone. The first push covers what changed since the page was rendered.
async fn push(mut socket: WebSocket, viewer: Viewer, sign_in: String) -> Option<()> {
    let mut pushes = viewer.app.pushes.subscribe(viewer.id);
    let mut changed = true;
    loop {
        viewer.app.accounts.signed_in(&sign_in).await.ok()??;
        let open_asks = viewer.read().count_open_asks(viewer.id).await.ok()?;
        let message = Message::text(json!({ "openAsks": open_asks, "changed": changed }).to_string());
        timeout(HEARTBEAT, socket.send(message)).await.ok()?.ok()?;
        changed = tokio::select! {
            push = pushes.next() => push.map(|_| true)?,
            () = sleep(HEARTBEAT) => false,
            () = closed(&mut socket) => return None,
        };
        // The page fetches everything again, so the queued pushes can be dropped.
        while let Some(Some(_)) = pushes.next().now_or_never() {}
    }
}

/// Waits until the socket closes. A page sends no messages.
async fn closed(socket: &mut WebSocket) {
    while let Some(Ok(_)) = socket.recv().await {}
}

/// This is shorter than the usual idle timeout of a reverse proxy.
const HEARTBEAT: Duration = Duration::from_secs(15);
