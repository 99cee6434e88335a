//! Finds the rules that decide for a method and a URL.

use graft_domain::{Effect, EffectRule, RuleEffect, Setup};

use super::pattern::Pattern;
use super::spelling;
use crate::hosts::{has_scheme, split_origin};
use crate::recipe::recipe_rules;

/// The rules that recipes give the connection's primary host, with paths from the host's root.
pub fn recipe_effects(setup: &Setup) -> Vec<EffectRule> {
    recipe_rules(setup, split_origin(&setup.primary_host).0)
}

/// What the rules say of one request.
#[derive(Default)]
pub(super) struct Ruled {
    /// What the deciding rules say, under each reading of the path.
    pub said: Vec<RuleEffect>,
    /// Under some reading no rule matches, so that the method decides.
    pub is_left_to_method: bool,
    /// One of the connection's own rules matches the path as it is spelled.
    pub is_named_by_connection: bool,
}

/// The rules for one method at one origin.
pub(super) struct Rules(Vec<Rule>);

struct Rule {
    /// From the origin's root.
    path: String,
    effect: RuleEffect,
    names_method: bool,
    star_crosses: bool,
    source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Connection,
    /// It is the connection's rule for its primary host. Another host may be the same server under another name, so
    /// the rule tightens there too.
    PrimaryHost,
    Recipe,
}

/// A rule with the paths that it matches under one kind of reading.
struct Matcher<'a> {
    rule: &'a Rule,
    /// The first is the rule's own path, and any others are spellings that it stands for too.
    patterns: Vec<Pattern>,
}

impl Rules {
    pub fn at(setup: &Setup, origin: &str, method: &str) -> Self {
        let (primary, base) = split_origin(&setup.primary_host);
        let own = setup.effects.iter().filter_map(|rule| match has_scheme(&rule.path) {
            true => {
                let (own_origin, path) = split_origin(&rule.path);
                Rule::new(rule, method, "", path, Source::Connection).filter(|_| own_origin == origin)
            }
            false if origin == primary => Rule::new(rule, method, base, &rule.path, Source::Connection),
            false => Rule::new(rule, method, base, &rule.path, Source::PrimaryHost),
        });
        let recipes = recipe_rules(setup, origin);
        let recipes = recipes.iter().filter_map(|rule| Rule::new(rule, method, "", &rule.path, Source::Recipe));
        Self(own.chain(recipes).collect())
    }

    /// `path` is from the origin's root, as it is sent.
    pub fn rule_on(&self, path: &str) -> Ruled {
        let mut ruled = Ruled { is_left_to_method: self.0.is_empty(), ..Ruled::default() };
        if self.0.is_empty() {
            return ruled;
        }
        let exact: Vec<_> = self.0.iter().map(Matcher::exact).collect();
        ruled.is_named_by_connection = ruled.add(&exact, &spelling::exact(path));
        let lenient: Vec<_> = self.0.iter().map(Matcher::lenient).collect();
        for reading in spelling::lenient(path) {
            ruled.add(&lenient, &reading);
        }
        ruled
    }
}

impl Ruled {
    /// Adds what the rules say of one reading, and tells whether one of the connection's own matched it.
    fn add(&mut self, matchers: &[Matcher], path: &str) -> bool {
        let path = Pattern::of_path(path);
        let matching: Vec<_> = matchers.iter().filter(|matcher| matcher.covers(&path)).collect();
        let from = |sources: &[Source]| {
            matching.iter().copied().filter(|matcher| sources.contains(&matcher.rule.source)).collect::<Vec<_>>()
        };
        let own = from(&[Source::Connection]);
        let all = from(&[Source::Connection, Source::Recipe]);
        self.is_left_to_method |= all.is_empty();
        // The connection's rules also count by themselves, so that a recipe's narrower read does not undo a broad rule
        // that the owner made to tighten.
        self.said.extend(narrowest(&own).chain(narrowest(&all)));
        if own.is_empty() {
            self.said.extend(narrowest(&from(&[Source::PrimaryHost])));
        }
        !own.is_empty()
    }
}

/// What those rules say that no other one is an exception to.
fn narrowest<'a>(matchers: &'a [&Matcher]) -> impl Iterator<Item = RuleEffect> + 'a {
    let has_exception = |matcher: &Matcher| matchers.iter().any(|other| other.is_exception_to(matcher));
    matchers.iter().filter(move |matcher| !has_exception(matcher)).map(|matcher| matcher.rule.effect)
}

impl Rule {
    /// Gives the rule as it holds for this method, unless it does not.
    fn new(rule: &EffectRule, method: &str, base: &str, path: &str, source: Source) -> Option<Self> {
        let usual = Effect::of_method(method);
        let names_method = rule.method == method || (rule.method == "GET" && method == "HEAD");
        let tightens = rule.effect.fixed().is_none_or(|effect| effect >= usual && effect > Effect::Read);
        let applies = names_method
            || match (rule.method.as_str(), rule.effect) {
                // A GraphQL server takes the same document by GET and by POST.
                (_, RuleEffect::Graphql) => usual == Effect::Read || (rule.method == "*" && method == "POST"),
                // A rule that names no method must not make a PUT a read, or a DELETE a mere write.
                ("*", _) => tightens || usual == Effect::Read || method == "POST",
                // A server that acts on a GET may well ignore the method.
                ("GET", _) => tightens && usual == Effect::Read,
                _ => false,
            };
        applies.then(|| Self {
            path: format!("{}{path}", base.replace('*', "%2A")),
            effect: rule.effect,
            names_method,
            star_crosses: tightens && rule.effect != RuleEffect::Graphql,
            source,
        })
    }
}

impl<'a> Matcher<'a> {
    fn exact(rule: &'a Rule) -> Self {
        Self::new(rule, Pattern::parse(&rule.path, rule.star_crosses, false))
    }

    fn lenient(rule: &'a Rule) -> Self {
        let pattern = Pattern::parse(&rule.path, rule.star_crosses, true).without_empty_segments();
        let formats = pattern.with_any_format();
        let mut matcher = Self::new(rule, pattern);
        if rule.effect != RuleEffect::Read {
            matcher.patterns.extend(formats);
        }
        matcher
    }

    fn new(rule: &'a Rule, pattern: Pattern) -> Self {
        let start = pattern.without_rest().filter(|_| rule.path.ends_with("/**"));
        Self { rule, patterns: [pattern].into_iter().chain(start).collect() }
    }

    fn covers(&self, paths: &Pattern) -> bool {
        self.patterns.iter().any(|pattern| pattern.covers(paths))
    }

    /// Whether this rule is narrower than the other. For the same paths the connection's rule goes before a recipe's,
    /// and then one that names the method before one that does not.
    fn is_exception_to(&self, other: &Self) -> bool {
        let rank = |rule: &Rule| (rule.source == Source::Connection, rule.names_method);
        other.covers(&self.patterns[0]) && (!self.covers(&other.patterns[0]) || rank(self.rule) > rank(other.rule))
    }
}
