//! Rules as an owner types them, and as a card offers them.

use graft_domain::{EffectRule, RuleEffect, Setup};

use super::fields::Subject;
use super::graphql::Operations;
use crate::hosts::{has_scheme, origin, parse_url, split_origin};
use crate::invalid::Invalid;

/// Checks the rules that were typed for a connection, and gives each once, in its normal spelling.
pub(crate) fn check_effects(rules: &[EffectRule], setup: &Setup) -> Result<Vec<EffectRule>, Invalid> {
    if rules.len() > MAX_RULES {
        return Err(too_many());
    }
    let mut checked: Vec<EffectRule> = Vec::new();
    for (at, rule) in rules.iter().enumerate() {
        let refuse = |fault: &str| Invalid::input("effects", format!("Rule {} of `effects` {fault}.", at + 1));
        let rule = normalised(rule, setup).map_err(|fault| refuse(&fault))?;
        match checked.iter().find(|earlier| has_same_route(earlier, &rule)) {
            None => checked.push(rule),
            Some(earlier) if *earlier == rule => {}
            Some(_) => return Err(refuse("has the method and path of an earlier rule, but another effect")),
        }
    }
    Ok(checked)
}

/// Adds a rule to a connection's, in place of any for the same method and path.
pub fn put_rule(setup: &mut Setup, rule: EffectRule) -> Result<(), Invalid> {
    let rule = normalised(&rule, setup).map_err(|fault| Invalid::input("effects", format!("The rule {fault}.")))?;
    setup.effects.retain(|old| !has_same_route(old, &rule));
    if setup.effects.len() >= MAX_RULES {
        return Err(too_many());
    }
    setup.effects.push(rule);
    Ok(())
}

/// The narrowest rule that calls this request a read. It has no wildcard, since the path is the agent's choice. For
/// GraphQL it lets the document decide, since a plain read would let every mutation pass too.
pub(crate) fn read_rule(setup: &Setup, request: &Subject) -> Option<EffectRule> {
    let url = format!("{}{}", origin(request.url), request.url.path()).replace('*', "%2A");
    let path = url.strip_prefix(&setup.primary_host).filter(|rest| rest.starts_with('/')).unwrap_or(&url);
    let last = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    let is_graphql = url.to_ascii_lowercase().contains("graphql")
        || last == "gql"
        || Operations::of(request).parsed_effect().is_some();
    let effect = if is_graphql { RuleEffect::Graphql } else { RuleEffect::Read };
    normalised(&EffectRule { method: request.method.to_owned(), path: path.to_owned(), effect }, setup).ok()
}

/// The error completes the sentence "The rule ...".
fn normalised(rule: &EffectRule, setup: &Setup) -> Result<EffectRule, String> {
    let method = rule.method.trim().to_ascii_uppercase();
    let is_name = (3..=20).contains(&method.len()) && method.bytes().all(|c| c.is_ascii_uppercase() || c == b'-');
    if !is_name && method != "*" {
        return Err("needs one method, such as POST, or * for any".to_owned());
    }
    if rule.effect == RuleEffect::Graphql && !matches!(method.as_str(), "GET" | "POST" | "QUERY" | "*") {
        return Err("is for GraphQL, which is sent by POST or GET".to_owned());
    }
    Ok(EffectRule { method, path: normalised_path(rule.path.trim(), setup)?, effect: rule.effect })
}

fn normalised_path(typed: &str, setup: &Setup) -> Result<String, String> {
    let fault = if typed.is_empty() {
        Some("needs a path, such as /indexes/*/search")
    } else if typed.len() > MAX_PATH_BYTES {
        Some("has a path of more than 500 bytes")
    } else if typed.contains(['?', '#']) {
        Some("has a query or a fragment, but a rule looks only at the path")
    } else if typed.contains(|c: char| c.is_whitespace() || c.is_control() || c == '\\') {
        Some("has a space, a backslash or a control character in its path")
    } else if typed.split('/').any(|segment| matches!(segment, "." | "..")) {
        Some("has a `.` or `..` segment in its path")
    } else if typed.split('/').any(|segment| segment.matches('{').count() != segment.matches('}').count()) {
        Some("has a brace in its path that is not closed")
    } else {
        None
    };
    if let Some(fault) = fault {
        return Err(fault.to_owned());
    }
    if !has_scheme(typed) {
        return Ok(format!("/{}", typed.trim_start_matches('/')));
    }
    let (host, path) = split_origin(typed);
    let host = origin(&parse_url(host).map_err(|fault| format!("has a URL that {fault}"))?);
    if !setup.origins().any(|own| own == host) {
        return Err(format!("names {host}, which is not one of the connection's hosts"));
    }
    let url = format!("{host}{}", if path.is_empty() { "/" } else { path });
    Ok(url.strip_prefix(&setup.primary_host).filter(|rest| rest.starts_with('/')).unwrap_or(&url).to_owned())
}

fn has_same_route(one: &EffectRule, other: &EffectRule) -> bool {
    one.method == other.method && one.path == other.path
}

fn too_many() -> Invalid {
    Invalid::input("effects", format!("A connection may have {MAX_RULES} rules. Join some with the wildcard `*`."))
}

const MAX_RULES: usize = 500;
const MAX_PATH_BYTES: usize = 500;
