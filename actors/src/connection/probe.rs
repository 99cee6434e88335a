//! Tests a credential with one read, which is sent in the same way as a tool's.

use std::time::Duration;

use graft_domain::{Connection, ConnectionId, Credential, Failure, Health, PersonId, Reason, Scheme, Setup};
use graft_proxy::{CheckedRead, CheckedRequest, Mask, Reach, Recipe, Reply, Request, TestRequest, Verdict};

use super::access::credential_for;
use super::message::{Access, ConnectionMessage};
use crate::error::Error;
use crate::handles::owner::OwnerHandle;
use crate::system::System;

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
    /// health follows what the answer shows of the credential.
    pub async fn test_connection(&self, person: PersonId, id: ConnectionId, path: &str) -> Result<Tested, Error> {
        let connection = self.system.store.read().connection(person, id).await?.ok_or(Error::NotFound("connection"))?;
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

/// Sends the recipe's test request with a credential that is about to be stored, and gives the health and its note.
/// It gives nothing if the answer shows nothing. Without a recipe it sends nothing, since no path is known to be safe.
pub(super) async fn try_credential(
    system: &System,
    connection: &Connection,
    credential: &Credential,
) -> Option<(Health, Option<String>)> {
    let probe = Probe::Recipe(&Recipe::followed_by(&connection.setup)?.test);
    let read = probe.checked(connection).ok()?;
    let mask = Mask::of(&connection.setup.scheme, credential);
    let sent = tokio::time::timeout(TRIAL_TIMEOUT, system.proxy.send_read(read, credential, &mask, &mut ())).await;
    let reply = sent.ok()?.ok()?;
    match probe.verdict(&connection.setup, &reply) {
        Verdict::Accepted => Some((Health::Working, None)),
        Verdict::Refused => Some((Health::Rejected, Some("The vendor refused it when it was saved.".to_owned()))),
        Verdict::Unknown => None,
    }
}

/// The request that a test sends.
#[derive(Clone, Copy)]
enum Probe<'a> {
    Recipe(&'a TestRequest),
    Path(&'a str),
}

impl Probe<'_> {
    fn checked(self, connection: &Connection) -> Result<CheckedRead, Error> {
        let request = match self {
            Self::Path(path) => Request { method: "GET".to_owned(), path: path.to_owned(), ..Request::default() },
            Self::Recipe(test) => Request {
                method: test.method.as_deref().unwrap_or("GET").to_owned(),
                path: test.path.clone(),
                headers: test.headers.clone().into_iter().collect(),
                body: test.body.clone().into(),
                ..Request::default()
            },
        };
        match Reach::for_reads(connection).check(request) {
            Ok(CheckedRequest::Read(read)) => Ok(read),
            Err(failure)
                if matches!(failure.reason, Reason::HostNotAllowed | Reason::InputInvalid | Reason::TooLarge) =>
            {
                Err(Error::invalid("path", "Give a path alone, such as /user."))
            }
            Ok(CheckedRequest::Write(_)) | Err(_) => Err(Error::invalid(
                "path",
                "That request changes something at this vendor. Give a path that only reads.",
            )),
        }
    }

    fn verdict(self, setup: &Setup, reply: &Reply) -> Verdict {
        match self {
            Self::Recipe(test) => Verdict::of_test(setup, test, reply),
            // The owner chose the path in order to test the key, and some vendors answer a bad key with 403.
            Self::Path(_) if reply.rejects_credential() => Verdict::Refused,
            Self::Path(_) => Verdict::of(setup, reply),
        }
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
    // A vendor that sends strangers to a sign-in page answers 200 there.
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
        Reason::CredentialNeeded => "The connection has no working credential, so nothing was sent.".to_owned(),
        _ => failure.message,
    }
}

const TRY_ANOTHER: &str = "try a path that needs one, such as /user.";
const EXCERPT_BYTES: usize = 600;
const TEST_TIMEOUT: Duration = Duration::from_secs(15);
/// A save waits for its trial, so a silent vendor is given up on early.
const TRIAL_TIMEOUT: Duration = Duration::from_secs(8);
