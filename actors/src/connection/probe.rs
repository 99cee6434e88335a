//! Tests a credential with one read, which is sent in the same way as a tool's.

use std::time::Duration;

use graft_domain::{Connection, ConnectionId, Credential, Failure, Health, PersonId, Reason, Scheme};
use graft_proxy::{CheckedRead, Mask, Recipe, Verdict};

use super::access::credential_for;
use super::message::{Access, ConnectionMessage};
use super::test_request::Probe;
use crate::error::Error;
use crate::handles::owner::OwnerHandle;
use crate::system::System;
use crate::upstream::refresh::refresh_for_owner;

/// What a test of a connection found.
#[derive(Clone, Debug)]
pub struct Tested {
    /// The vendor answered with a success.
    pub ok: bool,
    /// This is absent when no reply came.
    pub status: Option<u16>,
    /// This sums up the test in Graft's own words, not the vendor's.
    pub message: String,
    /// The start of the vendor's reply, masked.
    pub excerpt: Option<String>,
}

impl OwnerHandle {
    /// Sends a GET for a path under the primary host, or without a path the recipe's test request. The connection's
    /// health follows what the answer shows of the credential. An MCP server is asked for its tools instead.
    pub async fn test_connection(&self, person: PersonId, id: ConnectionId, path: &str) -> Result<Tested, Error> {
        let connection = self.system.store.read().connection(person, id).await?.ok_or(Error::NotFound("connection"))?;
        if connection.setup.mcp_url.is_some() {
            return Ok(match refresh_for_owner(&self.system, &connection).await {
                Ok(()) => {
                    Tested { ok: true, status: Some(200), ..unanswered("The MCP server listed its tools.".to_owned()) }
                }
                Err(failure) => unanswered(in_owners_words(&connection, failure)),
            });
        }
        let probe = match (path.trim(), Recipe::followed_by(&connection.setup)) {
            ("", Some(recipe)) => Probe::Recipe(&recipe.test),
            (path, _) => Probe::Path(path),
        };
        let read = probe.checked(&connection)?;
        let tested = test_stored(&self.system, &connection, probe, read);
        Ok(match tokio::time::timeout(self.system.settings.run_timeout.min(TEST_TIMEOUT), tested).await {
            Ok(Ok(tested)) => tested,
            Ok(Err(failure)) => unanswered(in_owners_words(&connection, failure)),
            Err(_) => unanswered("The vendor did not answer in time.".to_owned()),
        })
    }
}

async fn test_stored(
    system: &System,
    connection: &Connection,
    probe: Probe<'_>,
    read: CheckedRead,
) -> Result<Tested, Failure> {
    let mut access = credential_for(system, connection, None).await?;
    let mut reply = system.proxy.send_read(read.clone(), &access.credential, &access.mask, &mut ()).await?;
    if reply.status == 401 && access.can_renew() {
        access = credential_for(system, connection, Some(access.connection.credential_revision)).await?;
        reply = system.proxy.send_read(read, &access.credential, &access.mask, &mut ()).await?;
    }
    let verdict = probe.verdict(&connection.setup, &reply);
    let is_public = verdict == Verdict::Accepted && answers_anyone(system, connection, probe).await;
    if verdict != Verdict::Unknown && !is_public {
        record(system, &access, verdict).await?;
    }
    let meaning = match (&reply.foreign_redirect, verdict) {
        (Some(host), _) => format!(" It redirects to {host}, a host that this connection lacks."),
        (None, Verdict::Accepted) if is_public => format!(" It does so without the credential too: {TRY_ANOTHER}"),
        (None, Verdict::Accepted) if reply.status >= 300 => " Only a working credential gets that answer.".to_owned(),
        (None, Verdict::Accepted) => String::new(),
        (None, Verdict::Refused) if reply.status < 300 => " Its reply says that it refuses the credential.".to_owned(),
        (None, Verdict::Refused) => " It does not accept the credential for that path.".to_owned(),
        (None, Verdict::Unknown) => format!(" That says little about the credential: {TRY_ANOTHER}"),
    };
    let start = String::from_utf8_lossy(&reply.body[..reply.body.len().min(EXCERPT_BYTES)]);
    Ok(Tested {
        ok: verdict == Verdict::Accepted,
        status: Some(reply.status),
        message: format!("The vendor answered {}.{meaning}", reply.status),
        excerpt: Some(start.trim().to_owned()).filter(|text| !text.is_empty() && !text.contains('\0')),
    })
}

/// Whether a path that answered also does so without the credential. It is tried only if the health depends on it.
async fn answers_anyone(system: &System, connection: &Connection, probe: Probe<'_>) -> bool {
    if matches!(probe, Probe::Recipe(_))
        || connection.health == Health::Working
        || connection.setup.scheme == Scheme::None
    {
        return false;
    }
    let mut keyless = connection.clone();
    keyless.setup.scheme = Scheme::None;
    let Ok(read) = probe.checked(&keyless) else { return false };
    let sent = system.proxy.send_read(read, &Credential::default(), &Mask::default(), &mut ()).await;
    // A vendor may redirect strangers to a place that anyone can read.
    sent.is_ok_and(|reply| Verdict::of(&keyless.setup, &reply) == Verdict::Accepted && !reply.redirected)
}

async fn record(system: &System, access: &Access, verdict: Verdict) -> Result<(), Error> {
    let Connection { person_id, id, credential_revision, .. } = access.connection;
    let rejected = verdict == Verdict::Refused;
    system
        .connections
        .call((person_id, id), |reply| ConnectionMessage::Observed { credential_revision, rejected, reply })
        .await
}

fn unanswered(message: String) -> Tested {
    Tested { ok: false, status: None, message, excerpt: None }
}

/// Rewords for the owner the failures whose messages are written for an agent.
fn in_owners_words(connection: &Connection, failure: Failure) -> String {
    match failure.reason {
        Reason::ConnectionRevoked => format!("{} is revoked, so nothing was sent.", connection.setup.display_name),
        Reason::CredentialNeeded
            if connection.health != Health::NeedsReconnect && connection.setup.mcp_url.is_some() =>
        {
            "The MCP server does not accept the credential.".to_owned()
        }
        Reason::CredentialNeeded => "The connection has no working credential, so nothing was sent.".to_owned(),
        _ => failure.message,
    }
}

const TRY_ANOTHER: &str = "try a path that needs one, such as /user.";
const EXCERPT_BYTES: usize = 600;
const TEST_TIMEOUT: Duration = Duration::from_secs(15);
