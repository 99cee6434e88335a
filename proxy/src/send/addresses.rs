//! Checks a proposal's hosts by their addresses, and by who may allow a private one.

use graft_domain::{Failure, Reason, Setup};
use serde::Serialize;
use url::Url;

use crate::hosts::{BlockReason, BlockedHost, HostRules, SIGN_IN_FIELD, addresses, origin, parse_url};
use crate::{Invalid, Proposal, Proxy};

/// Who proposes a connection's settings. Only the admin allows a private host or pins a certificate.
#[derive(Clone, Copy, Debug)]
pub enum Proposer<'a> {
    /// The agent of an admin may name a private host, which stays out of reach until its card allows it.
    Agent {
        owner_is_admin: bool,
    },
    Admin,
    /// Another person may keep what the admin accepted for the connection `before`.
    Member {
        before: Option<&'a Setup>,
    },
}

/// The certificate that a host shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Certificate {
    pub origin: String,
    /// Its SHA-256, in hex.
    pub fingerprint: String,
    /// Whether the system trusts it for this host, so that it needs no pin.
    pub is_trusted: bool,
}

impl Proxy {
    /// Returns a proposal's settings in their normal form, if its hosts may be reached. A name that does not resolve
    /// passes, since every dial is checked again.
    pub async fn check_proposal(&self, proposal: &Proposal, proposer: Proposer<'_>) -> Result<Setup, Invalid> {
        let setup = proposal.check(&self.rules().proposing())?;
        match proposer {
            Proposer::Admin => {}
            Proposer::Agent { .. } if !setup.effects.is_empty() => {
                return Err(Invalid::input("effects", "Only the owner sets `effects`, on the connection's page."));
            }
            Proposer::Agent { .. } if setup.trust_hints => {
                return Err(Invalid::input(
                    "trustHints",
                    "Only the owner sets `trustHints`, on the connection's page.",
                ));
            }
            Proposer::Agent { .. } => refuse_new_trust(&setup, &Setup::default())?,
            Proposer::Member { before } => refuse_new_trust(&setup, before.unwrap_or(&Setup::default()))?,
        }
        match (self.private_addresses(&setup).await?.first(), proposer) {
            (None, _) | (_, Proposer::Agent { owner_is_admin: true }) => Ok(setup),
            (Some((_, url)), Proposer::Admin) => Err(Invalid::host("privateHosts", &BlockedHost::private(url))),
            (Some((field, url)), _) => Err(Invalid::host(field, &BlockedHost::private(url))),
        }
    }

    /// Returns the origins of a setup that are private, and that neither the setup nor the operator's setting allows.
    pub async fn hosts_to_allow(&self, setup: &Setup) -> Vec<String> {
        let private = self.private_addresses(setup).await.unwrap_or_default();
        let mut origins: Vec<_> = private.iter().map(|(_, url)| origin(url)).collect();
        origins.sort();
        origins.dedup();
        origins
    }

    /// Reads a host's certificate, and sends it no request. The host may be private, so this is for the admin alone.
    pub async fn certificate_of(&self, host: &str) -> Result<Certificate, Failure> {
        let invalid = |fault: &str| Failure::new(Reason::InputInvalid, format!("The host {fault}."));
        let full = if host.contains("://") { host.to_owned() } else { format!("https://{}", host.trim()) };
        let url = parse_url(&full).map_err(invalid)?;
        if url.scheme() != "https" {
            return Err(invalid("has no certificate, since it is not an https:// address"));
        }
        let found = self.0.dialer.inspect_certificate(&url).await;
        let (fingerprint, is_trusted) = found.map_err(|error| error.into_failure(false))?;
        Ok(Certificate { origin: origin(&url), fingerprint, is_trusted })
    }

    /// Returns the addresses that the admin has yet to allow, and fails on one that nobody can allow.
    async fn private_addresses(&self, setup: &Setup) -> Result<Vec<(&'static str, Url)>, Invalid> {
        let rules = &self.rules().for_setup(setup);
        let checks = addresses(setup).into_iter().map(|(field, url)| async move {
            if field == SIGN_IN_FIELD && rules.check_url(&url).is_ok() {
                return Ok(None);
            }
            let is_private =
                self.needs_allowing(rules, &url).await.map_err(|blocked| Invalid::host(field, &blocked))?;
            Ok::<_, Invalid>(is_private.then_some((field, url)))
        });
        Ok(futures_util::future::try_join_all(checks).await?.into_iter().flatten().collect())
    }

    async fn needs_allowing(&self, rules: &HostRules, url: &Url) -> Result<bool, BlockedHost> {
        let dialer = &self.0.dialer;
        let Err(blocked) = dialer.check_addresses(rules, url).await else { return Ok(false) };
        let is_private = match blocked.reason {
            BlockReason::Private => true,
            // Plain HTTP is offered to the admin only for a name that leads into a private network.
            BlockReason::PlainHttp => dialer.resolves_privately(url).await,
            _ => false,
        };
        if !is_private {
            return Err(blocked);
        }
        dialer.check_addresses(&rules.proposing(), url).await.map(|_| true)
    }
}

fn refuse_new_trust(setup: &Setup, before: &Setup) -> Result<(), Invalid> {
    let field = if setup.private_hosts.iter().any(|host| !before.private_hosts.contains(host)) {
        "privateHosts"
    } else if setup.pinned_certificates.iter().any(|(host, pin)| before.pinned_certificates.get(host) != Some(pin)) {
        "pinnedCertificates"
    } else {
        return Ok(());
    };
    Err(Invalid::host(field, &format!("Only Graft's admin can set `{field}`, on the card or the connection's page.")))
}
