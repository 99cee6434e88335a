//! What an adapter needs in order to outlive a restart and to run on several nodes: a stored state, and leases.

use std::time::Duration;

use graft_domain::PersonId;
use graft_storage::StoreError;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::handles::channel::ChannelHandle;

impl ChannelHandle {
    /// Changes what an adapter remembers for a person, under that person's lock. If `change` fails, nothing is stored.
    ///
    /// The state is sealed, is read with `Reader::adapter_state`, and is deleted when the account is disabled.
    pub async fn change_state<T: Serialize + DeserializeOwned + Send + Sync, R: Send>(
        &self,
        adapter: &str,
        person: PersonId,
        change: impl FnOnce(&mut Option<T>) -> Result<R, Error> + Send,
    ) -> Result<R, Error> {
        let mut tx = self.system.store.begin(person).await?;
        tx.read().person(person).await?.filter(|person| !person.disabled).ok_or(Error::NotFound("person"))?;
        let mut state = tx.read().adapter_state(adapter, person).await?;
        let outcome = change(&mut state)?;
        tx.put_adapter_state(adapter, person, state.as_ref()).await?;
        tx.commit().await?;
        Ok(outcome)
    }

    /// Takes or extends the lease on work that only one node may do, and says whether this node holds it.
    pub async fn take_lease(&self, name: &str, span: Duration) -> Result<bool, StoreError> {
        self.system.store.take_lease(&format!("adapter {name}"), self.now(), span).await
    }

    /// Gives a lease up, so that another node need not wait for its end.
    pub async fn release_lease(&self, name: &str) -> Result<(), StoreError> {
        self.system.store.release_lease(&format!("adapter {name}")).await
    }
}
