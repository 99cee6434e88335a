//! When a card offers "This only reads".

use crate::effect::{Effect, EffectRule, is_write};
use crate::records::RunFacts;

/// The rules that would make each request of this call a read. There are none to offer if the call is destructive, or
/// its tool plainly sends other writes than those that the card shows.
pub fn read_rules(run: &RunFacts) -> Option<Vec<&EffectRule>> {
    let preview = &run.preview;
    let rules: Vec<_> = preview.writes.iter().map(|write| write.read_rule.as_ref()).collect::<Option<_>>()?;
    // A call that sent no write may have read by POST, under rules that the connection has already.
    let is_explained = |method: &String| {
        !is_write(method) || rules.iter().any(|rule| rule.method == *method) || (rules.is_empty() && method == "POST")
    };
    let shows_all = preview.write_count == rules.len() && (preview.complete || !rules.is_empty());
    (run.methods.effect() == Effect::Write && shows_all && run.methods.named.iter().all(is_explained)).then_some(rules)
}
