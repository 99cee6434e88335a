use serde::{Deserialize, Serialize};

use crate::{PersonId, Timestamp};

/// An account. It owns agents, connections and tools.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Person {
    pub id: PersonId,
    /// The address is trimmed and in lower case.
    pub email: String,
    /// Whether this is the first account, the only one that can invite and disable people.
    pub admin: bool,
    pub disabled: bool,
    pub created_at: Timestamp,
}
