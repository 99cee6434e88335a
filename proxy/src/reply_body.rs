//! Reads a reply's body within the memory that its sender may use.

use std::pin::pin;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

/// Hands out the memory for replies.
pub trait ReplyRoom: Send + Sync {
    /// Waits until `bytes` may be held, which they may until the value is dropped.
    fn reserve(&self, bytes: usize) -> BoxFuture<'_, Box<dyn HeldRoom>>;
}

/// The room of one reply.
pub trait HeldRoom: Send + Sync {
    /// Gives back all but this many bytes.
    fn shrink_to(&mut self, bytes: usize);
}

/// How much of a body was read.
pub(crate) enum Read {
    Whole(Bytes),
    /// The body is longer than the limit, or is a file. The rest can still be read.
    Start(Bytes),
}

/// Reads the body up to `limit`. With `stops_at_bytes` it stops early in one that is neither small nor text.
/// Its room is held until its last clone is dropped.
///
/// `is_complete` can end the reading of a stream early.
///
/// Room is taken in at most two steps, so that replies which are half read cannot all wait for each other. One
/// that stalls early gives back what it has not used, so that a silent vendor holds up nobody else's replies.
pub(crate) async fn read(
    response: &mut reqwest::Response,
    limit: usize,
    stops_at_bytes: bool,
    room: Option<&dyn ReplyRoom>,
    mut is_complete: impl FnMut(&[u8]) -> bool,
) -> reqwest::Result<Read> {
    let declared = response.content_length().and_then(|length| usize::try_from(length).ok());
    if declared.is_some_and(|length| length > limit) {
        return Ok(Read::Start(Bytes::new()));
    }
    let mut body = Vec::new();
    let mut allowed = FREE_BYTES;
    let mut reserved: Option<Box<dyn HeldRoom>> = None;
    loop {
        let mut next = pin!(response.chunk());
        let chunk = match &mut reserved {
            Some(reserved) if body.len() <= allowed / 4 => match timeout(STALL, &mut next).await {
                Ok(chunk) => chunk,
                Err(_) => {
                    allowed = body.len();
                    body.shrink_to_fit();
                    reserved.shrink_to(allowed);
                    next.await
                }
            },
            _ => next.await,
        };
        let Some(chunk) = chunk? else { break };
        let length = body.len() + chunk.len();
        let outgrows_free = stops_at_bytes && body.len() <= FREE_BYTES && length > FREE_BYTES;
        if length > limit || (outgrows_free && !may_be_text(&[&body[..], &chunk[..FREE_BYTES - body.len()]].concat())) {
            body.reserve_exact(chunk.len());
            body.extend_from_slice(&chunk);
            return Ok(Read::Start(holding(body.into(), reserved)));
        }
        if let Some(room) = room.filter(|_| length > allowed) {
            let step = if length <= MEDIUM_REPLY_BYTES { MEDIUM_REPLY_BYTES } else { limit };
            allowed = declared.filter(|declared| *declared >= length).unwrap_or(step);
            reserved = Some(room.reserve(allowed).await);
            body.reserve_exact(allowed - body.len());
        }
        body.extend_from_slice(&chunk);
        if is_complete(&body) {
            break;
        }
        if length > MEDIUM_REPLY_BYTES {
            tokio::task::yield_now().await;
        }
    }
    Ok(Read::Whole(match reserved {
        Some(reserved) => holding(body.into(), reserved),
        None => body.into(),
    }))
}

/// Whether the start of a body is UTF-8 with no NUL. It may end in the middle of a character.
fn may_be_text(start: &[u8]) -> bool {
    !start.contains(&0) && str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none())
}

/// The same bytes, which keep `held` alive.
pub fn holding(bytes: Bytes, held: impl Send + 'static) -> Bytes {
    struct Holding<T> {
        bytes: Bytes,
        _held: T,
    }
    impl<T> AsRef<[u8]> for Holding<T> {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }
    Bytes::from_owner(Holding { bytes, _held: held })
}

/// Does work on a body of this length. A large one is kept off the runtime's threads, runs at a low priority, and
/// leaves half of the cores to other calls.
pub async fn off_runtime<T: Send + 'static>(bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    static TURNS: LazyLock<Semaphore> =
        LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, |n| (n.get() / 2).clamp(1, 4))));
    if bytes <= MEDIUM_REPLY_BYTES {
        return work();
    }
    let turn = TURNS.acquire().await;
    let (done, outcome) = oneshot::channel();
    // The thread is a new one, since a lowered priority cannot be raised again.
    std::thread::spawn(move || {
        let _turn = turn;
        // Elsewhere the priority is the whole process's.
        #[cfg(target_os = "linux")]
        rustix::process::setpriority_process(None, 10).ok();
        done.send(work()).ok();
    });
    outcome.await.expect("the work on a large body panicked")
}

/// A reply of unknown length first gets this much room, which most never outgrow.
pub const MEDIUM_REPLY_BYTES: usize = 512 << 10;
/// A reply this small takes no room, so that large ones never keep it waiting.
const FREE_BYTES: usize = 32 << 10;
const STALL: Duration = Duration::from_millis(250);
