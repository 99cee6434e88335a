//! Says on stderr how far a command is, and turns Ctrl-C into an error, so that the command tidies up.

use std::io::{self, IsTerminal as _, Write as _};
use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::error::Result;

pub(super) struct Progress {
    /// Each entry is a noun, the number done and the total.
    counts: [(&'static str, u64, u64); 2],
    shown: Instant,
    on_terminal: bool,
    interrupted: CancellationToken,
}

impl Progress {
    pub(super) fn start() -> Result<Self> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let interrupted = CancellationToken::new();
        let cancel = interrupted.clone();
        tokio::spawn(async move {
            tokio::select! {
                _ = interrupt.recv() => cancel.cancel(),
                _ = terminate.recv() => cancel.cancel(),
            }
            // The command may be stuck on a pipe. Ending it here is as safe as a kill.
            tokio::time::sleep(Duration::from_secs(5)).await;
            std::process::exit(130);
        });
        let counts = [("rows", 0, 0), ("tool versions", 0, 0)];
        Ok(Self { counts, shown: Instant::now(), on_terminal: io::stderr().is_terminal(), interrupted })
    }

    pub(super) fn expect(&mut self, rows: u64, versions: u64) {
        self.counts[0].2 = rows;
        self.counts[1].2 = versions;
        self.show();
    }

    pub(super) fn advance(&mut self, rows: u64, versions: u64) -> Result {
        self.counts[0].1 += rows;
        self.counts[1].1 += versions;
        if self.shown.elapsed() >= Duration::from_millis(if self.on_terminal { 100 } else { 5000 }) {
            self.show();
        }
        if self.is_interrupted() { Err("interrupted".into()) } else { Ok(()) }
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupted.is_cancelled()
    }

    fn show(&mut self) {
        let line = self.counts.map(|(what, done, all)| format!("{done} of {all} {what}")).join(", ");
        write!(io::stderr(), "{line}{}", if self.on_terminal { '\r' } else { '\n' }).ok();
        self.shown = Instant::now();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.on_terminal {
            write!(io::stderr(), "\x1b[K").ok();
        }
    }
}
