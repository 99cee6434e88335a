//! Gives a document's operations to the search.

use super::tree::Node;
use super::{Document, Operation};
use crate::search::{Entry, Index, search};
use crate::text;

impl Document {
    /// The operations that match some words, the best first. No words match all.
    pub fn search(&self, query: &str) -> Vec<&Operation> {
        if let Some(exact) = self.find(query) {
            return vec![exact];
        }
        if query.trim().is_empty() {
            return self.operations.iter().collect();
        }
        let ranked = search(&[&self.index()], query, |_| true, usize::MAX)
            .hits
            .iter()
            .map(|hit| hit.position)
            .collect::<Vec<_>>();
        ranked.into_iter().map(|at| &self.operations[at]).collect()
    }

    /// An index whose entries are the operations, in their order.
    pub fn index(&self) -> Index {
        let mut index = Index::default();
        for operation in &self.operations {
            index.add("", &self.search_entry(operation, operation.name.clone()));
        }
        index
    }

    /// The words by which an operation is found, if its tool has this name.
    pub fn search_entry(&self, operation: &Operation, name: String) -> Entry {
        let node = &operation.node;
        let mut fields = Fields { document: self, words: Vec::new(), steps: 0 };
        for parameter in node.get("parameters").items().iter().take(MOST_WORDS) {
            let Ok(parameter) = self.resolve(parameter) else { continue };
            if matches!(parameter.get("in").text(), Some("query" | "formData")) {
                fields.add(parameter.get("name").text());
                fields.add_schema(parameter, 0);
            }
            fields.add_schema(parameter.get("schema"), 0);
        }
        if let Ok(body) = self.resolve(node.get("requestBody"))
            && let Some((_, content)) = body.get("content").entries().first()
        {
            fields.add_schema(content.get("schema"), 0);
        }
        let tags = node.get("tags").items().iter().take(4).filter_map(Node::text);
        Entry {
            name,
            method: operation.method.to_owned(),
            path: operation.path.to_string(),
            summary: operation.summary(),
            description: text::line(node.get("description").text().unwrap_or_default(), DESCRIPTION_CHARS),
            tags: tags.map(|tag| text::line(tag, 60)).collect::<Vec<_>>().join(" "),
            fields: fields.words.join(" "),
            deprecated: operation.is_deprecated(),
        }
    }
}

/// Gathers the names of an input's fields, and the values that they offer.
struct Fields<'a> {
    document: &'a Document,
    words: Vec<&'a str>,
    /// The schemas that were looked at. This bounds the work on a hostile document.
    steps: usize,
}

impl<'a> Fields<'a> {
    fn add(&mut self, word: Option<&'a str>) {
        let is_new = |word: &&str| word.len() <= 40 && self.words.len() < MOST_WORDS && !self.words.contains(word);
        if let Some(word) = word.filter(is_new) {
            self.words.push(word);
        }
    }

    fn add_schema(&mut self, schema: &'a Node, depth: usize) {
        self.steps += 1;
        let Some(schema) = self.document.resolve(schema).ok().filter(|it| it.is_map() && self.steps <= MOST_STEPS)
        else {
            return;
        };
        schema.get("enum").items().iter().take(12).for_each(|value| self.add(value.text()));
        let properties = schema.get("properties").entries().iter().take(MOST_WORDS).filter(|_| depth < 2);
        properties.clone().for_each(|(name, _)| self.add(Some(name)));
        properties.for_each(|(_, inner)| self.add_schema(inner, depth + 1));
        let parts = ["allOf", "oneOf", "anyOf"].into_iter().flat_map(|key| schema.get(key).items().iter().take(8));
        parts.chain([schema.get("items")]).filter(|it| it.is_map()).for_each(|inner| self.add_schema(inner, depth));
    }
}

const DESCRIPTION_CHARS: usize = 500;
const MOST_WORDS: usize = 80;
const MOST_STEPS: usize = 150;
