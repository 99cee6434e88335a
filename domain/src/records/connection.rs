use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::{ConnectionId, Digest, EffectRule, PersonId, Scheme, SkippedTool, Timestamp};

/// One account at a vendor. Its credential is sealed in a column of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Connection {
    pub id: ConnectionId,
    pub person_id: PersonId,
    #[serde(flatten)]
    pub setup: Setup,
    pub health: Health,
    /// What the vendor or its token endpoint said, when the health is not `working`.
    pub health_note: Option<String>,
    /// The client id is not secret. It is kept after a revoke, so that Reconnect needs only the client secret.
    pub oauth_client_id: Option<String>,
    /// This rises when the hosts or the scheme change, and on a revoke. An ask or a permit is valid for one revision.
    pub revision: u32,
    /// This rises with each stored credential, so that a slow refresh cannot overwrite a newer one or undo a revoke.
    pub credential_revision: u32,
    /// This rises with each credential that the owner gives, which may be another account's. A refresh leaves it as it is.
    #[serde(default)]
    pub grant_revision: u32,
    pub created_at: Timestamp,
    /// The tools of an MCP server that Graft cannot use. This is absent until the server has first listed its tools.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped_tools: Option<Vec<SkippedTool>>,
}

/// Whether a connection's credential works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Working,
    /// No reply has shown yet whether the vendor takes the credential.
    NotTried,
    /// The vendor last refused the credential. Calls still try it, and one success clears this.
    Rejected,
    /// There is no grant to call with until the person consents again.
    NeedsReconnect,
    Revoked,
}

impl Health {
    /// Whether calls are sent with the credential, and the vendor has not refused it.
    pub fn may_work(self) -> bool {
        matches!(self, Self::Working | Self::NotTried)
    }
}

/// A connection's non-secret settings in their one normal spelling, as the proxy's host rules leave them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    pub vendor: String,
    pub display_name: String,
    /// An origin with an optional base path and no trailing slash, such as `https://git.example.com/api/v1`.
    pub primary_host: String,
    /// The other hosts as origins, sorted, without the primary one.
    pub hosts: Vec<String>,
    #[serde(flatten)]
    pub scheme: Scheme,
    /// Always http(s).
    pub docs_url: Option<String>,
    /// The API's description: a URL, a path from the root of the primary host, or `none` to do without the recipe's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_document: Option<String>,
    /// The recipe that the connection was made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<String>,
    /// The owner's rules on what a request does, where its method does not tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<EffectRule>,
    /// The hosts that a read's redirect may lead to. They never get the credential.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub download_hosts: Vec<String>,
    /// The origins on a private network that the admin has allowed for this connection.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub private_hosts: Vec<String>,
    /// For an origin, the SHA-256 in hex of the one certificate that the admin has accepted for it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pinned_certificates: BTreeMap<String, String>,
    /// The connection is to the MCP server at this URL, which is on the primary host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mcp_url: Option<String>,
    /// The owner accepts the MCP server's read-only marks, so that the marked tools run unasked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub trust_hints: bool,
}

impl Setup {
    /// A digest of every setting, by which an edit says which settings it started from.
    pub fn digest(&self) -> Digest {
        Digest::of_json(&json!(self))
    }

    /// Whether `new` takes the place of a host of these settings. Only adding a host, or only dropping one, does not.
    pub fn is_moved_by(&self, new: &Self) -> bool {
        let lacks_one_of = |a: &Self, b: &Self| b.hosts.iter().any(|host| !a.hosts.contains(host));
        self.primary_host != new.primary_host
            || self.mcp_url != new.mcp_url
            || (lacks_one_of(self, new) && lacks_one_of(new, self))
    }

    /// The origin of every host that a tool may reach, the primary one first.
    pub fn origins(&self) -> impl Iterator<Item = &str> {
        let after_scheme = self.primary_host.find("://").map_or(0, |at| at + 3);
        let path = self.primary_host[after_scheme..].find('/').map(|at| after_scheme + at);
        let primary = &self.primary_host[..path.unwrap_or(self.primary_host.len())];
        std::iter::once(primary).chain(self.hosts.iter().map(String::as_str))
    }
}
