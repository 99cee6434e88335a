//! YAML, as Hermes reads it. The parser says where each node stands, and an edit touches only that part of the text.

use std::ops::Range;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span};
use serde_json::{Value, json};

use crate::error::Result;

pub(super) fn read(text: &str) -> Result<Value> {
    Ok(parse(text)?.map_or(Value::Null, |root| root.value()))
}

pub(super) fn set(text: &str, keys: &[String], value: &Value) -> Result<String> {
    let mut text = text.to_owned();
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let edits = match parse(&text)? {
        Some(Node { kind: Kind::Mapping(root), .. }) if !root.entries.is_empty() => edits(&text, &root, keys, value)?,
        // The file has no settings yet, though it may say so with `{}` or `null`.
        root => root
            .map(|root| (root.at, String::new()))
            .into_iter()
            .chain([insert(text.len(), block(0, keys, value))])
            .collect(),
    };
    for (place, new) in edits.into_iter().rev() {
        text.get(place.clone()).ok_or("its layout is not understood")?;
        text.replace_range(place, &new);
    }
    Ok(text)
}

/// A part of the text, and what takes its place.
type Edit = (Range<usize>, String);

/// The edits, in the order of the text, that set `keys` within `mapping`.
fn edits(text: &str, mapping: &Mapping, keys: &[String], value: &Value) -> Result<Vec<Edit>> {
    let (key, rest) = keys.split_first().ok_or("a setting has no name")?;
    // Of two keys with one name, the last counts.
    let found = mapping.entries.iter().rfind(|entry| entry.name == *key);
    // An edit here would reach other settings through an anchor, or hide those that come through `<<`.
    if mapping.has_anchor || (found.is_none() && mapping.entries.iter().any(|entry| entry.name == "<<")) {
        return Err(format!("the place of `{key}` is shared through a YAML anchor").into());
    }
    let Some(entry) = found else { return Ok(vec![addition(text, mapping, keys, value)]) };
    let node = &entry.value;
    Ok(match &node.kind {
        Kind::Mapping(inner) if !rest.is_empty() && !inner.entries.is_empty() => edits(text, inner, rest, value)?,
        _ if node.has_anchor => return Err(format!("`{key}` is shared through a YAML anchor").into()),
        _ if !rest.is_empty() && mapping.brace.is_none() => {
            let line_end = line_after(text, if node.at.is_empty() { entry.key.end } else { node.at.end });
            let emptied =
                (!node.at.is_empty()).then(|| (text[..node.at.start].trim_end().len()..node.at.end, String::new()));
            emptied.into_iter().chain([insert(line_end, block(entry.column + 2, rest, value))]).collect()
        }
        _ if node.at.is_empty() => {
            let colon = text[entry.key.end..].find(':').ok_or("a key has no colon")? + entry.key.end;
            vec![insert(colon + 1, format!(" {}", nested(rest, value)))]
        }
        _ => vec![(node.at.clone(), nested(rest, value).to_string())],
    })
}

/// Adds a key to a mapping that has some. In a block it goes last, but above the comments that introduce what follows.
fn addition(text: &str, mapping: &Mapping, keys: &[String], value: &Value) -> Edit {
    if let Some(brace) = mapping.brace {
        return insert(brace + 1, format!("{}: {}, ", json!(keys[0]), nested(&keys[1..], value)));
    }
    let column = mapping.entries.first().map_or(0, |entry| entry.column);
    let next_line = text[..mapping.end].rfind('\n').map_or(0, |at| at + 1);
    let introduces = |line: &&str| {
        let indent = line.len() - line.trim_start().len();
        column > 0 && (line.trim().is_empty() || (line.trim_start().starts_with('#') && indent <= column))
    };
    let skipped: usize = text[..next_line].split_inclusive('\n').rev().take_while(introduces).map(str::len).sum();
    insert(next_line - skipped, block(column, keys, value))
}

fn insert(at: usize, new: String) -> Edit {
    (at..at, new)
}

fn line_after(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |found| at + found + 1)
}

/// Lines that set `keys`, the first of them at this column. JSON's way of writing a value is also YAML's.
fn block(column: usize, keys: &[String], value: &Value) -> String {
    let lines: Vec<_> =
        keys.iter().enumerate().map(|(depth, key)| format!("{}{key}:", " ".repeat(column + 2 * depth))).collect();
    format!("{} {value}\n", lines.join("\n"))
}

fn nested(keys: &[String], value: &Value) -> Value {
    keys.iter().rev().fold(value.clone(), |inner, key| json!({ key: inner }))
}

struct Node {
    kind: Kind,
    /// Its bytes in the text. A value that was left out has none.
    at: Range<usize>,
    has_anchor: bool,
}

enum Kind {
    Mapping(Mapping),
    Other(Value),
}

struct Mapping {
    entries: Vec<Entry>,
    /// Where its `{` stands, if it has one.
    brace: Option<usize>,
    /// Where whatever follows it begins.
    end: usize,
    has_anchor: bool,
}

struct Entry {
    name: String,
    key: Range<usize>,
    column: usize,
    value: Node,
}

impl Node {
    fn value(&self) -> Value {
        match &self.kind {
            Kind::Mapping(mapping) => mapping.entries.iter().map(|it| (it.name.as_str(), it.value.value())).collect(),
            Kind::Other(value) => value.clone(),
        }
    }
}

fn parse(text: &str) -> Result<Option<Node>> {
    let mut events = Vec::new();
    for event in Parser::new_from_iter(text.chars()) {
        events.push(event.map_err(|fault| format!("{} on line {}", fault.info(), fault.marker().line()))?);
    }
    if events.iter().filter(|(event, _)| matches!(event, Event::DocumentStart(_))).count() > 1 {
        return Err("it holds more than one YAML document".into());
    }
    let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    events.retain(|(event, _)| !matches!(event, Event::StreamStart | Event::DocumentStart(_)));
    Ok(Reader { text, line_starts, events: events.into_iter() }.node().ok())
}

struct Reader<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
    events: std::vec::IntoIter<(Event<'a>, Span)>,
}

impl Reader<'_> {
    /// The next node. At the end of a collection or of the text, the error is where that end stands.
    fn node(&mut self) -> std::result::Result<Node, usize> {
        let (event, span) = self.events.next().ok_or(self.text.len())?;
        let start = self.offset(span.start);
        let (kind, end, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => {
                let length =
                    self.length(start, &text, style).unwrap_or_else(|| self.offset(span.end).saturating_sub(start));
                (Kind::Other(scalar(&text, style)), start + length, anchor)
            }
            Event::Alias(anchor) => (Kind::Other(json!([anchor])), self.offset(span.end), anchor),
            Event::SequenceStart(anchor, _) => {
                let items = std::iter::from_fn(|| self.node().ok()).map(|item| item.value()).collect();
                (Kind::Other(items), start, anchor)
            }
            Event::MappingStart(anchor, _) => {
                let mapping = self.mapping(start, anchor != 0);
                let end = mapping.end + usize::from(mapping.brace.is_some());
                (Kind::Mapping(mapping), end, anchor)
            }
            _ => return Err(start),
        };
        Ok(Node { kind, at: start..end, has_anchor: anchor != 0 })
    }

    fn mapping(&mut self, start: usize, has_anchor: bool) -> Mapping {
        let mut entries = Vec::new();
        let end = loop {
            let (key, value) = match self.node().and_then(|key| Ok((key, self.node()?))) {
                Ok(pair) => pair,
                Err(end) => break end,
            };
            let name = key.value().as_str().map_or_else(|| key.value().to_string(), str::to_owned);
            let column = key.at.start - self.text[..key.at.start].rfind('\n').map_or(0, |at| at + 1);
            entries.push(Entry { name, key: key.at, column, value });
        };
        Mapping { entries, brace: self.text[start..].starts_with('{').then_some(start), end, has_anchor }
    }

    /// The length of a scalar as it is written, if that is plain to see. The parser's own end may include a comment.
    fn length(&self, start: usize, value: &str, style: ScalarStyle) -> Option<usize> {
        let written = match style {
            ScalarStyle::DoubleQuoted => json!(value).to_string(),
            ScalarStyle::SingleQuoted => format!("'{}'", value.replace('\'', "''")),
            _ => value.to_owned(),
        };
        self.text[start..].starts_with(&written).then_some(written.len())
    }

    fn offset(&self, marker: Marker) -> usize {
        let line = self.line_starts.get(marker.line().saturating_sub(1)).copied().unwrap_or(self.text.len());
        self.text[line..].char_indices().nth(marker.col()).map_or(self.text.len(), |(at, _)| line + at)
    }
}

/// Hermes reads YAML 1.1, in which `yes` and `on` are true.
fn scalar(text: &str, style: ScalarStyle) -> Value {
    match text.to_lowercase().as_str() {
        _ if style != ScalarStyle::Plain => text.into(),
        "" | "~" | "null" => Value::Null,
        "true" | "yes" | "on" => true.into(),
        "false" | "no" | "off" => false.into(),
        _ => text.parse::<i64>().map_or_else(|_| text.into(), Value::from),
    }
}
