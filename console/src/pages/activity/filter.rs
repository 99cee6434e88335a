//! Reads the filter of the activity page and its downloads.

use std::time::Duration;

use graft_storage::{ActivityFilter, Timestamp};
use url::form_urlencoded::Serializer;

use crate::pages::{Fields, PageError};

pub(super) fn read(fields: &Fields) -> Result<ActivityFilter, PageError> {
    let filter = ActivityFilter {
        kind: fields.choice("kind")?,
        agent: fields.parsed("agent")?,
        connection: fields.parsed("connection")?,
        tool: fields.optional("tool").map(str::to_ascii_lowercase),
        outcome: fields.optional("outcome").map(str::to_owned),
        since: moment(fields, "since", Duration::ZERO)?,
        until: moment(fields, "until", DAY)?,
        before: fields.parsed("before")?,
    };
    match filter.since.zip(filter.until) {
        Some((since, until)) if until <= since => Err(PageError::invalid("The last day is before the first.")),
        _ => Ok(filter),
    }
}

/// The filter as a query string, without the paging cursor.
pub(super) fn query(fields: &Fields) -> String {
    let names = ["kind", "outcome", "agent", "connection", "tool", "since", "sinceOffset", "until", "untilOffset"];
    let given = names.into_iter().filter_map(|name| Some((name, fields.optional(name)?)));
    Serializer::new(String::new()).extend_pairs(given).finish()
}

/// A field in RFC 3339, or a date, which stands for the moment `into_day` after its start.
///
/// A date is in the viewer's zone. The page's script sends how many minutes that is ahead of UTC, for each end of the
/// range, since the clocks may change between them.
fn moment(fields: &Fields, name: &str, into_day: Duration) -> Result<Option<Timestamp>, PageError> {
    let Some(text) = fields.optional(name) else { return Ok(None) };
    if let Ok(exact) = text.parse() {
        return Ok(Some(exact));
    }
    let midnight: Timestamp = format!("{text}T00:00:00Z")
        .parse()
        .map_err(|_| PageError::invalid(format!("The field “{name}” must be a date, such as 2026-03-31.")))?;
    let minutes_ahead: i16 = fields.parsed(&format!("{name}Offset"))?.unwrap_or(0);
    Ok(Some(Timestamp::from_millis((midnight + into_day).millis() - i64::from(minutes_ahead) * 60_000)))
}

const DAY: Duration = Duration::from_secs(24 * 3600);
