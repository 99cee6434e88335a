use std::collections::BTreeSet;

use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AgentId, ChannelId, PersonId, Timestamp};

/// A way to reach a person that they set up: a webhook, or a remote adapter's token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Channel {
    pub id: ChannelId,
    pub person_id: PersonId,
    pub name: String,
    /// The channel carries the asks of these agents.
    pub agents: ChosenAgents,
    #[serde(flatten)]
    pub kind: ChannelKind,
    pub created_at: Timestamp,
}

impl Channel {
    /// Whether the channel carries the asks of this person's agent.
    pub fn covers(&self, person: PersonId, agent: AgentId) -> bool {
        self.person_id == person
            && match &self.agents {
                ChosenAgents::All => true,
                ChosenAgents::Only(agents) => agents.contains(&agent),
            }
    }
}

/// The agents whose asks a channel carries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "agents must be \"all\" or a list of agent ids")]
pub enum ChosenAgents {
    #[default]
    All,
    #[serde(untagged)]
    Only(BTreeSet<AgentId>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum ChannelKind {
    Remote,
    Webhook {
        format: WebhookFormat,
        /// The URL's origin. The rest is encrypted, because a webhook's path is often its only secret.
        origin: String,
    },
}

/// The form of a webhook's requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum WebhookFormat {
    /// JSON, signed as Standard Webhooks.
    #[default]
    Standard,
    /// Text for a topic of an ntfy server.
    Ntfy,
}

/// The parts of a webhook that are stored encrypted.
#[derive(Clone, Debug, Deserialize)]
pub struct WebhookTarget {
    pub url: SecretString,
    /// The signing secret; for ntfy, an access token if the topic needs one.
    pub secret: Option<SecretString>,
    /// The bearer token of a signed webhook whose receiver needs one.
    #[serde(default)]
    pub token: Option<SecretString>,
}

/// How one try to deliver a notice ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub at: Timestamp,
    pub delivered: bool,
    /// The receiver's status, or why there was none.
    pub message: String,
}
