//! Splits the inputs of a card's calls into what they share and what differs.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::fields::{Leaf, leaves};

pub(super) struct Comparison<'a> {
    /// The fields that every call has, with the same value.
    pub shared: Vec<Leaf<'a>>,
    /// Each call's other fields.
    pub own: Vec<Vec<Leaf<'a>>>,
}

impl<'a> Comparison<'a> {
    pub(super) fn of(inputs: impl Iterator<Item = &'a Value>) -> Self {
        let mut own: Vec<_> = inputs.map(leaves).collect();
        let Some(first) = own.first() else { return Self { shared: Vec::new(), own } };
        let mut matches: HashMap<_, _> = first.iter().map(|leaf| (leaf.name.clone(), (leaf.value, 0))).collect();
        for leaf in own.iter().flatten() {
            if let Some((value, count)) = matches.get_mut(&leaf.name) {
                *count += usize::from(*value == leaf.value);
            }
        }
        matches.retain(|_, (_, count)| *count == own.len());
        let mut shared = Vec::new();
        for leaves in &mut own {
            shared = leaves.extract_if(.., |leaf| matches.contains_key(&leaf.name)).collect();
        }
        Self { shared, own }
    }

    /// The names of the fields that differ, if they fit side by side on a phone.
    pub(super) fn columns(&self) -> Option<Vec<&str>> {
        let mut seen = HashSet::new();
        let names = self.own.iter().flatten().map(|leaf| leaf.name.as_str());
        let names: Vec<_> = names.filter(|name| seen.insert(*name)).take(MOST_COLUMNS + 1).collect();
        let width = |name: &&str| {
            let cells = self.own.iter().flatten().filter(|leaf| leaf.name == *name);
            cells.map(|leaf| leaf.value.to_string().chars().count()).max().unwrap_or(0).max(name.len())
        };
        let fits = match names.len() {
            1 => true,
            2..=MOST_COLUMNS => names.iter().map(width).sum::<usize>() <= WIDEST_ROW,
            _ => false,
        };
        fits.then_some(names)
    }
}

const MOST_COLUMNS: usize = 3;
/// In characters. A phone shows this in two lines.
const WIDEST_ROW: usize = 72;

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn names<'a>(leaves: &'a [Leaf]) -> Vec<&'a str> {
        leaves.iter().map(|leaf| leaf.name.as_str()).collect()
    }

    #[test]
    fn a_field_is_shared_only_if_every_call_has_the_same_value() {
        let inputs = [
            json!({ "repo": "app", "n": 1, "cc": "a" }),
            json!({ "n": "1", "repo": "app", "cc": "a" }),
            json!({ "repo": "app", "n": 1 }),
        ];
        let comparison = Comparison::of(inputs.iter());
        assert_eq!(names(&comparison.shared), ["repo"]);
        assert_eq!(
            comparison.own.iter().map(|own| names(own)).collect::<Vec<_>>(),
            [&["n", "cc"][..], &["n", "cc"], &["n"]]
        );
        assert_eq!(comparison.columns(), Some(vec!["n", "cc"]));
    }

    #[test]
    fn many_or_wide_fields_get_no_columns() {
        for other in [json!({ "a": 1, "b": 1, "c": 1, "d": 1 }), json!({ "a": 1, "b": "x".repeat(80) })] {
            assert_eq!(Comparison::of([json!({}), other].iter()).columns(), None);
        }
    }
}
