//! Holds one connection's credential, refreshes its token, and stops its runs on a revoke.

use std::sync::Arc;

use graft_domain::{ConnectionId, Failure, Health, PersonId};
use ractor::ActorRef;
use tokio_util::sync::CancellationToken;

use super::change::store_change;
use super::message::{Access, ConnectionMessage};
use super::renew;
use super::unusable::{deleted, needs_credential, revoked};
use crate::error::Error;
use crate::supervisor::{Child, Reply};
use crate::system::System;

pub(crate) struct ConnectionActor {
    system: System,
    person: PersonId,
    id: ConnectionId,
    myself: ActorRef<ConnectionMessage>,
    /// This caches the credential, with the generation of the store in which it was read.
    known: Option<(u64, Arc<Access>)>,
    /// These calls wait for the one refresh in flight. The flag says whether the call could still use the old token.
    renewing: Vec<(Reply<Arc<Access>>, bool)>,
    runs: CancellationToken,
}

impl Child for ConnectionActor {
    type Key = (PersonId, ConnectionId);
    type Message = ConnectionMessage;

    type Context = System;

    fn new(system: System, (person, id): Self::Key, myself: ActorRef<ConnectionMessage>) -> Self {
        Self { system, person, id, myself, known: None, renewing: Vec::new(), runs: CancellationToken::new() }
    }

    async fn handle(&mut self, message: ConnectionMessage) {
        match message {
            ConnectionMessage::Access { rejected, reply } => self.access(rejected, reply).await,
            ConnectionMessage::Renewed(outcome) => self.renewed(outcome).await,
            ConnectionMessage::Runs(reply) => drop(reply.send(Ok(self.runs.clone()))),
            ConnectionMessage::Observed { credential_revision, rejected, reply } => {
                reply.send(self.observe(credential_revision, rejected).await).ok();
            }
            ConnectionMessage::Change(change, reply) => {
                let changed = store_change(&self.system, self.person, self.id, *change).await;
                self.read().await.ok();
                reply.send(changed).ok();
            }
            ConnectionMessage::Read => drop(self.read().await),
        }
    }
}

impl ConnectionActor {
    async fn read(&mut self) -> Result<Arc<Access>, Error> {
        let generation = self.system.store.generation();
        if let Some((_, access)) = self.known.as_ref().filter(|(known, _)| Some(*known) == generation) {
            return Ok(Arc::clone(access));
        }
        let found = self.system.store.read().connection_with_credential(self.person, self.id).await?;
        if found.as_ref().is_none_or(|(connection, _)| connection.health == Health::Revoked) {
            self.known = None;
            self.system.servers.forget(self.id);
            std::mem::take(&mut self.runs).cancel();
        }
        let (connection, credential) = found.ok_or_else(deleted)?;
        let mask = graft_proxy::Mask::of(&connection.setup.scheme, &credential);
        let access = Arc::new(Access { connection, credential, mask });
        self.known = generation.map(|generation| (generation, Arc::clone(&access)));
        Ok(access)
    }

    async fn usable(&mut self) -> Result<Arc<Access>, Error> {
        let access = self.read().await?;
        match access.connection.health {
            Health::Working | Health::NotTried | Health::Rejected => Ok(access),
            Health::NeedsReconnect => Err(needs_credential(&access.connection).into()),
            Health::Revoked => Err(revoked(&access.connection).into()),
        }
    }

    async fn access(&mut self, rejected: Option<u32>, reply: Reply<Arc<Access>>) {
        let access = match self.usable().await {
            Ok(access) => access,
            Err(error) => return drop(reply.send(Err(error))),
        };
        let now = self.system.now();
        let was_rejected = rejected == Some(access.connection.credential_revision);
        if !access.can_renew() || !(was_rejected || access.is_due(now)) {
            return drop(reply.send(Ok(access)));
        }
        self.renewing.push((reply, !was_rejected && access.is_live(now)));
        if self.renewing.len() == 1 {
            let system = self.system.clone();
            let myself = self.myself.clone();
            self.system.tasks.spawn(async move {
                // The refresh has a task of its own, so that the waiting calls get an error even if it panics.
                let outcome = tokio::spawn(renew::renew(system, access)).await.map_err(Failure::internal);
                myself.send_message(ConnectionMessage::Renewed(outcome.flatten())).ok();
            });
        }
    }

    async fn renewed(&mut self, outcome: Result<(), Failure>) {
        let usable = self.usable().await.map_err(Failure::from);
        for (reply, old_token_will_do) in std::mem::take(&mut self.renewing) {
            let access = match (&usable, &outcome) {
                (Ok(_), Err(failure)) if !old_token_will_do => Err(failure.clone()),
                _ => usable.clone(),
            };
            reply.send(access.map_err(Error::from)).ok();
        }
    }

    async fn observe(&self, credential_revision: u32, rejected: bool) -> Result<(), Error> {
        let mut tx = self.system.store.begin(self.person).await?;
        let mut connection = tx.read().connection(self.person, self.id).await?.ok_or(Error::NotFound("connection"))?;
        (connection.health, connection.health_note) = match (connection.health, rejected) {
            _ if connection.credential_revision != credential_revision => return Ok(()),
            (Health::Working | Health::NotTried, true) => {
                (Health::Rejected, Some("The vendor refused the credential.".to_owned()))
            }
            (Health::Rejected | Health::NotTried, false) => (Health::Working, None),
            _ => return Ok(()),
        };
        tx.put_connection(&connection).await?;
        Ok(tx.commit().await?)
    }
}
