//! Remote MCP servers as connections.
//!
//! Each tool that a server lists is published as a version, so that it is found, approved and compared like any other.
//! Lists read only those rows. A call is sent only while the server describes its tool as that version does.

pub(crate) mod client;
pub(crate) mod definition;
pub(crate) mod marks;
mod names;
mod publish;
pub(crate) mod refresh;
pub(crate) mod result;
pub(crate) mod rows;
pub(crate) mod servers;
pub(crate) mod sign_in;
