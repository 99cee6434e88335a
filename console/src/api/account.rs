//! The caller's own account: tokens, password and sign-ins.

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use graft_storage::TokenId;
use secrecy::{ExposeSecret as _, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::views::{Person, Token};
use super::{Created, EmptyReply, JsonBody, List, Operator, PathParams, Reply, Routes, created};
use crate::{App, ClientAddress};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
        .routes(routes!(get_me))
        .routes(routes!(change_password))
        .routes(routes!(sign_out_everywhere))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewToken {
    email: String,
    #[schema(value_type = String, format = Password)]
    password: SecretString,
    name: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct IssuedToken {
    #[serde(flatten)]
    record: Token,
    /// Shown once.
    token: String,
}

/// Trade a password for an operator token
///
/// It needs no token, and gives the new one once. After 5 failures for an account, or 20 from an address, the next
/// attempt has to wait 2 s. The wait doubles with each failure, up to a minute.
#[utoipa::path(post, path = "/tokens", tag = "account", security(()), request_body = NewToken,
    responses((status = 201, body = IssuedToken)))]
async fn create_token(
    State(app): State<App>,
    from: ClientAddress,
    JsonBody(new): JsonBody<NewToken>,
) -> Created<IssuedToken> {
    let name = new.name.unwrap_or_default();
    let issued = app.accounts.token_for_password(&new.email, &new.password, &name, from.0).await?;
    created(IssuedToken { record: issued.token.into(), token: issued.secret.expose_secret().to_owned() })
}

/// List your operator tokens
#[utoipa::path(get, path = "/tokens", tag = "account", responses((status = 200, body = List<Token>)))]
async fn list_tokens(me: Operator) -> Reply<List<Token>> {
    Ok(Json(me.app.accounts.tokens(&me.caller).await?.into()))
}

/// Revoke an operator token
#[utoipa::path(delete, path = "/tokens/{id}", tag = "account", responses((status = 204)))]
async fn revoke_token(me: Operator, PathParams(id): PathParams<TokenId>) -> EmptyReply {
    me.app.accounts.revoke_token(&me.caller, id).await?;
    Ok(NoContent)
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Me {
    #[serde(flatten)]
    person: Person,
    /// The token of this request.
    token_id: TokenId,
}

/// Get your account
#[utoipa::path(get, path = "/me", tag = "account", responses((status = 200, body = Me)))]
async fn get_me(me: Operator) -> Json<Me> {
    Json(Me { person: me.caller.person.into(), token_id: me.caller.token.id })
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct PasswordChange {
    #[schema(value_type = String, format = Password)]
    password: SecretString,
    #[schema(value_type = String, format = Password)]
    new_password: SecretString,
}

/// Change your password
///
/// It ends your sign-ins to the console. Operator tokens stay.
#[utoipa::path(put, path = "/me/password", tag = "account", request_body = PasswordChange, responses((status = 204)))]
async fn change_password(me: Operator, from: ClientAddress, JsonBody(change): JsonBody<PasswordChange>) -> EmptyReply {
    me.app.accounts.change_password(&me.caller, &change.password, &change.new_password, from.0).await?;
    Ok(NoContent)
}

/// Sign out of the console everywhere
#[utoipa::path(delete, path = "/me/sign-ins", tag = "account", responses((status = 204)))]
async fn sign_out_everywhere(me: Operator) -> EmptyReply {
    me.app.accounts.sign_out_everywhere(&me.caller).await?;
    Ok(NoContent)
}
