//! The worker's end of its two pipes. The worker exits when either one closes.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};

use crate::sandbox::wire::{self, FromWorker, PREFIX_BYTES};

pub struct Pipe {
    input: BufReader<File>,
    output: BufWriter<File>,
}

pub struct Frame {
    pub head: Vec<u8>,
    pub body: Vec<u8>,
}

impl Pipe {
    /// Takes over the standard streams, whose own handles would split a frame at each newline.
    #[allow(unsafe_code)]
    pub fn open() -> Self {
        // SAFETY: Rust opens the standard streams at start-up, and nothing else in a worker uses them.
        let [input, output] = [0, 1].map(|descriptor| unsafe { File::from_raw_fd(descriptor) });
        Self { input: BufReader::new(input), output: BufWriter::new(output) }
    }

    pub fn receive(&mut self) -> Frame {
        let mut prefix = [0; PREFIX_BYTES];
        or_exit(self.input.read_exact(&mut prefix));
        let (head, body) = wire::lengths(prefix);
        let mut frame = Frame { head: vec![0; head], body: vec![0; body] };
        or_exit(self.input.read_exact(&mut frame.head).and_then(|()| self.input.read_exact(&mut frame.body)));
        frame
    }

    /// Waits at most `milliseconds`, which may be infinite, for a frame to begin.
    #[allow(unsafe_code)]
    pub fn receive_within(&mut self, milliseconds: f64) -> Option<Frame> {
        if milliseconds.is_finite() && self.input.buffer().is_empty() {
            let mut input = libc::pollfd { fd: self.input.get_ref().as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: it points at one `pollfd`, as the count says.
            if unsafe { libc::poll(&raw mut input, 1, milliseconds.max(0.0).ceil() as i32) } <= 0 {
                return None;
            }
        }
        Some(self.receive())
    }

    pub fn send(&mut self, head: &FromWorker) {
        self.send_raw(&wire::encode(head), &[]);
    }

    pub fn send_raw(&mut self, head: &[u8], body: &[u8]) {
        or_exit(self.output.write_all(&wire::frame_start(head, body.len())));
        or_exit(self.output.write_all(body).and_then(|()| self.output.flush()));
    }
}

fn or_exit(result: std::io::Result<()>) {
    if result.is_err() {
        std::process::exit(0);
    }
}
