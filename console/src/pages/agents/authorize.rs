//! The consent page, on which the owner lets an OAuth client act as an agent.

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use graft_actors::NewAgent;
use graft_actors::authorization::{AuthorizationRequest, Parameters, RefusedRequest};
use graft_adapters::oauth::AUTHORIZE_PATH;
use graft_storage::{Agent, AgentId, Cards, GrantId, Scope};
use http::header::HOST;
use http::{HeaderMap, StatusCode};
use url::Url;

use super::scope_form::ScopeForm;
use crate::App;
use crate::pages::error::{Message, WayOn};
use crate::pages::{At, Fields, PageError, Viewer, bare_page, cookies, done, ui};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route(AUTHORIZE_PATH, get(show).post(answer))
        .route("/agents/{id}/grants/{grant}/revoke", post(revoke))
}

#[derive(Template)]
#[template(path = "agents/authorize.html")]
struct AuthorizePage<'a> {
    request: &'a AuthorizationRequest,
    /// The request's parameters, which the form carries, so that nothing is stored before a yes.
    query: &'a str,
    email: &'a str,
    agents: Vec<Agent>,
    name: &'a str,
    scope: ScopeForm,
    problem: Option<String>,
}

async fn show(viewer: Viewer, headers: HeaderMap, query: Fields) -> Result<Response, PageError> {
    let query = query.encoded();
    match check(&viewer, &headers, &query).await {
        Ok(request) => page(&viewer, &request, &query, &request.client().name, &Scope::All, None).await,
        Err(refused) => Ok(refusal_page(refused)),
    }
}

async fn answer(viewer: Viewer, headers: HeaderMap, form: Fields) -> Result<Response, PageError> {
    let query = form.raw("request");
    let request = match check(&viewer, &headers, query).await {
        Ok(request) => request,
        Err(refused) => return Ok(refusal_page(refused)),
    };
    if !form.checked("allow") {
        return Ok(return_to_client(&viewer, &headers, &request.declined()));
    }
    match allow(&viewer, &request, &form).await {
        Ok(url) => Ok(return_to_client(&viewer, &headers, &url)),
        Err(error) => {
            let (status, problem) = error.into_problem()?;
            let scope = ScopeForm::read(&form).unwrap_or_default();
            let page = page(&viewer, &request, query, form.text("name"), &scope, Some(problem)).await?;
            Ok((status, page).into_response())
        }
    }
}

async fn revoke(viewer: Viewer, At((id, grant)): At<(AgentId, GrantId)>) -> Result<Response, PageError> {
    viewer.app.graft.revoke_client_grant(viewer.id, id, grant).await?;
    Ok(done(&format!("/agents/{id}"), "Client revoked."))
}

async fn check(viewer: &Viewer, headers: &HeaderMap, query: &str) -> Result<AuthorizationRequest, RefusedRequest> {
    let graft = &viewer.app.graft;
    graft.check_authorization(graft.issuer(host(headers)), &Parameters::parse(query.as_bytes())).await
}

async fn allow(viewer: &Viewer, request: &AuthorizationRequest, form: &Fields) -> Result<Url, PageError> {
    let graft = &viewer.app.graft;
    let agent = match form.parsed("agent")? {
        Some(agent) => agent,
        None => {
            let name = form.text("name").to_owned();
            let new = NewAgent { name, scope: ScopeForm::read(form)?, ..NewAgent::default() };
            // Nobody is shown the agent's own token, so only its clients can act as it.
            graft.create_agent(viewer.id, new).await?.0.id
        }
    };
    Ok(graft.authorize_client(viewer.id, agent, request).await?)
}

async fn page(
    viewer: &Viewer,
    request: &AuthorizationRequest,
    query: &str,
    name: &str,
    scope: &Scope,
    problem: Option<String>,
) -> Result<Response, PageError> {
    let mut agents = viewer.read().agents(viewer.id).await?;
    agents.retain(|agent| agent.revoked_at.is_none());
    let scope = ScopeForm::of(scope, &viewer.read().connections(viewer.id).await?);
    let page = AuthorizePage { request, query, email: &viewer.caller.person.email, agents, name, scope, problem };
    Ok(bare_page("Connect a client", &page)?)
}

fn refusal_page(RefusedRequest { error, return_url }: RefusedRequest) -> Response {
    let mut message = Message::new("This client cannot sign in", &error.to_string());
    message.way_on = return_url.and_then(|url| {
        let host = Url::parse(&url).ok()?.host()?.to_string();
        Some(WayOn::new(&format!("Return to {host}"), &url))
    });
    message.with_status(StatusCode::BAD_REQUEST)
}

/// A browser sends a host's cookies to every port of it. So where the client listens on the console's own host, the
/// owner's sign-in is set aside first, or the client would get it along with its code.
fn return_to_client(viewer: &Viewer, headers: &HeaderMap, url: &Url) -> Response {
    let console = host(headers).and_then(|host| Url::parse(&format!("http://{host}")).ok());
    let shares_cookies = console.is_some_and(|console| console.host() == url.host());
    let aside = cookies::set_sign_in_aside(&viewer.app, headers).filter(|_| shares_cookies);
    (aside, Redirect::to(url.as_str())).into_response()
}

fn host(headers: &HeaderMap) -> Option<&str> {
    headers.get(HOST)?.to_str().ok()
}
