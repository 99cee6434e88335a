//! The part of a proposal that names an MCP server.

use graft_domain::{Scheme, Setup};
use url::Position;

use super::{Proposal, read};
use crate::hosts::{holds_key, key_in_mcp_url};
use crate::{HostRules, Invalid};

impl Proposal {
    pub(super) fn check_mcp_server(&self, typed: &str, rules: &HostRules) -> Result<Setup, Invalid> {
        if is_command(typed) {
            let message = "`mcpUrl` must be the URL of a server on Streamable HTTP. Graft starts no command: put a bridge \
                           in front of a server that speaks only stdio.";
            return Err(Invalid::input("mcpUrl", message));
        }
        let mut url = read::allowed_url("mcpUrl", typed, &rules.allowing(&self.private_hosts)?)?;
        url.set_fragment(None);
        if holds_key(url.path()) || url.query_pairs().any(|(name, _)| names_key(&name)) {
            return Err(key_in_mcp_url());
        }
        if !self.effects.is_empty() {
            return Err(Invalid::input(
                "effects",
                "An MCP server takes no `effects`. Its marks count under `trustHints`.",
            ));
        }
        if self.api_document.is_some() {
            return Err(Invalid::input(
                "apiDocument",
                "An MCP server takes no `apiDocument`, since it lists its own tools.",
            ));
        }
        let address = &url[..Position::AfterPath];
        let mut whole = Self { recipe: None, ..self.clone() };
        if whole.scheme.trim().is_empty() {
            Scheme::McpOauth.name().clone_into(&mut whole.scheme);
        }
        // A key in the path follows the primary host, so a shorter one says where in the URL it goes.
        let base = format!("{}/", self.primary_host.trim().trim_end_matches('/'));
        if !(self.scheme == "api_key_path" && address.starts_with(&base)) {
            address.clone_into(&mut whole.primary_host);
        }
        Ok(Setup { mcp_url: Some(url.to_string()), trust_hints: self.trust_hints, ..whole.check_as_given(rules)? })
    }

    /// Refuses the settings that mean nothing without an MCP server.
    pub(super) fn without_mcp_settings(&self, setup: Setup) -> Result<Setup, Invalid> {
        if setup.scheme == Scheme::McpOauth {
            Err(Invalid::input("mcpUrl", "The scheme mcp_oauth needs `mcpUrl`, the MCP server's URL."))
        } else if self.trust_hints {
            Err(Invalid::input("trustHints", "`trustHints` is only for a connection with an `mcpUrl`."))
        } else {
            Ok(setup)
        }
    }
}

fn is_command(typed: &str) -> bool {
    !typed.contains("://") && typed.split_whitespace().count() > 1
}

fn names_key(parameter: &str) -> bool {
    let folded = read::folded(parameter);
    read::is_secret_name(parameter) || ["apikey", "token", "secret"].iter().any(|end| folded.ends_with(end))
}
