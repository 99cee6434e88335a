//! The built-in channels, a module for each. A new one goes here, and is registered in `src/serve.rs`.

pub mod console;
pub mod hermes;
mod hub;
pub mod openclaw;
mod post;
pub mod remote;
pub mod telegram;
pub mod wake;
pub mod webhook;
