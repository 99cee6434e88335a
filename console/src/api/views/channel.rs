//! Channels and deliveries, as the API shows them.

use graft_domain::{ChannelId, ChosenAgents, PersonId, Timestamp, WebhookFormat};
use serde::Serialize;
use utoipa::ToSchema;

use super::convert::view;

view! {
    /// A way to reach a person that they set up: a webhook, or a remote adapter's token.
    struct Channel from graft_domain::Channel {
        id: ChannelId,
        person_id: PersonId,
        name: String,
        /// `"all"`, or a list of agent ids.
        #[schema(value_type = Value)]
        agents: ChosenAgents,
        #[serde(flatten)]
        kind: ChannelKind,
        created_at: Timestamp,
    }
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum ChannelKind {
    Remote,
    Webhook {
        format: WebhookFormat,
        /// The URL's origin. The rest of it is sealed, since a path is often all the secret there is.
        origin: String,
    },
}

impl From<graft_domain::ChannelKind> for ChannelKind {
    fn from(kind: graft_domain::ChannelKind) -> Self {
        match kind {
            graft_domain::ChannelKind::Remote => Self::Remote,
            graft_domain::ChannelKind::Webhook { format, origin } => Self::Webhook { format, origin },
        }
    }
}

view! {
    /// How one try to deliver a notice ended.
    struct Delivery from graft_domain::Delivery {
        at: Timestamp,
        delivered: bool,
        /// The receiver's status, or why there was none.
        message: String,
    }
}
