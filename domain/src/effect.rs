//! What a request does at the vendor, and what a tool can therefore do at worst.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Gives the requests with this method and path another effect than their method has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct EffectRule {
    pub method: String,
    /// Under the connection's base path, with `*` as a wildcard.
    pub path: String,
    pub effect: RuleEffect,
}

/// What a rule says of the requests that it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RuleEffect {
    Read,
    Write,
    Destructive,
    /// The GraphQL document in the request decides.
    Graphql,
}

/// The HTTP methods that the check read in a module. The proxy holds the version to them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Methods {
    /// In upper case.
    pub named: BTreeSet<String>,
    /// The check could not read every method, so the module may send any.
    pub any: bool,
}

impl Methods {
    /// Makes a set that names exactly these methods.
    pub fn of<'a>(methods: impl IntoIterator<Item = &'a str>) -> Self {
        Self { named: methods.into_iter().map(str::to_ascii_uppercase).collect(), any: false }
    }

    pub fn label(&self) -> Label {
        if self.named.contains("DELETE") {
            Label::Destructive
        } else if self.any || self.named.iter().any(|method| is_write(method)) {
            Label::Write
        } else {
            Label::ReadOnly
        }
    }

    /// Whether a request with this upper-case method may leave. Reads always may.
    pub fn allow(&self, method: &str) -> bool {
        self.any || !is_write(method) || self.named.contains(method)
    }
}

/// Whether an upper-case method is anything but GET or HEAD.
pub fn is_write(method: &str) -> bool {
    !matches!(method, "GET" | "HEAD")
}

/// What a version can do at worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Label {
    ReadOnly,
    Write,
    Destructive,
}

impl Label {
    pub fn annotations(self) -> Annotations {
        Annotations { read_only_hint: self == Self::ReadOnly, destructive_hint: self == Self::Destructive }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A label in MCP's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Annotations {
    pub read_only_hint: bool,
    pub destructive_hint: bool,
}
