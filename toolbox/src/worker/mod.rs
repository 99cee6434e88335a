//! The child process, `graft worker <role>`: the only place where code from outside is parsed or run.

mod confine;
mod engine;
mod heap;
mod modules;
mod native;
mod pipe;

use std::process::ExitCode;

pub use confine::confine;

/// Runs a worker until it ends. Call it before any thread, runtime or logging is started.
pub fn main(role: &str) -> ExitCode {
    match role {
        "run" => {
            engine::serve();
            ExitCode::FAILURE
        }
        "check" => crate::check::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
        _ => {
            eprintln!("`graft worker` is started by `graft serve`, and has no role `{role}`");
            ExitCode::from(2)
        }
    }
}
