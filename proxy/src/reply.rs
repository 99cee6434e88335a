use std::time::Duration;

use bytes::Bytes;
use graft_domain::{FileFacts, Timestamp};
use jiff::fmt::rfc2822::DateTimeParser;

/// What came back, decoded, with the credential masked in every part.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
    /// If the body was stored as this file, `body` is empty.
    pub file: Option<FileFacts>,
    /// Where the request ended, after redirects.
    pub url: String,
    /// Whether a redirect was followed to get it.
    pub redirected: bool,
    /// Whether the last request went without the credential, as after a redirect to another origin.
    pub without_credential: bool,
    /// For a redirect that was not followed, the host that the connection lacks.
    pub foreign_redirect: Option<String>,
}

impl Reply {
    /// The first header of that lower-case name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// Whether it is a 401, or a 403 that is no rate limit.
    pub fn rejects_credential(&self) -> bool {
        !self.without_credential && (self.status == 401 || (self.status == 403 && !self.is_rate_limit()))
    }

    /// Until when a rate limit asks for a pause, if this reply is one.
    pub fn retry_at(&self, now: Timestamp) -> Option<Timestamp> {
        match self.status {
            429 => self.retry_after(now).or(Some(now + USUAL_PAUSE)),
            403 => self.retry_after(now),
            _ => None,
        }
    }

    /// The time that `Retry-After` names, or a day from now if that is sooner
    /// ([RFC 9110](https://www.rfc-editor.org/rfc/rfc9110#section-10.2.3)).
    pub fn retry_after(&self, now: Timestamp) -> Option<Timestamp> {
        let text = self.header("retry-after")?.trim();
        let named = match text.parse() {
            Ok(seconds) => now + Duration::from_secs(seconds),
            Err(_) => Timestamp::from_millis(DateTimeParser::new().parse_timestamp(text).ok()?.as_millisecond()),
        };
        Some(named.min(now + LONGEST_PAUSE))
    }

    /// GitHub reports a rate limit in headers or in its message, and Google in an error's `reason`.
    fn is_rate_limit(&self) -> bool {
        let exhausted = |(name, value): &(String, String)| {
            name == "retry-after" || (name.replace('-', "").ends_with("ratelimitremaining") && value.trim() == "0")
        };
        let start = self.body.iter().take(4096).filter(|byte| byte.is_ascii_alphabetic());
        let letters: String = start.map(|byte| char::from(byte.to_ascii_lowercase())).collect();
        let phrases = ["ratelimit", "limitexceeded", "quotaexceeded", "toomanyrequests"];
        self.headers.iter().any(exhausted) || phrases.iter().any(|phrase| letters.contains(phrase))
    }
}

const USUAL_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_read_from_seconds_or_a_date() {
        let now: Timestamp = "2027-01-01T00:00:00Z".parse().unwrap();
        let pause = |status, value: &str| {
            let headers = vec![("retry-after".to_owned(), value.to_owned())];
            Reply { status, headers, ..Reply::default() }.retry_at(now).map(|until| until.since(now).as_secs())
        };
        let values = [" 7", "Fri, 01 Jan 2027 00:02:00 GMT", "soon", "99999999999"];
        assert_eq!(values.map(|value| pause(429, value)), [7, 120, 30, 86_400].map(Some));
        assert_eq!([pause(403, "7"), pause(403, ""), pause(200, "7")], [Some(7), None, None]);
    }

    #[test]
    fn a_rate_limit_is_not_a_rejected_credential() {
        let rejects = |status, (name, value): (&str, &str), body: &'static str| {
            let headers = vec![(name.to_owned(), value.to_owned())];
            Reply { status, headers, body: body.into(), ..Reply::default() }.rejects_credential()
        };
        let plenty = ("x-ratelimit-remaining", "4999");
        assert!(rejects(401, plenty, ""));
        assert!(rejects(403, plenty, r#"{"message":"Resource not accessible by personal access token"}"#));
        assert!(!rejects(403, ("x-ratelimit-remaining", "0"), ""));
        assert!(!rejects(403, ("retry-after", "60"), ""));
        assert!(!rejects(403, plenty, r#"{"message":"You have exceeded a secondary rate limit."}"#));
        assert!(!rejects(403, plenty, r#"{"error":{"errors":[{"reason":"dailyLimitExceeded"}]}}"#));
        assert!(!rejects(404, plenty, ""));
    }
}
