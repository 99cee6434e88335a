//! The read by which a credential is tested.

use std::time::Duration;

use graft_domain::{Connection, Credential, Health, Reason, Setup};
use graft_proxy::{CheckedRead, CheckedRequest, Mask, Reach, Recipe, Reply, Request, TestRequest, Verdict};

use crate::error::Error;
use crate::system::System;

/// Sends the recipe's test request with this credential, and gives the health and its note.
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
pub(super) enum Probe<'a> {
    Recipe(&'a TestRequest),
    Path(&'a str),
}

impl Probe<'_> {
    pub(super) fn checked(self, connection: &Connection) -> Result<CheckedRead, Error> {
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

    pub(super) fn verdict(self, setup: &Setup, reply: &Reply) -> Verdict {
        match self {
            Self::Recipe(test) => Verdict::of_test(setup, test, reply),
            // The owner chose the path in order to test the key, and some vendors answer a bad key with 403.
            Self::Path(_) if reply.rejects_credential() => Verdict::Refused,
            Self::Path(_) => Verdict::of(setup, reply),
        }
    }
}

/// A save waits for its trial, so a silent vendor is given up on early.
const TRIAL_TIMEOUT: Duration = Duration::from_secs(8);
