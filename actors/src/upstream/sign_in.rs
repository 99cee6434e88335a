//! Settles the scheme of a connection that leaves it to its MCP server.

use std::time::Duration;

use graft_domain::{Connection, PersonId, Scheme, Secrets, Setup};
use graft_proxy::Proposal;
use secrecy::ExposeSecret;
use serde_json::Map;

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

/// Works like [`check_and_discover`] for an edit. A token is for one server, so a new URL is asked for its own sign-in.
pub(crate) async fn check_edit_and_discover(
    system: &System,
    connection: &Connection,
    proposal: &Proposal,
    typed: &Secrets,
) -> Result<Setup, Error> {
    let old = &connection.setup;
    let setup = check_and_discover(system, connection.person_id, proposal, typed, Some(old)).await?;
    let names_old_server = match (&old.scheme, &setup.scheme) {
        (Scheme::AuthorizationCode(old), Scheme::AuthorizationCode(new)) => {
            old.authorize_params.get("resource").is_some_and(|it| new.authorize_params.get("resource") == Some(it))
        }
        _ => false,
    };
    if setup.mcp_url == old.mcp_url || !names_old_server {
        return Ok(setup);
    }
    let mut client = typed.clone();
    if let Some(own) = connection.oauth_client_id.as_deref().filter(|_| old.scheme.registration_url().is_none()) {
        client.entry("clientId".to_owned()).or_insert_with(|| own.into());
    }
    let anew = Proposal { scheme: Scheme::McpOauth.name().to_owned(), scheme_config: Map::new(), ..proposal.clone() };
    check_and_discover(system, connection.person_id, &anew, &client, Some(old)).await
}

const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(25);
