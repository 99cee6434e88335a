//! Metrics, retention, and how long a stopping server waits for load balancers.

use std::time::Duration;

use graft_storage::Digest;

use super::{Setting, Source};
use crate::error::Result;

const METRICS_TOKEN: Setting = Setting::secret("GRAFT_METRICS_TOKEN", "Turns /metrics on, for this bearer token");
const RETENTION: Setting =
    Setting::new("GRAFT_ACTIVITY_RETENTION_DAYS", "DAYS", "How long activity is kept, or forever [default: 90]");
const STOP_DELAY: Setting =
    Setting::new("GRAFT_STOP_DELAY_SECONDS", "SECONDS", "How long it serves on, not ready, after SIGTERM [default: 0]");

pub(super) const SETTINGS: &[Setting] = &[METRICS_TOKEN, RETENTION, STOP_DELAY];

pub struct OperationSettings {
    pub metrics_token: Option<Digest>,
    /// `None` keeps everything.
    pub retention: Option<Duration>,
    pub stop_delay: Duration,
}

impl OperationSettings {
    pub fn read(source: &Source) -> Result<Self> {
        let metrics_token = source.read(METRICS_TOKEN, |text| {
            let fits = text.len() >= 16 && text.bytes().all(|byte| byte.is_ascii_graphic());
            fits.then(|| Digest::of_token(text)).ok_or("expected 16 or more ASCII characters, without spaces")
        })?;
        let days = source.read(RETENTION, |text| match text.eq_ignore_ascii_case("forever") {
            true => Ok(0.0),
            false => up_to(36_500.0, text).ok_or("expected a number of days up to 36500, or forever"),
        })?;
        let delay = source.read(STOP_DELAY, |text| up_to(3600.0, text).ok_or("expected a number from 0 to 3600"))?;
        Ok(Self {
            metrics_token,
            retention: Some(Duration::from_secs_f64(days.unwrap_or(90.0) * 86_400.0)).filter(|span| !span.is_zero()),
            stop_delay: Duration::from_secs_f64(delay.unwrap_or(0.0)),
        })
    }
}

fn up_to(most: f64, text: &str) -> Option<f64> {
    text.parse().ok().filter(|number| (0.0..=most).contains(number))
}
