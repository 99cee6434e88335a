use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::digest::Digest;
use crate::effect::Effect;

/// What makes a version the tool of an MCP server. No code of such a version runs: Graft sends its calls itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Served {
    /// The server's own name for the tool.
    pub name: String,
    /// The digest of what the server said of the tool. A call is sent only while the server still says that.
    pub definition: Digest,
    /// The effect that the server's marks claim.
    pub marked: Effect,
    /// The owner has accepted this version's marks.
    pub is_accepted: bool,
    /// The latest earlier version whose marks the owner accepted. A card's diff starts from it.
    pub last_accepted: Option<u32>,
}

impl Served {
    /// The effect that a call counts as. A mark can always raise it, and lowers it only with the owner's consent.
    pub fn effect(&self, trust_hints: bool) -> Effect {
        if trust_hints && self.is_accepted { self.marked } else { self.marked.max(Effect::Write) }
    }

    /// Whether the server marks the tool read-only, and the owner has yet to accept that for this version.
    pub fn awaits_acceptance(&self) -> bool {
        self.marked == Effect::Read && !self.is_accepted
    }
}

/// A tool of an MCP server that did not become one of Graft's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SkippedTool {
    /// The server's own name for it.
    pub name: String,
    pub reason: String,
}
