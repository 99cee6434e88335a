//! TOML, as Codex reads it.

use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, Table};

use crate::error::Result;

pub(super) fn read(text: &str) -> Result<Value> {
    Ok(as_json(parse(text)?.as_item()))
}

pub(super) fn set(text: &str, groups: &[String], name: &str, value: &Value) -> Result<String> {
    let mut document = parse(text)?;
    let mut item = document.as_item_mut();
    for key in groups {
        let mut table = Table::new();
        table.set_implicit(true);
        let empty = if item.is_inline_table() { toml_edit::value(InlineTable::new()) } else { Item::Table(table) };
        item = item.as_table_like_mut().ok_or(NO_TABLE)?.entry(key).or_insert(empty);
    }
    let mut new: toml_edit::Value = match value {
        Value::Bool(switch) => (*switch).into(),
        Value::String(text) => text.as_str().into(),
        number => number.as_i64().unwrap_or_default().into(),
    };
    let table = item.as_table_like_mut().ok_or(NO_TABLE)?;
    match table.get_mut(name).and_then(Item::as_value_mut) {
        Some(present) => {
            *new.decor_mut() = present.decor().clone();
            *present = new;
        }
        None => drop(table.insert(name, Item::Value(new))),
    }
    Ok(document.to_string())
}

/// The parser's own message quotes the line, which may hold a secret.
fn parse(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("{} on line {}", error.message().trim(), before.matches('\n').count() + 1).into()
    })
}

/// A value that the set-up never reads becomes its text, so that a change to it would still be noticed.
fn as_json(item: &Item) -> Value {
    if let Some(table) = item.as_table_like() {
        return table.iter().map(|(key, item)| (key, as_json(item))).collect();
    }
    let plain =
        item.as_str().map(Value::from).or(item.as_bool().map(Value::from)).or(item.as_integer().map(Value::from));
    plain.unwrap_or_else(|| item.to_string().trim().into())
}

const NO_TABLE: &str = "a table was expected";
