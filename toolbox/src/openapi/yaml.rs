//! Reads YAML into a tree, one parser event at a time, so that a limit is met before memory or the stack runs out.
//!
//! A serde deserializer is not used, because it recurses at each level and turns text such as `0x1F` into numbers.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use saphyr_parser::{Event, Parser, ScalarStyle, ScanError};
use serde_json::Number;

use super::error::DocumentError;
use super::tree::{MAX_DEPTH, MAX_DOCUMENT_BYTES, MAX_NODES, Node};

/// The scanner holds back all of a `[...]` or `{...}`, at many times its size, before it reports the first event.
const MAX_UNREPORTED: usize = 2_000_000;

/// The text is parsed again after each repair of its indentation. Repairs stop once this many bytes were reread.
const MAX_REREAD: usize = MAX_DOCUMENT_BYTES / 2;

/// Reads the first document of `text`.
pub(super) fn parse(text: &str) -> Result<Node, DocumentError> {
    let mut text = Cow::Borrowed(text);
    let mut reread = 0;
    loop {
        let fault = match read(&text)? {
            Ok(root) => return Ok(root),
            Err(fault) if fault.info().starts_with("recursion limit") => return Err(DocumentError::TooDeep),
            Err(fault) => fault,
        };
        reread += text.len();
        match indented(&text, &fault).filter(|_| reread <= MAX_REREAD) {
            Some(repaired) => text = repaired.into(),
            None => return Err(DocumentError::Syntax(format!("{} on line {}", fault.info(), fault.marker().line()))),
        }
    }
}

/// The outer error is an exceeded limit, and the inner one is a syntax error.
fn read(text: &str) -> Result<Result<Node, ScanError>, DocumentError> {
    let unreported = Cell::new(0);
    let input = text.chars().take_while(|_| unreported.replace(unreported.get() + 1) < MAX_UNREPORTED);
    let mut builder = Builder::default();
    for event in Parser::new_from_iter(input.fuse()) {
        if unreported.take() > MAX_UNREPORTED {
            let cause = "a text or a bracketed value is longer than 2,000,000 characters";
            return Err(DocumentError::Syntax(cause.into()));
        }
        match event {
            Ok((event, _)) => match builder.take(event)? {
                Some(root) => return Ok(Ok(root)),
                None => continue,
            },
            Err(fault) => return Ok(Err(fault)),
        }
    }
    Ok(Ok(Node::Null))
}

/// Most parsers let a quoted text or a `[...]` go on with too little indentation, so real documents do that.
/// Indenting such lines changes no value.
fn indented(text: &str, fault: &ScanError) -> Option<String> {
    let marker = fault.marker();
    let mut lines = text.split_inclusive('\n');
    let line_start: usize = lines.by_ref().take(marker.line().checked_sub(1)?).map(str::len).sum();
    let at = line_start + lines.next()?.char_indices().nth(marker.col())?.0;
    let (before, rest) = text.split_at(at);
    match fault.info() {
        "invalid indentation" | "invalid indentation in flow construct" if marker.col() < MAX_DEPTH => {
            Some(format!("{before}{}{rest}", " ".repeat(MAX_DEPTH)))
        }
        "invalid indentation in quoted scalar" => {
            let (quoted, after) = rest.split_at(quoted_length(rest)?);
            let new_line = format!("\n{}", " ".repeat(marker.col().min(MAX_DEPTH)));
            let fits = quoted.matches('\n').count() * new_line.len() < MAX_UNREPORTED;
            let is_short = |line: &str| !line.trim().is_empty() && !line.starts_with(&new_line[1..]);
            (fits && quoted.lines().skip(1).any(is_short))
                .then(|| format!("{before}{}{after}", quoted.replace('\n', &new_line)))
        }
        _ => None,
    }
}

/// The length of the quoted scalar that `text` starts with.
fn quoted_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().peekable();
    let (_, quote) = bytes.next().filter(|(_, first)| matches!(first, b'"' | b'\''))?;
    loop {
        match bytes.next()? {
            (_, b'\\') if quote == b'"' => _ = bytes.next(),
            (_, b'\'') if quote == b'\'' && bytes.next_if(|(_, next)| *next == quote).is_some() => {}
            (at, byte) if byte == quote => return Some(at + 1),
            _ => {}
        }
    }
}

#[derive(Default)]
struct Builder {
    open: Vec<Collection>,
    anchors: HashMap<usize, SizedNode>,
    total: Size,
}

struct Collection {
    anchor: usize,
    /// For a map, keys and values in turn.
    children: Vec<Node>,
    total_before: Size,
    depth: usize,
}

/// A value with what it would take if its aliases were written out.
#[derive(Clone)]
struct SizedNode {
    node: Node,
    size: Size,
    depth: usize,
}

#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    bytes: usize,
}

impl Builder {
    /// Adds one event to the tree, and returns the root once it is complete.
    fn take(&mut self, event: Event<'_>) -> Result<Option<Node>, DocumentError> {
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let size = Size { nodes: 1, bytes: text.len() };
                self.count(size)?;
                let is_text = style != ScalarStyle::Plain || tag.is_some_and(|tag| tag.suffix == "str");
                let node = if is_text { Node::Text((*text).into()) } else { plain(&text) };
                (SizedNode { node, size, depth: 0 }, anchor)
            }
            Event::Alias(anchor) => {
                let value = self.anchors.get(&anchor).cloned();
                let value = value.ok_or_else(|| DocumentError::Syntax("an alias is inside its own anchor".into()))?;
                self.count(value.size)?;
                (value, 0)
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                self.open.push(Collection { anchor, children: Vec::new(), total_before: self.total, depth: 0 });
                self.count(Size { nodes: 1, bytes: 0 })?;
                return if self.open.len() > MAX_DEPTH { Err(DocumentError::TooDeep) } else { Ok(None) };
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Collection { anchor, children, total_before, depth }) = self.open.pop() else {
                    return Ok(None);
                };
                let node = if event == Event::MappingEnd { mapping(&children) } else { Node::List(children.into()) };
                let size =
                    Size { nodes: self.total.nodes - total_before.nodes, bytes: self.total.bytes - total_before.bytes };
                (SizedNode { node, size, depth: depth + 1 }, anchor)
            }
            _ => return Ok(None),
        };
        self.place(value, anchor)
    }

    fn count(&mut self, size: Size) -> Result<(), DocumentError> {
        self.total.nodes += size.nodes;
        self.total.bytes += size.bytes;
        if self.total.nodes > MAX_NODES || self.total.bytes > MAX_DOCUMENT_BYTES {
            return Err(DocumentError::TooManyValues);
        }
        Ok(())
    }

    fn place(&mut self, value: SizedNode, anchor: usize) -> Result<Option<Node>, DocumentError> {
        if value.depth > MAX_DEPTH {
            return Err(DocumentError::TooDeep);
        }
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
        let Some(parent) = self.open.last_mut() else { return Ok(Some(value.node)) };
        parent.depth = parent.depth.max(value.depth);
        parent.children.push(value.node);
        Ok(None)
    }
}

/// An unquoted scalar, by YAML 1.2's core schema. A number that JSON would spell otherwise stays text.
fn plain(text: &str) -> Node {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Node::Null,
        "true" | "True" | "TRUE" => Node::Bool(true),
        "false" | "False" | "FALSE" => Node::Bool(false),
        _ if text.starts_with(|first: char| first == '-' || first.is_ascii_digit()) => {
            text.parse::<Number>().map_or_else(|_| Node::Text(text.into()), Node::Number)
        }
        _ => Node::Text(text.into()),
    }
}

/// A map from its keys and values in turn, with the entries of `<<` merged in behind its own.
fn mapping(children: &[Node]) -> Node {
    let mut entries: Vec<(Arc<str>, Node)> = Vec::with_capacity(children.len() / 2);
    let mut merged = Vec::new();
    for [key, value] in children.as_chunks().0 {
        match key {
            Node::Text(key) if &**key == "<<" => merged.extend(std::iter::once(value).chain(value.items())),
            Node::Text(key) => entries.push((key.clone(), value.clone())),
            other => entries.extend(other.scalar().map(|key| (key.to_string().into(), value.clone()))),
        }
    }
    if !merged.is_empty() {
        let mut seen: HashSet<Arc<str>> = entries.iter().map(|(key, _)| key.clone()).collect();
        entries.extend(merged.into_iter().flat_map(Node::entries).filter(|(key, _)| seen.insert(key.clone())).cloned());
    }
    Node::map(entries)
}
