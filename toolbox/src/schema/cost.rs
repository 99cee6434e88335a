//! Bounds the work of validating an input before any is done.
//!
//! Alternatives that recurse can take time exponential in the input's depth, and nothing interrupts the validator.
//! So a walk that visits at least what the validator would goes first, and gives up at a limit.

use serde_json::Value;

use super::walk::{IN_PLACE, referred, schemas_in};

/// The steps that validating takes at most, unless that is more than the server spends on one input.
pub(super) fn steps(root: &Value, input: &Value) -> Option<usize> {
    let mut counter = StepCounter { root, spent: 0 };
    counter.visit(root, input, 0).map(|()| counter.spent)
}

struct StepCounter<'s> {
    root: &'s Value,
    spent: usize,
}

impl StepCounter<'_> {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.spent = self.spent.saturating_add(steps);
        (self.spent <= MAX_STEPS).then_some(())
    }

    fn visit(&mut self, schema: &Value, value: &Value, nesting: usize) -> Option<()> {
        self.spend(if nesting > MAX_NESTING { usize::MAX } else { 1 })?;
        let Value::Object(keywords) = schema else { return Some(()) };
        // Finding what was left unevaluated applies the other keywords again.
        let rounds = if keywords.keys().any(|keyword| keyword.starts_with("unevaluated")) { 3 } else { 1 };
        for _ in 0..rounds {
            for (keyword, argument) in keywords {
                self.keyword(keyword, argument, value, nesting + 1)?;
            }
            if let Some(target) = referred(self.root, schema) {
                self.visit(target, value, nesting + 1)?;
            }
        }
        Some(())
    }

    fn keyword(&mut self, keyword: &str, argument: &Value, value: &Value, nesting: usize) -> Option<()> {
        match (keyword, value) {
            _ if IN_PLACE.contains(&keyword) => {
                schemas_in(keyword, argument).into_iter().try_for_each(|inner| self.visit(inner, value, nesting))
            }
            ("properties", Value::Object(fields)) => {
                self.spend(fields.len() / 8)?;
                let mut known = fields.iter().filter_map(|(name, field)| Some((argument.get(name)?, field)));
                known.try_for_each(|(inner, field)| self.visit(inner, field, nesting))
            }
            ("additionalProperties" | "unevaluatedProperties", Value::Object(fields)) => {
                fields.values().try_for_each(|field| self.visit(argument, field, nesting))
            }
            ("propertyNames", Value::Object(fields)) => {
                fields.keys().try_for_each(|name| self.visit(argument, &name.as_str().into(), nesting))
            }
            ("patternProperties", Value::Object(fields)) => {
                for (pattern, inner) in argument.as_object()? {
                    for (name, field) in fields {
                        self.spend(matching(pattern, name))?;
                        self.visit(inner, field, nesting)?;
                    }
                }
                Some(())
            }
            ("items" | "contains" | "unevaluatedItems", Value::Array(items)) => {
                items.iter().try_for_each(|item| self.visit(argument, item, nesting))
            }
            ("prefixItems", Value::Array(items)) => {
                argument.as_array()?.iter().zip(items).try_for_each(|(inner, item)| self.visit(inner, item, nesting))
            }
            ("pattern", Value::String(text)) => self.spend(matching(argument.as_str()?, text)),
            ("minLength" | "maxLength", Value::String(text)) => self.spend(text.len() / 256),
            ("uniqueItems", Value::Array(_)) => self.spend(size(value)),
            ("enum" | "const" | "required" | "dependentRequired", _) => self.spend(size(argument) / 16),
            _ => Some(()),
        }
    }
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => fields.values().map(size).sum(),
        Value::String(text) => text.len() / 256,
        _ => 0,
    }
}

fn matching(pattern: &str, text: &str) -> usize {
    let linear = pattern.len() / 16 + weight(pattern).saturating_mul(text.len()) / STATES_PER_STEP;
    let reference = pattern.split('\\').skip(1).any(|rest| rest.starts_with(|c| matches!(c, '1'..='9' | 'k')));
    let backtracks = reference || ["(?=", "(?!", "(?<=", "(?<!", r"\b", r"\B"].iter().any(|it| pattern.contains(it));
    // Each backtrack can scan the text again.
    if backtracks { linear.saturating_add(BACKTRACKS * (16 + text.len()) / (16 * STATES_PER_STEP)) } else { linear }
}

/// About how many states a pattern compiles to: its length, with counted repeats written out.
pub(super) fn weight(pattern: &str) -> usize {
    let mut outer = Vec::new();
    let mut total = 1usize;
    let mut last = 0usize;
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let added = match character {
            '(' => {
                outer.push(std::mem::take(&mut total));
                0
            }
            ')' => std::mem::replace(&mut total, outer.pop().unwrap_or(0)),
            '{' => {
                let bounds: String = characters.by_ref().take_while(|c| *c != '}').collect();
                last.saturating_mul(bounds.split(',').filter_map(|n| n.trim().parse().ok()).max().unwrap_or(1))
            }
            '[' => {
                while let Some(member) = characters.next().filter(|member| *member != ']') {
                    if member == '\\' {
                        characters.next();
                    }
                }
                1
            }
            '\\' => characters.next().map_or(0, |_| 1),
            _ => 1,
        };
        last = added.min(MAX_WEIGHT);
        total = (total + last).min(MAX_WEIGHT);
    }
    (total + outer.iter().sum::<usize>()).min(MAX_WEIGHT)
}

/// How often a pattern with lookaround or a back-reference may backtrack on one string.
pub(super) const BACKTRACKS: usize = 20_000;
const STATES_PER_STEP: usize = 128;
const MAX_WEIGHT: usize = 1 << 20;
const MAX_STEPS: usize = 2_000_000;
const MAX_NESTING: usize = 200;
