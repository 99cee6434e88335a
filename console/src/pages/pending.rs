//! The pending asks, one ask's page, and the opening of its link.

use std::time::Duration;

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use graft_actors::{Error, LinkRefusal};
use graft_storage::{ActivityFilter, AgentId, Ask, AskFilter, AskId, AskState, Label, RunFacts};
use http::{HeaderMap, Method, StatusCode};

use super::cards::{self, CardBody};
use super::error::{Message, WayOn};
use super::held::{self, HeldCalls};
use super::ui::{self, Html};
use super::viewer::is_from_script;
use super::{At, CHANNEL, Fields, PageError, Section, Viewer, done, loopback, paths};
use crate::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/pending", get(list))
        .route("/pending/{id}", get(show))
        .route("/pending/{id}/call", get(whole_call))
        .route("/pending/{id}/files/{file}", get(cards::files::serve))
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
    /// Whether the page is the reply to a form, and so at another address than its own.
    is_reply: bool,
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
        if page.is_later_page && firsts.items.is_empty() {
            return Ok(Redirect::to("/pending").into_response());
        }
        if let Some(id) = query.parsed("answered")?
            && let Some(ask) = viewer.read().ask(viewer.id, id).await?.filter(|ask| !ask.is_open(now))
        {
            let body = cards::body(&viewer.app, &ask, &Fields::default(), now).await?;
            page.cards.push(cards::frame(&viewer.app, &ask, body, now).await?);
        }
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
        Err(_) if is_link => Ok(refuse_link(LinkRefusal::Tampered, None)),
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
        return Ok(refuse_link(refusal, Some(id)));
    }
    Ok(Redirect::to(&format!("/pending/{id}")).into_response())
}

fn refuse_link(refusal: LinkRefusal, ask: Option<AskId>) -> Response {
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
        LinkRefusal::Used => {
            (StatusCode::GONE, "This link was already used", "A link opens once, but its ask is still there for you.")
        }
    };
    let mut message = Message::new(title, &format!("{cause} Opening this link approved and declined nothing."));
    // Only a link that Graft signed is known to name an ask of this person.
    let ask = ask.filter(|_| refusal != LinkRefusal::Tampered);
    message.way_on = ask.map(|id| WayOn::new("Go to the ask", &format!("/pending/{id}")));
    message.with_status(status)
}

async fn whole_call(viewer: Viewer, At(id): At<AskId>) -> Result<Response, PageError> {
    let ask = find(&viewer, id).await?;
    let run = ask.run().ok_or(PageError::NotFound)?;
    viewer.page(Section::Pending, "The whole call", &CallPage { id, run, input: format!("{:#}", run.input) }).await
}

/// Where an answer leads. A card that was answered in the list is shown at the top of the list.
pub(super) fn page_after_answer(id: AskId, headers: &HeaderMap) -> String {
    let is_list = |page: String| page.split('?').next() == Some("/pending");
    if !is_from_script(headers) && paths::referring_page(headers).is_some_and(is_list) {
        return format!("/pending?answered={id}");
    }
    format!("/pending/{id}")
}

/// The reply to an answer that failed only because the same button has just been pressed.
pub(super) fn second_press(viewer: &Viewer, error: &Error, allow: bool, headers: &HeaderMap) -> Option<Response> {
    let Error::Settled(ask) = error else { return None };
    let settlement = ask.settlement.as_ref()?;
    let is_same = ask.state == if allow { AskState::Approved } else { AskState::Declined }
        && settlement.channel.as_deref() == Some(CHANNEL)
        && viewer.now() < settlement.at + SECOND_PRESS;
    let notice = format!("You had just {} it. The card says what was recorded.", ask.state);
    is_same.then(|| done(&page_after_answer(ask.id, headers), &notice))
}

/// The ask's card as it is now, with what was typed into it and the reason that its answer was not recorded.
pub(super) async fn refuse_answer(
    viewer: &Viewer,
    id: AskId,
    typed: &Fields,
    error: Error,
) -> Result<Response, PageError> {
    let refused_field = if let Error::Invalid { field, .. } = &error { field.clone() } else { String::new() };
    let (status, problem) = PageError::from(error).into_problem()?;
    let ask = find(viewer, id).await?;
    let body = cards::body(&viewer.app, &ask, typed, viewer.now()).await?;
    let body = CardBody { problem: Some(problem), refused_field, note: typed.text("note").to_owned(), ..body };
    Ok((status, card_page(viewer, &ask, body).await?).into_response())
}

/// The page of one ask, with this body in its card.
pub(super) async fn card_page(viewer: &Viewer, ask: &Ask, body: CardBody) -> Result<Response, PageError> {
    let now = viewer.now();
    let is_reply = body.problem.is_some();
    let too_late = body.problem.clone().filter(|_| !ask.is_open(now));
    let card = cards::frame(&viewer.app, ask, CardBody { is_alone: true, ..body }, now).await?;
    viewer.page(Section::Pending, "Ask", &AskPage { id: ask.id, card, too_late, is_reply }).await
}

pub(super) async fn find(viewer: &Viewer, id: AskId) -> Result<Ask, PageError> {
    viewer.read().ask(viewer.id, id).await?.ok_or(PageError::NotFound)
}

const SECOND_PRESS: Duration = Duration::from_secs(60);
const CARDS_ON_A_PAGE: usize = 20;
/// A card is never split, but a page gets no further card once it has this many asks.
const ASKS_ON_A_PAGE: usize = 500;
const ROWS_ON_A_PAGE: usize = 50;
