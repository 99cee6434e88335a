//! Checks proposals by who makes them, since only the admin allows a private host or pins a certificate.

use graft_domain::{Failure, PersonId, Setup};
use graft_proxy::{Certificate, Proposal, Proposer};
use graft_storage::StoreError;

use crate::error::Error;
use crate::handles::owner::OwnerHandle;
use crate::system::System;

/// Normalises an owner's settings, and checks that their hosts may be reached. An edit gives the settings `before` it.
pub(crate) async fn check_owners_proposal(
    system: &System,
    owner: PersonId,
    proposal: &Proposal,
    before: Option<&Setup>,
) -> Result<Setup, Error> {
    let proposer = if is_admin(system, owner).await? { Proposer::Admin } else { Proposer::Member { before } };
    Ok(system.proxy.check_proposal(proposal, proposer).await?)
}

/// Normalises what an agent of this owner proposes. The result is only for a card: it may name a private host.
pub(crate) async fn check_agents_proposal(
    system: &System,
    owner: PersonId,
    proposal: &Proposal,
) -> Result<Setup, Failure> {
    let proposer = Proposer::Agent { owner_is_admin: is_admin(system, owner).await? };
    Ok(system.proxy.check_proposal(proposal, proposer).await?)
}

impl OwnerHandle {
    /// Returns the private origins that the admin must allow before a connection with these settings can be saved.
    pub async fn hosts_to_allow(&self, setup: &Setup) -> Vec<String> {
        self.system.proxy.hosts_to_allow(setup).await
    }

    /// Reads the certificate that a host shows. Only the admin may, since the host may be private.
    pub async fn certificate_of(&self, person: PersonId, host: &str) -> Result<Certificate, Error> {
        if !is_admin(&self.system, person).await? {
            return Err(Error::Conflict("Only Graft's admin can look at a host's certificate and pin it.".to_owned()));
        }
        self.system.proxy.certificate_of(host).await.map_err(|failure| Error::invalid("host", failure.message))
    }
}

pub(super) async fn is_admin(system: &System, person: PersonId) -> Result<bool, StoreError> {
    Ok(system.store.read().person(person).await?.is_some_and(|person| person.admin))
}
