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
    name: String,
    scope: ScopeForm,
    problem: Option<String>,
}

async fn show(viewer: Viewer, headers: HeaderMap, query: Fields) -> Result<Response, PageError> {
    let query = query.encoded();
    match check(&viewer, &headers, &query).await {
        Ok(request) => page(&viewer, &request, &query, None, &Scope::All, None).await,
        Err(refused) => Ok(refusal_page(&headers, refused)),
    }
}

async fn answer(viewer: Viewer, headers: HeaderMap, form: Fields) -> Result<Response, PageError> {
    let query = form.raw("request");
    let request = match check(&viewer, &headers, query).await {
        Ok(request) => request,
        Err(refused) => return Ok(refusal_page(&headers, refused)),
    };
    if !form.checked("allow") {
        return Ok(return_to_client(&viewer, &headers, &request.declined()));
    }
    match allow(&viewer, &request, &form).await {
        Ok(url) => Ok(return_to_client(&viewer, &headers, &url)),
        Err(error) => {
            let (status, problem) = error.into_problem()?;
            let scope = ScopeForm::read(&form).unwrap_or_default();
            let page = page(&viewer, &request, query, Some(form.text("name")), &scope, Some(problem)).await?;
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
    typed_name: Option<&str>,
    scope: &Scope,
    problem: Option<String>,
) -> Result<Response, PageError> {
    let mut agents = viewer.read().agents(viewer.id).await?;
    let name = typed_name.map_or_else(|| unused_name(&request.client().name, &agents), str::to_owned);
    agents.retain(|agent| agent.revoked_at.is_none());
    let scope = ScopeForm::of(scope, &viewer.read().connections(viewer.id).await?);
    let page = AuthorizePage { request, query, email: &viewer.caller.person.email, agents, name, scope, problem };
    Ok(bare_page("Connect a client", &page)?)
}

/// Cards show an agent by its name, so a client must not pass for another agent by taking that name.
fn unused_name(wanted: &str, agents: &[Agent]) -> String {
    let stem: String = wanted.chars().take(54).collect();
    let numbered = (2..).map(|number: usize| format!("{} {number}", stem.trim_end()));
    let is_unused = |name: &String| agents.iter().all(|agent| agent.name.to_lowercase() != name.to_lowercase());
    std::iter::once(wanted.to_owned()).chain(numbered).find(is_unused).unwrap_or_default()
}

/// A link cannot leave the owner's sign-in behind, so there is none to a client that would get it.
fn refusal_page(headers: &HeaderMap, RefusedRequest { error, return_url }: RefusedRequest) -> Response {
    let mut message = Message::new("This client cannot sign in", &error.to_string());
    let url = return_url.and_then(|url| Url::parse(&url).ok()).filter(|url| !shares_cookies(headers, url));
    message.way_on = url.and_then(|url| Some(WayOn::new(&format!("Return to {}", url.host()?), url.as_str())));
    message.with_status(StatusCode::BAD_REQUEST)
}

/// Sets the owner's sign-in aside first, if the client would get it along with its code.
fn return_to_client(viewer: &Viewer, headers: &HeaderMap, url: &Url) -> Response {
    let aside = cookies::set_sign_in_aside(&viewer.app, headers, url.path()).filter(|_| shares_cookies(headers, url));
    (aside, Redirect::to(url.as_str())).into_response()
}

/// A browser sends a host's cookies to every port of it, so a client on the console's own host gets them too.
fn shares_cookies(headers: &HeaderMap, client: &Url) -> bool {
    let console = host(headers).and_then(|host| Url::parse(&format!("http://{host}")).ok());
    console.is_some_and(|console| console.host() == client.host())
}

fn host(headers: &HeaderMap) -> Option<&str> {
    headers.get(HOST)?.to_str().ok()
}
