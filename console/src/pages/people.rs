//! The admin's page: inviting and disabling people.

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use graft_storage::{Invite, Person, PersonId, TokenId};
use http::StatusCode;

use super::ui::{self, Html};
use super::{At, Fields, PageError, Section, Viewer, done, loopback};
use crate::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/people", get(async |viewer: Viewer| show(&viewer, InviteResult::None).await))
        .route("/people/invites", post(invite))
        .route("/people/invites/{id}/withdraw", post(withdraw))
        .route("/people/{id}/disable", post(disable))
}

#[derive(Template)]
#[template(path = "people.html")]
struct PeoplePage<'a> {
    people: Vec<Person>,
    invites: Vec<Invite>,
    outcome: InviteResult<'a>,
    loopback: Html,
}

/// The result of the invite form that was just sent.
enum InviteResult<'a> {
    None,
    Refused { email: &'a str, problem: String },
    Invited { invite: Invite, link: String },
}

async fn show(viewer: &Viewer, outcome: InviteResult<'_>) -> Result<Response, PageError> {
    let accounts = &viewer.app.accounts;
    let admin = viewer.caller.admin()?;
    let people = accounts.people(admin).await?;
    let invites = accounts.invites(admin).await?;
    let page = PeoplePage { people, invites, outcome, loopback: loopback::warning(&viewer.app)? };
    viewer.page(Section::People, "People", &page).await
}

async fn invite(viewer: Viewer, form: Fields) -> Result<Response, PageError> {
    let email = form.text("email");
    let (status, outcome) = match viewer.app.accounts.invite(viewer.caller.admin()?, email).await {
        Ok((invite, link)) => (StatusCode::CREATED, InviteResult::Invited { invite, link }),
        Err(error) => {
            let (status, problem) = PageError::from(error).into_problem()?;
            (status, InviteResult::Refused { email, problem })
        }
    };
    Ok((status, show(&viewer, outcome).await?).into_response())
}

async fn withdraw(viewer: Viewer, At(id): At<TokenId>) -> Result<Response, PageError> {
    viewer.app.accounts.revoke_invite(viewer.caller.admin()?, id).await?;
    Ok(done("/people", "Invite withdrawn."))
}

async fn disable(viewer: Viewer, At(id): At<PersonId>) -> Result<Response, PageError> {
    viewer.app.accounts.disable(viewer.caller.admin()?, &viewer.app.graft, id).await?;
    Ok(done("/people", "Account disabled."))
}
