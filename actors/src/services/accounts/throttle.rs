//! Slows password guessing, for each account and each address. Each node keeps its own counts in memory.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use graft_storage::{Digest, Timestamp};

use super::AccountError;

#[derive(Default)]
pub(super) struct Throttle(Mutex<HashMap<Key, Failures>>);

#[derive(PartialEq, Eq, Hash)]
enum Key {
    /// The email is kept as a digest, because the typed text can be of any length.
    Account(Digest),
    Address(IpAddr),
}

struct Failures {
    count: u32,
    last: Timestamp,
}

impl Throttle {
    pub(super) fn check(&self, email: &str, from: IpAddr, now: Timestamp) -> Result<(), AccountError> {
        let failures = self.lock();
        let wait = |key: Key| Some(failures.get(&key)?.next_attempt_at(key.free_failures()).since(now));
        match [Key::account(email), Key::address(from)].into_iter().filter_map(wait).max() {
            Some(wait) if !wait.is_zero() => Err(AccountError::Throttled { seconds: wait.as_secs_f64().ceil() as u64 }),
            _ => Ok(()),
        }
    }

    pub(super) fn failed(&self, email: &str, from: IpAddr, now: Timestamp) {
        let mut failures = self.lock();
        // Sweeping the whole map here is cheap enough, because the slow password hash limits the rate of failures.
        failures.retain(|_, failures| now.since(failures.last) < FORGOTTEN_AFTER);
        for key in [Key::account(email), Key::address(from)] {
            let failures = failures.entry(key).or_insert(Failures { count: 0, last: now });
            *failures = Failures { count: failures.count.saturating_add(1), last: now };
        }
    }

    /// Clears the account's count. The address keeps its count, so that a guesser cannot reset it by signing in to
    /// their own account.
    pub(super) fn succeeded(&self, email: &str) {
        self.lock().remove(&Key::account(email));
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Key, Failures>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Key {
    fn account(email: &str) -> Self {
        Self::Account(Digest::of_parts([email]))
    }

    /// IPv6 addresses are counted by their /64 prefix, because one client usually controls all of it.
    fn address(address: IpAddr) -> Self {
        Self::Address(match address {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        })
    }

    /// Returns how many failures cause no wait. An address gets more, because several people may share it.
    fn free_failures(&self) -> u32 {
        match self {
            Self::Account(_) => 5,
            Self::Address(_) => 20,
        }
    }
}

impl Failures {
    /// Returns when the next attempt is allowed. The wait doubles with each failure past the free ones.
    fn next_attempt_at(&self, free: u32) -> Timestamp {
        match self.count.checked_sub(free) {
            Some(past) => self.last + Duration::from_secs(2 << past.min(16)).min(LONGEST_WAIT),
            None => Timestamp::from_millis(0),
        }
    }
}

/// The longest wait is short, because anyone who knows an email can make its owner wait.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(15 * 60);

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(throttle: &Throttle, email: &str, from: &str, now: Timestamp) -> u64 {
        match throttle.check(email, from.parse().unwrap(), now) {
            Err(AccountError::Throttled { seconds }) => seconds,
            _ => 0,
        }
    }

    #[test]
    fn an_account_waits_longer_with_each_failure_from_any_address() {
        let throttle = Throttle::default();
        let now = Timestamp::from_millis(1);
        let waits: Vec<_> = (0..11)
            .map(|host| {
                throttle.failed("a@example.com", [192, 0, 2, host].into(), now);
                wait(&throttle, "a@example.com", "198.51.100.1", now)
            })
            .collect();
        assert_eq!(waits, [0, 0, 0, 0, 2, 4, 8, 16, 32, 60, 60]);
        assert_eq!(wait(&throttle, "b@example.com", "198.51.100.1", now), 0);
        assert_eq!(wait(&throttle, "a@example.com", "198.51.100.1", now + LONGEST_WAIT), 0);
    }

    #[test]
    fn an_address_that_tries_many_accounts_waits_even_after_a_success() {
        let throttle = Throttle::default();
        let now = Timestamp::from_millis(1);
        for n in 0..20 {
            throttle.failed(&format!("{n}@example.com"), format!("2001:db8::{n}").parse().unwrap(), now);
        }
        throttle.succeeded("own@example.com");
        assert_eq!(wait(&throttle, "new@example.com", "2001:db8::ffff", now), 2);
        assert_eq!(wait(&throttle, "new@example.com", "2001:db8:0:1::1", now), 0);
    }
}
