//! The parent's handle on one worker.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use bytes::buf::Chain;
use bytes::{Buf, Bytes, BytesMut};
use rustix::process::{Pid, setpriority_process};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use super::wire::{self, FromWorker, MAX_BODY_BYTES, MAX_HEAD_BYTES, PREFIX_BYTES, ToWorker};

/// A running worker. Dropping it kills the process.
pub struct Worker {
    child: Child,
    stdin: ChildStdin,
    stdout: ChildStdout,
    outbox: VecDeque<Chain<Bytes, Bytes>>,
    inbox: BytesMut,
    next_frame: Admission,
    /// The worker has reported its confinement. That shows that it started properly, so a later exit is blamed on the
    /// tool.
    pub confined: bool,
}

/// Whether the frame that is arriving may be read, if it is large.
#[derive(PartialEq)]
enum Admission {
    Unseen,
    Waiting,
    Admitted,
}

/// Why no frame came.
pub enum ReceiveError {
    /// It closed its pipe: see [`Worker::exit_status`].
    Closed,
    /// It sent something that is no frame, or too long a one.
    Malformed,
    /// The next frame is large, and is not read before [`Worker::admit_frame`].
    NeedsRoom { bytes: usize, is_result: bool },
}

impl Worker {
    pub fn spawn(program: &Path) -> io::Result<Self> {
        let mut child = Command::new(program)
            .args(["worker", "run"])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            // Ctrl-C at a terminal is for the server, which lets running calls finish.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            child,
            stdin,
            stdout,
            outbox: VecDeque::new(),
            inbox: BytesMut::new(),
            next_frame: Admission::Unseen,
            confined: false,
        })
    }

    /// Queues a frame, which is written during [`Self::receive`].
    pub fn send(&mut self, head: &ToWorker, body: Bytes) {
        self.give_way_if_large(body.len());
        self.outbox.push_back(Bytes::from(wire::frame_start(&wire::encode(head), body.len())).chain(body));
    }

    /// The next frame. It writes and reads at once, since both pipes can be full. Safe to cancel.
    pub async fn receive(&mut self) -> Result<(FromWorker, Bytes), ReceiveError> {
        loop {
            if let Some(frame) = take_frame(&mut self.inbox)? {
                if std::mem::replace(&mut self.next_frame, Admission::Unseen) == Admission::Admitted {
                    // The inbox would otherwise keep the frame's whole allocation.
                    self.inbox = BytesMut::from(&self.inbox[..]);
                }
                return Ok(frame);
            }
            if self.next_frame == Admission::Unseen
                && let Some(needs_room) = large_frame(&self.inbox)
            {
                self.next_frame = Admission::Waiting;
                return Err(needs_room);
            }
            if self.next_frame == Admission::Waiting && self.outbox.is_empty() {
                std::future::pending::<()>().await;
            }
            // A worker can keep its pipe ready for the whole of a large frame, which would hold this thread as long.
            if self.inbox.len() > FREE_BYTES || self.outbox.front().is_some_and(|frame| frame.remaining() > FREE_BYTES)
            {
                tokio::task::yield_now().await;
            }
            self.inbox.reserve(READ_BYTES);
            tokio::select! {
                biased;
                () = write_some(&mut self.stdin, &mut self.outbox), if !self.outbox.is_empty() => {}
                read = self.stdout.read_buf(&mut self.inbox), if self.next_frame != Admission::Waiting => {
                    if !read.is_ok_and(|count| count > 0) {
                        return Err(ReceiveError::Closed);
                    }
                }
            }
        }
    }

    /// Lets the large frame be read.
    pub fn admit_frame(&mut self) {
        self.next_frame = Admission::Admitted;
        let body = self.inbox.first_chunk().map_or(0, |prefix| wire::lengths(*prefix).1);
        self.inbox.reserve(body + READ_BYTES);
        self.give_way_if_large(body);
    }

    fn give_way_if_large(&self, bytes: usize) {
        if bytes > HEAVY_BYTES {
            self.give_way();
        }
    }

    /// From now on the worker gets the processor after the others, so that small and short calls stay quick.
    pub fn give_way(&self) {
        if let Some(pid) = self.child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            setpriority_process(Some(pid), LOW_PRIORITY).ok();
        }
    }

    /// The number of frames that are still to be written to the worker.
    pub fn unsent(&self) -> usize {
        self.outbox.len()
    }

    /// Whether both buffers are empty, so that no data of this call can reach the next one.
    pub fn has_nothing_pending(&self) -> bool {
        self.outbox.is_empty() && self.inbox.is_empty()
    }

    /// Frees the read buffer, which a large frame may have grown.
    pub fn release_buffer(&mut self) {
        self.inbox = BytesMut::new();
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub async fn exit_status(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }
}

async fn write_some(stdin: &mut ChildStdin, outbox: &mut VecDeque<Chain<Bytes, Bytes>>) {
    let Some(frame) = outbox.front_mut() else { return };
    // A failed write means that the worker is gone, which the next read reports.
    if stdin.write_buf(frame).await.is_err() || !frame.has_remaining() {
        outbox.pop_front();
    }
}

fn take_frame(inbox: &mut BytesMut) -> Result<Option<(FromWorker, Bytes)>, ReceiveError> {
    let Some(prefix) = inbox.first_chunk() else { return Ok(None) };
    let (head, body) = wire::lengths(*prefix);
    if head > MAX_HEAD_BYTES || body > MAX_BODY_BYTES {
        return Err(ReceiveError::Malformed);
    }
    if inbox.len() < PREFIX_BYTES + head + body {
        return Ok(None);
    }
    inbox.advance(PREFIX_BYTES);
    let head = serde_json::from_slice(&inbox.split_to(head)).map_err(|_| ReceiveError::Malformed)?;
    Ok(Some((head, inbox.split_to(body).freeze())))
}

/// What the frame at the start of the inbox needs, if its head has come and its body is large.
fn large_frame(inbox: &[u8]) -> Option<ReceiveError> {
    let (head, bytes) = Some(wire::lengths(*inbox.first_chunk()?)).filter(|(_, body)| *body > FREE_BYTES)?;
    Some(match serde_json::from_slice(inbox.get(PREFIX_BYTES..PREFIX_BYTES + head)?) {
        Ok(head) => ReceiveError::NeedsRoom { bytes, is_result: matches!(head, FromWorker::End(_)) },
        Err(_) => ReceiveError::Malformed,
    })
}

const HEAVY_BYTES: usize = 1 << 20;
const LOW_PRIORITY: i32 = 10;
const READ_BYTES: usize = 8 << 10;
/// A body this small takes no room in the budget.
const FREE_BYTES: usize = 64 << 10;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_frame_is_taken_only_when_whole() {
        let frame = [
            wire::frame_start(br#"{"end":{"returned":{"replacedBytes":false,"droppedReads":false,"droppedTimeout":false,"lostValue":false}}}"#, 2),
            b"42".to_vec(),
        ]
        .concat();
        for cut in 0..frame.len() {
            assert!(matches!(take_frame(&mut BytesMut::from(&frame[..cut])), Ok(None)));
        }
        let mut inbox = BytesMut::from(&frame[..]);
        assert!(matches!(take_frame(&mut inbox), Ok(Some((FromWorker::End(_), body))) if body == "42"));
        assert!(inbox.is_empty());
    }

    #[test]
    fn a_frame_past_the_caps_is_refused_before_it_is_read() {
        for (head, body) in [(vec![b' '; MAX_HEAD_BYTES + 1], 0), (b"{}".to_vec(), MAX_BODY_BYTES + 1)] {
            let mut inbox = BytesMut::from(&wire::frame_start(&head, body)[..PREFIX_BYTES]);
            assert!(matches!(take_frame(&mut inbox), Err(ReceiveError::Malformed)));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn noise_is_no_frame(head in prop::collection::vec(any::<u8>(), 0..64)) {
            let mut inbox = BytesMut::from(&wire::frame_start(&head, 0)[..]);
            prop_assert!(matches!(take_frame(&mut inbox), Err(ReceiveError::Malformed)));
        }
    }
}
