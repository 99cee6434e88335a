//! An agent's requests for a connection, or for a new credential. The agent never sees a secret.

use graft_domain::{
    Agent, Ask, AskState, Connection, ConnectionId, Digest, Failure, Health, Question, Reason, Scheme, Setup,
};
use graft_proxy::Proposal;
use serde_json::json;

use super::route::{Account, Route, route, with_scopes};
use crate::agent::lookup::{connection_in_scope, live_agent};
use crate::agent::message::{AgentMessage, Raised};
use crate::ask::rows::{About, NewAsk};
use crate::error::Stop;
use crate::handles::agent::{AgentHandle, ROUNDS, unsettled};
use crate::services::host_trust::check_agents_proposal;

/// What an agent asks for.
enum Wanted {
    Connection { setup: Box<Setup>, account: Account },
    Credential { connection: ConnectionId, reason: Option<String> },
}

enum NextStep {
    Connected(Connection),
    Ask(About, Question),
}

impl AgentHandle {
    /// Returns a connection that fits the proposal, after asking the owner if that is needed.
    pub async fn request_connection(&self, proposal: Proposal) -> Result<Connection, Stop> {
        self.in_flight(|caller| async move {
            if proposal.new_account && proposal.display_name.is_none() {
                let message = "`newAccount` needs a `displayName` that tells the account apart, such as Work.";
                return Err(Failure::new(Reason::InputInvalid, message).into());
            }
            let setup = check_agents_proposal(&caller.system, caller.agent.person_id, &proposal).await?;
            // The links and the order of scopes are left out of the ask's key, since a model's retry often changes them.
            let key = Digest::of_json(&json!([
                "connect",
                Setup { docs_url: None, api_document: None, ..with_scopes(&setup, &[]) },
                proposal.new_account
            ]));
            let account = Account::meant_by(&proposal, &setup);
            caller.obtain_connection(key, &Wanted::Connection { setup: Box::new(setup), account }).await
        })
        .await
    }

    /// Asks the owner to enter a connection's credential again.
    pub async fn request_credential(
        &self,
        connection: ConnectionId,
        reason: Option<String>,
    ) -> Result<Connection, Stop> {
        let reason = reason
            .map(|text| text.trim().chars().take(REASON_CHARS).collect())
            .filter(|text: &String| !text.is_empty());
        self.in_flight(|caller| async move {
            let key = Digest::of_parts(["credential", &connection.to_string()]);
            caller.obtain_connection(key, &Wanted::Credential { connection, reason }).await
        })
        .await
    }

    async fn obtain_connection(&self, key: Digest, wanted: &Wanted) -> Result<Connection, Stop> {
        let until = self.wait_deadline();
        let mut released = None;
        for _ in 0..ROUNDS {
            let agent = live_agent(&mut self.system.store.clone(), self.agent.person_id, self.agent.id).await?;
            let answered = match released.take() {
                Some(ask) => Some(ask),
                None => self.system.store.read().untold_answer(agent.id, &key, self.system.now()).await?,
            };
            if let Some(ask) = answered
                && let Some(connection) = self.take_answer(&agent, &ask).await?
            {
                return Ok(connection);
            }
            let new = match self.next_step(&agent, &key, wanted).await? {
                NextStep::Connected(connection) => return Ok(connection),
                NextStep::Ask(about, question) => NewAsk { key: key.clone(), about, question },
            };
            let raise = |reply| AgentMessage::Raise(Box::new(new.clone()), reply);
            if let Raised::Open(ask) = self.system.agents.call((agent.person_id, agent.id), raise).await? {
                released = Some(Ask::clone(&*self.wait(*ask, until).await?));
            }
        }
        Err(unsettled().into())
    }

    /// Tells the agent of a settled ask, once. A yes counts only while the connection that it gave is usable.
    async fn take_answer(&self, agent: &Agent, ask: &Ask) -> Result<Option<Connection>, Stop> {
        let mut tx = self.system.store.begin(agent.person_id).await?;
        tx.mark_answers_told(agent.id, &ask.key).await?;
        tx.commit().await?;
        match (ask.state, ask.connection_id) {
            (AskState::Declined, _) => {
                Err(Stop::declined(ask, "The owner declined this request. Do not repeat it unless they say so."))
            }
            (AskState::Approved, Some(id)) if agent.scope.covers(id) => {
                let connection = self.system.store.read().connection(agent.person_id, id).await?;
                Ok(connection.filter(|connection| connection.health.may_work()))
            }
            _ => Ok(None),
        }
    }

    /// Finds the connection that the owner gave for this very proposal. They may have edited it, so that it no longer
    /// looks like what the agent proposes.
    async fn given_before<'a>(&self, key: &Digest, owned: &'a [Connection]) -> Result<Option<&'a Connection>, Stop> {
        let approved = self.system.store.read().approved_requests(self.agent.id, key).await?;
        let given = approved.iter().find(|ask| matches!(ask.question, Question::Connect { .. }));
        let given = given.and_then(|ask| ask.connection_id);
        Ok(owned.iter().find(|connection| Some(connection.id) == given && connection.health != Health::Revoked))
    }

    async fn next_step(&self, agent: &Agent, key: &Digest, wanted: &Wanted) -> Result<NextStep, Stop> {
        let about = |connection: &Connection| About::Connection(connection.clone());
        match wanted {
            Wanted::Credential { connection, reason } => {
                let connection = connection_in_scope(&mut self.system.store.clone(), agent, *connection).await?;
                if connection.setup.scheme == Scheme::None && connection.health != Health::Revoked {
                    let message = "This connection is keyless, so it has no credential to enter again. If the vendor needs one, \
                                   call request_connection with its scheme.";
                    return Err(Failure::new(Reason::InputInvalid, message).into());
                }
                Ok(NextStep::Ask(
                    about(&connection),
                    Question::Credential { reason: reason.clone(), added_scopes: Vec::new() },
                ))
            }
            Wanted::Connection { setup, account } => {
                let owned = self.system.store.read().connections(agent.person_id).await?;
                let route = match self.given_before(key, &owned).await? {
                    Some(given) => route(&given.setup, Account::Any, &agent.scope, std::slice::from_ref(given)),
                    None => route(setup, *account, &agent.scope, &owned),
                };
                // A widen card has no box with which to allow a private host, so that takes a connect card.
                let route = match route {
                    Route::Widen { connection, added_hosts } => {
                        let widened = Setup { hosts: added_hosts.clone(), ..connection.setup.clone() };
                        let is_public = self.system.proxy.hosts_to_allow(&widened).await.is_empty();
                        if is_public { Route::Widen { connection, added_hosts } } else { Route::Connect }
                    }
                    route => route,
                };
                Ok(match route {
                    Route::Connected(connection) => NextStep::Connected(connection.clone()),
                    Route::Scope(connection) => NextStep::Ask(about(connection), Question::Scope),
                    Route::Credential { connection, added_scopes } => {
                        NextStep::Ask(about(connection), Question::Credential { reason: None, added_scopes })
                    }
                    Route::Widen { connection, added_hosts } => {
                        NextStep::Ask(about(connection), Question::Widen { added_hosts })
                    }
                    Route::Connect => {
                        let pipedream_app = self.system.proxy.pipedream_app(setup).await;
                        let question = Question::Connect { pipedream_app, reused: false };
                        NextStep::Ask(About::Proposal(Setup::clone(setup)), question)
                    }
                })
            }
        }
    }
}

const REASON_CHARS: usize = 1000;
