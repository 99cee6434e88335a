//! `graft adapter`.

use std::ffi::OsString;
use std::time::Duration;

use clap::Subcommand;
use graft_adapters::kit::{Kit, Profile, RemoteCommand};

use crate::error::{About, Result};
use crate::output::say;

#[derive(Subcommand)]
pub enum Command {
    /// Run the conformance kit
    ///
    /// It tests a remote adapter against a throw-away server, and needs no other.
    /// The command gets GRAFT_REMOTE_URL and GRAFT_REMOTE_TOKEN. It prints `offer ID` when it shows an ask and
    /// `settled ID` when it takes one down, and reads the person's answers as lines: `allow ID` or `deny ID`.
    Test {
        /// The adapter only shows asks
        #[arg(long)]
        notify_only: bool,
        /// How many seconds each step may take
        #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=100))]
        patience: u64,
        /// The adapter's program and its arguments
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

pub async fn run(Command::Test { notify_only, patience, command }: Command) -> Result {
    let (program, arguments) = command.split_first().ok_or("name the adapter's command after `--`")?;
    let mut adapter = std::process::Command::new(program);
    adapter.args(arguments);
    let kit = Kit {
        program: crate::serve::worker_program()?,
        profile: if notify_only { Profile::Notifies } else { Profile::Answers },
        patience: Duration::from_secs(patience),
    };
    let report = tokio::select! {
        report = kit.run_reporting(RemoteCommand::new(adapter), |finding| say(&finding.to_string())) => report,
        // Returning drops the scratch folder and the adapter's process, which cleans both up.
        _ = tokio::signal::ctrl_c() => return Err("interrupted".into()),
    };
    match report.about("the kit could not start")?.passed() {
        true => Ok(()),
        false => Err("the adapter failed: `graft adapter test --help` says what it must print and read".into()),
    }
}
