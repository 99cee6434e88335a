//! Work that needs no actor of its own, because all its state is rows.

pub mod accounts;
pub(crate) mod api_document;
pub mod authorization;
pub(crate) mod channels;
pub(crate) mod consent;
pub(crate) mod documents;
pub(crate) mod host_trust;
pub(crate) mod import;
mod notice_target;
mod operation_effects;
pub(crate) mod publish;
pub(crate) mod starter_tools;
pub(crate) mod tools;
pub(crate) mod wakes;
