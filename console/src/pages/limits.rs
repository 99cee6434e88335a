//! The limits of a standing answer: their form fields, and their words.

use std::time::Duration;

use askama::Template;
use graft_actors::Error;
use graft_storage::{Timestamp, YesLimits};

use super::Fields;
use super::ui::{self, Html};

/// The fields `until` and `uses`, as they were typed.
#[derive(Template)]
#[template(path = "limits.html")]
pub(super) struct LimitFields<'a> {
    /// Makes the elements' ids unique on the page.
    pub id: String,
    pub typed: &'a Fields,
    pub has_uses: bool,
}

impl LimitFields<'_> {
    /// Each span, and whether it is the chosen one.
    fn spans(&self) -> [(&'static str, bool); SPANS.len()] {
        SPANS.map(|(span, _)| (span, self.typed.text("until") == span))
    }
}

/// The form offers spans of time, which need no time zone. A moment in RFC 3339 is taken too.
pub(super) fn read_until(form: &Fields, now: Timestamp) -> Result<Option<Timestamp>, Error> {
    let Some(until) = form.optional("until") else { return Ok(None) };
    let span = SPANS.iter().find(|(name, _)| *name == until).map(|(_, hours)| now + Duration::from_secs(hours * 3600));
    let moment = span.or_else(|| until.parse().ok());
    moment.map(Some).ok_or_else(|| Error::invalid("until", "Choose how long the answer holds from the list."))
}

pub(super) fn read_uses(form: &Fields) -> Result<Option<u32>, Error> {
    let refusal = || Error::invalid("uses", "The number of later calls must be a whole number, 1 or more.");
    form.optional("uses").map(|uses| uses.parse().ok().filter(|uses| *uses > 0).ok_or_else(refusal)).transpose()
}

/// Says which calls a yes covers, in sentences.
pub(super) fn describe(limits: &YesLimits, now: Timestamp) -> Html {
    let mut html = Html::default();
    html.markup(if limits.only.is_empty() { "For any input" } else { "Only where " });
    for (index, (path, value)) in limits.only.iter().enumerate() {
        html.markup(if index == 0 { "<code>" } else { " and <code>" });
        html.append(&ui::text(path));
        html.markup("</code> is <code>");
        html.append(&ui::text(value.to_string()));
        html.markup("</code>");
    }
    html.markup(".");
    if let Some(until) = limits.until {
        html.markup(if limits.has_lapsed(now) { " It ended " } else { " Until " });
        html.append(&ui::time(until));
        html.markup(".");
    }
    match limits.uses {
        Some(0) => html.markup(" Its calls are used up."),
        Some(uses) => html.text(&format!(" {} left.", ui::count(uses as usize, "call"))),
        None => {}
    }
    html
}

/// Each span's name, and its length in hours.
const SPANS: [(&str, u64); 5] = [("1 hour", 1), ("8 hours", 8), ("1 day", 24), ("7 days", 168), ("30 days", 720)];
