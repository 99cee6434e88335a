//! The effect of the GraphQL documents in a request, in each form that
//! [GraphQL over HTTP](https://graphql.github.io/graphql-over-http/draft/) and common servers take.

use std::collections::{HashMap, HashSet};

use apollo_parser::{Parser, cst};
use graft_domain::graphql::{is_delete_verb_first, names_a_delete};
use graft_domain::{Effect, takes_body};
use serde_json::value::RawValue;

use super::fields::{JsonFields, Subject, has_type, may_be_form, query_fields, without_bom};

/// What a request hands a GraphQL server.
#[derive(Default)]
pub(super) struct Operations {
    documents: Vec<String>,
    /// It may run a document that Graft cannot see, such as a persisted one.
    has_unseen: bool,
    /// Its body has a field that means nothing in GraphQL, and so may mean anything to this server.
    has_unknown_field: bool,
}

impl Operations {
    pub fn of(request: &Subject) -> Self {
        let mut found = Self::default();
        for (name, value) in query_fields(request.url.query().unwrap_or_default().as_bytes()) {
            found.add_field(&name, &value);
        }
        found.add_body(request);
        found.has_unseen |= found.documents.is_empty() && takes_body(request.method);
        found
    }

    /// The effect where a rule says that this is GraphQL. What cannot be seen may be a delete.
    pub fn effect(&self) -> Effect {
        let least = match self {
            Self { has_unseen: true, .. } => return Effect::Destructive,
            Self { has_unknown_field: true, .. } => Effect::Write,
            _ => Effect::Read,
        };
        self.effects().map(|(text, effect)| effect.unwrap_or_else(|| unparsed_effect(text))).fold(least, Effect::max)
    }

    /// The gravest effect among the texts that are GraphQL, if any is.
    pub fn parsed_effect(&self) -> Option<Effect> {
        self.effects().filter_map(|(_, effect)| effect).max()
    }

    /// Each document with its effect, unless it is malformed or the request's budget for parsing is spent.
    fn effects(&self) -> impl Iterator<Item = (&str, Option<Effect>)> {
        let mut bytes = 0;
        self.documents.iter().map(move |text| {
            bytes += text.len().max(LEAST_CHARGE);
            (text.as_str(), (bytes <= PARSED_BYTES).then(|| document_effect(text)).flatten())
        })
    }

    fn add_body(&mut self, request: &Subject) {
        let body = without_bom(request.body);
        if body.is_empty() {
            return;
        }
        self.has_unseen |= request.hides_body() || has_type(request.headers, "multipart");
        let batch = serde_json::from_slice::<Vec<JsonFields>>(body);
        let json = batch.or_else(|_| serde_json::from_slice(body).map(|one| vec![one])).ok();
        let is_form = may_be_form(request.headers);
        if is_form {
            for (name, value) in query_fields(body) {
                let is_known = self.add_field(&name, &value);
                self.has_unknown_field |= !is_known && json.is_none();
            }
        }
        match (json, str::from_utf8(body)) {
            (Some(operations), _) => operations.iter().for_each(|fields| self.add_json(fields)),
            (None, _) if is_form => {}
            // A forgiving parser may read JSON that this one cannot, with the document hidden behind escapes.
            (None, Ok(text)) if !has_type(request.headers, "json") && document_is_bare(text) => {
                self.documents.push(text.to_owned());
            }
            (None, _) => self.has_unseen = true,
        }
    }

    fn add_json(&mut self, fields: &JsonFields) {
        let before = self.documents.len();
        for (name, value) in fields.0.iter().filter(|(_, value)| value.get() != "null") {
            let text = serde_json::from_str::<String>(value.get());
            self.has_unseen |= text.is_err() && name.eq_ignore_ascii_case("query");
            self.has_unknown_field |= !self.add_field(name, text.as_deref().unwrap_or(RawValue::get(value)));
        }
        self.has_unseen |= self.documents.len() == before;
    }

    /// Takes in one field, and says whether GraphQL knows its name.
    fn add_field(&mut self, name: &str, value: &str) -> bool {
        let letters = name.replace(|c: char| !c.is_ascii_alphabetic(), "").to_ascii_lowercase();
        match letters.as_str() {
            "query" if !value.trim().is_empty() => self.documents.push(value.to_owned()),
            "query" | "variables" | "operationname" => {}
            // An extension can name a persisted document, which a server may run in place of the one that is sent.
            "extensions" => self.has_unseen |= value.contains('\\') || value.to_lowercase().contains("persisted"),
            _ if letters.contains("persisted") || PERSISTED_BY.contains(&letters.as_str()) => self.has_unseen = true,
            _ => return false,
        }
        true
    }
}

/// Whether the text is a document by itself, and not malformed JSON.
fn document_is_bare(text: &str) -> bool {
    !text.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '{' | '[')).starts_with(['"', '\''])
}

/// The gravest of a document's operations, whichever one the request names. `None` if it is not well-formed.
fn document_effect(text: &str) -> Option<Effect> {
    // Some parsers end a comment at these, and would find an operation behind them.
    if text.contains(['\u{0b}', '\u{0c}', '\u{85}', '\u{2028}', '\u{2029}', '\0']) && text.contains("mutation") {
        return None;
    }
    let tree = Parser::new(text).recursion_limit(DEPTH).parse();
    if tree.errors().next().is_some() {
        return None;
    }
    let mut effect = None;
    let mut mutations = Vec::new();
    let mut fragments = Fragments::new();
    for definition in tree.document().definitions() {
        match definition {
            cst::Definition::OperationDefinition(operation) => {
                let kind = operation.operation_type();
                let is_query = kind.as_ref().is_none_or(|kind| kind.query_token().is_some());
                effect = effect.max(Some(if is_query { Effect::Read } else { Effect::Write }));
                if kind.is_some_and(|kind| kind.mutation_token().is_some()) {
                    mutations.push(operation.selection_set()?);
                }
            }
            cst::Definition::FragmentDefinition(fragment) => {
                let name = fragment.fragment_name()?.name()?.text().to_string();
                fragments.entry(name).or_default().push(fragment.selection_set()?);
            }
            _ => return None,
        }
    }
    if deletes(mutations, &fragments)? { Some(Effect::Destructive) } else { effect }
}

type Fragments = HashMap<String, Vec<cst::SelectionSet>>;

/// Whether a field of these mutations says that it deletes. Its own name counts, never its alias.
fn deletes(mutations: Vec<cst::SelectionSet>, fragments: &Fragments) -> Option<bool> {
    let mut open: Vec<_> = mutations.into_iter().map(|set| (set, true)).collect();
    let mut spread = HashSet::new();
    while let Some((set, is_root)) = open.pop() {
        for selection in set.selections() {
            match selection {
                cst::Selection::Field(field) => {
                    let name = field.name()?.text().to_string();
                    // Some schemas group their mutations under a field. Other inner fields, such as `cancelReason`,
                    // are only the result.
                    let acts = is_root || field.arguments().is_some() || is_delete_verb_first(&name);
                    if acts && names_a_delete(&name) {
                        return Some(true);
                    }
                    open.extend(field.selection_set().map(|set| (set, false)));
                }
                cst::Selection::InlineFragment(inline) => open.push((inline.selection_set()?, is_root)),
                cst::Selection::FragmentSpread(named) => {
                    let name = named.fragment_name()?.name()?.text().to_string();
                    let sets = fragments.get(&name)?;
                    if spread.insert((name, is_root)) {
                        open.extend(sets.iter().map(|set| (set.clone(), is_root)));
                    }
                }
            }
        }
    }
    Some(false)
}

/// A text that was not parsed is never a read. A name has no escapes, so any field that deletes is spelled out in it.
fn unparsed_effect(text: &str) -> Effect {
    let mut names = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    if text.contains("mutation") && names.any(names_a_delete) { Effect::Destructive } else { Effect::Write }
}

/// The fields by which servers are told to run a stored document, in lower-case letters.
const PERSISTED_BY: [&str; 9] =
    ["id", "docid", "documentid", "queryid", "operationid", "hash", "queryhash", "shahash", "namedquery"];
/// The parser recurses, and runs on the server's own stack.
const DEPTH: usize = 64;
/// A request's documents are parsed up to this many bytes in all, since parsing holds up a thread of the runtime.
const PARSED_BYTES: usize = 256 << 10;
const LEAST_CHARGE: usize = 128;
