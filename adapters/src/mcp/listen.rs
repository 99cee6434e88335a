//! The streams on which a client learns that its tools have changed, or how a call ended after its stream was cut.

use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use axum::response::sse::Event;
use futures_util::{StreamExt, stream};
use graft_actors::Reservation;
use graft_domain::{Agent, Digest};
use http::HeaderMap;
use tokio::sync::watch;

use super::card_replies::resume;
use super::client::{Client, VERSION};
use super::list_changes::FollowedList;
use super::refusal::HttpRefusal;
use super::{sse, tools};
use crate::headers::header;

pub(super) async fn get(client: Client, headers: &HeaderMap) -> Result<Response, HttpRefusal> {
    let session = client.session.clone().ok_or(HttpRefusal::Method)?;
    let last_event = header(headers, "last-event-id");
    if let Some(result) = resume(&client, last_event.unwrap_or_default()).await? {
        return Ok(sse::respond(stream::iter([result])));
    }
    let place = client.handle.reserve_stream().ok_or(HttpRefusal::TooManyStreams)?;
    let signals = client.endpoint.signals.clone();
    let end = signals.listen(session.end_signal());
    let open = signals.listen(session.stream_signal());
    let watch = ToolWatch::begin(client).await.ok_or(HttpRefusal::Internal)?;
    // An event's id is the digest of the list, so a client that comes back is told of what it missed.
    let first = match last_event {
        Some(last) if last != watch.listed.as_str() => watch.mark(sse::tools_changed()),
        _ if header(headers, VERSION).is_some_and(|version| version >= FIRST_PRIMED) => watch.mark(Event::default()),
        _ => Event::default().comment("listening"),
    };
    let changes = stream::unfold(watch, |mut watch| async move {
        watch.changed().await?;
        Some((watch.mark(sse::tools_changed()), watch))
    });
    let ended = async move {
        let _open = (open, place);
        end.heard().await;
    };
    Ok(sse::respond(stream::iter([first]).chain(changes).take_until(ended)))
}

/// The tool list as it was before a subscription was acknowledged, so that no change falls between the two.
#[derive(Clone)]
pub(super) struct Baseline {
    listed: Digest,
    _place: Arc<Reservation>,
}

impl Baseline {
    pub(super) async fn of(client: &Client) -> Result<Self, HttpRefusal> {
        let place = client.handle.reserve_stream().ok_or(HttpRefusal::TooManyStreams)?;
        let (_, listed) = read_list(client).await.ok_or(HttpRefusal::Internal)?;
        Ok(Self { listed, _place: Arc::new(place) })
    }
}

/// Follows one agent's tool list.
pub(super) struct ToolWatch {
    client: Client,
    list: Arc<FollowedList>,
    changes: watch::Receiver<u64>,
    listed: Digest,
}

impl ToolWatch {
    pub(super) async fn begin(client: Client) -> Option<Self> {
        let list = client.endpoint.lists.follow(client.handle.agent(), client.handle.access().clone());
        let changes = list.subscribe();
        let (agent, listed) = read_list(&client).await?;
        list.set_agent(agent);
        Some(Self { client, list, changes, listed })
    }

    pub(super) fn differs_from(&self, baseline: &Baseline) -> bool {
        self.listed != baseline.listed
    }

    /// Waits until the tool list changes. Returns `None` once the token or grant has ended, or Graft stops.
    pub(super) async fn changed(&mut self) -> Option<()> {
        loop {
            self.client.door().closing().run_until_cancelled(self.changes.changed()).await?.ok()?;
            // The future is boxed, so that an idle stream does not hold room for its state.
            let listed = Box::pin(self.list.digest(read_list(&self.client))).await?;
            if std::mem::replace(&mut self.listed, listed) != self.listed {
                return Some(());
            }
        }
    }

    fn mark(&self, event: Event) -> Event {
        event.id(self.listed.as_str()).retry(RETRY)
    }
}

/// The agent as it is now, and the digest of its tool list.
async fn read_list(client: &Client) -> Option<(Agent, Digest)> {
    let agent = client.door().authenticate_again(&client.handle).await.ok()??;
    let listed = tools::listed(&agent).await.ok()?;
    Some((agent.agent().clone(), Digest::of_parts(serde_json::to_vec(&listed))))
}

/// A client waits this long before it reconnects. It gives up after two tries, so the wait must outlast a restart.
const RETRY: Duration = Duration::from_secs(15);
/// From this revision on, a stream may start with an empty event. Earlier clients treat one as an error.
const FIRST_PRIMED: &str = "2025-11-25";
