//! What a request does at the vendor, and what a tool can therefore do at worst.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What a request does at the vendor. Each is graver than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Read,
    Write,
    Destructive,
}

impl Effect {
    /// The effect of a request with this upper-case method, where no rule says otherwise.
    pub fn of_method(method: &str) -> Self {
        match method {
            "GET" | "HEAD" | "OPTIONS" | "QUERY" | "PROPFIND" | "REPORT" | "SEARCH" => Self::Read,
            "DELETE" => Self::Destructive,
            _ => Self::Write,
        }
    }

    /// The label of a tool that can do this at worst.
    pub fn label(self) -> Label {
        match self {
            Self::Read => Label::ReadOnly,
            Self::Write => Label::Write,
            Self::Destructive => Label::Destructive,
        }
    }
}

/// Gives the requests with this method and path another effect than their method has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EffectRule {
    /// One method, or `*` for any.
    pub method: String,
    /// Under the connection's base path, with `*` as a wildcard. A full URL names another of its hosts.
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

impl RuleEffect {
    /// The effect, unless it depends on the request's document.
    pub fn fixed(self) -> Option<Effect> {
        match self {
            Self::Read => Some(Effect::Read),
            Self::Write => Some(Effect::Write),
            Self::Destructive => Some(Effect::Destructive),
            Self::Graphql => None,
        }
    }
}

impl From<Effect> for RuleEffect {
    fn from(effect: Effect) -> Self {
        match effect {
            Effect::Read => Self::Read,
            Effect::Write => Self::Write,
            Effect::Destructive => Self::Destructive,
        }
    }
}

/// The HTTP methods that the check read in a module. The proxy holds the version to them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Methods {
    /// In upper case.
    pub named: BTreeSet<String>,
    /// The check could not read every method, so the module may send any.
    pub any: bool,
    /// The effect that the label stands for, where the methods alone would give another: `readOnly` lowers it, and an
    /// import or a call's own writes raise it. A run stops before any request above it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared: Option<Effect>,
}

impl Methods {
    /// Makes a set that names exactly these methods.
    pub fn of<'a>(methods: impl IntoIterator<Item = &'a str>) -> Self {
        Self { named: methods.into_iter().map(str::to_ascii_uppercase).collect(), ..Self::default() }
    }

    pub fn label(&self) -> Label {
        self.effect().label()
    }

    /// The gravest effect that a run may have before it must ask.
    pub fn effect(&self) -> Effect {
        self.declared.unwrap_or_else(|| self.undeclared_effect())
    }

    /// The effect that the methods alone give.
    pub fn undeclared_effect(&self) -> Effect {
        let least = if self.any { Effect::Write } else { Effect::Read };
        self.named.iter().map(|method| Effect::of_method(method)).fold(least, Effect::max)
    }

    /// The same methods under the label of this effect.
    pub fn labelled(&self, effect: Effect) -> Self {
        Self { declared: Some(effect).filter(|effect| *effect != self.undeclared_effect()), ..self.clone() }
    }

    /// The same methods under a label that is at least this effect's.
    pub fn raised_to(&self, effect: Effect) -> Self {
        self.labelled(self.effect().max(effect))
    }

    /// Whether a request with this upper-case method may leave. Reads always may.
    pub fn allow(&self, method: &str) -> bool {
        self.any || !is_write(method) || self.named.contains(method)
    }
}

/// Whether an upper-case method is more than a read, where no rule says otherwise.
pub fn is_write(method: &str) -> bool {
    Effect::of_method(method) > Effect::Read
}

/// Whether a request with this upper-case method can have a body.
pub fn takes_body(method: &str) -> bool {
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
