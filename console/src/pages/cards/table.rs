//! The table of a card with several calls: a row for each, with what sets it apart.

use std::collections::HashSet;

use askama::Template;
use graft_storage::{Ask, AskId, Label, RunFacts};

use super::compare::Comparison;
use super::fields::{Room, Truncator};
use super::files;
use super::progress::{CallReport, Progress};
use super::writes::{self, WriteList};
use crate::pages::Fields;
use crate::pages::ui::{self, Html};

#[derive(Template)]
#[template(path = "cards/table.html")]
pub(super) struct Table<'a> {
    card: AskId,
    open: bool,
    has_dry_run: bool,
    headings: Vec<Html>,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    id: AskId,
    is_ticked: bool,
    cells: Vec<Html>,
    /// Only where the calls ask for different reasons.
    asks_because: Option<&'a str>,
    gravest_write: Option<Html>,
    /// Only where the gravest write is not the only one.
    write_count: Option<String>,
    may_send_more: bool,
    writes: Html,
    files: Html,
    is_cut: bool,
    report: Option<&'a CallReport>,
}

impl<'a> Table<'a> {
    /// `progress` is absent while the card is open.
    pub(super) fn new(
        card: &Ask,
        calls: &[(&Ask, &'a RunFacts)],
        comparison: &Comparison,
        progress: Option<&'a Progress>,
        typed: &Fields,
    ) -> askama::Result<Self> {
        let columns = comparison.columns();
        // A form that is shown again has only its own ticks, so a call that has arrived since has none.
        let ticks = typed.checked("showsTicks").then(|| typed.all("also").collect::<HashSet<_>>());
        let has_one_reason = calls.windows(2).all(|pair| pair[0].1.asks_because == pair[1].1.asks_because);
        let mut rows = Vec::new();
        for (index, ((ask, run), own)) in calls.iter().zip(&comparison.own).enumerate() {
            let mut truncator = Truncator::new(Room::ROW);
            let cell = |name: &&str| match own.iter().find(|leaf| leaf.name == *name) {
                Some(leaf) => truncator.value(leaf.value),
                None => remark("not given"),
            };
            let cells = match &columns {
                Some(names) => names.iter().map(cell).collect(),
                None if own.is_empty() => vec![remark("no other field")],
                None => vec![Html::of(&truncator.fields(own))?],
            };
            let preview = &run.preview;
            rows.push(Row {
                id: ask.id,
                is_ticked: ticks.as_ref().is_none_or(|ticks| ticks.contains(ask.id.to_string().as_str())),
                cells,
                asks_because: run.asks_because.as_deref().filter(|_| !has_one_reason),
                gravest_write: preview.gravest_write().map(|it| writes::line(it, &card.connection, &mut truncator)),
                write_count: (preview.write_count != 1).then(|| writes::count([preview].into_iter())),
                may_send_more: !preview.complete,
                writes: Html::of(&WriteList::of(preview, &card.connection, &mut truncator))?,
                files: files::list(ask.id, preview)?,
                is_cut: truncator.has_truncated,
                report: progress.and_then(|progress| progress.calls.get(index)),
            });
        }
        let heading = |name: &str| Truncator::new(Room::ROW).text(name);
        Ok(Self {
            card: card.id,
            open: progress.is_none(),
            has_dry_run: calls.iter().any(|(_, run)| run.methods.label() != Label::ReadOnly),
            headings: columns.unwrap_or_else(|| vec!["What differs"]).into_iter().map(heading).collect(),
            rows,
        })
    }
}

/// Graft's own words in a cell, set apart from any value.
fn remark(words: &'static str) -> Html {
    let mut html = Html::default();
    html.markup(r#"<span class="badge">"#);
    html.markup(words);
    html.markup("</span>");
    html
}
