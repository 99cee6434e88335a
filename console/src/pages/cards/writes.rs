//! What a call would send, from its preview.

use askama::Template;
use graft_storage::{PlannedWrite, Preview, Setup};

use super::fields::{Truncator, indented};
use crate::pages::ui::{self, Html};

/// One call's writes, with its deletes first.
#[derive(Template)]
#[template(path = "cards/writes.html")]
pub(super) struct WriteList {
    shown: Vec<Write>,
    left_out: usize,
    deletes_left_out: usize,
    /// A delete is listed before a write that is sent earlier.
    is_reordered: bool,
    failure: Option<Html>,
}

struct Write {
    line: Html,
    body: Option<Html>,
    unshown_body: Option<Html>,
}

impl WriteList {
    pub(super) fn of(preview: &Preview, connection: &Setup, truncator: &mut Truncator) -> Self {
        let mut writes: Vec<_> = preview.writes.iter().collect();
        let is_reordered = !writes.is_sorted_by_key(|write| !write.is_delete());
        writes.sort_by_key(|write| !write.is_delete());
        truncator.has_truncated |= writes.len() > truncator.room.writes;
        writes.truncate(truncator.room.writes);
        let shown = writes.iter().map(|write| Write {
            line: line(write, connection, truncator),
            body: write.body.as_deref().map(|body| truncator.text(&indented(body))),
            unshown_body: ui::unshown_body(write),
        });
        Self {
            shown: shown.collect(),
            left_out: preview.write_count.saturating_sub(writes.len()),
            deletes_left_out: preview.deletes.len().saturating_sub(writes.len()),
            is_reordered,
            failure: preview.failure.as_deref().map(|failure| truncator.text(failure)),
        }
    }
}

/// A write's method and URL. The card's head names the hosts, so where there is only one, this leaves it out.
pub(super) fn line(write: &PlannedWrite, connection: &Setup, truncator: &mut Truncator) -> Html {
    let only_origin = connection.origins().next().filter(|_| connection.hosts.is_empty());
    let path = only_origin.and_then(|origin| write.url.strip_prefix(origin)).filter(|path| path.starts_with('/'));
    let mut html = Html::default();
    html.markup(if write.is_delete() { r#"<code><b class="deletes">"# } else { "<code><b>" });
    html.append(&ui::text(&write.method));
    html.markup("</b> ");
    html.append(&truncator.text(path.unwrap_or(&write.url)));
    html.markup("</code>");
    html
}

/// The true number of writes in these previews, such as `3 writes, with 2 deletes`.
pub(super) fn count<'a>(previews: impl Iterator<Item = &'a Preview> + Clone) -> String {
    let writes: usize = previews.clone().map(|preview| preview.write_count).sum();
    let deletes: usize = previews.map(|preview| preview.deletes.len()).sum();
    match (deletes, writes.saturating_sub(deletes)) {
        (0, _) => ui::count(writes, "write"),
        (_, 0) => ui::count(deletes, "delete"),
        _ => format!("{}, with {}", ui::count(writes, "write"), ui::count(deletes, "delete")),
    }
}
