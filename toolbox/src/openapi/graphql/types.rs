//! A schema's types, the same whether they were read from SDL or from an introspection.

use std::collections::HashMap;

use serde_json::Value;

/// Every name in it is a GraphQL name, so that none can change the meaning of a query or of a module.
#[derive(Default)]
pub struct Types {
    pub(super) named: HashMap<String, Type>,
    /// The names of the root types.
    pub(super) query: String,
    pub(super) mutation: String,
}

#[derive(Default)]
pub(super) struct Type {
    pub kind: Kind,
    pub fields: Vec<Field>,
    /// An enum's values, or a union's types.
    pub members: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Scalar,
    Enum,
    Object,
    Interface,
    Union,
    Input,
}

/// A field or an argument.
pub(super) struct Field {
    pub name: String,
    pub description: String,
    /// As GraphQL writes it, such as `[Issue!]!`.
    pub type_text: String,
    pub arguments: Vec<Field>,
    /// As GraphQL writes it.
    pub default: Option<String>,
    pub is_deprecated: bool,
}

/// A type's fields past this many are not offered, which bounds the work on one operation.
const MAX_FIELDS_READ: usize = 1_000;

impl Types {
    pub(super) fn kind(&self, name: &str) -> Kind {
        self.named.get(name).map_or(Kind::Scalar, |found| found.kind)
    }

    /// Whether a value of this type has no fields to select.
    pub(super) fn is_leaf(&self, name: &str) -> bool {
        matches!(self.kind(name), Kind::Scalar | Kind::Enum)
    }

    pub(super) fn is_root(&self, name: &str) -> bool {
        name == self.query || name == self.mutation
    }

    /// Whether it is one page of a list (<https://relay.dev/graphql/connections.htm>).
    pub(super) fn is_connection(&self, name: &str) -> bool {
        self.has_field(name, "pageInfo")
    }

    pub(super) fn has_field(&self, name: &str, field: &str) -> bool {
        self.fields(name).iter().any(|own| own.name == field)
    }

    pub(super) fn all_fields(&self, name: &str) -> &[Field] {
        self.named.get(name).map_or(&[], |found| &found.fields)
    }

    pub(super) fn fields(&self, name: &str) -> &[Field] {
        let all = self.all_fields(name);
        &all[..all.len().min(MAX_FIELDS_READ)]
    }

    pub(super) fn members(&self, name: &str) -> &[String] {
        self.named.get(name).map_or(&[], |found| &found.members)
    }
}

impl Field {
    /// The name of its type, inside any lists.
    pub fn type_name(&self) -> &str {
        self.type_text.trim_matches(['[', ']', '!'])
    }

    pub fn is_list(&self) -> bool {
        self.type_text.starts_with('[')
    }

    pub fn is_required(&self) -> bool {
        self.type_text.ends_with('!') && self.default.is_none()
    }

    /// The default, unless it is a list or an object. An enum's value is a bare name.
    pub fn plain_default(&self) -> Option<Value> {
        let text = self.default.as_deref()?.trim_matches(|c: char| c.is_whitespace() || c == ',');
        let json = serde_json::from_str::<Value>(text).ok().filter(|value| !value.is_array() && !value.is_object());
        json.or_else(|| is_name(text).then(|| text.into()))
    }
}

pub(super) fn is_name(text: &str) -> bool {
    text.len() <= 200
        && text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
