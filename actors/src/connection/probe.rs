//! The owner's test of a connection: one GET, by the way that a tool's would go.

use graft_proxy::{CheckedRead, CheckedRequest, Reach, Reply, Request};
use graft_storage::{Connection, ConnectionId, Failure, PersonId, Reason};

use crate::{Error, Graft};

/// What a test of a connection found.
#[derive(Clone, Debug)]
pub struct Tested {
    /// The vendor answered 2xx.
    pub ok: bool,
    /// Absent when no reply came.
    pub status: Option<u16>,
    /// In Graft's words.
    pub message: String,
    /// The start of the vendor's reply, masked.
    pub excerpt: Option<String>,
}

impl Graft {
    /// Sends a GET for a path under the primary host. The connection's health follows the answer.
    pub async fn test_connection(&self, person: PersonId, id: ConnectionId, path: &str) -> Result<Tested, Error> {
        let connection = self.store().read().connection(person, id).await?.ok_or(Error::NotFound("connection"))?;
        let reach = Reach::for_reads(&connection);
        let request = Request { method: "GET".to_owned(), path: path.trim().to_owned(), ..Request::default() };
        let Ok(CheckedRequest::Read(request)) = reach.check(request) else {
            return Err(Error::invalid("path", "Give a path alone, such as /user."));
        };
        let sent = tokio::time::timeout(self.settings().run_timeout, self.send_read(&connection, request)).await;
        Ok(match sent {
            Ok(Ok(reply)) => answered(&reply),
            Ok(Err(failure)) => unanswered(in_owners_words(&connection, failure)),
            Err(_) => unanswered("The vendor did not answer in time.".to_owned()),
        })
    }

    /// Sends a read with the connection's credential, and once more with a new token if that meets a 401.
    pub(crate) async fn send_read(&self, connection: &Connection, request: CheckedRead) -> Result<Reply, Failure> {
        let mut access = self.access(connection, None).await?;
        let again = access.can_renew().then(|| request.clone());
        let mut reply = self.proxy().send_read(request, &access.credential).await?;
        if let Some(request) = again.filter(|_| reply.status == 401) {
            access = self.access(connection, Some(access.connection.credential_revision)).await?;
            reply = self.proxy().send_read(request, &access.credential).await?;
        }
        self.observe(&access.connection, reply.status).await;
        Ok(reply)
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

/// Some failures are worded for an agent.
fn in_owners_words(connection: &Connection, failure: Failure) -> String {
    match failure.reason {
        Reason::ConnectionRevoked => format!("{} is revoked, so nothing was sent.", connection.setup.display_name),
        Reason::CredentialNeeded => "The connection has no working credential, so nothing was sent.".to_owned(),
        _ => failure.message,
    }
}

const EXCERPT_BYTES: usize = 600;
