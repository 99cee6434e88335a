//! The connection actor, one for each connection, and the operations that go through it.

pub(crate) mod access;
pub(crate) mod actor;
pub(crate) mod change;
pub(crate) mod grant;
pub(crate) mod message;
pub(crate) mod probe;
mod renew;
mod request;
pub(crate) mod route;
pub(crate) mod rows;
pub(crate) mod secrets;
mod test_request;
pub(crate) mod trial;
pub(crate) mod unusable;
