//! What one authenticated agent can do.

use std::sync::Arc;

use graft_domain::{Agent, AgentAccess, AgentId, Ask, AskId, Failure, PersonId, Reason, Tool};
use graft_storage::StoreError;
use graft_toolbox::{Report, SourceFile};
use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;
use tracing::Instrument as _;

use crate::adapter::message::ReplyHandle;
use crate::agent::in_flight::{Admission, CallPlace, token_ended};
use crate::budget::Reservation;
use crate::error::Stop;
use crate::script::held::ScriptCall;
use crate::system::System;

/// One authenticated agent. Its operations end in a value or a [`Stop`].
///
/// It runs tools, and the rule decides whether they write:
///
/// ```no_run
/// # async fn example(agent: graft_actors::AgentHandle, call: graft_actors::Call) {
/// agent.run(call).await.ok();
/// # }
/// ```
///
/// It cannot answer an ask:
///
/// ```compile_fail,E0599
/// # async fn example(agent: graft_actors::AgentHandle, answer: graft_actors::Answer) {
/// agent.answer(answer).await.ok();
/// # }
/// ```
///
/// It leads to no other handle, nor to the store or the proxy:
///
/// ```compile_fail,E0616
/// # fn example(agent: graft_actors::AgentHandle) {
/// let _ = &agent.system;
/// # }
/// ```
///
/// Even with the proxy and a credential, a write cannot be sent as a read:
///
/// ```compile_fail,E0308
/// # async fn example(proxy: graft_proxy::Proxy, write: graft_proxy::CheckedWrite, key: graft_domain::Credential) {
/// proxy.send_read(write, &key, &Default::default(), &mut ()).await.ok();
/// # }
/// ```
///
/// And nothing but the rule makes the permit that a write needs:
///
/// ```compile_fail,E0451
/// # fn example(connection: graft_domain::ConnectionId) {
/// let _ = graft_domain::rule::WritePermit { connection };
/// # }
/// ```
#[derive(Clone)]
pub struct AgentHandle {
    pub(crate) system: System,
    pub(crate) agent: Arc<Agent>,
    pub(crate) admission: Arc<Admission>,
    pub(crate) cancelled: CancellationToken,
    pub(crate) reply: Arc<dyn ReplyHandle>,
    pub(crate) place: Option<Arc<CallPlace>>,
    /// This is set on the handle of a call that a script makes.
    pub(crate) script: Option<ScriptCall>,
}

impl AgentHandle {
    /// The agent's record, as it stood when its token was checked.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// The token or the OAuth grant that this handle was given for.
    pub fn access(&self) -> &AgentAccess {
        &self.admission.access
    }

    /// Returns a handle of the same agent for one call, whose client is reached through `reply`.
    ///
    /// Once `cancelled` fires, or the operation's future is dropped, the call stops waiting. A run that began
    /// finishes, and an ask stays open.
    pub fn for_call(&self, cancelled: CancellationToken, reply: Arc<dyn ReplyHandle>) -> Self {
        Self { cancelled, reply, ..self.clone() }
    }

    /// Counts `bytes` of a request against the agent's share of memory, until the permit is dropped.
    pub fn reserve_request_bytes(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.admission.in_flight.reserve_request_bytes(bytes)
    }

    /// Counts a piece of a request that is still arriving against the node's budget, until the value is dropped.
    pub fn reserve_upload(&self, bytes: usize) -> Option<Reservation> {
        self.system.budget.try_upload(self.agent.id, bytes)
    }

    /// Counts what a whole request will cost against the node's budget, until the value is dropped.
    pub fn reserve_input(&self, bytes: usize) -> Option<Reservation> {
        self.system.budget.try_input(self.agent.id, bytes)
    }

    /// Counts a stream against the agent's limit and the node's, until the value is dropped.
    pub fn reserve_stream(&self) -> Option<Reservation> {
        self.system.budget.try_stream(self.agent.id)
    }

    /// Returns a handle that counts as one of the agent's calls in flight, until its last clone is dropped.
    pub fn counted(mut self) -> Result<Self, Failure> {
        // A script's calls count as the script's one call, so that scripts cannot take the places that those need.
        if self.place.is_none() && self.script.is_none() {
            self.place = Some(Arc::new(self.admission.in_flight.admit_call()?));
        }
        Ok(self)
    }

    /// Leaves the call's place to another while this one only waits. Fails if too many of the agent's calls do.
    pub(crate) fn try_step_aside(&self) -> bool {
        self.place.as_ref().is_none_or(|place| place.try_step_aside())
    }

    /// Waits for a place again, before the call does more work.
    pub(crate) async fn step_back(&self) {
        if let Some(place) = &self.place {
            place.step_back().await;
        }
    }

    /// Reads an ask, if it is this agent's own.
    pub async fn ask(&self, id: AskId) -> Result<Option<Ask>, StoreError> {
        let ask = self.system.store.read().ask(self.agent.person_id, id).await?;
        Ok(ask.filter(|ask| ask.agent_id == self.agent.id))
    }

    /// The files of a tool's current version.
    pub async fn tool_source(&self, tool: &Tool) -> Result<Vec<SourceFile>, Failure> {
        self.system.toolbox.source(tool, tool.current.number).await
    }

    /// One page of a version's file, and the offset of the next page if there is one.
    pub async fn read_tool_file(
        &self,
        tool: &Tool,
        version: u32,
        file: &str,
        offset: usize,
    ) -> Result<(String, Option<usize>), Failure> {
        if self.system.store.read().version(tool, version).await?.is_none() {
            return Err(Failure::new(Reason::NotFound, format!("{} has no version {version}.", tool.wire_name())));
        }
        self.system.toolbox.read_file(tool, version, file, offset).await
    }

    /// Checks a module without publishing it.
    pub async fn check_tool(&self, files: Vec<SourceFile>, schema: Option<Value>) -> Result<Report, Stop> {
        self.in_flight(|caller| async move { Ok(caller.system.toolbox.check(files, schema.as_ref()).await?) }).await
    }

    /// The key of the agent's actor.
    pub(crate) fn key(&self) -> (PersonId, AgentId) {
        (self.agent.person_id, self.agent.id)
    }

    /// Runs a call in a task of its own, within the agent's limit: a client that hangs up must not cut off a write.
    pub(crate) async fn in_flight<T, F>(&self, call: impl FnOnce(Self) -> F) -> Result<T, Stop>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Stop>> + Send + 'static,
    {
        let caller = Self { cancelled: self.cancelled.child_token(), ..self.clone() }.counted()?;
        let place = caller.place.clone();
        let _cancel_if_dropped = caller.cancelled.clone().drop_guard();
        let call = Box::pin(call(caller).in_current_span());
        let task = self.system.tasks.spawn(async move {
            let _place = place;
            call.await
        });
        // The holder of a token that has ended gets no result, even of a read that is under way.
        let ended = self.admission.token_ended.run_until_cancelled(task).await.ok_or_else(token_ended)?;
        ended.map_err(Failure::internal)?
    }
}

pub(crate) fn cancelled() -> Failure {
    Failure::new(Reason::Cancelled, "The call was cancelled before it ran.")
}

/// Makes the failure for a call whose rows changed during each of its [`ROUNDS`] attempts.
pub(crate) fn unsettled() -> Failure {
    Failure::new(
        Reason::RateLimited,
        "The tool or its connection kept changing during this call. Nothing ran; call again.",
    )
}

/// One call is decided at most this many times, if its ask keeps closing or its rows keep changing.
pub(crate) const ROUNDS: usize = 8;
