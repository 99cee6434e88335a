//! Publishing a tool, under a build approval.

pub(crate) mod approval;
mod replace;
pub(crate) mod request;
pub(crate) mod version;
