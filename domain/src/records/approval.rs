use serde::{Deserialize, Serialize};
use serde_json::json;

use super::tool::Version;
use super::yes_limits::YesLimits;
use crate::digest::Digest;
use crate::effect::{Effect, Methods};
use crate::id::{AskId, ConnectionId};
use crate::time::Timestamp;

/// All that a person has said about one agent's use of one tool. The approval rule reads and changes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approvals {
    pub no: Option<StandingNo>,
    pub ask_every_time: bool,
    pub yeses: Vec<StandingYes>,
    /// This version last got a yes, so the next card's diff starts from it. Withdrawing the yes does not clear it.
    pub last_approved_version: Option<u32>,
}

impl Approvals {
    /// The gravest effect that a live yes covers for this version, on the connections that `is_on` accepts.
    pub fn gravest_yes(&self, version: &Version, is_on: impl Fn(ConnectionId) -> bool, now: Timestamp) -> Effect {
        let is_live = |yes: &&StandingYes| yes.digest == version.digest && yes.limits.is_live(now);
        let yeses = self.yeses.iter().filter(is_live).filter(|yes| is_on(yes.connection_id));
        yeses.map(|yes| yes.covered_effect(&version.methods)).max().unwrap_or(Effect::Read)
    }

    /// Returns the standing no, unless it has ended.
    pub fn no_at(&self, now: Timestamp) -> Option<&StandingNo> {
        self.no.as_ref().filter(|no| no.until.is_none_or(|until| now < until))
    }
}

/// The ask, channel and time of an answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Given {
    /// This is absent when the owner answered before any call asked.
    pub ask_id: Option<AskId>,
    pub channel: String,
    pub at: Timestamp,
}

/// A no that refuses every call of the tool until it is withdrawn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StandingNo {
    pub note: Option<String>,
    pub given: Given,
    /// The no ends by itself at this time, if one is set.
    pub until: Option<Timestamp>,
}

/// A yes to the calls of one version of the tool on one connection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StandingYes {
    pub connection_id: ConnectionId,
    pub digest: Digest,
    pub version: u32,
    /// The effect that its card named. A yes from before requests had effects has none.
    pub effect: Option<Effect>,
    pub given: Given,
    #[serde(flatten)]
    pub limits: YesLimits,
}

impl StandingYes {
    /// The gravest effect that this yes covers, given the methods of its version.
    pub fn covered_effect(&self, methods: &Methods) -> Effect {
        self.effect.unwrap_or_else(|| methods.undeclared_effect())
    }

    /// Returns the id of this yes among the tool's yeses. A new yes for the same connection, code and fields has the
    /// same id, and replaces this one.
    pub fn id(&self) -> String {
        let only = Digest::of_json(&json!(self.limits.only));
        Digest::of_parts([&self.connection_id.to_string(), self.digest.as_str(), only.as_str()]).as_str()[..32]
            .to_owned()
    }
}
