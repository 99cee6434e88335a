//! The choices at the foot of an open `run` card: how they are drawn, and how their form is read.

use askama::Template;
use graft_actors::{Choices, Error};
use graft_storage::{AskId, EffectRule, RuleEffect, Timestamp, YesLimits};
use serde_json::{Value, json};

use super::fields::Leaf;
use crate::pages::Fields;
use crate::pages::limits::{self, LimitFields};
use crate::pages::ui::{self, Html};

#[derive(Template)]
#[template(path = "cards/choices.html")]
pub(super) struct ChoiceFields {
    id: AskId,
    is_read_only: bool,
    /// The switch as it is stored.
    asks_every_time: bool,
    is_switched_on: bool,
    has_several_tools: bool,
    /// What "This only reads" would add to the connection, if the card offers it.
    read_rules: Option<Vec<EffectRule>>,
    is_only_reads_ticked: bool,
    only: Vec<OnlyChoice>,
    limits: Html,
    has_typed_limits: bool,
}

/// A field and its value, which a yes can be narrowed to.
struct OnlyChoice {
    /// The pair as JSON.
    form_value: String,
    path: String,
    value: String,
    is_ticked: bool,
}

impl ChoiceFields {
    /// `shared` is the fields that all of the card's calls have in common.
    pub(super) fn new(
        id: AskId,
        is_read_only: bool,
        asks_every_time: bool,
        shared: &[Leaf],
        read_rules: Option<Vec<EffectRule>>,
        typed: &Fields,
    ) -> askama::Result<Self> {
        let ticked: Vec<_> = typed.all("only").filter_map(|pair| serde_json::from_str(pair).ok()).collect();
        let is_offered = |leaf: &&Leaf| !leaf.dotted.is_empty() && leaf.value.to_string().len() <= LONGEST_ONLY;
        let offered = shared.iter().filter(is_offered).take(MOST_ONLY);
        let mut pairs: Vec<(String, Value)> = offered.map(|leaf| (leaf.dotted.clone(), leaf.value.clone())).collect();
        // A ticked field stays, even if the card has since got a call without it.
        let no_longer_shared: Vec<_> = ticked.iter().filter(|pair| !pairs.contains(pair)).cloned().collect();
        pairs.extend(no_longer_shared);
        let only = pairs.iter().map(|pair| OnlyChoice {
            form_value: json!(pair).to_string(),
            path: pair.0.clone(),
            value: pair.1.to_string(),
            is_ticked: ticked.contains(pair),
        });
        Ok(Self {
            id,
            is_read_only,
            asks_every_time,
            is_switched_on: moved_switch(typed).unwrap_or(asks_every_time),
            has_several_tools: false,
            read_rules,
            is_only_reads_ticked: typed.checked("onlyReads"),
            only: only.collect(),
            limits: Html::of(&LimitFields { id: id.to_string(), typed, has_uses: !is_read_only })?,
            has_typed_limits: ["only", "until", "uses"].iter().any(|name| typed.optional(name).is_some()),
        })
    }

    /// A script's card may show several tools. Its switch is then on only if it is on for each of them.
    pub(super) fn for_tools(self, count: usize) -> Self {
        Self { has_several_tools: count > 1, ..self }
    }
}

/// Where the person moved the switch to, if they moved it.
fn moved_switch(form: &Fields) -> Option<bool> {
    let is_on = form.checked("askEveryTime");
    // A browser does not send a switch that is off, so a hidden field says how the card drew it.
    let was_on = form.checked("switchWasOn");
    (is_on != was_on).then_some(is_on)
}

/// The choices of a submitted card. `asks_every_time` is the switch as it is stored now.
pub(in crate::pages) fn read(
    form: &Fields,
    allow: bool,
    asks_every_time: bool,
    now: Timestamp,
) -> Result<Choices, Error> {
    let only = form.all("only").map(serde_json::from_str::<(String, Value)>).collect::<Result<_, _>>();
    let limits = YesLimits {
        only: only.map_err(|_| Error::invalid("only", "Choose the fields of a narrow yes from those on the card."))?,
        until: limits::read_until(form, now)?,
        uses: limits::read_uses(form)?,
    };
    let is_on = form.checked("askEveryTime");
    let once = form.optional("allowOnce").is_some() || form.checked("once");
    // A card that was left open must not move back a switch that was moved elsewhere.
    let is_as_stored = form.optional("switchWasOn").is_some() && is_on == asks_every_time;
    let ask_every_time = moved_switch(form).or(is_as_stored.then_some(is_on));
    let only_reads = allow && form.checked("onlyReads");
    let conflict = if only_reads && once {
        Some("This only reads holds for later calls too. Untick it, or press Approve.")
    } else if limits.is_unlimited() {
        None
    } else if only_reads {
        Some("A read needs no yes, so there is nothing to limit. Clear the limits, or untick This only reads.")
    } else if once {
        Some("An answer given once covers no later call. Clear the limits, or press Approve or Decline.")
    } else if is_on || ask_every_time.unwrap_or(asks_every_time) {
        Some("Ask every time is on, so an answer covers no later call. Turn it off, or clear the limits.")
    } else if !allow && (!limits.only.is_empty() || limits.uses.is_some()) {
        Some("A no can have an end, but no fields and no number of calls. Clear those, or decline once.")
    } else {
        None
    };
    match conflict {
        Some(conflict) => Err(Error::invalid("allow", conflict)),
        None => Ok(Choices { ask_every_time, once: once || is_on, only_reads, limits, ..Choices::default() }),
    }
}

const MOST_ONLY: usize = 20;
/// In bytes. A longer value is a text that a later call will hardly repeat.
const LONGEST_ONLY: usize = 120;
