//! Settles the scheme of a connection that leaves it to its MCP server.

use std::time::Duration;

use graft_domain::{PersonId, Scheme, Secrets, Setup};
use graft_proxy::Proposal;
use secrecy::ExposeSecret;

use crate::error::Error;
use crate::services::host_trust::check_owners_proposal;
use crate::system::System;

/// Works like [`check_owners_proposal`], and puts the server's own scheme in the place of `mcp_oauth`. The server is
/// first contacted here, so an agent's proposal sends nothing anywhere before the owner has acted on it.
pub(crate) async fn check_and_discover(
    system: &System,
    owner: PersonId,
    proposal: &Proposal,
    typed: &Secrets,
    before: Option<&Setup>,
) -> Result<Setup, Error> {
    let setup = check_owners_proposal(system, owner, proposal, before).await?;
    if setup.scheme != Scheme::McpOauth {
        return Ok(setup);
    }
    let found = tokio::time::timeout(DISCOVERY_TIMEOUT, Box::pin(system.proxy.discover_sign_in(&setup))).await;
    let found = found.map_err(|_| Error::invalid("mcpUrl", "The MCP server did not answer in time."))?;
    let Some(mut scheme_config) = found.map_err(|failure| Error::invalid("mcpUrl", failure.message))? else {
        return Ok(Setup { scheme: Scheme::None, ..setup });
    };
    if typed.get("clientId").is_some_and(|id| !id.expose_secret().trim().is_empty()) {
        scheme_config.retain(|name, _| name != "registrationUrl" && name != "clientAuth");
    } else if !scheme_config.get("registrationUrl").is_some_and(|url| url.is_string()) {
        let message = format!(
            "This MCP server does not let Graft register itself. Register an OAuth client at the vendor with the redirect \
             URI {}, and give its `clientId`. Or choose the scheme bearer, if the vendor has tokens.",
            system.url("/api/oauth/callback")
        );
        return Err(Error::invalid("mcpUrl", message));
    }
    // What the server said is checked as if the owner had typed it.
    let discovered = Proposal { scheme: "oauth_authorization_code".to_owned(), scheme_config, ..Proposal::of(&setup) };
    check_owners_proposal(system, owner, &discovered, before).await.map_err(|error| match error {
        Error::Invalid { message, .. } => {
            Error::invalid("mcpUrl", format!("The sign-in that this MCP server describes cannot be used. {message}"))
        }
        other => other,
    })
}

const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(25);
