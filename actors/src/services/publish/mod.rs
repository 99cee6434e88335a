//! Publishing a tool, under a build approval.

pub(crate) mod approval;
pub(crate) mod replace;
pub(crate) mod request;
pub(crate) mod version;
