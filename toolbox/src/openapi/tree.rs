//! A document in memory. It takes a third of the room of a `serde_json::Value`, and a YAML alias copies nothing.

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

use super::error::DocumentError;

/// The largest document.
pub const MAX_DOCUMENT_BYTES: usize = 64 << 20;
/// The most values in a document, with YAML's aliases counted in full. GitHub's has about a tenth of this.
pub(super) const MAX_NODES: usize = 3_000_000;
pub(super) const MAX_OPERATIONS: usize = 50_000;
pub(super) const MAX_PATH_BYTES: usize = 1_000;
/// The deepest nesting, which is also serde_json's.
pub(super) const MAX_DEPTH: usize = 128;

/// A JSON value. Reading what is absent or of another type gives nothing, since real documents bend every rule.
#[derive(Clone, Debug)]
pub(super) enum Node {
    Null,
    Bool(bool),
    Number(Number),
    Text(Arc<str>),
    List(Arc<[Node]>),
    Map(Arc<Map>),
}

#[derive(Debug)]
pub(super) struct Map {
    entries: Box<[(Arc<str>, Node)]>,
    /// Positions in `entries` by key; empty for a map so small that scanning it is quicker.
    sorted: Box<[usize]>,
}

impl Node {
    pub fn from_json(text: &str) -> Result<Self, DocumentError> {
        let count = Cell::new(0);
        let mut reader = serde_json::Deserializer::from_str(text);
        let read = CountingReader(&count).deserialize(&mut reader).and_then(|node| reader.end().map(|()| node));
        read.map_err(|error| match error.to_string() {
            _ if count.get() > MAX_NODES => DocumentError::TooManyValues,
            cause if cause.starts_with("recursion limit") => DocumentError::TooDeep,
            cause => DocumentError::Syntax(cause),
        })
    }

    /// Of two entries with one key, `get` finds the first.
    pub fn map(entries: Vec<(Arc<str>, Node)>) -> Self {
        let mut sorted: Vec<usize> = if entries.len() > 16 { (0..entries.len()).collect() } else { Vec::new() };
        sorted.sort_by_key(|&at| &entries[at].0);
        Self::Map(Arc::new(Map { entries: entries.into(), sorted: sorted.into() }))
    }

    pub fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Node)>) -> Self {
        Self::map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    pub fn list(items: impl IntoIterator<Item = Node>) -> Self {
        Self::List(items.into_iter().collect())
    }

    pub fn get(&self, key: &str) -> &Self {
        self.find(key).unwrap_or(&Self::Null)
    }

    /// Whether it has the key, even with the value `null`.
    pub fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    fn find(&self, key: &str) -> Option<&Self> {
        let Self::Map(map) = self else { return None };
        let entry = if map.sorted.is_empty() {
            map.entries.iter().find(|(name, _)| **name == *key)
        } else {
            let first = map.sorted.partition_point(|&at| *map.entries[at].0 < *key);
            map.sorted.get(first).map(|&at| &map.entries[at]).filter(|(name, _)| **name == *key)
        };
        entry.map(|(_, node)| node)
    }

    pub fn entries(&self) -> &[(Arc<str>, Node)] {
        match self {
            Self::Map(map) => &map.entries,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Node] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn flag(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            Self::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    pub fn is_true(&self) -> bool {
        self.flag() == Some(true)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self, Self::Map(_))
    }

    /// This value, if it is no collection and no long text.
    pub fn scalar(&self) -> Option<Value> {
        match self {
            Self::Null => Some(Value::Null),
            Self::Bool(flag) => Some((*flag).into()),
            Self::Number(number) => Some(number.clone().into()),
            Self::Text(text) if text.len() <= 200 => Some((**text).into()),
            _ => None,
        }
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

/// Reads a value, and fails once the document has had too many.
#[derive(Clone, Copy)]
struct CountingReader<'a>(&'a Cell<usize>);

impl<'de> DeserializeSeed<'de> for CountingReader<'_> {
    type Value = Node;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        self.0.set(self.0.get() + 1);
        if self.0.get() > MAX_NODES {
            return Err(de::Error::custom("too many values"));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for CountingReader<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Node, E> {
        Ok(Node::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Node, E> {
        Ok(Node::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Node, E> {
        Ok(Node::Number(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Node, E> {
        Ok(Number::from_f64(number).map_or(Node::Null, Node::Number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Ok(Node::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Node::List(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        while let Some((Node::Text(key), value)) = map.next_entry_seed(self, self)? {
            entries.push((key, value));
        }
        Ok(Node::map(entries))
    }
}
