//! Signing in at a vendor, and testing a connection.

use axum::Json;
use graft_actors::Choices;
use graft_storage::{AgentId, AskId, ConnectionId, Consent, Secrets, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::agents::live_agents;
use super::connections::{ProposalFields, edited_proposal, non_null_secrets};
use super::{Created, JsonBody, Operator, PathParams, Reply, Routes, created};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(consent_for_ask))
        .routes(routes!(consent_for_connection))
        .routes(routes!(test_connection))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct AskConsent {
    /// For a `connect` ask: also gives the build approval.
    approve_build: Option<bool>,
    /// For a `connect` ask: the other agents that get the connection too.
    share_with: Option<Vec<AgentId>>,
    /// For a `connect` ask: the fields to change in the agent's proposal. With it, even empty, Pipedream is not used.
    #[schema(value_type = Option<ProposalFields>)]
    proposal: Option<Map<String, Value>>,
    /// `clientId` and `clientSecret`, where Graft does not have them.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    #[serde(default, deserialize_with = "non_null_secrets")]
    secrets: Option<Secrets>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ConnectionConsent {
    /// `clientSecret` after a revoke; or both it and `clientId`, to change the client.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    #[serde(default, deserialize_with = "non_null_secrets")]
    secrets: Option<Secrets>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ConsentLink {
    /// Open it in a browser, as the signed-in owner. It leads to the vendor.
    url: String,
    /// What the OAuth client must have registered.
    redirect_uri: String,
    expires_at: Timestamp,
}

impl ConsentLink {
    fn new(me: &Operator, consent: &Consent) -> Self {
        let graft = &me.app.graft;
        Self { url: graft.consent_link(consent), redirect_uri: graft.redirect_uri(), expires_at: consent.expires_at }
    }
}

/// Begin an ask's vendor sign-in
///
/// For a `connect` or `credential` ask that needs OAuth consent or Pipedream. It settles when the sign-in is finished.
#[utoipa::path(post, path = "/asks/{id}/consent", tag = "asks", request_body = AskConsent,
    responses((status = 201, body = ConsentLink)))]
async fn consent_for_ask(
    me: Operator,
    PathParams(id): PathParams<AskId>,
    JsonBody(new): JsonBody<AskConsent>,
) -> Created<ConsentLink> {
    let ask = me.app.graft.answerable(me.person(), id).await?;
    let choices = Choices {
        approve_build: new.approve_build.unwrap_or(false),
        share_with: live_agents(&me, new.share_with).await?,
        proposal: new.proposal.map(|fields| edited_proposal(&ask.connection, fields)).transpose()?,
        secrets: new.secrets.unwrap_or_default(),
        ..Choices::default()
    };
    created(ConsentLink::new(&me, &me.app.graft.begin_consent(me.person(), id, choices).await?))
}

/// Begin a sign-in to reconnect
///
/// It gives the `url` at which you, signed in, reconnect by OAuth or Pipedream.
#[utoipa::path(post, path = "/connections/{id}/consent", tag = "connections", request_body = ConnectionConsent,
    responses((status = 201, body = ConsentLink)))]
async fn consent_for_connection(
    me: Operator,
    PathParams(id): PathParams<ConnectionId>,
    JsonBody(new): JsonBody<ConnectionConsent>,
) -> Created<ConsentLink> {
    created(ConsentLink::new(&me, &me.app.graft.reconnect(me.person(), id, new.secrets.unwrap_or_default()).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewTest {
    /// Under the primary host. Left out, the primary host itself.
    #[schema(example = "/user")]
    path: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct TestResult {
    /// The vendor answered 2xx.
    ok: bool,
    /// Null when no reply came.
    status: Option<u16>,
    message: String,
    /// The start of the vendor's reply, with the credential masked.
    excerpt: Option<String>,
}

/// Test a connection
///
/// For an MCP server, it fetches the tools. For an API, it sends one GET as a tool would.
/// The connection's health follows the answer.
#[utoipa::path(post, path = "/connections/{id}/test", tag = "connections", request_body = NewTest,
    responses((status = 200, body = TestResult)))]
async fn test_connection(
    me: Operator,
    PathParams(id): PathParams<ConnectionId>,
    JsonBody(new): JsonBody<NewTest>,
) -> Reply<TestResult> {
    let tested = me.app.graft.test_connection(me.person(), id, new.path.as_deref().unwrap_or_default()).await?;
    Ok(Json(TestResult { ok: tested.ok, status: tested.status, message: tested.message, excerpt: tested.excerpt }))
}
