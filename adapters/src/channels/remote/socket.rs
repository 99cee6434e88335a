//! Graft's end of one remote adapter's WebSocket.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use graft_actors::ChannelHandle;
use graft_domain::text::one_line;
use graft_domain::{Ask, AskId, AskState, Channel, Digest};
use graft_storage::{AskFilter, Change, StoreError};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use serde_json::json;
use tokio::time::{Instant, interval_at, timeout};

use super::frames::{CHANNEL, Offered, ToAdapter, ToGraft, VERSION};
use crate::channels::hub::{Hub, Push};
use crate::channels::remote::presence::Presence;
use crate::desk::Desk;
use crate::headers::bearer;
use crate::hosts::AllowedHosts;

pub(super) async fn upgrade(
    State((hub, presence, graft, allowed_hosts)): State<(Hub, Presence, ChannelHandle, AllowedHosts)>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    if let Err(cause) = allowed_hosts.check(&headers) {
        return problem(StatusCode::FORBIDDEN, &cause);
    }
    let token = Digest::of_token(bearer(&headers).unwrap_or_default());
    let (channel, upgrade) = match (holder(&graft, &token).await, upgrade) {
        (Ok(Some(channel)), Ok(upgrade)) => (channel, upgrade),
        (Ok(Some(_)), Err(_)) => return problem(StatusCode::BAD_REQUEST, "This route is a WebSocket."),
        (Ok(None), _) => return problem(StatusCode::UNAUTHORIZED, NEEDS_TOKEN),
        (Err(error), _) => {
            tracing::error!(%error, "a remote adapter's token could not be checked");
            return problem(StatusCode::SERVICE_UNAVAILABLE, "Graft cannot check the token now.");
        }
    };
    upgrade.max_message_size(MOST_BYTES).max_frame_size(MOST_BYTES).on_upgrade(move |socket| async move {
        let _connected = presence.enter(channel.id);
        let limits = channel.clone();
        let desk = Desk::new(graft, CHANNEL, move |ask| limits.covers(ask.person_id, ask.agent_id));
        let mut peer = Socket { socket, desk, channel, token, offered: HashSet::new() };
        let Err(end) = peer.serve(&hub).await;
        peer.close(end).await;
    })
}

/// The remote adapter that holds this token, unless its owner is disabled.
async fn holder(graft: &ChannelHandle, token: &Digest) -> Result<Option<Channel>, StoreError> {
    let Some(channel) = graft.read().channel_by_token(token).await? else { return Ok(None) };
    Ok(graft.read().person(channel.person_id).await?.filter(|person| !person.disabled).map(|_| channel))
}

struct Socket {
    socket: WebSocket,
    desk: Desk,
    channel: Channel,
    token: Digest,
    /// The open asks that this socket has been sent.
    offered: HashSet<AskId>,
}

/// Why a socket ends.
enum End {
    Gone,
    /// Connecting again will help.
    ComeBack,
    Refused(String),
}

impl From<StoreError> for End {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "a remote adapter was dropped");
        Self::ComeBack
    }
}

impl Socket {
    async fn serve(&mut self, hub: &Hub) -> Result<std::convert::Infallible, End> {
        self.greet().await?;
        let graft = self.desk.graft().clone();
        // Both are subscribed before the reads, so that nothing falls between.
        let mut pushes = hub.subscribe(self.channel.person_id);
        let mut feed = graft.feed();
        self.check_token().await?;
        self.sync().await?;
        let mut pings = interval_at(Instant::now() + PING_EVERY, PING_EVERY);
        loop {
            tokio::select! {
                frame = receive(&mut self.socket) => self.take(frame?).await?,
                push = pushes.next() => match push.ok_or(End::ComeBack)? {
                    Push::Ask(ask) => self.tell(ask).await?,
                    Push::Missed => self.sync().await?,
                    Push::Call(_) | Push::Approvals(_) | Push::Job(_) | Push::Connection(_) => {}
                },
                change = feed.next() => match change.ok_or(End::ComeBack)? {
                    Change::Channels(person) | Change::Person(person) if person != self.channel.person_id => {}
                    Change::Channels(_) | Change::Person(_) | Change::Missed => self.check_token().await?,
                    _ => {}
                },
                _ = pings.tick() => self.send_message(Message::Ping(Default::default())).await?,
                () = graft.closing().cancelled() => return Err(End::ComeBack),
            }
        }
    }

    async fn greet(&mut self) -> Result<(), End> {
        match timeout(LONGEST_WAIT, receive(&mut self.socket)).await {
            Ok(Ok(Ok(ToGraft::Hello { version }))) if version >= VERSION => {
                self.send(&ToAdapter::Hello { version: VERSION }).await
            }
            Ok(Err(end)) => Err(end),
            _ => Err(End::Refused(format!(r#"The first frame must be {{"type":"hello","version":{VERSION}}}."#))),
        }
    }

    async fn sync(&mut self) -> Result<(), End> {
        let graft = self.desk.graft().clone();
        let mut open = Vec::new();
        let mut filter = AskFilter::open();
        loop {
            let page = graft.read().asks(self.channel.person_id, filter, PAGE).await?;
            open.extend(page.items.into_iter().filter(|ask| self.desk.applies(ask) && ask.is_open(graft.now())));
            let Some(next) = page.next else { break };
            filter.before = Some(next);
        }
        let ids: Vec<_> = open.iter().rev().map(|ask| ask.id).collect();
        for ask in open.into_iter().rev() {
            self.tell(Arc::new(ask)).await?;
        }
        self.offered = ids.iter().copied().collect();
        self.send(&ToAdapter::Synced { open: ids }).await
    }

    async fn tell(&mut self, ask: Arc<Ask>) -> Result<(), End> {
        let id = ask.id;
        let state = ask.state;
        if !self.desk.applies(&ask) {
            Ok(())
        } else if state != AskState::Open {
            self.offered.remove(&id);
            let channel = ask.settlement.as_ref().and_then(|settlement| settlement.channel.clone());
            self.send(&ToAdapter::Settled { id, state, channel }).await
        } else if self.offered.insert(id) {
            self.send(&ToAdapter::Offer(Box::new(Offered::from(&self.desk.offer(ask))))).await
        } else {
            Ok(())
        }
    }

    async fn take(&mut self, frame: Result<ToGraft, String>) -> Result<(), End> {
        let reply = match frame {
            Ok(ToGraft::Answer { id, allow, note, once }) => {
                self.check_token().await?;
                let result = match once {
                    Some(true) => self.desk.answer_once(id, allow, note.as_deref()).await,
                    Some(false) | None => self.desk.answer(id, allow, note.as_deref()).await,
                };
                ToAdapter::Ack { id, result }
            }
            Ok(ToGraft::Hello { .. }) => ToAdapter::Hello { version: VERSION },
            Err(fault) => ToAdapter::Error { message: format!("This frame was not used: {}", one_line(&fault, 300)) },
        };
        self.send(&reply).await
    }

    async fn check_token(&mut self) -> Result<(), End> {
        let holder = holder(self.desk.graft(), &self.token).await?;
        holder.map(drop).ok_or_else(|| End::Refused("This token was removed.".to_owned()))
    }

    async fn close(mut self, end: End) {
        let code = match end {
            End::Gone => return,
            End::ComeBack => close_code::RESTART,
            End::Refused(message) => {
                self.send(&ToAdapter::Error { message }).await.ok();
                close_code::POLICY
            }
        };
        self.send_message(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await.ok();
    }

    async fn send(&mut self, frame: &ToAdapter) -> Result<(), End> {
        self.send_message(Message::text(json!(frame).to_string())).await
    }

    /// An adapter that stops reading is dropped. It misses nothing, since it gets the whole set when it comes back.
    async fn send_message(&mut self, message: Message) -> Result<(), End> {
        timeout(LONGEST_WAIT, self.socket.send(message)).await.ok().and_then(Result::ok).ok_or(End::Gone)
    }
}

/// The next frame, or what is wrong with it.
async fn receive(socket: &mut WebSocket) -> Result<Result<ToGraft, String>, End> {
    loop {
        match socket.recv().await.and_then(Result::ok).ok_or(End::Gone)? {
            message @ (Message::Text(_) | Message::Binary(_)) => {
                return Ok(serde_json::from_slice(&message.into_data()).map_err(|fault| fault.to_string()));
            }
            // Reading on after a close sends its echo.
            Message::Close(_) | Message::Ping(_) | Message::Pong(_) => {}
        }
    }
}

fn problem(status: StatusCode, detail: &str) -> Response {
    let problem = json!({"title": status.canonical_reason(), "status": status.as_u16(), "detail": detail});
    (status, [(CONTENT_TYPE, "application/problem+json")], Json(problem)).into_response()
}

const NEEDS_TOKEN: &str = "This needs a remote adapter's token: send `Authorization: Bearer` with one from the \
    console's Channels page. No other token works here.";
const MOST_BYTES: usize = 64 << 10;
const PAGE: usize = 200;
const PING_EVERY: Duration = Duration::from_secs(15);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
