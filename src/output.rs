//! What commands print. Text from an agent or a vendor passes through here, so it cannot steer the terminal.

use std::io::{self, IsTerminal as _, Write as _};
use std::time::Duration;

use comfy_table::{Table, presets};
use graft_domain::text::visible;
use serde_json::Value;
use tokio::time::{Instant, timeout};

/// A column's heading, and its cell for one item.
pub type Column<'a> = (&'a str, &'a dyn Fn(&Value) -> String);

/// Prints a line to stdout. A closed pipe, as behind `head`, is no error.
pub fn say(line: &str) {
    io::stdout().write_all(format!("{}\n", safe(line)).as_bytes()).ok();
}

/// Prints a line to stderr.
pub fn remark(line: &str) {
    io::stderr().write_all(format!("{}\n", safe(line)).as_bytes()).ok();
}

/// Prints JSON for a program, with no character spelled out.
pub fn say_json(value: &Value) {
    io::stdout().write_all(format!("{value:#}\n").as_bytes()).ok();
}

/// A value on one line: a string as it is, a list between commas, and nothing as `-`.
pub fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    };
    let line = visible(&text).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.is_empty() { "-".to_owned() } else { line }
}

/// Text on one line with its spaces kept, for a body or a value in which they matter.
pub fn exact(text: &str) -> String {
    visible(text).replace('\r', "<U+000D>").replace('\n', "<U+000A>")
}

/// Formats a value as [`cell`] does, and cuts it to fit a table.
pub fn short(value: &Value) -> String {
    let line = cell(value);
    line.char_indices().nth(60).map_or_else(|| line.clone(), |(end, _)| format!("{}…", &line[..end]))
}

/// A timestamp to the second.
pub fn time(value: &Value) -> String {
    value.as_str().and_then(|time| time.get(..19)).map_or_else(|| "-".to_owned(), |time| format!("{time}Z"))
}

/// Items under headings.
pub fn table(items: &[Value], columns: &[Column]) -> String {
    let mut table = plain_table();
    table.set_header(columns.iter().map(|(heading, _)| heading));
    table.add_rows(items.iter().map(|item| columns.iter().map(|(_, cell)| cell(item))));
    render(table)
}

/// Labels with their values. Those without a value are left out.
pub fn facts<'a>(rows: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let mut table = plain_table();
    table.add_rows(rows.into_iter().filter(|(_, value)| value != "-").map(|(label, value)| [label.to_owned(), value]));
    render(table)
}

/// Awaits `work`, and says on stderr how long it has been going once that is over a second.
pub async fn with_progress<T>(doing: &str, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    let started = Instant::now();
    let is_terminal = io::stderr().is_terminal();
    let mut pause = Duration::from_secs(1);
    loop {
        let done = timeout(pause, &mut work).await;
        if is_terminal {
            io::stderr().write_all(b"\r\x1b[K").ok();
        }
        if let Ok(done) = done {
            return done;
        }
        let line = format!("{doing}… {} s", started.elapsed().as_secs());
        if is_terminal {
            io::stderr().write_all(line.as_bytes()).ok();
        } else {
            remark(&line);
            pause = Duration::from_secs(10);
        }
    }
}

fn safe(text: &str) -> String {
    visible(&text.replace("\r\n", "\n")).replace('\r', "<U+000D>")
}

fn plain_table() -> Table {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table
}

fn render(mut table: Table) -> String {
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}
