//! The measures, taken in the same way of any MCP server.

use std::process::Command;
use std::time::{Duration, Instant};

use super::wire::{Client, KeyedVendor};
use crate::support::{PATIENCE, Process};

/// A server that is set up, and can be started any number of times.
pub struct Subject {
    pub command: Command,
    pub url: String,
    pub token: String,
    /// A call that makes one keyed GET.
    pub read: String,
}

/// Milliseconds, sorted.
pub struct Times(pub Vec<f64>);

impl Subject {
    /// Starts it, and gives the milliseconds until its first MCP reply.
    pub fn launch(&mut self) -> (Process, Client, f64) {
        let start = Instant::now();
        let process = Process::spawn(&mut self.command);
        loop {
            match Client::initialize(&self.url, &self.token) {
                Ok(client) => return (process, client, millis(start)),
                Err(error) => assert!(start.elapsed() < PATIENCE, "no MCP reply: {error}"),
            }
            pause(Duration::from_micros(500));
        }
    }

    pub fn client(&self) -> Client {
        Client::initialize(&self.url, &self.token).unwrap()
    }

    /// Calls a second, from eight sessions that each call again as soon as they have their result.
    pub fn throughput(&self, calls: usize) -> f64 {
        let (clients, start) = ([(); 8].map(|()| self.client()), Instant::now());
        std::thread::scope(|scope| {
            for mut client in clients {
                scope.spawn(move || (0..calls / 8).for_each(|_| drop(client.call(&self.read, KeyedVendor::MARK))));
            }
        });
        calls as f64 / start.elapsed().as_secs_f64()
    }
}

impl Times {
    /// Calls one after another with no pause, after a tenth as many to warm up.
    pub fn of_calls(client: &mut Client, params: &str, calls: usize) -> Self {
        Self::of(calls, || client.call(params, KeyedVendor::MARK))
    }

    pub fn of<T>(calls: usize, mut call: impl FnMut() -> T) -> Self {
        let times = (0..calls + calls / 10).map(|_| time(&mut call));
        times.collect::<Vec<_>>().into_iter().skip(calls / 10).collect()
    }

    pub fn percentile(&self, rank: usize) -> f64 {
        self.0[(self.0.len() * rank).div_ceil(100) - 1]
    }
}

impl FromIterator<f64> for Times {
    fn from_iter<I: IntoIterator<Item = f64>>(times: I) -> Self {
        let mut times = Vec::from_iter(times);
        times.sort_by(f64::total_cmp);
        Self(times)
    }
}

pub fn time<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    work();
    millis(start)
}

pub fn millis(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

/// The proportional set size of a process and all below it, in MiB. A page that they share counts once.
pub fn memory(pid: u32) -> f64 {
    let read = |path: String| std::fs::read_to_string(path).unwrap_or_default();
    let rollup = read(format!("/proc/{pid}/smaps_rollup"));
    let kib =
        rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.trim_end_matches("kB").trim().parse::<f64>().ok());
    let parent = format!("PPid:\t{pid}\n");
    let processes =
        std::fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let children = processes.filter(|child: &u32| read(format!("/proc/{child}/status")).contains(&parent));
    kib.unwrap_or(0.0) / 1024.0 + children.map(memory).sum::<f64>()
}

#[expect(clippy::disallowed_methods, reason = "the measures run on plain threads")]
pub fn pause(span: Duration) {
    std::thread::sleep(span);
}
