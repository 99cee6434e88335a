//! The fields of an imported tool's input.

use crate::openapi::schema::Schema;

/// Every JavaScript object inherits these names, so an absent field with one of them would read as present.
const INHERITED: [&str; 7] =
    ["__proto__", "constructor", "toString", "toLocaleString", "valueOf", "hasOwnProperty", "isPrototypeOf"];

/// A property of the tool's input.
pub struct Field {
    pub name: String,
    pub schema: Schema,
    pub required: bool,
}

/// Whether model APIs take this as the name of an argument.
pub fn is_field_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'))
        && !INHERITED.contains(&name)
}
