//! The vendor with its log, and what the owner and the agents were told.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::io::{AsyncBufReadExt as _, AsyncReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::support::*;

#[derive(Default)]
pub(super) struct Ledger {
    entries: Mutex<Entries>,
    arrived: Notify,
}

#[derive(Default)]
pub(super) struct Entries {
    /// By number. An order is the input of one call.
    pub(super) orders: Vec<Order>,
    /// Each acknowledged answer: the ask, and whether it was a yes.
    pub(super) answers: Vec<(String, bool)>,
    /// Each acknowledged publish: the version's path in the API, and its source.
    pub(super) versions: Vec<(String, String)>,
    /// The orders that one answer approved, in the order in which they were made.
    pub(super) groups: Vec<Vec<usize>>,
    pub(super) counted_yeses: usize,
    pub(super) collected_after_a_kill: usize,
    pub(super) holds_lifted: usize,
    writes: usize,
    mood: Mood,
}

#[derive(Debug, Default)]
pub(super) struct Order {
    /// Set just before a yes that covers it is sent.
    pub(super) allowed: bool,
    /// The outcome that its agent got, if that was not "nothing was sent".
    pub(super) told: Option<Told>,
    pub(super) lost_replies: usize,
    /// A call that was sent again got the outcome which an earlier reply had lost.
    pub(super) got_lost_reply: bool,
    pub(super) reads: usize,
    pub(super) writes: Vec<Write>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Told {
    Done,
    /// A failure with this many entries in `writesDone`.
    Writes(usize),
    Unknown,
}

/// A write as it reached the vendor.
#[derive(Debug)]
pub(super) struct Write {
    /// Its place among all writes.
    pub(super) serial: usize,
    pub(super) method: String,
    /// The path with its query.
    pub(super) target: String,
    pub(super) body: String,
    pub(super) was_allowed: bool,
    pub(super) mood: Mood,
}

/// What the vendor does once it has read and logged a write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mood {
    #[default]
    Answers,
    Stalls,
    Resets,
}

impl Ledger {
    pub(super) fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap()
    }

    pub(super) fn new_order(&self) -> usize {
        let orders = &mut self.entries().orders;
        orders.push(Order::default());
        orders.len() - 1
    }

    pub(super) fn set_mood(&self, mood: Mood) {
        self.entries().mood = mood;
    }

    pub(super) async fn next_write(&self) {
        within("the next write", self.arrived.notified()).await;
    }

    /// Serves `/<order>/<anything>` on bare sockets, so that it can reset one. Gives its URL.
    pub(super) async fn open_vendor(self: &Arc<Self>) -> (String, JoinSet<()>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let ledger = Arc::clone(self);
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mut task = JoinSet::new();
        task.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                connections.spawn(Arc::clone(&ledger).serve(socket));
            }
        });
        (url, task)
    }

    async fn serve(self: Arc<Self>, socket: TcpStream) -> io::Result<()> {
        socket.set_zero_linger()?;
        let mut socket = BufReader::new(socket);
        loop {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                if socket.read_line(&mut head).await? == 0 {
                    return Ok(());
                }
            }
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
            socket.read_exact(&mut body).await?;
            match self.log(&head, String::from_utf8(body).unwrap()) {
                Mood::Answers => socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\ndone").await?,
                Mood::Stalls => {}
                Mood::Resets => return Ok(()),
            }
        }
    }

    fn log(&self, head: &str, body: String) -> Mood {
        let mut words = head.split(' ').map(str::to_owned);
        let method = words.next().unwrap();
        let target = words.next().unwrap();
        let entries = &mut *self.entries();
        let order = &mut entries.orders[target.split('/').nth(1).unwrap().parse::<usize>().unwrap()];
        if method == "GET" {
            order.reads += 1;
            return Mood::Answers;
        }
        let mood = entries.mood;
        order.writes.push(Write { serial: entries.writes, method, target, body, was_allowed: order.allowed, mood });
        entries.writes += 1;
        self.arrived.notify_waiters();
        mood
    }
}
