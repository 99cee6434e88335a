//! Ranks operations by the words of a query.

use super::{Document, Operation};
use crate::search::{Query, terms};

impl Document {
    /// The operations that match some words, the best first. No words match all.
    pub fn search(&self, query: &str) -> Vec<&Operation> {
        self.find(query).map_or_else(|| rank(&self.operations, query), |exact| vec![exact])
    }
}

/// The operations that share a word with `query`, the best first.
fn rank<'a>(operations: &'a [Operation], query: &str) -> Vec<&'a Operation> {
    let query = Query::new(terms(query));
    if query.terms().is_empty() {
        return operations.iter().collect();
    }
    let (strengths, matches): (Vec<_>, Vec<_>) = operations.iter().map(|operation| compare(operation, &query)).unzip();
    let mut scored: Vec<(f64, &Operation)> = (query.scores(&strengths).into_iter().zip(matches).zip(operations))
        .filter(|((_, found), _)| found.shares_a_word)
        .map(|((score, found), operation)| (found.adjust(score), operation))
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.path.len().cmp(&b.1.path.len())));
    scored.into_iter().map(|(_, operation)| operation).collect()
}

/// What is known of an operation's match with a query, beside the strength of each term.
struct Match {
    /// The share of its own words that were asked for: "Create an issue" beats "Create an issue comment".
    focus: f64,
    shares_a_word: bool,
    /// It is deprecated, or its method is not one that the query's verb suggests.
    is_unlikely: bool,
}

impl Match {
    fn adjust(&self, score: f64) -> f64 {
        score * (1.0 + self.focus / 2.0) * if self.is_unlikely { 0.7 } else { 1.0 }
    }
}

/// How strongly the operation matches each term, by the field that has the term or by the method that it suggests.
fn compare(operation: &Operation, query: &Query) -> (Vec<f64>, Match) {
    let wanted = query.terms();
    let summary = operation.summary();
    let title = terms(summary.split(". ").next().unwrap_or_default());
    let name = terms(&operation.name);
    let path = terms(&operation.path);
    let tags = operation.node.get("tags").items().iter().take(4).filter_map(|tag| tag.text());
    let rest: Vec<String> = (tags.chain(operation.node.get("description").text()))
        .flat_map(|text| terms(&text[..text.floor_char_boundary(300)]))
        .collect();
    let fields = [(&title, 1.5), (&name, 1.25), (&path, 1.0), (&rest, 0.4)];
    let found = |term: &String| fields.iter().find(|(words, _)| words.contains(term)).map_or(0.0, |field| field.1);
    let implied = |term: &String| if methods_of(term).contains(&operation.method) { 1.2 } else { 0.0 };
    let asked = |word: &&String| wanted.iter().any(|term| term == *word || implied(term) * implied(word) > 0.0);
    let share = |words: &[String]| words.iter().filter(asked).count() as f64 / words.len().max(1) as f64;
    let verb = wanted.iter().find(|term| !methods_of(term).is_empty());
    let strengths = query.strengths(|term| f64::max(found(term), implied(term)));
    (
        strengths,
        Match {
            focus: (share(&title) + share(&name)) / 2.0,
            shares_a_word: wanted.iter().any(|term| found(term) > 0.0),
            is_unlikely: operation.is_deprecated()
                || verb.is_some_and(|verb| implied(verb) == 0.0 && found(verb) < 1.0),
        },
    )
}

/// The methods that a verb's stem suggests.
fn methods_of(term: &str) -> &'static [&'static str] {
    match term {
        "get" | "list" | "read" | "show" | "fetch" | "find" | "view" => &["GET"],
        "creat" | "add" | "new" | "mak" | "open" | "send" | "post" => &["POST"],
        "updat" | "edit" | "chang" | "modify" | "set" | "renam" | "clo" => &["PATCH", "PUT"],
        "delet" | "remov" => &["DELETE"],
        _ => &[],
    }
}
