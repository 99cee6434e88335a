//! Setting where an agent is woken, and what a channel needs in order to wake it.

use graft_domain::{AgentId, AskId, Delivery, Failure, PersonId, Timestamp, Wake, WakeTarget};
use graft_proxy::Reply;
use graft_storage::{StoreError, WakeState};
use secrecy::ExposeSecret;

use super::host_trust::is_admin;
use super::notice_target::{check_host, checked_token, parse_url};
use crate::error::Error;
use crate::handles::channel::ChannelHandle;
use crate::handles::owner::OwnerHandle;

/// A wake whose URL and secret may be stored.
pub struct CheckedWake(Wake, WakeTarget);

impl OwnerHandle {
    /// Checks a wake as its owner typed it. A harness is mostly on Graft's own machine, so the admin may name a private
    /// address. Anyone else would gain a way into the server's network.
    pub async fn check_wake(&self, person: PersonId, agent: AgentId, typed: &WakeTarget) -> Result<CheckedWake, Error> {
        let url = parse_url(&typed.url, "http://127.0.0.1:8644/webhooks/graft")?;
        let secret = checked_token("secret", &typed.secret)?;
        let secret = secret.ok_or_else(|| Error::invalid("secret", "Enter the secret that the harness expects."))?;
        let private_hosts = check_host(&self.system, &url, is_admin(&self.system, person).await?).await?;
        let wake =
            Wake { agent_id: agent, person_id: person, origin: url.origin().ascii_serialization(), private_hosts };
        Ok(CheckedWake(wake, WakeTarget { url: url.as_str().into(), secret }))
    }

    pub async fn set_wake(&self, CheckedWake(wake, target): CheckedWake) -> Result<(), Error> {
        let mut tx = self.system.store.begin(wake.person_id).await?;
        let agent = tx.read().agent(wake.person_id, wake.agent_id).await?.ok_or(Error::NotFound("agent"))?;
        if agent.revoked_at.is_some() {
            return Err(Error::Conflict("This agent is revoked.".to_owned()));
        }
        tx.put_wake(&wake, &target).await?;
        Ok(tx.commit().await?)
    }

    pub async fn remove_wake(&self, person: PersonId, agent: AgentId) -> Result<(), Error> {
        let mut tx = self.system.store.begin(person).await?;
        tx.read().agent(person, agent).await?.ok_or(Error::NotFound("agent"))?;
        tx.delete_wake(agent).await?;
        Ok(tx.commit().await?)
    }
}

impl ChannelHandle {
    /// Posts to an agent's harness, which may be on the private address that was allowed for it.
    pub async fn post_wake(
        &self,
        wake: &Wake,
        target: &WakeTarget,
        headers: Vec<(String, String)>,
        body: String,
    ) -> Result<Reply, Failure> {
        self.system.proxy.post_notice(target.url.expose_secret(), &wake.private_hosts, headers, body.into()).await
    }

    /// Claims the next try until `until`, unless a node has begun or ended one since `seen` was read.
    pub async fn take_wake(&self, seen: &WakeState, until: Timestamp) -> Result<bool, StoreError> {
        self.system.store.take_wake(seen, until).await
    }

    /// Stores how a try ended. Without `retry_at`, its asks are no longer owed.
    pub async fn end_wake(
        &self,
        wake: &Wake,
        asks: &[AskId],
        delivery: &Delivery,
        retry_at: Option<Timestamp>,
    ) -> Result<(), StoreError> {
        self.system.store.end_wake(wake, asks, delivery, retry_at).await
    }

    /// Stores how a test ended.
    pub async fn end_wake_test(&self, wake: &Wake, delivery: &Delivery) -> Result<(), StoreError> {
        self.system.store.end_wake_test(wake, delivery).await
    }

    /// Notes that these asks need no wake after all.
    pub async fn forget_owed_asks(&self, wake: &Wake, asks: &[AskId]) -> Result<(), StoreError> {
        self.system.store.forget_owed_asks(wake, asks).await
    }
}
