//! What an agent is told of a connection that it cannot call with.

use graft_domain::{Connection, Failure, Reason};

pub(crate) fn revoked(connection: &Connection) -> Failure {
    let message =
        "The owner revoked this connection. request_credential, with this connectionId, asks them to restore it.";
    Failure::new(Reason::ConnectionRevoked, message).with("connectionId", connection.id.to_string())
}

pub(super) fn deleted() -> Failure {
    Failure::new(Reason::ConnectionRevoked, "The owner deleted this connection. request_connection asks for a new one.")
}

pub(super) fn needs_credential(connection: &Connection) -> Failure {
    let message = "This connection has no working credential. request_credential, with this connectionId, asks the owner for one.";
    Failure::new(Reason::CredentialNeeded, message).with("connectionId", connection.id.to_string())
}
