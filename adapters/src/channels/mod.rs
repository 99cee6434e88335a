//! The built-in channels, a module for each. A new one goes here, and is registered in `src/serve.rs`.

pub mod console;
pub mod hermes;
mod hub;
pub mod openclaw;
pub mod remote;
pub mod webhook;
