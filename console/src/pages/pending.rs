//! The pending asks, one ask's page, and the opening of its link.

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use graft_actors::{Error, LinkRefusal};
use graft_storage::{ActivityFilter, AgentId, Ask, AskFilter, AskId, Label, RunFacts};
use http::{HeaderMap, Method, StatusCode};

use super::cards::{self, CardBody};
use super::held::{self, HeldCalls};
use super::ui::{self, Html};
use super::{At, Fields, PageError, Section, Viewer, error, loopback};
use crate::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/pending", get(list))
        .route("/pending/{id}", get(show))
        .route("/pending/{id}/call", get(whole_call))
}

#[derive(Default, Template)]
#[template(path = "pending.html")]
struct PendingPage {
    answered: bool,
    held: Vec<HeldCalls>,
    cards: Vec<Html>,
    /// Answered asks, with their titles.
    rows: Vec<(Ask, Html)>,
    onboarding: Option<Onboarding>,
    loopback: Html,
    is_later_page: bool,
    next: Option<AskId>,
}

/// The set-up progress of a person whose agents have done nothing yet.
struct Onboarding {
    agent: Option<AgentId>,
}

#[derive(Template)]
#[template(path = "ask.html")]
struct AskPage {
    id: AskId,
    card: Html,
    /// Why an answer to a settled ask changed nothing.
    too_late: Option<String>,
}

#[derive(Template)]
#[template(path = "call.html")]
struct CallPage<'a> {
    id: AskId,
    run: &'a RunFacts,
    input: String,
}

async fn list(viewer: Viewer, query: Fields) -> Result<Response, PageError> {
    let answered = query.text("show") == "answered";
    let before = query.parsed("before")?;
    let mut page = PendingPage { answered, is_later_page: before.is_some(), ..PendingPage::default() };
    if answered {
        let filter = AskFilter { settled: true, before, ..AskFilter::default() };
        let asks = viewer.read().asks(viewer.id, filter, ROWS_ON_A_PAGE).await?;
        page.next = asks.next;
        for ask in asks.items {
            let title = cards::title(&ask)?;
            page.rows.push((ask, title));
        }
    } else {
        let now = viewer.now();
        let firsts = viewer.read().open_cards(viewer.id, before, CARDS_ON_A_PAGE, now).await?;
        page.held = held::of(&viewer).await?;
        page.next = firsts.next;
        let mut shown = 0;
        for (index, ask) in firsts.items.iter().enumerate() {
            let body = cards::body(&viewer.app, ask, &Fields::default(), now).await?;
            shown += body.ask_count();
            page.cards.push(cards::frame(&viewer.app, ask, body, now).await?);
            if shown >= ASKS_ON_A_PAGE && index + 1 < firsts.items.len() {
                page.next = Some(ask.id);
                break;
            }
        }
        if page.cards.is_empty() {
            page.onboarding = onboarding(&viewer).await?;
            page.loopback = loopback::warning(&viewer.app)?;
        }
    }
    viewer.page(Section::Pending, "Pending", &page).await
}

async fn onboarding(viewer: &Viewer) -> Result<Option<Onboarding>, PageError> {
    if !viewer.app.graft.activity(viewer.id, &ActivityFilter::default(), 1).await?.items.is_empty() {
        return Ok(None);
    }
    let agents = viewer.read().agents(viewer.id).await?;
    Ok(Some(Onboarding { agent: agents.iter().rfind(|agent| agent.revoked_at.is_none()).map(|agent| agent.id) }))
}

async fn show(
    viewer: Viewer,
    At(id): At<String>,
    method: Method,
    headers: HeaderMap,
    query: Fields,
) -> Result<Response, PageError> {
    let id = id.parse::<AskId>();
    let is_link = query.all("t").next().is_some();
    match id {
        Ok(id) if is_link => open_link(&viewer, id, query.text("t"), is_opening(&method, &headers)).await,
        Ok(id) => {
            let ask = find(&viewer, id).await?;
            card_page(&viewer, &ask, cards::body(&viewer.app, &ask, &Fields::default(), viewer.now()).await?).await
        }
        Err(_) if is_link => Ok(refuse_link(LinkRefusal::Tampered)),
        Err(_) => Err(PageError::NotFound),
    }
}

/// A HEAD or a browser's prefetch is not the person opening the link.
fn is_opening(method: &Method, headers: &HeaderMap) -> bool {
    method == Method::GET
        && !["sec-purpose", "purpose", "x-purpose", "x-moz"].iter().any(|name| headers.contains_key(*name))
}

async fn open_link(viewer: &Viewer, id: AskId, token: &str, is_opening: bool) -> Result<Response, PageError> {
    if is_opening && let Err(refusal) = viewer.app.graft.open_link(viewer.id, id, token).await? {
        return Ok(refuse_link(refusal));
    }
    Ok(Redirect::to(&format!("/pending/{id}")).into_response())
}

fn refuse_link(refusal: LinkRefusal) -> Response {
    let (status, title, cause) = match refusal {
        LinkRefusal::Tampered => (
            StatusCode::FORBIDDEN,
            "This link is not valid",
            "It was tampered with, or cut short on its way. If the ask is still open, it is among your pending asks.",
        ),
        LinkRefusal::Expired => (
            StatusCode::GONE,
            "This link has expired",
            "A link expires with its ask. If the agent still needs an answer, its next call asks again.",
        ),
        LinkRefusal::Used => (
            StatusCode::GONE,
            "This link was already used",
            "A link opens once. If the ask is still open, it is among your pending asks.",
        ),
    };
    error::message(status, title, &format!("{cause} Opening this link approved and declined nothing."))
}

async fn whole_call(viewer: Viewer, At(id): At<AskId>) -> Result<Response, PageError> {
    let ask = find(&viewer, id).await?;
    let run = ask.run().ok_or(PageError::NotFound)?;
    viewer.page(Section::Pending, "The whole call", &CallPage { id, run, input: format!("{:#}", run.input) }).await
}

/// The ask's card as it is now, with what was typed into it and the reason that its answer was not recorded.
pub(super) async fn refuse_answer(
    viewer: &Viewer,
    id: AskId,
    typed: &Fields,
    error: Error,
) -> Result<Response, PageError> {
    let (status, problem) = PageError::from(error).into_problem()?;
    let ask = find(viewer, id).await?;
    let body = cards::body(&viewer.app, &ask, typed, viewer.now()).await?;
    let body = CardBody { problem: Some(problem), note: typed.text("note").to_owned(), ..body };
    Ok((status, card_page(viewer, &ask, body).await?).into_response())
}

/// The page of one ask, with this body in its card.
pub(super) async fn card_page(viewer: &Viewer, ask: &Ask, body: CardBody) -> Result<Response, PageError> {
    let now = viewer.now();
    let too_late = body.problem.clone().filter(|_| !ask.is_open(now));
    let card = cards::frame(&viewer.app, ask, body, now).await?;
    viewer.page(Section::Pending, "Ask", &AskPage { id: ask.id, card, too_late }).await
}

pub(super) async fn find(viewer: &Viewer, id: AskId) -> Result<Ask, PageError> {
    viewer.read().ask(viewer.id, id).await?.ok_or(PageError::NotFound)
}

const CARDS_ON_A_PAGE: usize = 20;
/// A card is never split, but a page gets no further card once it has this many asks.
const ASKS_ON_A_PAGE: usize = 500;
const ROWS_ON_A_PAGE: usize = 50;
