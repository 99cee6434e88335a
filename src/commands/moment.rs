//! Reads a time as people type it: RFC 3339, a date in UTC, or a span such as `2h`.

use std::time::Duration;

use graft_domain::Timestamp;
use graft_storage::Clock;
use jiff::civil::Date;
use jiff::{Span, SpanRelativeTo};

/// Reads the end of an answer. A date includes that whole day, and a span counts from now.
pub(super) fn future_end(text: &str) -> Result<Timestamp, String> {
    Ok(match Typed::read(text)? {
        Typed::Moment(moment) => moment,
        Typed::Day(start) => start + DAY,
        Typed::Span(span) => Clock::system().now() + span,
    })
}

/// Reads the start of a past period. A span counts back from now.
pub(super) fn past_start(text: &str) -> Result<Timestamp, String> {
    Ok(match Typed::read(text)? {
        Typed::Moment(moment) | Typed::Day(moment) => moment,
        Typed::Span(span) => Clock::system().now() - span,
    })
}

/// Reads the end of a past period. A date includes that whole day, and a span counts back from now.
pub(super) fn past_end(text: &str) -> Result<Timestamp, String> {
    match Typed::read(text)? {
        Typed::Day(start) => Ok(start + DAY),
        Typed::Moment(_) | Typed::Span(_) => past_start(text),
    }
}

#[derive(Debug, PartialEq)]
enum Typed {
    Moment(Timestamp),
    /// The start of the day.
    Day(Timestamp),
    Span(Duration),
}

impl Typed {
    fn read(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let day = || {
            // The parser of dates would drop a time of day that has no offset, so only a date alone is taken.
            let date = text.parse::<Date>().ok().filter(|date| date.to_string() == text)?;
            format!("{date}T00:00:00Z").parse().ok().map(Self::Day)
        };
        let span = || {
            let span = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
            Duration::try_from(span).ok().map(Self::Span)
        };
        text.parse().ok().map(Self::Moment).or_else(day).or_else(span).ok_or_else(|| FORMS.to_owned())
    }
}

const DAY: Duration = Duration::from_secs(24 * 3600);
const FORMS: &str = "give a span such as 90m, 2h or 7d, a date such as 2030-01-31, or a time with its offset such as \
    2030-01-31T18:00:00+01:00";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_includes_its_whole_day_and_a_time_needs_its_offset() {
        assert_eq!(past_start("2030-01-31").unwrap().to_string(), "2030-01-31T00:00:00.000Z");
        assert_eq!(future_end(" 2030-01-31 ").unwrap().to_string(), "2030-02-01T00:00:00.000Z");
        assert_eq!(past_end("2030-01-31 18:00+01:00").unwrap().to_string(), "2030-01-31T17:00:00.000Z");
        assert_eq!(Typed::read("1d 2h"), Ok(Typed::Span(Duration::from_secs(26 * 3600))));
        for unclear in ["2030-01-31T18:00", "2", "-2h", "1 month", "2030-02-30", ""] {
            assert!(Typed::read(unclear).is_err(), "{unclear}");
        }
    }
}
