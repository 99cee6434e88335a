//! The worker's end of its two pipes. The worker exits when either one closes.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};

use crate::sandbox::wire::{self, FromWorker, PREFIX_BYTES};

pub struct Pipe {
    input: BufReader<File>,
    output: File,
    /// The frames that came while one was being sent.
    early: VecDeque<Frame>,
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
        or_exit(rustix::io::ioctl_fionbio(&output, true).map_err(io::Error::from));
        Self { input: BufReader::new(input), output, early: VecDeque::new() }
    }

    pub fn receive(&mut self) -> Frame {
        self.early.pop_front().unwrap_or_else(|| self.read_frame())
    }

    fn read_frame(&mut self) -> Frame {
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
        if milliseconds.is_finite() && self.early.is_empty() && self.input.buffer().is_empty() {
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
        let mut output = BufWriter::new(self);
        or_exit(output.write_all(&wire::frame_start(head, body.len())));
        or_exit(output.write_all(body).and_then(|()| output.flush()));
    }
}

/// The server may leave a large frame unread until it has room, which the replies to this worker may be taking up. So
/// a worker that cannot write goes on reading.
impl Write for Pipe {
    #[allow(unsafe_code)]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.output.write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                written => return written,
            }
            let mut pipes = [(&self.output, libc::POLLOUT), (self.input.get_ref(), libc::POLLIN)]
                .map(|(file, events)| libc::pollfd { fd: file.as_raw_fd(), events, revents: 0 });
            // SAFETY: it points at two `pollfd`, as the count says.
            if unsafe { libc::poll(pipes.as_mut_ptr(), 2, -1) } < 0 {
                return Err(io::Error::last_os_error());
            }
            if pipes[0].revents == 0 {
                let frame = self.read_frame();
                self.early.push_back(frame);
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn or_exit(result: std::io::Result<()>) {
    if result.is_err() {
        std::process::exit(0);
    }
}
