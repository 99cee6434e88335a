//! Drives the built binary.
#![allow(clippy::unwrap_used, clippy::panic)]

mod acquire;
mod actors;
mod adapters;
mod api;
mod approvals;
mod calls;
mod check;
mod cli;
mod connections;
mod console;
mod limits;
mod long;
mod main_job;
mod mcp;
mod nodes;
mod operations;
mod packages;
mod publishing;
mod results;
mod sandbox;
mod secrets_and_retries;
mod settings;
mod snapshots;
mod support;
mod versions;
