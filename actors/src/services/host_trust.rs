//! What the admin needs to see before they allow a private host or pin a certificate.

use graft_domain::{PersonId, Setup};
use graft_proxy::Certificate;

use crate::error::Error;
use crate::handles::owner::OwnerHandle;

impl OwnerHandle {
    /// Returns the private origins that the admin must allow before a connection with these settings can be saved.
    pub async fn hosts_to_allow(&self, setup: &Setup) -> Vec<String> {
        self.system.proxy.hosts_to_allow(setup).await
    }

    /// Reads the certificate that a host shows. Only the admin may, since the host may be private.
    pub async fn certificate_of(&self, person: PersonId, host: &str) -> Result<Certificate, Error> {
        if !self.system.store.read().person(person).await?.is_some_and(|person| person.admin) {
            return Err(Error::Conflict("Only Graft's admin can look at a host's certificate and pin it.".to_owned()));
        }
        self.system.proxy.certificate_of(host).await.map_err(|failure| Error::invalid("host", failure.message))
    }
}
