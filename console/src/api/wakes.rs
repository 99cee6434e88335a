//! Where an agent is woken.

use axum::Json;
use graft_actors::{CheckedWake, Error};
use graft_storage::{AgentId, WakeTarget};
use secrecy::SecretString;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Operator, PathParams};
use super::handler::{Reply, Routes};
use super::problem::Problem;
use super::views::{Agent, Delivery};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(test_wake))
}

/// Neither part is shown again.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WakeEdit {
    /// Hermes's `/webhooks/ROUTE`, OpenClaw's `/hooks/wake`, or for another harness a receiver of Standard Webhooks.
    #[schema(value_type = String)]
    url: SecretString,
    /// OpenClaw's `hooks.token`, or the secret that the request is signed with.
    #[schema(value_type = String, format = Password)]
    secret: SecretString,
}

impl WakeEdit {
    pub(super) async fn check(&self, me: &Operator, agent: AgentId) -> Result<CheckedWake, Problem> {
        let typed = WakeTarget { url: self.url.clone(), secret: self.secret.clone() };
        me.app.graft.check_wake(me.person(), agent, &typed).await.map_err(|error| match error {
            Error::Invalid { field, message } => Error::Invalid { field: format!("wake.{field}"), message }.into(),
            other => other.into(),
        })
    }
}

/// Tells a field that is null from one that is absent.
pub(super) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(field: D) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(field).map(Some)
}

#[derive(Serialize, ToSchema)]
pub(super) struct AgentWithWake {
    #[serde(flatten)]
    agent: Agent,
    wake: Option<Wake>,
}

/// Where an agent's harness is told that an ask has settled.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Wake {
    /// The URL's origin. The rest of it is sealed.
    origin: String,
    /// How the latest try ended.
    last_delivery: Option<Delivery>,
}

pub(super) async fn with_wake(me: &Operator, agent: graft_storage::Agent) -> Reply<AgentWithWake> {
    let state = me.read().wake(me.person(), agent.id).await?;
    let wake = state.map(|it| Wake { origin: it.wake.origin, last_delivery: it.last_delivery.map(Delivery::from) });
    Ok(Json(AgentWithWake { agent: agent.into(), wake }))
}

/// Send a test wake
#[utoipa::path(post, path = "/agents/{id}/wake/test", tag = "agents", responses((status = 200, body = Delivery)))]
async fn test_wake(me: Operator, PathParams(id): PathParams<AgentId>) -> Reply<Delivery> {
    Ok(Json(me.app.wakes.test(me.person(), id).await?.into()))
}
