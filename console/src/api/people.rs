//! Accounts and invites. Every route but the one that creates an account is for the admin only.

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use graft_storage::{PersonId, TokenId};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::views::{Invite, Person};
use super::{Created, EmptyReply, JsonBody, List, Operator, PathParams, Reply, Routes, created};
use crate::App;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_people, join))
        .routes(routes!(disable_person))
        .routes(routes!(list_invites, create_invite))
        .routes(routes!(revoke_invite))
}

/// List every account (admin)
#[utoipa::path(get, path = "/people", tag = "people", responses((status = 200, body = List<Person>)))]
async fn list_people(me: Operator) -> Reply<List<Person>> {
    Ok(Json(me.app.accounts.people(me.caller.admin()?).await?.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewPerson {
    /// An invite's link, or the first-account link.
    link: String,
    /// Only for the first account: an invite has its own.
    email: Option<String>,
    #[schema(value_type = String, format = Password)]
    password: SecretString,
}

/// Create an account from a link
///
/// It needs no token.
#[utoipa::path(post, path = "/people", tag = "people", security(()), request_body = NewPerson,
    responses((status = 201, body = Person)))]
async fn join(State(app): State<App>, JsonBody(new): JsonBody<NewPerson>) -> Created<Person> {
    let token = new.link.rsplit("t=").next().unwrap_or_default();
    created(app.accounts.create_account(token, &new.email.unwrap_or_default(), &new.password).await?.into())
}

/// Disable a person (admin)
///
/// It ends their sign-ins, tokens, agents and asks, and reveals none of their data.
#[utoipa::path(post, path = "/people/{id}/disable", tag = "people", responses((status = 204)))]
async fn disable_person(me: Operator, PathParams(id): PathParams<PersonId>) -> EmptyReply {
    me.app.accounts.disable(me.caller.admin()?, &me.app.graft, id).await?;
    Ok(NoContent)
}

/// List open invites (admin)
#[utoipa::path(get, path = "/invites", tag = "people", responses((status = 200, body = List<Invite>)))]
async fn list_invites(me: Operator) -> Reply<List<Invite>> {
    Ok(Json(me.app.accounts.invites(me.caller.admin()?).await?.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewInvite {
    email: String,
}

#[derive(Serialize, ToSchema)]
struct IssuedInvite {
    #[serde(flatten)]
    invite: Invite,
    /// Shown once. Graft sends no email: pass it on yourself.
    url: String,
}

/// Invite a person (admin)
///
/// The `url` lasts 7 days. A disabled person's email gets a new, empty account.
#[utoipa::path(post, path = "/invites", tag = "people", request_body = NewInvite,
    responses((status = 201, body = IssuedInvite)))]
async fn create_invite(me: Operator, JsonBody(new): JsonBody<NewInvite>) -> Created<IssuedInvite> {
    let (invite, url) = me.app.accounts.invite(me.caller.admin()?, &new.email).await?;
    created(IssuedInvite { invite: invite.into(), url })
}

/// Withdraw an invite (admin)
#[utoipa::path(delete, path = "/invites/{id}", tag = "people", responses((status = 204)))]
async fn revoke_invite(me: Operator, PathParams(id): PathParams<TokenId>) -> EmptyReply {
    me.app.accounts.revoke_invite(me.caller.admin()?, id).await?;
    Ok(NoContent)
}
