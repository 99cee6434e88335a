//! How long calls and asks wait, and what a run may use.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Setting, Source};
use crate::error::Result;

pub const APPROVAL_WAIT: Setting =
    Setting::new("GRAFT_APPROVAL_WAIT_SECONDS", "SECONDS", "How long a call waits for an answer [default: 25]");
const CARD_WAIT: Setting =
    Setting::new("GRAFT_CARD_WAIT_SECONDS", "SECONDS", "How long it waits while a card is up [default: 90]");
const ASK_TTL: Setting =
    Setting::new("GRAFT_PENDING_ACTION_TTL_HOURS", "HOURS", "How long an ask can be answered [default: 24]");
const RUN_TIMEOUT: Setting =
    Setting::new("GRAFT_RUN_TIMEOUT_SECONDS", "SECONDS", "How long a tool may run [default: 30]");
const OAUTH_TOKEN_TTL: Setting =
    Setting::new("GRAFT_OAUTH_TOKEN_SECONDS", "SECONDS", "How long a client's access token lasts [default: 3600]");
const RUN_MEMORY: Setting =
    Setting::new("GRAFT_RUN_MEMORY_MIB", "MIB", "How much memory a tool may use [default: 128]");
const MEMORY_BUDGET: Setting =
    Setting::new("GRAFT_MEMORY_BUDGET_MIB", "MIB", "How much memory all calls in flight may use [default: 256]");
const FILE_QUOTA: Setting =
    Setting::new("GRAFT_FILE_QUOTA_MIB", "MIB", "How much disk each agent's files may use [default: 2048]");

pub(super) const SETTINGS: &[Setting] =
    &[APPROVAL_WAIT, CARD_WAIT, ASK_TTL, OAUTH_TOKEN_TTL, RUN_TIMEOUT, RUN_MEMORY, MEMORY_BUDGET, FILE_QUOTA];

pub struct Limits {
    pub approval_wait: Duration,
    pub card_wait: Duration,
    pub ask_ttl: Duration,
    pub oauth_token_ttl: Duration,
    pub run_timeout: Duration,
    pub run_memory_bytes: usize,
    pub budget_bytes: usize,
    pub file_quota_bytes: u64,
}

impl Limits {
    pub fn read(source: &Source) -> Result<Self> {
        let number = |setting, default, range: RangeInclusive<f64>| -> Result<f64> {
            let expected = format!("expected a number from {} to {}", range.start(), range.end());
            let read = |text: &str| text.parse().ok().filter(|number| range.contains(number)).ok_or(expected);
            Ok(source.read(setting, read)?.unwrap_or(default))
        };
        Ok(Self {
            approval_wait: Duration::from_secs_f64(number(APPROVAL_WAIT, 25.0, 0.0..=DAY)?),
            card_wait: Duration::from_secs_f64(number(CARD_WAIT, 90.0, 0.001..=DAY)?),
            ask_ttl: Duration::from_secs_f64(number(ASK_TTL, 24.0, 0.000_001..=87_600.0)? * 3600.0),
            oauth_token_ttl: Duration::from_secs_f64(number(OAUTH_TOKEN_TTL, 3600.0, 1.0..=DAY)?),
            run_timeout: Duration::from_secs_f64(number(RUN_TIMEOUT, 30.0, 0.001..=DAY)?),
            run_memory_bytes: (number(RUN_MEMORY, 128.0, 4.0..=65_536.0)? * 1024.0 * 1024.0) as usize,
            budget_bytes: (number(MEMORY_BUDGET, 256.0, 32.0..=1_048_576.0)? * 1024.0 * 1024.0) as usize,
            file_quota_bytes: (number(FILE_QUOTA, 2048.0, 0.0..=16_777_216.0)? * 1024.0 * 1024.0) as u64,
        })
    }
}

const DAY: f64 = 86_400.0;
