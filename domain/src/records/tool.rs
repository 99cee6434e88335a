use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::connection::Setup;
use super::served::Served;
use crate::digest::Digest;
use crate::effect::{Effect, Methods};
use crate::id::{AgentId, ConnectionId, PersonId, ToolId};
use crate::time::Timestamp;
use crate::tool_name::wire_name;

/// A tool, with its current version.
#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub id: ToolId,
    pub person_id: PersonId,
    pub vendor: String,
    pub name: String,
    /// A call that names no connection uses this one. Republishing changes it only if it is revoked or deleted.
    pub connection_id: ConnectionId,
    pub current: Version,
}

impl Tool {
    /// Returns the name that agents see, `<vendor>__<name>`.
    pub fn wire_name(&self) -> String {
        wire_name(&self.vendor, &self.name)
    }

    /// The tool as one call sees it, once that call is known to have this effect.
    pub fn raised_to(&self, effect: Effect) -> Self {
        let mut tool = self.clone();
        tool.current.methods = self.current.methods.raised_to(effect);
        tool
    }

    /// Whether the tool can run on such a connection. An MCP server's tools run only on MCP servers, and no others do.
    pub fn fits(&self, setup: &Setup) -> bool {
        setup.vendor == self.vendor && setup.mcp_url.is_some() == self.current.served.is_some()
    }

    /// The effect that a call on this connection counts as. The owner may trust an MCP server's marks on one account
    /// and not on another, and the label is that of the tool's own connection.
    pub fn effect_on(&self, setup: &Setup) -> Effect {
        let served = self.current.served.as_ref();
        served.map_or_else(|| self.current.methods.effect(), |served| served.effect(setup.trust_hints))
    }

    /// The tool as a call on this connection sees it.
    pub fn labelled_for(mut self, setup: &Setup) -> Self {
        if self.current.served.is_some() {
            self.current.methods = self.current.methods.labelled(self.effect_on(setup));
        }
        self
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
    /// This is absent when the owner published the version.
    pub published_by: Option<AgentId>,
    pub published_at: Timestamp,
    /// The version was made from a vendor's API document.
    #[serde(default)]
    pub imported: bool,
    /// The version stands for a tool of an MCP server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served: Option<Served>,
}

impl Version {
    /// The least effect that the version's request has. An imported version makes one request, and its document may
    /// have said that this does more than its method shows.
    pub fn least_effect(&self) -> Effect {
        self.methods.declared.filter(|_| self.imported).unwrap_or(Effect::Read)
    }

    /// The input's schema as agents are shown it.
    pub fn shown_schema(&self) -> Value {
        let mut schema = self.input_schema.clone();
        crate::file_input::add_file_ids(&mut schema);
        schema
    }

    /// Says who wrote the version's description, as far as the record tells. It takes a recipe's for the owner's.
    pub fn author(&self) -> Author {
        match (self.imported, self.published_by) {
            _ if self.served.is_some() => Author::Server,
            (true, _) => Author::Document,
            (false, Some(_)) => Author::Model,
            (false, None) => Author::Owner,
        }
    }
}

/// Whose words a text is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Author {
    #[default]
    Model,
    Owner,
    Document,
    Server,
    Recipe,
}

impl Author {
    /// Returns the words that tell a person who wrote a text.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Model => "written by the agent's model",
            Self::Owner => "written by you",
            Self::Document => "from the vendor's API document",
            Self::Server => "from the MCP server",
            Self::Recipe => "from Graft's recipe",
        }
    }
}
