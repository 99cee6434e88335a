//! Chooses what a tool selects when its caller does not say.

use std::collections::HashMap;

use graft_domain::graphql::is_delete_verb_first;

use super::operations::is_group;
use super::types::{Field, Kind, Types};
use crate::openapi::operation::MUTATION;
use crate::search::split_words;

/// The fields that say which thing a value is, the most telling first.
const IDENTIFYING: [&str; 9] = ["id", "name", "title", "login", "identifier", "number", "key", "message", "url"];
/// The words that end the names of the fields that are usually wanted next, as in `state` and `paymentState`.
const USEFUL: &str = "state status description body text summary priority email name price amount total count date at \
    owner author creator assignee user customer team project parent repository";
const MAX_LEAVES: usize = 20;
const MAX_IDENTIFYING: usize = 4;
const MAX_RELATED: usize = 6;
const MAX_UNION_MEMBERS: usize = 10;
const MAX_WRAPPERS: usize = 3;
/// Past this many paths, further things are only identified.
const PLENTY: usize = 60;

/// Dotted paths into a value of this type, where `on Issue` is the step into a union's member.
pub(super) fn usual_paths(types: &Types, name: &str, is_mutation: bool) -> Vec<String> {
    let mut selection = Selection { types, is_mutation, paths: Vec::new() };
    selection.add(name, "", 0);
    if selection.paths.is_empty() { vec!["__typename".into()] } else { selection.paths }
}

struct Selection<'a> {
    types: &'a Types,
    is_mutation: bool,
    paths: Vec<String>,
}

impl<'a> Selection<'a> {
    /// A thing gives its own values and identifies what it points to. A wrapper, such as a page or a mutation's
    /// payload, is looked through.
    fn add(&mut self, name: &str, prefix: &str, wrappers: usize) {
        let types = self.types;
        if matches!(types.kind(name), Kind::Union | Kind::Interface) {
            self.paths.push(format!("{prefix}__typename"));
        }
        self.add_members(name, prefix);
        let (mut leaves, mut related): (Vec<_>, Vec<_>) =
            self.selectable(name).partition(|field| types.is_leaf(field.type_name()));
        let is_wrapper = types.is_connection(name) || (!types.has_field(name, "id") && leaves.len() <= 8);
        leaves.retain(|leaf| !is_noise(&leaf.name) && (is_wrapper || self.is_mutation || !is_secret(&leaf.name)));
        let is_large = leaves.len() > MAX_LEAVES;
        keep_likeliest(&mut leaves, MAX_LEAVES);
        self.paths.extend(leaves.iter().map(|leaf| format!("{prefix}{}", leaf.name)));

        related.retain(|field| field.name != "edges" || !types.has_field(name, "nodes"));
        related.retain(|field| is_wrapper || (!field.is_list() && !self.identifying(field.type_name()).is_empty()));
        if !is_wrapper {
            related.retain(|field| !is_large || rank(field).is_some());
            keep_likeliest(&mut related, MAX_RELATED);
        }
        // What says whether there is more, or whether it worked, must not be crowded out.
        related.sort_by_key(|field| field.name != "pageInfo" && !field.name.to_ascii_lowercase().ends_with("errors"));
        for field in related.into_iter().take(MAX_RELATED) {
            let prefix = format!("{prefix}{}.", field.name);
            if is_wrapper && wrappers < MAX_WRAPPERS && self.paths.len() < PLENTY {
                self.add(field.type_name(), &prefix, wrappers + 1);
            } else {
                let leaves = self.identifying(field.type_name());
                self.paths.extend(leaves.iter().map(|leaf| format!("{prefix}{}", leaf.name)));
            }
        }
    }

    /// A name may have only one type in a reply, whichever member it is of
    /// (<https://spec.graphql.org/October2021/#sec-Field-Selection-Merging>).
    fn add_members(&mut self, union: &str, prefix: &str) {
        let mut taken: HashMap<&str, &str> = HashMap::new();
        for member in self.types.members(union).iter().take(MAX_UNION_MEMBERS) {
            for leaf in self.identifying(member) {
                if *taken.entry(&leaf.name).or_insert(&leaf.type_text) == leaf.type_text {
                    self.paths.push(format!("{prefix}on {member}.{}", leaf.name));
                }
            }
        }
    }

    fn identifying(&self, name: &str) -> Vec<&'a Field> {
        let is_identifying =
            |field: &&Field| IDENTIFYING.contains(&&*field.name) && self.types.is_leaf(field.type_name());
        let mut leaves: Vec<_> = self.selectable(name).filter(is_identifying).collect();
        leaves.sort_by_key(|leaf| rank(leaf));
        leaves.truncate(MAX_IDENTIFYING);
        leaves
    }

    /// The fields that need no arguments. Below a mutation, one that takes any, is named as a delete or groups other
    /// mutations may itself act.
    fn selectable(&self, name: &str) -> impl Iterator<Item = &'a Field> + use<'a> {
        let Self { types, is_mutation, .. } = *self;
        types.fields(name).iter().filter(move |field| {
            let is_plain = match is_mutation {
                true => {
                    field.arguments.is_empty()
                        && !is_delete_verb_first(&field.name)
                        && !is_group(types, field, MUTATION)
                }
                false => {
                    field.arguments.is_empty()
                        || !(field.arguments.iter().any(Field::is_required) || types.is_connection(field.type_name()))
                }
            };
            is_plain && !field.is_deprecated && !types.is_root(field.type_name())
        })
    }
}

/// Of too many fields, only those that are usually wanted are kept. The others are often costly, or need rights that
/// the credential lacks, which fails the whole request.
fn keep_likeliest(fields: &mut Vec<&Field>, most: usize) {
    if fields.len() > most && fields.iter().any(|field| rank(field).is_some()) {
        fields.retain(|field| rank(field).is_some());
    }
    fields.sort_by_cached_key(|field| rank(field).unwrap_or(usize::MAX));
    fields.truncate(most);
}

/// Where a field stands among those that are usually wanted. Flags such as `isDraft` come last.
fn rank(field: &Field) -> Option<usize> {
    let words = split_words(&field.name);
    let is_useful = words.len() <= 3 && words.last().is_some_and(|last| USEFUL.split(' ').any(|word| word == last));
    let is_flag = words.len() == 2 && words[0] == "is";
    let identifying = IDENTIFYING.iter().position(|name| *name == field.name);
    identifying.or(is_useful.then_some(IDENTIFYING.len() + words.len())).or(is_flag.then_some(usize::MAX - 1))
}

/// It repeats another field or the request, or is meant for the vendor's own pages.
fn is_noise(name: &str) -> bool {
    name == "clientMutationId"
        || name.starts_with("viewer")
        || ["HTML", "Html", "esourcePath", "bodyText"].iter().any(|ending| name.ends_with(ending))
}

/// The model that reads a result is not shown such a field unless it asks.
fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace('_', "");
    ["token", "secret", "password", "apikey", "privatekey"].iter().any(|word| name.ends_with(word))
}
