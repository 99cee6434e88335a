//! The client's side of MCP on [Streamable HTTP](https://modelcontextprotocol.io/specification/2025-11-25/basic/transports).
//!
//! Each message is one checked request, so that a tool's call needs its permit and is sent once, as any write is. A
//! general client would own the connection, and send a call again by itself when a session has ended.

mod headers;
mod request;
mod response;
mod sign_in;

pub use self::headers::ParamHeaders;
pub use self::request::{Plain, Session};
pub use self::response::{Heard, RpcError, wanted_input};
pub use crate::event_stream::{Awaited, ServerRequest};
