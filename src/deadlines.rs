//! Fails an upload that crawls, and a response that its client does not read.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::BoxError;
use axum::body::{Bytes, HttpBody};
use hyper::body::{Frame, SizeHint};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, Sleep, sleep, sleep_until};

/// A request's body that must keep arriving. Each byte earns time, up to [`LONGEST_PAUSE`] ahead.
pub struct PacedBody<B> {
    body: B,
    /// The time starts when the body is first waited for.
    deadline: Option<Pin<Box<Sleep>>>,
}

impl<B> PacedBody<B> {
    pub fn new(body: B) -> Self {
        Self { body, deadline: None }
    }
}

impl<B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Unpin> HttpBody for PacedBody<B> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let Poll::Ready(frame) = Pin::new(&mut self.body).poll_frame(context) else {
            let deadline = self.deadline.get_or_insert_with(|| Box::pin(sleep_until(Instant::now() + LONGEST_PAUSE)));
            ready!(deadline.as_mut().poll(context));
            return Poll::Ready(Some(Err(io::Error::new(io::ErrorKind::TimedOut, "the upload was too slow").into())));
        };
        if let (Some(Ok(frame)), Some(deadline)) = (&frame, &mut self.deadline) {
            let earned =
                Duration::from_secs_f64(frame.data_ref().map_or(0, Bytes::len) as f64 / SLOWEST_BYTES_A_SECOND);
            let later = (deadline.deadline() + earned).min(Instant::now() + LONGEST_PAUSE);
            deadline.as_mut().reset(later);
        }
        Poll::Ready(frame.map(|frame| frame.map_err(Into::into)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// An accepted socket, whose write fails once it has been blocked for [`LONGEST_BLOCKED_WRITE`].
pub struct Socket<S = TcpStream> {
    stream: S,
    blocked: Option<Pin<Box<Sleep>>>,
    _place: OwnedSemaphorePermit,
}

impl<S> Socket<S> {
    pub fn new(stream: S, place: OwnedSemaphorePermit) -> Self {
        Self { stream, blocked: None, _place: place }
    }

    fn timed(&mut self, written: Poll<io::Result<usize>>, context: &mut Context<'_>) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.blocked = None;
            return written;
        }
        ready!(self.blocked.get_or_insert_with(|| Box::pin(sleep(LONGEST_BLOCKED_WRITE))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Socket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.timed(written, context)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, slices);
        self.timed(written, context)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const SLOWEST_BYTES_A_SECOND: f64 = 8192.0;
const LONGEST_BLOCKED_WRITE: Duration = Duration::from_secs(60);

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use axum::body::{Body, to_bytes};
    use futures_util::{StreamExt as _, stream};
    use tokio::io::AsyncWriteExt as _;
    use tokio::sync::Semaphore;

    use super::*;

    /// Whether an upload of a hundred such pieces, one a second, is read to its end.
    async fn arrives(piece: usize) -> bool {
        let pieces = stream::repeat(()).take(100).then(move |()| async move {
            sleep(Duration::from_secs(1)).await;
            io::Result::Ok(vec![0; piece])
        });
        to_bytes(Body::new(PacedBody::new(Body::from_stream(pieces))), usize::MAX).await.is_ok()
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_upload_arrives_and_a_trickle_does_not() {
        assert!(arrives(10_000).await);
        assert!(!arrives(100).await);
    }

    #[tokio::test(start_paused = true)]
    async fn a_response_that_is_not_read_fails() {
        let (server, _client) = tokio::io::duplex(8);
        let mut socket = Socket::new(server, Arc::new(Semaphore::new(1)).try_acquire_owned().unwrap());
        assert_eq!(socket.write_all(&[0; 9]).await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
