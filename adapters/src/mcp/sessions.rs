//! The sessions of the revisions before 2026-07-28.
//!
//! A session's id is signed together with its agent, and holds the client's name and whether it shows forms. So it
//! outlives a restart, works on any node and never expires. The database records only that a session has ended.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use graft_actors::AgentDoor;
use graft_domain::{AgentId, random_token};
use graft_storage::{Signal, StoreError};
use serde_json::Value;

use super::signals::{Listening, Signals};

pub(super) struct Sessions {
    door: AgentDoor,
    signals: Signals,
    /// This caches the live sessions, so that a call need not read the database. Each entry listens for its session's
    /// end.
    alive: Mutex<HashMap<Signal, Listening>>,
}

#[derive(Clone)]
pub(super) struct Session {
    nonce: String,
    pub(super) shows_forms: bool,
    pub(super) client_name: String,
}

impl Sessions {
    pub(super) fn new(door: AgentDoor, signals: Signals) -> Self {
        Self { door, signals, alive: Mutex::default() }
    }

    /// Makes a new `Mcp-Session-Id`.
    pub(super) fn begin(&self, agent: AgentId, shows_forms: bool, client_name: &str) -> String {
        let name: String = client_name.chars().filter(char::is_ascii_alphanumeric).take(NAME_CHARS).collect();
        let facts = format!("{}-{}-{name}", random_token(""), u8::from(shows_forms));
        format!("{facts}-{}", self.door.sign_session(agent, &facts))
    }

    /// The session, if `id` was given to this agent and has not been ended.
    pub(super) async fn find(&self, agent: AgentId, id: &str) -> Result<Option<Session>, StoreError> {
        let Some(session) = self.verify(agent, id) else { return Ok(None) };
        // With several nodes the database is always read, because another node's signal may be late or lost.
        if self.door.is_shared_by_nodes() {
            return Ok((!self.door.session_has_ended(&session.nonce).await?).then_some(session));
        }
        let end = session.end_signal();
        if self.alive().get(&end).is_some_and(|end| !end.was_heard()) {
            return Ok(Some(session));
        }
        let listening = self.signals.listen(end);
        if self.door.session_has_ended(&session.nonce).await? {
            return Ok(None);
        }
        let mut alive = self.alive();
        if alive.len() >= MOST_REMEMBERED {
            alive.clear();
        }
        alive.insert(end, listening);
        Ok(Some(session))
    }

    pub(super) async fn end(&self, session: &Session) -> Result<(), StoreError> {
        self.door.end_session(&session.nonce).await?;
        self.signals.send(session.end_signal()).await;
        Ok(())
    }

    fn verify(&self, agent: AgentId, id: &str) -> Option<Session> {
        let (facts, signature) = id.rsplit_once('-')?;
        let mut parts = facts.split('-');
        let nonce = parts.next()?.to_owned();
        let shows_forms = parts.next()? == "1";
        let client_name = parts.next().unwrap_or_default().to_owned();
        let genuine = self.door.verify_session(agent, facts, signature);
        genuine.then_some(Session { nonce, shows_forms, client_name })
    }

    fn alive(&self) -> MutexGuard<'_, HashMap<Signal, Listening>> {
        self.alive.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Session {
    pub(super) fn end_signal(&self) -> Signal {
        Signal::of(&["session ended", &self.nonce])
    }

    /// Returns a signal that is never sent. An open GET stream listens for it, so a listener shows that one is open.
    pub(super) fn stream_signal(&self) -> Signal {
        Signal::of(&["stream", &self.nonce])
    }

    /// Returns the signal that ends a request whose client has come back on a new stream.
    pub(super) fn drop_signal(&self, request: &Value) -> Signal {
        Signal::of(&["call dropped", &self.nonce, &request.to_string()])
    }

    pub(super) fn cancel_signal(&self, request: &Value) -> Signal {
        Signal::of(&["call cancelled", &self.nonce, &request.to_string()])
    }
}

/// Whether a client's capabilities include forms. Before there were modes, an empty `elicitation` meant forms.
pub(super) fn declares_forms(capabilities: &Value) -> bool {
    let declared = |mode| !capabilities["elicitation"][mode].is_null();
    capabilities["elicitation"].is_object() && (declared("form") || !declared("url"))
}

const NAME_CHARS: usize = 40;
const MOST_REMEMBERED: usize = 4096;

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn forms_are_declared_by_name_or_by_naming_no_mode() {
        for (elicitation, forms) in [
            (json!({}), true),
            (json!({"form": {}, "url": {}}), true),
            (json!({"url": {}}), false),
            (json!(null), false),
        ] {
            assert_eq!(declares_forms(&json!({"elicitation": elicitation})), forms, "{elicitation}");
        }
        assert!(!declares_forms(&json!("elicitation")));
    }
}
