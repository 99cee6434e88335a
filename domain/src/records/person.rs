use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{PersonId, Timestamp};

/// An account. It owns agents, connections and tools.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Person {
    pub id: PersonId,
    /// Trimmed and in lower case.
    pub email: String,
    /// The first account, which alone invites and disables people.
    pub admin: bool,
    pub disabled: bool,
    pub created_at: Timestamp,
}
