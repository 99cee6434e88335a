//! What this node has done since it started. Counting takes no lock, and no label is a person's or an agent's text.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use graft_domain::Reason;

use crate::error::Stop;

/// The counters of one node.
#[derive(Default)]
pub struct Metrics {
    calls: Tally<Outcome>,
    answers: Tally<(String, bool)>,
    /// The last counts the runs beyond every bound.
    runs: [AtomicU64; RUN_BOUNDS.len() + 1],
    run_micros: AtomicU64,
}

/// How long runs took.
pub struct RunTimes {
    /// For each bound in seconds, the runs that took no longer.
    pub within: Vec<(f64, u64)>,
    pub count: u64,
    pub sum: Duration,
}

impl Metrics {
    /// Counts an agent's call of any tool.
    pub fn count_call<T>(&self, outcome: &Result<T, Stop>) {
        self.calls.add(match outcome {
            Ok(_) => Outcome::Ok,
            Err(Stop::Awaiting { .. }) => Outcome::Awaiting,
            Err(Stop::Declined { .. }) => Outcome::Declined,
            Err(Stop::Failed(failure)) => Outcome::Failed(failure.reason),
        });
    }

    pub(crate) fn count_answer(&self, channel: &str, allow: bool) {
        // What follows a channel's kind is a name that a person chose.
        let kind = channel.split(|letter: char| !letter.is_ascii_alphanumeric()).next().unwrap_or_default();
        self.answers.add((kind.to_owned(), allow));
    }

    pub(crate) fn count_run(&self, took: Duration) {
        self.runs[RUN_BOUNDS.partition_point(|bound| *bound < took.as_secs_f64())].fetch_add(1, Relaxed);
        self.run_micros.fetch_add(u64::try_from(took.as_micros()).unwrap_or(0), Relaxed);
    }

    /// Calls by `ok`, `awaiting_approval`, `declined`, or a failure's reason.
    pub fn calls(&self) -> impl Iterator<Item = (String, u64)> {
        let name = |outcome: &Outcome| match outcome {
            Outcome::Ok => "ok".to_owned(),
            Outcome::Awaiting => "awaiting_approval".to_owned(),
            Outcome::Declined => "declined".to_owned(),
            Outcome::Failed(reason) => reason.to_string(),
        };
        self.calls.counts().map(move |(outcome, count)| (name(outcome), count))
    }

    /// Answers by their channel and by whether they allowed.
    pub fn answers(&self) -> impl Iterator<Item = (&(String, bool), u64)> {
        self.answers.counts()
    }

    /// The times of all runs, dry ones too.
    pub fn run_times(&self) -> RunTimes {
        let mut within = Vec::new();
        let mut count = 0;
        for (runs, bound) in self.runs.iter().zip(RUN_BOUNDS.into_iter().chain([f64::INFINITY])) {
            count += runs.load(Relaxed);
            within.extend(bound.is_finite().then_some((bound, count)));
        }
        RunTimes { within, count, sum: Duration::from_micros(self.run_micros.load(Relaxed)) }
    }
}

#[derive(Clone, PartialEq)]
enum Outcome {
    Ok,
    Awaiting,
    Declined,
    Failed(Reason),
}

/// Counts by a key that has few values. A key takes the first free place when it is first seen.
struct Tally<K>([(OnceLock<K>, AtomicU64); 64]);

impl<K: Clone + PartialEq> Tally<K> {
    fn add(&self, key: K) {
        if let Some((_, count)) = self.0.iter().find(|(place, _)| *place.get_or_init(|| key.clone()) == key) {
            count.fetch_add(1, Relaxed);
        }
    }

    fn counts(&self) -> impl Iterator<Item = (&K, u64)> {
        self.0.iter().map_while(|(key, count)| Some((key.get()?, count.load(Relaxed))))
    }
}

impl<K> Default for Tally<K> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Default::default()))
    }
}

const RUN_BOUNDS: [f64; 14] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_counts_under_every_bound_that_it_does_not_pass() {
        let metrics = Metrics::default();
        [1, 2, 31_000].into_iter().for_each(|millis| metrics.count_run(Duration::from_millis(millis)));
        let RunTimes { within, count, sum } = metrics.run_times();
        assert_eq!([within[0], within[1], within[13]], [(0.001, 1), (0.0025, 2), (30.0, 2)]);
        assert_eq!((count, sum), (3, Duration::from_millis(31_003)));
    }

    #[test]
    fn a_channels_own_name_is_left_out() {
        let metrics = Metrics::default();
        ["remote:kitchen", "remote"].into_iter().for_each(|channel| metrics.count_answer(channel, true));
        assert_eq!(metrics.answers().collect::<Vec<_>>(), [(&("remote".to_owned(), true), 2)]);
    }
}
