use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AgentId, ConnectionId, Digest, Methods, PersonId, Timestamp, ToolId, wire_name};

/// A tool, with its current version.
#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub id: ToolId,
    pub person_id: PersonId,
    pub vendor: String,
    pub name: String,
    /// The default connection. Republishing never changes it.
    pub connection_id: ConnectionId,
    pub current: Version,
}

impl Tool {
    /// Returns the name that agents see, `<vendor>__<name>`.
    pub fn wire_name(&self) -> String {
        wire_name(&self.vendor, &self.name)
    }

    /// A version's directory, relative to its owner's toolbox.
    pub fn path(&self, version: u32) -> String {
        format!("tools/{}/{}/v{version}", self.vendor, self.name)
    }
}

/// One publish of a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub number: u32,
    /// The digest covers the source, the bundle, the schema and the description.
    pub digest: Digest,
    pub description: String,
    pub input_schema: Value,
    pub methods: Methods,
    /// Absent when the owner published it.
    pub published_by: Option<AgentId>,
    pub published_at: Timestamp,
}
