//! Tools and their versions, as the API shows them.

use graft_domain::{AgentId, Annotations, ConnectionId, Digest, Label, Methods, Timestamp, Tool, ToolId};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::convert::view;

/// A tool as its current version describes it.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolSummary {
    id: ToolId,
    /// `<vendor>__<name>`.
    tool: String,
    vendor: String,
    name: String,
    /// Its default connection.
    connection_id: ConnectionId,
    version: u32,
    /// The version's directory in your toolbox.
    path: String,
    digest: Digest,
    description: String,
    input_schema: Value,
    label: Label,
    annotations: Annotations,
    published_at: Timestamp,
}

impl From<&Tool> for ToolSummary {
    fn from(tool: &Tool) -> Self {
        let current = tool.current.clone();
        let label = tool.current.methods.label();
        Self {
            id: tool.id,
            tool: tool.wire_name(),
            vendor: tool.vendor.clone(),
            name: tool.name.clone(),
            connection_id: tool.connection_id,
            version: current.number,
            path: tool.path(current.number),
            digest: current.digest,
            description: current.description,
            input_schema: current.input_schema,
            label,
            annotations: label.annotations(),
            published_at: current.published_at,
        }
    }
}

view! {
    /// One publish of a tool.
    struct Version from graft_domain::Version {
        number: u32,
        /// Covers the source, the bundle, the schema and the description.
        digest: Digest,
        description: String,
        input_schema: Value,
        methods: Methods,
        /// Absent when the owner published it.
        published_by: Option<AgentId>,
        published_at: Timestamp,
    }
}

view! {
    /// An operation that became no tool.
    struct Skipped from graft_actors::Skipped {
        operation: String,
        reason: String,
    }
}
