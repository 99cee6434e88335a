//! Tells whether two addresses lead to one Graft, without showing an operator token to the second.

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use http::header::AUTHORIZATION;
use http::{HeaderMap, StatusCode};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{EmptyReply, Operator, Problem, Routes};
use crate::App;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(get_identity)).routes(routes!(check_identity))
}

#[derive(Serialize, ToSchema)]
struct Identity {
    /// Every node of this Graft knows it, and no other does. It opens nothing but `/identity/check`.
    proof: String,
}

/// Get this Graft's proof
#[utoipa::path(get, path = "/identity", tag = "server", responses((status = 200, body = Identity)))]
async fn get_identity(me: Operator) -> Json<Identity> {
    Json(Identity { proof: me.app.graft.identity_proof() })
}

/// Check a proof
///
/// Send the `proof` as the bearer token, in place of an operator token. Another Graft answers 401.
#[utoipa::path(get, path = "/identity/check", tag = "server", responses((status = 204)))]
async fn check_identity(State(app): State<App>, headers: HeaderMap) -> EmptyReply {
    let proof = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    match proof.is_some_and(|proof| app.graft.is_identity_proof(proof)) {
        true => Ok(NoContent),
        false => Err(Problem::new(StatusCode::UNAUTHORIZED, "This needs this Graft's proof as the bearer token.")),
    }
}
