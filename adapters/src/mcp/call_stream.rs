//! Sends cards and progress to a client while its call waits.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use axum::response::sse::Event;
use graft_actors::{ReplyHandle, WaitingCall};
use graft_domain::{Ask, AskId, ConnectionId};
use graft_storage::StoreError;
use serde_json::{Value, json};

use super::cards::ShownCard;
use super::client::Context;
use super::{cards, sse};

/// The handle that each MCP call waits with.
pub struct CallStream {
    context: Context,
    route: Route,
    client_name: String,
    request: Value,
    progress: Option<(Value, AtomicU32)>,
    shown: Mutex<Vec<ShownCard>>,
    account: OnceLock<(ConnectionId, String)>,
}

/// How an ask reaches this call's client.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// The card is sent as a request on the call's stream, and the call waits for the reply.
    Request,
    /// The card is the call's result, and the reply comes when the client retries the call.
    InputRequest,
    /// The call returns a link after the usual wait.
    Link,
    /// The call returns a link at once, because the client has had its card and brought no answer.
    LinkAtOnce,
}

impl CallStream {
    pub(super) fn new(
        context: Context,
        route: Route,
        client_name: String,
        request: Value,
        progress_token: Option<Value>,
    ) -> Self {
        let progress = progress_token.map(|token| (token, AtomicU32::new(1)));
        Self { context, route, client_name, request, progress, shown: Mutex::default(), account: OnceLock::new() }
    }

    /// Returns the name that the client gives itself, which is empty if it gave none.
    pub fn client_name(&self) -> &str {
        &self.client_name
    }

    /// Whether the client shows forms.
    pub fn shows_cards(&self) -> bool {
        matches!(self.route, Route::Request | Route::InputRequest)
    }

    /// Puts a card before the client. Its reply goes to the adapter of `channel`.
    pub fn show_card(
        &self,
        channel: &'static str,
        ask: AskId,
        text: String,
        call: WaitingCall,
    ) -> Result<(), StoreError> {
        let client = &self.context.client;
        let script = call.script.as_ref().map(|script| script.id);
        let shown = ShownCard { channel, ask, script, id: cards::issue(client, channel, (ask, script), "")?, text };
        if self.route == Route::Request {
            // A call waits on one ask at a time, so the ask of its last card has ended.
            self.take_shown().iter().for_each(|last| self.send(cards::withdrawal(last, "The ask has lapsed.")));
            let dismissed = client.endpoint.signals.listen(cards::dismissal(&shown.id));
            let over = self.context.over.clone();
            self.send(cards::request(client, &shown, &self.request)?);
            tokio::spawn(over.run_until_cancelled_owned(async move {
                dismissed.heard().await;
                call.end();
            }));
            self.keep(shown);
        } else {
            self.keep(shown);
            call.end();
        }
        Ok(())
    }

    /// Sends a progress message, if the client asked for progress.
    pub fn report_progress(&self, message: &str) {
        if let Some((token, count)) = &self.progress {
            let progress = count.fetch_add(1, Ordering::Relaxed);
            let params = json!({"progressToken": token, "progress": progress, "message": message});
            self.send(sse::notification("notifications/progress", params));
        }
    }

    /// Tells a session that has no stream open here that this call changed its tools.
    pub(super) fn tools_changed(&self) {
        let client = &self.context.client;
        if client.session.as_ref().is_some_and(|session| !client.endpoint.signals.has_listener(session.stream_signal()))
        {
            self.send(sse::tools_changed());
        }
    }

    /// The account that the call went to, if its result must name it.
    pub(super) fn account(&self) -> Option<&(ConnectionId, String)> {
        self.account.get()
    }

    pub(super) fn take_shown(&self) -> Vec<ShownCard> {
        std::mem::take(&mut self.shown.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn send(&self, event: Event) {
        if let Some(outbox) = &self.context.outbox {
            outbox.send(event).ok();
        }
    }

    fn keep(&self, shown: ShownCard) {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner).push(shown);
    }
}

impl ReplyHandle for CallStream {
    fn patience(&self, _: &Ask) -> Option<Duration> {
        (self.route == Route::LinkAtOnce).then_some(Duration::ZERO)
    }

    fn was_cancelled_by_client(&self) -> bool {
        self.context.cancelled.is_cancelled()
    }

    fn name_account(&self, connection: ConnectionId, display_name: &str) {
        self.account.get_or_init(|| (connection, display_name.to_owned()));
    }
}
