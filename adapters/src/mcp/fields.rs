//! Keeps only some dotted paths of a result.

use std::collections::HashMap;

use graft_domain::Failure;
use serde_json::Value;

use super::arguments::{Arguments, invalid};
use super::json_parts::{brackets, parts};

/// Paths such as `user.login`. A path passes through a list to each of its items, unless it names one by its index.
/// `*` stands for every field of an object.
#[derive(Clone, Debug)]
pub(super) struct Fields(Vec<String>);

/// What is left of a result.
#[derive(Default)]
pub(super) struct Narrowed {
    pub(super) json: String,
    /// The paths that led to nothing.
    pub(super) missing: Vec<String>,
    pub(super) moved: MovedItems,
}

/// For each item that lost an earlier one of its list, its place in the narrowed JSON and its index in the whole.
pub(super) type MovedItems = HashMap<usize, usize>;

/// A path's place among the paths, and what is left of it to follow.
type Rest<'a> = (usize, &'a str);

impl Fields {
    /// Reads `fields`: a list, JSON inside a string, or text with commas. An empty list counts as missing.
    pub(super) fn read(arguments: &Arguments) -> Result<Option<Self>, Failure> {
        let listed = match (arguments.value("fields"), arguments.json("fields")) {
            (_, Ok(None)) => Vec::new(),
            (_, Ok(Some(Value::Array(items)))) => items,
            (Some(Value::String(text)), Err(_)) if !text.trim_start().starts_with('{') => {
                text.split(',').map(Value::from).collect()
            }
            _ => vec![Value::Null],
        };
        let paths: Option<Vec<_>> = listed.iter().map(|path| path.as_str().map(dotted)).collect();
        let mut paths = paths
            .filter(|paths| paths.len() <= MOST_PATHS && paths.iter().all(|path| path.len() <= LONGEST_PATH))
            .ok_or_else(|| invalid("fields", r#"must be a list of up to 100 paths, such as ["id", "user.login"]"#))?;
        paths.retain(|path| !path.is_empty());
        Ok((!paths.is_empty()).then_some(Self(paths)))
    }

    pub(super) fn paths(&self) -> &[String] {
        &self.0
    }

    pub(super) fn keep_in(&self, json: &str) -> Narrowed {
        let paths: Vec<Rest> = self.0.iter().map(String::as_str).enumerate().collect();
        let mut found = vec![false; paths.len()];
        let mut kept = Narrowed::default();
        keep(json, &paths, &mut found, &mut kept);
        let missing = self.0.iter().zip(found).filter(|(_, found)| !found).map(|(path, _)| path.clone());
        Narrowed { missing: missing.collect(), ..kept }
    }
}

fn keep(json: &str, paths: &[Rest], found: &mut [bool], kept: &mut Narrowed) {
    // A path through a null or an empty list may well be right.
    let is_whole = paths.iter().any(|(_, rest)| rest.is_empty()) || ["null", "[]"].contains(&json);
    if is_whole {
        paths.iter().for_each(|(place, _)| found[*place] = true);
    }
    let Some((open, close)) = brackets(json).filter(|_| !is_whole) else { return kept.json.push_str(json) };
    kept.json.push(open);
    let mut has_left_out = false;
    for (index, part) in parts(json).enumerate() {
        let name = if open == '[' { index.to_string().into() } else { part.name() };
        let passes_through = |rest: &str| open == '[' && rest.split('.').next().is_some_and(|it| !is_index(it));
        let taken = |rest: &str| {
            let step = [&*name, "*"].into_iter().find_map(|step| length_of_step(rest, step));
            step.or(passes_through(rest).then_some(0))
        };
        let inner: Vec<Rest> = paths.iter().filter_map(|&(place, rest)| Some((place, &rest[taken(rest)?..]))).collect();
        has_left_out |= inner.is_empty();
        if !inner.is_empty() {
            part.begin_in(&mut kept.json);
            kept.moved.extend((has_left_out && open == '[').then_some((kept.json.len(), index)));
            keep(part.json, &inner, found, kept);
        }
    }
    kept.json.push(close);
}

/// How much of a path this name takes, if the path starts with it. A name may hold dots, as `@odata.nextLink` does.
fn length_of_step(path: &str, name: &str) -> Option<usize> {
    let rest = path.strip_prefix(name)?;
    (rest.is_empty() || rest.starts_with('.')).then(|| path.len().min(name.len() + 1))
}

fn is_index(step: &str) -> bool {
    step.parse::<usize>().is_ok()
}

/// Reads the other spellings that models use: `$.items[*].id`, `.items[].id` and `items[0].id`.
fn dotted(path: &str) -> String {
    let path = path.trim().trim_matches(['"', '\'']);
    let path = path.strip_prefix('$').filter(|rest| rest.starts_with(['.', '['])).unwrap_or(path);
    let mut steps = path.split('[');
    let mut dotted = steps.next().unwrap_or_default().to_owned();
    for step in steps {
        match step.split_once(']') {
            Some(("" | "*", rest)) => dotted.push_str(rest),
            Some((index, rest)) if is_index(index) => dotted.extend([".", index, rest]),
            _ => dotted.extend(["[", step]),
        }
    }
    dotted.trim_start_matches('.').to_owned()
}

const MOST_PATHS: usize = 100;
const LONGEST_PATH: usize = 500;
