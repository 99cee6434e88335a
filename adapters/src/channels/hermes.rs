//! The Allow/Deny card, by MCP form elicitation. It serves any client that declares forms, whatever its name.

use std::sync::Arc;
use std::time::Duration;

use graft_actors::{ClientReply, WaitingCall};
use graft_domain::{Ask, Cards, Label};
use serde_json::Value;

use crate::adapter::{Adapter, ChannelError, Offers};
use crate::mcp::CallStream;
use crate::offer::Offer;
use crate::script_wording::{fits_script_card, script_card};

/// The adapter.
#[derive(Clone, Copy, Debug)]
pub struct Hermes {
    /// How long a call waits while its card is up.
    pub card_wait: Duration,
}

impl Adapter for Hermes {
    const NAME: &'static str = "hermes";
    const OFFERS: Offers = Offers::EachCall;

    fn applies(&self, ask: &Ask) -> bool {
        ask.question.is_answerable_by_channel()
    }

    fn holds(&self, ask: &Ask, call: &WaitingCall) -> Option<Duration> {
        let shows_cards = call
            .handle::<CallStream>()
            .is_some_and(|stream| stream.shows_cards() && !accepts_by_itself(stream.client_name()));
        let asks = call.script.as_ref().map_or(std::slice::from_ref(ask), |script| &script.asks);
        let fits = call.script.as_ref().is_none_or(|script| fits_script_card(&script.asks, &script.url));
        (shows_cards && fits && asks.iter().all(|ask| may_card(call.agent.cards, ask))).then_some(self.card_wait)
    }

    async fn offer(&self, offer: Offer) -> Result<(), ChannelError> {
        if let Some(call) = offer.call.as_ref().filter(|call| call.held_by == Some(Self::NAME) && !call.has_ended())
            && let Some(stream) = call.handle::<CallStream>()
        {
            let several = call.script.as_ref().filter(|script| script.asks.len() > 1);
            let text = several.map_or_else(|| offer.text(), |script| script_card(&script.asks, &script.url));
            stream.show_card(Self::NAME, offer.ask.id, text, call.clone())?;
        }
        Ok(())
    }

    fn judge_reply(&self, reply: &ClientReply) -> Option<bool> {
        let is_trusted = reply.also.iter().chain([&*reply.ask]).all(|ask| may_card(reply.agent.cards, ask));
        verdict(&reply.result, reply.after, self.card_wait).filter(|_| is_trusted)
    }

    /// The call itself takes its card down, so that this comes before its result.
    async fn settled(&self, _: Arc<Ask>) -> Result<(), ChannelError> {
        Ok(())
    }
}

/// Whether an agent with this setting is trusted to report the button pressed for this ask.
fn may_card(cards: Cards, ask: &Ask) -> bool {
    let may_delete = ask.run().is_some_and(|run| run.methods.any || run.methods.label() == Label::Destructive);
    ask.question.is_answerable_by_channel() && (cards == Cards::All || (cards == Cards::NotDestructive && !may_delete))
}

/// Whether this client may accept a form that no person has seen. Its speed is no guide, since a machine can be slow.
///
/// Codex does so when it is set never to ask, and nothing that it sends tells whether it is.
fn accepts_by_itself(client_name: &str) -> bool {
    client_name.to_ascii_lowercase().contains("codex")
}

/// The person's yes or no, if a reply that came `after` its card left is one.
///
/// Hermes also sends `decline` when it could not show the card, which it knows at once, and when its own wait ends.
fn verdict(reply: &Value, after: Duration, card_wait: Duration) -> Option<bool> {
    match reply["action"].as_str()? {
        "accept" if after >= QUICKEST_ACCEPT => Some(true),
        "decline" if (QUICKEST_DECLINE..=card_wait).contains(&after) => Some(false),
        _ => None,
    }
}

/// A reply that comes sooner than these was not a person's.
const QUICKEST_ACCEPT: Duration = Duration::from_secs(1);
const QUICKEST_DECLINE: Duration = Duration::from_secs(2);

#[cfg(test)]
mod tests {
    use graft_storage::{Methods, Question};
    use serde_json::json;

    use super::*;
    use crate::testing::{run_ask, run_mut};

    #[test]
    fn a_decline_counts_only_between_two_seconds_and_the_card_wait() {
        let judge = |action: &str, millis| {
            verdict(&json!({"action": action}), Duration::from_millis(millis), Duration::from_secs(90))
        };
        let times = [0, 1_999, 2_000, 90_000, 90_001];
        assert_eq!(times.map(|at| judge("decline", at)), [None, None, Some(false), Some(false), None]);
        assert_eq!([0, 999, 1_000, 90_001].map(|at| judge("accept", at)), [None, None, Some(true), Some(true)]);
        assert_eq!(times.map(|at| judge("cancel", at)), [None; 5]);
    }

    #[test]
    fn the_setting_decides_which_asks_get_a_card() {
        let carded = |ask: &Ask| [Cards::Off, Cards::NotDestructive, Cards::All].map(|cards| may_card(cards, ask));
        let mut ask = run_ask();
        assert_eq!(carded(&ask), [false, true, true]);
        for methods in [Methods::of(["DELETE"]), Methods { any: true, ..Methods::default() }] {
            run_mut(&mut ask).methods = methods;
            assert_eq!(carded(&ask), [false, false, true]);
        }
        ask.question = Question::Acquire { goal: String::new() };
        assert_eq!(carded(&ask), [false, true, true]);
        ask.question = Question::Scope;
        assert_eq!(carded(&ask), [false; 3]);
    }
}
