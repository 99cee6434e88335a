//! Counts what this node has done since it started. No label holds text that a person or an agent wrote.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::error::Stop;

/// The counters of one node.
pub struct Metrics {
    calls: Family<[Label; 1], Counter>,
    answers: Family<[Label; 2], Counter>,
    run_seconds: Histogram,
}

/// A label's name and value.
type Label = (&'static str, String);

impl Default for Metrics {
    fn default() -> Self {
        Self { calls: Family::default(), answers: Family::default(), run_seconds: Histogram::new(RUN_BUCKETS) }
    }
}

impl Metrics {
    /// Counts an agent's call of any tool. A value has a status if it tells of a script's calls that are not all done.
    pub fn count_call(&self, outcome: Result<Option<&str>, &Stop>) {
        let outcome = match outcome {
            Ok(status) => status.unwrap_or("ok").to_owned(),
            Err(Stop::Awaiting { .. }) => "awaiting_approval".to_owned(),
            Err(Stop::Declined { .. }) => "declined".to_owned(),
            Err(Stop::Unfinished { state, .. }) => state.to_string(),
            Err(Stop::Failed(failure)) => failure.reason.to_string(),
        };
        self.calls.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub(crate) fn count_answer(&self, channel: &str, allow: bool) {
        // Only the channel's kind is kept, because the rest is a name that a person chose.
        let kind = channel.split(|letter: char| !letter.is_ascii_alphanumeric()).next().unwrap_or_default();
        let answer = if allow { "approved" } else { "declined" };
        self.answers.get_or_create(&[("channel", kind.to_owned()), ("answer", answer.to_owned())]).inc();
    }

    pub(crate) fn count_run(&self, took: Duration) {
        self.run_seconds.observe(took.as_secs_f64());
    }

    /// Adds the counters to a registry, whose encoder appends `_total` to a counter's name.
    pub fn register(&self, registry: &mut Registry) {
        registry.register("graft_calls", "Agents' tool calls, by outcome", self.calls.clone());
        registry.register("graft_answers", "Answers to asks, by channel", self.answers.clone());
        let help = "How long tools ran, without the wait for an answer";
        registry.register("graft_run_duration_seconds", help, self.run_seconds.clone());
    }
}

/// The upper bounds of the histogram's buckets, in seconds.
const RUN_BUCKETS: [f64; 14] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0];

#[cfg(test)]
mod tests {
    use prometheus_client::encoding::prometheus_text;

    use super::*;

    fn samples(metrics: &Metrics, prefix: &str) -> Vec<String> {
        let mut registry = Registry::default();
        metrics.register(&mut registry);
        let mut text = String::new();
        prometheus_text::encode(&mut text, &registry).unwrap();
        text.lines().filter_map(|line| line.strip_prefix(prefix)).map(str::to_owned).collect()
    }

    #[test]
    fn a_run_counts_under_every_bound_that_it_does_not_pass() {
        let metrics = Metrics::default();
        [1, 2, 31_000].into_iter().for_each(|millis| metrics.count_run(Duration::from_millis(millis)));
        let buckets = samples(&metrics, "graft_run_duration_seconds_bucket");
        assert_eq!(buckets[..2], [r#"{le="0.001"} 1"#, r#"{le="0.0025"} 2"#]);
        assert_eq!(buckets[13..], [r#"{le="30"} 2"#, r#"{le="+Inf"} 3"#]);
        assert_eq!(samples(&metrics, "graft_run_duration_seconds_count "), ["3"]);
        assert_eq!(samples(&metrics, "graft_run_duration_seconds_sum "), ["31.003"]);
    }

    #[test]
    fn a_channels_own_name_is_left_out() {
        let metrics = Metrics::default();
        ["remote:kitchen", "remote"].into_iter().for_each(|channel| metrics.count_answer(channel, true));
        assert_eq!(samples(&metrics, "graft_answers_total"), [r#"{channel="remote",answer="approved"} 2"#]);
    }

    #[test]
    fn no_label_is_dropped_however_many_there_are() {
        let metrics = Metrics::default();
        (0..100).for_each(|number| metrics.count_answer(&format!("channel{number}"), false));
        assert_eq!(samples(&metrics, "graft_answers_total").len(), 100);
    }
}
