//! The forms of a card: its answer, and what the owner does to its calls afterwards.

use axum::Router;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::post;
use graft_actors::{Answer, Choices, Error};
use graft_storage::{Ask, AskId};
use http::HeaderMap;

use super::pending::{find, page_after_answer, refuse_answer, second_press};
use super::viewer::is_from_script;
use super::{At, CHANNEL, Fields, PageError, Viewer, cards, done, sign_in, ui};
use crate::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/pending/{id}/answer", post(answer))
        .route("/pending/{id}/go-on", post(go_on))
        .route("/pending/{id}/cancel", post(cancel))
}

async fn answer(
    viewer: Result<Viewer, PageError>,
    At(id): At<AskId>,
    headers: HeaderMap,
    form: Fields,
) -> Result<Response, PageError> {
    let has_choices = form.checked("showsTicks") || form.optional("note").is_some();
    let viewer = match viewer {
        Err(PageError::SignedOut { .. }) if has_choices && !is_from_script(&headers) => {
            return sign_in::before_answer(id, &form);
        }
        viewer => viewer?,
    };
    let allow = match form.parsed("allowOnce")? {
        Some(allow) => allow,
        None => form.required("allow")?,
    };
    // A card with ticks names each call that it answers, so the call in its address may be left out.
    let mut ticked: Vec<AskId> = form.all_parsed("also")?;
    if !form.checked("showsTicks") {
        ticked.insert(0, id);
    }
    let first = find(&viewer, ticked.first().copied().filter(|_| !ticked.contains(&id)).unwrap_or(id)).await?;
    match record(&viewer, &first, &ticked, allow, &form).await {
        Ok(_) => Ok(Redirect::to(&page_after_answer(first.id, &headers)).into_response()),
        Err(error) => {
            // While any ticked call is open, its card is shown again with what was typed.
            let open = viewer.read().open_calls_like(&first, viewer.now()).await?;
            let is_any_open = open.iter().any(|ask| ticked.contains(&ask.id));
            if let Some(repeated) = second_press(&viewer, &error, allow, &headers).filter(|_| !is_any_open) {
                return Ok(repeated);
            }
            let (shown, error) = match (open.iter().find(|ask| ticked.contains(&ask.id)), error) {
                (Some(ask), Error::Settled(_) | Error::Expired | Error::Conflict(_)) => {
                    (ask.id, Error::Conflict(NO_LONGER_OPEN.to_owned()))
                }
                (ask, error) => (ask.map_or(first.id, |ask| ask.id), error),
            };
            refuse_answer(&viewer, shown, &form, error).await
        }
    }
}

async fn record(viewer: &Viewer, first: &Ask, ticked: &[AskId], allow: bool, form: &Fields) -> Result<Ask, Error> {
    if ticked.is_empty() {
        return Err(Error::invalid("also", "No call is ticked. Tick those that your answer is for."));
    }
    let choices = match first.run() {
        Some(run) => {
            let asks_every_time = viewer.read().approvals(first.agent_id, run.tool_id).await?.ask_every_time;
            cards::choices::read(form, allow, asks_every_time, viewer.now())?
        }
        None => Choices { approve_build: form.checked("approveBuild"), ..Choices::default() },
    };
    let also = ticked.iter().copied().filter(|id| *id != first.id).collect();
    let note = form.optional("note").map(str::to_owned);
    let answer = Answer { person: viewer.id, ask: first.id, channel: CHANNEL.to_owned(), allow, note };
    viewer.app.graft.answer_as_owner(answer, Choices { also, ..choices }).await
}

async fn go_on(viewer: Viewer, At(id): At<AskId>) -> Result<Response, PageError> {
    viewer.app.graft.go_on(viewer.id, id).await?;
    Ok(done(&format!("/pending/{id}"), "The held calls go on."))
}

/// Cancels the card's calls that have not been sent: one `call`, those of this call's `part`, or all.
async fn cancel(viewer: Viewer, At(id): At<AskId>, form: Fields) -> Result<Response, PageError> {
    let chosen: Option<AskId> = form.parsed("call")?;
    let own = find(&viewer, id).await?;
    let mut calls = viewer.read().calls_settled_with(&own).await?;
    if form.checked("part") {
        calls.retain(|ask| ask.part() == own.part());
    }
    let is_meant = |ask: &&Ask| chosen.is_none_or(|chosen| chosen == ask.id) && cards::can_cancel(ask, viewer.now());
    let unsent: Vec<_> = calls.iter().filter(is_meant).map(|ask| ask.id).collect();
    let notice = match viewer.app.graft.cancel_calls(viewer.id, &unsent).await? {
        0 => "Nothing was cancelled: no call was still waiting to be sent.".to_owned(),
        count => format!("Cancelled {}.", ui::count(count, "call")),
    };
    Ok(done(&format!("/pending/{id}"), &notice))
}

const NO_LONGER_OPEN: &str = "One of the ticked calls is no longer open, so none was answered. These are still open.";
