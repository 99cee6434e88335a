//! Typed ids, which sort by age. Each is 32 lower-case hex digits, so that no harness hides it as a secret.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uuid::Uuid;

/// Text that cannot be an id.
#[derive(Debug, thiserror::Error)]
#[error("an id is 32 hex digits")]
pub struct NotAnId;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, utoipa::ToSchema)]
        #[schema(value_type = String, pattern = "^[0-9a-f]{32}$")]
        pub struct $name(Uuid);

        impl $name {
            /// Makes a new id, which is unique but not secret.
            pub fn generate() -> Self {
                Self(Uuid::now_v7())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.simple().fmt(f)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $name {
            type Err = NotAnId;

            fn from_str(text: &str) -> Result<Self, NotAnId> {
                Uuid::try_parse(text.trim()).map(Self).map_err(|_| NotAnId)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }


    )*};
}

ids! {
    /// Names a person's account.
    PersonId;
    /// Names a sign-in or an operator token.
    TokenId;
    /// Names an agent.
    AgentId;
    /// Names an OAuth client's access to an agent.
    GrantId;
    /// Names a connection.
    ConnectionId;
    /// Names a sign-in at a vendor that is under way.
    ConsentId;
    /// Names a tool, across its versions.
    ToolId;
    /// Names an ask. Agents know it as `pendingActionId`.
    AskId;
    /// Names a row of the activity.
    ActivityId;
    /// Names one run of a script. Agents know it as the `pendingActionId` of all its calls that asked.
    ScriptId;
    /// Names a result that was kept for its agent to read in parts.
    ResultId;
    /// Names an acquire job.
    JobId;
    /// Names a webhook or a remote adapter.
    ChannelId;
    /// Names a file that is stored for an agent.
    FileId;
}

impl FileId {
    /// Reads text only if it is spelled as Graft's own ids are, which few vendors' ids are.
    pub fn recognise(text: &str) -> Option<Self> {
        text.parse().ok().filter(|id: &Self| text.trim().len() == 32 && id.0.get_version_num() == 7)
    }
}
