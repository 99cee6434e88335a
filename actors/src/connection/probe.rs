//! The owner's test of a connection, which sends one GET in the same way as a tool would.

use graft_domain::{Connection, ConnectionId, Failure, PersonId, Reason};
use graft_proxy::{CheckedRequest, Reach, Reply, Request};

use super::access::send_read;
use crate::error::Error;
use crate::handles::owner::OwnerHandle;

/// What a test of a connection found.
#[derive(Clone, Debug)]
pub struct Tested {
    /// The vendor answered 2xx.
    pub ok: bool,
    /// This is absent when no reply came.
    pub status: Option<u16>,
    /// This sums up the test in Graft's own words, not the vendor's.
    pub message: String,
    /// The start of the vendor's reply, masked.
    pub excerpt: Option<String>,
}

impl OwnerHandle {
    /// Sends a GET for a path under the primary host. The connection's health follows the answer.
    pub async fn test_connection(&self, person: PersonId, id: ConnectionId, path: &str) -> Result<Tested, Error> {
        let connection = self.system.store.read().connection(person, id).await?.ok_or(Error::NotFound("connection"))?;
        let reach = Reach::for_reads(&connection);
        let request = Request { method: "GET".to_owned(), path: path.trim().to_owned(), ..Request::default() };
        let Ok(CheckedRequest::Read(request)) = reach.check(request) else {
            return Err(Error::invalid("path", "Give a path alone, such as /user."));
        };
        let sent = tokio::time::timeout(
            self.system.settings.run_timeout,
            send_read(&self.system, &connection, request, &mut ()),
        )
        .await;
        Ok(match sent {
            Ok(Ok(reply)) => answered(&reply),
            Ok(Err(failure)) => unanswered(in_owners_words(&connection, failure)),
            Err(_) => unanswered("The vendor did not answer in time.".to_owned()),
        })
    }
}

fn answered(reply: &Reply) -> Tested {
    let ok = (200..300).contains(&reply.status);
    let meaning = match &reply.foreign_redirect {
        Some(host) => format!(" It redirects to {host}, a host that this connection lacks."),
        None if ok => String::new(),
        None if reply.rejects_credential() => " It does not accept the credential for that path.".to_owned(),
        None => " That says little about the credential: try a path that needs one, such as /user.".to_owned(),
    };
    let start = String::from_utf8_lossy(&reply.body[..reply.body.len().min(EXCERPT_BYTES)]);
    let excerpt = Some(start.trim().to_owned()).filter(|text| !text.is_empty() && !text.contains('\0'));
    Tested {
        ok,
        status: Some(reply.status),
        message: format!("The vendor answered {}.{meaning}", reply.status),
        excerpt,
    }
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

const EXCERPT_BYTES: usize = 600;
