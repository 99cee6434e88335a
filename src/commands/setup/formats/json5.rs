//! JSON with comments, trailing commas and bare names, as OpenClaw reads it.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

use crate::error::Result;

pub(super) fn read(text: &str) -> Result<Value> {
    Ok(parse(text)?.to_serde_value().unwrap_or_default())
}

pub(super) fn set(text: &str, groups: &[String], name: &str, value: &Value) -> Result<String> {
    let root = parse(text)?;
    let group = groups.iter().fold(root.object_value_or_set(), |group, key| group.object_value_or_set(key));
    let value = match value {
        Value::Bool(switch) => CstInputValue::Bool(*switch),
        Value::String(text) => CstInputValue::String(text.clone()),
        number => CstInputValue::Number(number.to_string()),
    };
    match group.get(name) {
        Some(present) => present.set_value(value),
        None => drop(group.append(name, value)),
    }
    Ok(root.to_string())
}

pub(in crate::commands::setup) fn has_comments(text: &str) -> bool {
    CstRootNode::parse(text, &ParseOptions { allow_comments: false, ..ParseOptions::default() }).is_err()
}

fn parse(text: &str) -> Result<CstRootNode> {
    Ok(CstRootNode::parse(text, &ParseOptions { allow_missing_commas: false, ..ParseOptions::default() })?)
}
