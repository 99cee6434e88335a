use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::{AgentId, PersonId};

/// Says that an agent's harness is to be told when an ask settles and no call waits for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wake {
    pub agent_id: AgentId,
    pub person_id: PersonId,
    /// The URL's origin. The rest is encrypted, because a path may be a secret.
    pub origin: String,
    /// This holds the origin if it is private, which only the admin can allow.
    pub private_hosts: Vec<String>,
}

/// The parts of a [`Wake`] that are stored encrypted.
#[derive(Clone, Debug, Deserialize)]
pub struct WakeTarget {
    pub url: SecretString,
    /// The harness knows Graft by this.
    pub secret: SecretString,
}
