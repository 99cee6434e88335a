//! A handle for each kind of caller. What a caller cannot do is missing from its handle, so trying does not compile.
//!
//! These files hold each handle's simple reads. Its operations stand beside the actor or the service that does them.

pub(crate) mod agent;
pub(crate) mod channel;
pub(crate) mod door;
pub(crate) mod owner;
