//! Connections. No reply holds a credential.

use std::collections::BTreeMap;

use axum::Json;
use axum::response::NoContent;
use graft_actors::ConnectionChange;
use graft_proxy::Proposal;
use graft_storage::{ConnectionId, EffectRule, Secrets, Setup};
use secrecy::SecretString;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::from_json;
use super::views::Connection;
use super::{Created, EmptyReply, JsonBody, List, Operator, PathParams, Problem, Reply, Routes, created};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_connections, create_connection))
        .routes(routes!(get_connection, change_connection, delete_connection))
        .routes(routes!(revoke_connection))
}

/// A connection's settings. A new one needs `vendor`, and also `primaryHost` and `scheme` unless a recipe has them
/// or it has an `mcpUrl`.
#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
#[expect(dead_code, reason = "it describes what `Proposal` reads")]
pub(super) struct ProposalFields {
    #[schema(example = "acme")]
    vendor: Option<String>,
    /// A URL with an optional base path.
    #[schema(example = "https://api.acme.example/v1")]
    primary_host: Option<String>,
    /// `none`, `bearer`, `api_key_header`, `api_key_query`, `api_key_path`, `api_keys`, `basic`, `aws_sigv4`,
    /// `jwt_bearer`, `oauth2_client_credentials` or `oauth_authorization_code`. With `mcpUrl` the default is
    /// `mcp_oauth`, for which Graft asks the server and stores the scheme that it finds.
    scheme: Option<String>,
    display_name: Option<String>,
    /// The other hosts.
    hosts: Option<Vec<String>>,
    scheme_config: Option<Map<String, Value>>,
    docs_url: Option<String>,
    /// The API's description, whose operations agents then find and run: a URL, or a path from the primary host's
    /// root. Empty means the recipe's, and `none` means none.
    api_document: Option<String>,
    /// The recipe that fills in what is left out. `vendor` names it if this is absent.
    recipe: Option<String>,
    /// The hosts that a read's redirect may lead to, with `*` as a wildcard. They never get the credential.
    download_hosts: Option<Vec<String>>,
    /// What requests do, where their method does not tell.
    effects: Option<Vec<EffectRule>>,
    /// The connection's hosts that may be on a private network. Only the admin sets this.
    private_hosts: Option<Vec<String>>,
    /// For a host, the SHA-256 fingerprint of the one certificate to accept. Only the admin sets this.
    pinned_certificates: Option<BTreeMap<String, String>>,
    /// The URL of an MCP server on Streamable HTTP, in place of `primaryHost`.
    mcp_url: Option<String>,
    /// The MCP server's present tools that it marks read-only run unasked. Later ones ask until you accept them.
    trust_hints: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
struct ConnectionFields {
    #[serde(flatten)]
    #[schema(value_type = ProposalFields)]
    proposal: Map<String, Value>,
    /// The scheme's secrets, by name.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    #[serde(default, deserialize_with = "non_null_secrets")]
    secrets: Option<Secrets>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ConnectionView {
    #[serde(flatten)]
    connection: Connection,
    /// The secrets that its scheme takes.
    secret_names: Vec<String>,
}

impl From<graft_storage::Connection> for ConnectionView {
    fn from(connection: graft_storage::Connection) -> Self {
        Self { secret_names: connection.setup.scheme.secret_names(), connection: connection.into() }
    }
}

/// Reads secrets by name, and leaves out those that are null.
pub(super) fn non_null_secrets<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Secrets>, D::Error> {
    let given = Option::<BTreeMap<String, Option<SecretString>>>::deserialize(deserializer)?;
    Ok(given.map(|given| given.into_iter().filter_map(|(name, secret)| Some((name, secret?))).collect()))
}

/// Builds a proposal from `setup`, with each of `fields` replacing the setting of the same name.
pub(super) fn edited_proposal(setup: &Setup, fields: Map<String, Value>) -> Result<Proposal, Problem> {
    let mut proposal: Map<String, Value> = from_json(json!(Proposal::of(setup)))?;
    if fields.get("scheme").is_some_and(|scheme| scheme.is_string() && scheme != setup.scheme.name()) {
        proposal.remove("schemeConfig");
    }
    if let Some(unknown) = fields.keys().find(|name| !proposal.contains_key(*name) && *name != "schemeConfig") {
        return Err(Problem::invalid(format!("A connection has no field `{unknown}`.")));
    }
    let names = |field: &str| fields.get(field).is_some_and(Value::is_string);
    if setup.mcp_url.is_some() && names("primaryHost") && !names("mcpUrl") {
        return Err(Problem::invalid("An MCP server's host follows its `mcpUrl`, so give that.".to_owned()));
    }
    proposal.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
    Ok(Proposal::from_json(&proposal.into())?)
}

/// List connections, revoked ones too
///
/// No reply holds a credential.
#[utoipa::path(get, path = "/connections", tag = "connections", responses((status = 200, body = List<ConnectionView>)))]
async fn list_connections(me: Operator) -> Reply<List<ConnectionView>> {
    Ok(Json(me.read().connections(me.person()).await?.into()))
}

/// Create a connection
///
/// It tries the credential, and gives its `health`. With a `recipe` or an `mcpUrl`, the host and the scheme can be left
/// out.
/// One that needs an OAuth consent starts as `needs_reconnect`, until you give it: see its `consent` route.
#[utoipa::path(post, path = "/connections", tag = "connections", request_body = ConnectionFields,
    responses((status = 201, body = ConnectionView)))]
async fn create_connection(me: Operator, JsonBody(new): JsonBody<ConnectionFields>) -> Created<ConnectionView> {
    let proposal = Proposal::from_json(&new.proposal.into())?;
    created(me.app.graft.create_connection(me.person(), &proposal, new.secrets.unwrap_or_default()).await?.into())
}

/// Get a connection
#[utoipa::path(get, path = "/connections/{id}", tag = "connections", responses((status = 200, body = ConnectionView)))]
async fn get_connection(me: Operator, PathParams(id): PathParams<ConnectionId>) -> Reply<ConnectionView> {
    Ok(Json(me.connection(id).await?.into()))
}

/// Change its settings or credential
///
/// What is left out stays as it is, and so does a secret that is empty. New `secrets` also restore a revoked connection.
/// A host that takes the place of another voids the yeses on the connection.
#[utoipa::path(patch, path = "/connections/{id}", tag = "connections", request_body = ConnectionFields,
    responses((status = 200, body = ConnectionView)))]
async fn change_connection(
    me: Operator,
    PathParams(id): PathParams<ConnectionId>,
    JsonBody(edit): JsonBody<ConnectionFields>,
) -> Reply<ConnectionView> {
    let connection = me.connection(id).await?;
    let ConnectionFields { proposal: fields, secrets } = edit;
    let new_name = fields.get("displayName").and_then(Value::as_str).filter(|_| fields.len() == 1);
    let change = match (new_name, secrets) {
        (Some(name), None) => ConnectionChange::Rename(name.to_owned()),
        (_, None) if fields.is_empty() => return Ok(Json(connection.into())),
        (_, Some(secrets)) if fields.is_empty() => ConnectionChange::Secrets(secrets),
        (_, secrets) => {
            let proposal = Box::new(edited_proposal(&connection.setup, fields)?);
            ConnectionChange::Edit { proposal, secrets, seen: Some(connection.setup.digest()) }
        }
    };
    Ok(Json(me.app.graft.change_connection(me.person(), id, change).await?.into()))
}

/// Revoke a connection
///
/// It wipes the credential, closes the connection's asks, drops its yeses and build approvals, and stops its runs.
#[utoipa::path(post, path = "/connections/{id}/revoke", tag = "connections",
    responses((status = 200, body = ConnectionView)))]
async fn revoke_connection(me: Operator, PathParams(id): PathParams<ConnectionId>) -> Reply<ConnectionView> {
    Ok(Json(me.app.graft.change_connection(me.person(), id, ConnectionChange::Revoke).await?.into()))
}

/// Delete a connection
///
/// It is revoked, and leaves every list and scope. Its tools stay, and Activity keeps its name.
#[utoipa::path(delete, path = "/connections/{id}", tag = "connections", responses((status = 204)))]
async fn delete_connection(me: Operator, PathParams(id): PathParams<ConnectionId>) -> EmptyReply {
    me.app.graft.delete_connection(me.person(), id).await?;
    Ok(NoContent)
}
