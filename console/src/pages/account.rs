//! A person's own account: the password, operator tokens and sign-ins.

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use graft_actors::accounts::{AccountError, SHORTEST_PASSWORD, TokenWithSecret};
use graft_storage::{Token, TokenId};
use http::{HeaderMap, StatusCode};
use secrecy::ExposeSecret;

use super::{At, Fields, PageError, Section, Viewer, done, sign_in, ui};
use crate::{App, ClientAddress};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/account", get(async |viewer: Viewer| show(&viewer, AccountFormResult::None).await))
        .route("/account/password", post(change_password))
        .route("/account/tokens", post(create_token))
        .route("/account/tokens/{id}/revoke", post(revoke_token))
        .route("/account/sign-out-everywhere", post(sign_out_everywhere))
}

#[derive(Template)]
#[template(path = "account.html")]
struct AccountPage<'a> {
    email: &'a str,
    tokens: Vec<Token>,
    token_name: String,
    outcome: AccountFormResult,
}

/// The result of the form that was just sent.
enum AccountFormResult {
    None,
    Refused { problem: String, token_name: String },
    Token(TokenWithSecret),
}

async fn show(viewer: &Viewer, outcome: AccountFormResult) -> Result<Response, PageError> {
    let tokens = viewer.app.accounts.tokens(&viewer.caller).await?;
    let token_name = if let AccountFormResult::Refused { token_name, .. } = &outcome { token_name } else { "" };
    let page = AccountPage { email: &viewer.caller.person.email, tokens, token_name: token_name.to_owned(), outcome };
    viewer.page(Section::Account, "Account", &page).await
}

async fn refuse(viewer: &Viewer, form: &Fields, error: AccountError) -> Result<Response, PageError> {
    let (status, problem) = PageError::from(error).into_problem()?;
    let token_name = form.text("name").to_owned();
    Ok((status, show(viewer, AccountFormResult::Refused { problem, token_name }).await?).into_response())
}

async fn change_password(viewer: Viewer, from: ClientAddress, form: Fields) -> Result<Response, PageError> {
    let current = form.raw("current").into();
    let new = form.raw("new").into();
    match viewer.app.accounts.change_password(&viewer.caller, &current, &new, from.0).await {
        Ok(()) => Ok(done("/account", "Password changed. Your other sign-ins have ended.")),
        Err(error) => refuse(&viewer, &form, error).await,
    }
}

async fn create_token(viewer: Viewer, form: Fields) -> Result<Response, PageError> {
    match viewer.app.accounts.create_token(&viewer.caller, form.text("name")).await {
        Ok(issued) => Ok((StatusCode::CREATED, show(&viewer, AccountFormResult::Token(issued)).await?).into_response()),
        Err(error) => refuse(&viewer, &form, error).await,
    }
}

async fn revoke_token(viewer: Viewer, At(id): At<TokenId>) -> Result<Response, PageError> {
    viewer.app.accounts.revoke_token(&viewer.caller, id).await?;
    Ok(done("/account", "Token revoked."))
}

async fn sign_out_everywhere(viewer: Viewer, headers: HeaderMap) -> Result<Response, PageError> {
    viewer.app.accounts.sign_out_everywhere(&viewer.caller).await?;
    Ok(sign_in::with_sign_in(&viewer.app, &headers, None, "/login"))
}
