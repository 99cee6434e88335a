//! Keeps a result that is too long for one reply, and reads it back for the same agent.

use graft_domain::{Failure, Reason, ResultId};
use graft_proxy::off_runtime;

use crate::handles::agent::AgentHandle;

impl AgentHandle {
    /// It takes no room in the budget, because a large result comes with its own.
    pub async fn keep_result(&self, id: ResultId, json: String) -> Result<(), Failure> {
        let store = self.system.store.clone();
        let person = self.agent.person_id;
        let sealed = off_runtime(json.len(), move || store.seal_result(person, id, &json)).await?;
        let mut tx = self.system.store.begin(person).await?;
        // A token's results end with it, so none is added once it has ended.
        if tx.read().agent_by_access(&self.admission.access, self.system.now()).await?.is_some() {
            tx.put_kept_result(&self.agent, sealed, self.system.now()).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Gives what `read` makes of a kept result's JSON.
    pub async fn read_kept_result<T: Send + 'static>(
        &self,
        id: ResultId,
        read: impl FnOnce(String) -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let store = &self.system.store;
        let bytes = store.read().kept_result_bytes(self.agent.id, id).await?;
        let _room = self.system.budget.result(Some(self.agent.id), bytes).await;
        let json = store.read().kept_result(&self.agent, id, self.system.now()).await?;
        let json = json.ok_or_else(|| Failure::new(Reason::NotFound, GONE))?;
        Ok(off_runtime(bytes, move || read(json)).await)
    }
}

const GONE: &str = "This agent has no result with that resultId. A result is kept for 24 h, or until newer ones need \
    its room. If it came from a read, make that call again.";
