//! Accepts connections, and ends those that only hold a socket.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::{Notify, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::deadlines::{PacedBody, Socket};

/// Serves at most `most` connections at a time until `closing` is cancelled, and then lets their responses end.
pub async fn serve(listener: TcpListener, router: Router, most: usize, closing: CancellationToken) {
    let places = Arc::new(Semaphore::new(most));
    let crowded = Arc::new(Notify::new());
    let connections = TaskTracker::new();
    let accept = async {
        loop {
            let place = timeout(RETRY, Arc::clone(&places).acquire_owned()).await;
            if let Ok(Ok(place)) = place {
                match listener.accept().await {
                    Ok((stream, peer)) => {
                        // Without it, a reply in two writes waits 40 ms for the client's delayed ACK.
                        stream.set_nodelay(true).ok();
                        let socket = Socket::new(stream, place);
                        connections.spawn(serve_one(
                            socket,
                            peer,
                            router.clone(),
                            Arc::clone(&crowded),
                            closing.clone(),
                        ));
                        continue;
                    }
                    Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => continue,
                    Err(error) => tracing::warn!(%error, "cannot accept a connection"),
                }
                sleep(RETRY).await;
            }
            crowded.notify_waiters();
        }
    };
    let _: Option<()> = closing.run_until_cancelled(accept).await;
    drop(listener);
    connections.close();
    connections.wait().await;
}

/// When the server is `crowded`, the connection closes as soon as it has no request under way.
async fn serve_one(socket: Socket, peer: SocketAddr, router: Router, crowded: Arc<Notify>, closing: CancellationToken) {
    let has_asked = Arc::new(AtomicBool::new(false));
    let router = TowerToHyperService::new(router);
    let service = service_fn({
        let has_asked = Arc::clone(&has_asked);
        move |mut request: Request<Incoming>| {
            has_asked.store(true, Ordering::Relaxed);
            request.extensions_mut().insert(ConnectInfo(peer));
            router.call(request.map(PacedBody::new))
        }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(NEXT_REQUEST).max_buf_size(BUFFER_BYTES);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(socket), service).with_upgrades());
    let silent = async {
        sleep(FIRST_REQUEST).await;
        if has_asked.load(Ordering::Relaxed) {
            std::future::pending::<()>().await;
        }
    };
    let must_yield = async {
        // A connection that was just accepted may have a request that has not been read yet.
        sleep(Duration::from_secs(1)).await;
        crowded.notified().await;
    };
    tokio::select! {
        _ = &mut connection => return,
        () = silent => return,
        () = must_yield => {}
        () = closing.cancelled() => {}
    }
    if has_asked.load(Ordering::Relaxed) {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}

/// How long a new connection has to send the head of a request.
const FIRST_REQUEST: Duration = Duration::from_secs(10);
/// This is longer than common proxies and clients keep an idle connection, so that none sends a call into one that is closing.
const NEXT_REQUEST: Duration = Duration::from_secs(125);
/// The most that a connection buffers, and so the limit on a request's head.
const BUFFER_BYTES: usize = 64 << 10;
const RETRY: Duration = Duration::from_millis(250);
