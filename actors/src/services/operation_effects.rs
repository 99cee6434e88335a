//! The effect of a document's operation, from its words and its connection's rules.

use graft_domain::{Effect, EffectRule, RuleEffect, Setup, wire_name};
use graft_proxy::ruled_effect;
use graft_toolbox::openapi::{Document, Listing, MUTATION, Operation, QUERY};

/// What an import makes of an operation.
pub(super) struct Planned {
    /// Its tool gets this effect's label.
    pub(super) effect: Effect,
    /// The connection gets this rule, since the operation's words are graver than its method and the rules.
    pub(super) rule: Option<EffectRule>,
}

/// An operation that the owner has confirmed only reads.
pub(super) struct ConfirmedRead {
    pub(super) operation: String,
    pub(super) wire_name: String,
    pub(super) rule: EffectRule,
}

pub(super) fn plan(document: &Document, operation: &Operation, setup: &Setup) -> Planned {
    Planned::of(operation.method(), operation.stated_effect(), document.rule_path(operation, setup), setup)
}

impl Planned {
    /// Plans an operation from its method, the effect that its words give it, and the path that a rule knows it by.
    pub(super) fn of(method: &str, stated: Option<Effect>, rule_path: Option<String>, setup: &Setup) -> Self {
        let usual = Effect::of_method(method);
        let Some(path) = rule_path else { return Self { effect: stated.unwrap_or(usual), rule: None } };
        if [QUERY, MUTATION].contains(&method) {
            // Where no rule lets the query pass yet, its first call asks, and the card offers one.
            let ruled = ruled_effect(setup, "POST", &path).and_then(RuleEffect::fixed);
            return Self { effect: stated.unwrap_or(usual).max(ruled.unwrap_or(Effect::Read)), rule: None };
        }
        let rule =
            stated.map(|effect| EffectRule { method: method.to_owned(), path: path.clone(), effect: effect.into() });
        let rule = rule.filter(|rule| tightens(setup, rule));
        // Under a GraphQL rule a query passes, and the proxy stops any other document.
        let ruled = ruled_effect(setup, method, &path).map(|ruled| ruled.fixed().unwrap_or(Effect::Read));
        Self { effect: stated.filter(|_| rule.is_some()).or(ruled).unwrap_or(usual), rule }
    }
}

/// Whether the rule is graver than what holds now. A document's words do not overrule the owner or a recipe that has
/// called the route a read, nor the owner's own rule for this very route.
pub(super) fn tightens(setup: &Setup, rule: &EffectRule) -> bool {
    let is_owners = setup.effects.iter().any(|own| own.method == rule.method && own.path == rule.path);
    match ruled_effect(setup, &rule.method, &rule.path) {
        None => rule.effect.fixed() > Some(Effect::of_method(&rule.method)),
        Some(RuleEffect::Write) => rule.effect == RuleEffect::Destructive && !is_owners,
        Some(_) => false,
    }
}

/// The operation with the label that an import would give it.
pub(super) fn listing(document: &Document, operation: &Operation, setup: &Setup) -> Listing {
    Listing { label: plan(document, operation, setup).effect.label(), ..operation.listing() }
}

/// The POSTs that seem only to read, and of which no rule speaks yet.
pub(super) fn suggested_reads(document: &Document, setup: &Setup) -> Vec<Listing> {
    let is_open = |operation: &&Operation| {
        document.rule_path(operation, setup).is_some_and(|path| ruled_effect(setup, "POST", &path).is_none())
    };
    document.seeming_reads().into_iter().filter(is_open).map(Operation::listing).collect()
}

/// The error says which operation is not one that can be confirmed.
pub(super) fn confirmed_reads(
    document: &Document,
    wanted: &[String],
    setup: &Setup,
) -> Result<Vec<ConfirmedRead>, String> {
    let seeming = document.seeming_reads();
    let confirm = |wanted: &str| {
        let operation = document.find(wanted).filter(|found| seeming.iter().any(|read| read.key() == found.key()))?;
        let path = document.rule_path(operation, setup)?;
        let effect = match ruled_effect(setup, "POST", &path) {
            Some(RuleEffect::Write | RuleEffect::Destructive) => return None,
            Some(effect) => effect,
            None if path.to_ascii_lowercase().contains("graphql") => RuleEffect::Graphql,
            None => RuleEffect::Read,
        };
        Some(ConfirmedRead {
            operation: operation.key().to_owned(),
            wire_name: wire_name(&setup.vendor, &operation.tool_name(&setup.vendor)),
            rule: EffectRule { method: "POST".to_owned(), path, effect },
        })
    };
    let refusal = |wanted: &str| {
        format!(
            "{wanted:.100} is not among the suggested reads, so none was confirmed. The connection's `effects` take any rule."
        )
    };
    wanted.iter().map(|wanted| confirm(wanted).ok_or_else(|| refusal(wanted))).collect()
}
