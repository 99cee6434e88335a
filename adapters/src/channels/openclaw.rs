//! The message with the link. It serves every client without cards, and is the fallback of the other channels.

use std::sync::Arc;

use graft_actors::{Link, ScriptCalls, WaitingCall};
use graft_domain::Ask;

use crate::adapter::{Adapter, ChannelError, Offers};
use crate::mcp::CallStream;
use crate::offer::Offer;
use crate::script_wording::{script_headline, script_writes};
use crate::wording::{headline, writes_in_brief};

/// The adapter. It words the link that a call returns, and tells a client that shows progress why the call waits.
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenClaw;

impl Adapter for OpenClaw {
    const NAME: &'static str = "openclaw";
    const OFFERS: Offers = Offers::EachCall;

    fn applies(&self, _: &Ask) -> bool {
        true
    }

    async fn offer(&self, offer: Offer) -> Result<(), ChannelError> {
        let unheld = offer.call.as_ref().filter(|call| call.held_by.is_none());
        if let Some(stream) = unheld.and_then(WaitingCall::handle::<CallStream>) {
            let script = unheld.and_then(|call| call.script.as_ref());
            let headline = script.map_or_else(|| headline(&offer.ask), |script| script_headline(&script.asks));
            stream.report_progress(&format!("{headline}. Answer at {}", offer.url));
        }
        Ok(())
    }

    fn word_link(&self, link: &Link) -> Option<String> {
        Some(match &link.script {
            Some(script) => script_message(script, &link.url),
            None => message(&link.ask, &link.url),
        })
    }

    /// A waiting call goes on by itself, and a later one finds the answer.
    async fn settled(&self, _: Arc<Ask>) -> Result<(), ChannelError> {
        Ok(())
    }
}

fn script_message(script: &ScriptCalls, link: &str) -> String {
    format!(
        "{}. {} None of these has been sent. To see and answer them, open {link} and sign in to Graft. \
         Agent: pass that on to your owner with the link unchanged; only they can answer. On a yes Graft sends the calls \
         by itself, so do not run the script again. For their outcome, call run_tool with only pendingActionId {}.",
        script_headline(&script.asks),
        script_writes(&script.asks),
        script.id
    )
}

/// What an agent is told of an ask that nobody has answered. Its first part makes sense to a person on its own.
fn message(ask: &Ask, link: &str) -> String {
    let (writes, next) = match writes_in_brief(ask) {
        Some(writes) => (
            format!(" {writes}"),
            format!(
                "On a yes Graft sends this call by itself, so do not repeat it. For its result, also if they answered meanwhile, \
                 call run_tool with only pendingActionId {}.",
                ask.id
            ),
        ),
        None => (String::new(), "Once they have, or if they answered meanwhile, repeat this call.".to_owned()),
    };
    let done = if ask.run().is_some_and(|run| run.needs_own_answer) { "" } else { " Nothing has been done yet." };
    format!(
        "{}.{writes}{done} To approve or decline, open {link} and sign in to Graft. \
         Agent: pass that on to your owner with the link unchanged; only they can answer. {next}",
        headline(ask)
    )
}
