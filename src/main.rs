//! The `graft` program: its command line, its settings and the wiring of the server.

mod commands;
mod connections;
mod deadlines;
mod demo;
mod error;
mod operations;
mod output;
mod serve;
mod settings;
mod text;

use std::process::ExitCode;

use clap::{CommandFactory as _, Parser, Subcommand};
use clap_complete::Shell;

use crate::commands::archive::{backup, restore};
use crate::commands::{
    Group, activity, adapter, agent, ask, connection, login, mcp, reset_password, rotate_key, setup, telegram, tool,
    webhook,
};
use crate::error::Result;
use crate::settings::Source;

/// One MCP server that lets agents use real accounts without holding the keys or writing unasked
#[derive(Parser)]
#[command(name = "graft", version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    settings: Source,
}

#[derive(Subcommand)]
enum Command {
    /// Serve agents and the console [the default]
    Serve(Source),
    /// Try Graft on a throw-away server, with a sample shop and agent
    Demo(demo::Demo),
    /// Make an agent, and add Graft to its harness on this machine
    Setup(setup::Setup),
    /// Serve MCP on stdio, by relaying to GRAFT_URL with GRAFT_AGENT_TOKEN
    Mcp,
    /// Sign in to a server, for the commands below
    Login(login::Login),
    /// Revoke the token of the last login
    Logout,
    /// Agents, their tokens and their approvals
    Agent(Group<agent::Command>),
    /// Accounts at vendors
    Connection(Group<connection::Command>),
    /// Tools and their versions
    Tool(Group<tool::Command>),
    /// See and answer what agents ask
    Ask(Group<ask::Command>),
    /// Notices of asks, for ntfy or a receiver of your own
    Webhook(Group<webhook::Command>),
    /// Answer asks on your phone, through a Telegram bot of your own
    Telegram(Group<telegram::Command>),
    /// List the latest runs, asks and answers
    Activity(activity::Activity),
    /// Test an adapter of your own
    #[command(subcommand)]
    Adapter(adapter::Command),
    /// Set an account's password in the store itself, on the server's machine
    ResetPassword(reset_password::ResetPassword),
    /// Write the store and its toolbox to one archive, also while it is served
    Backup(backup::Backup),
    /// Fill an empty store, on SQLite or PostgreSQL, from an archive
    Restore(restore::Arguments),
    /// Seal a stopped store under a new key: a new key file, or GRAFT_NEW_KEYRING_SECRET
    RotateKey(Source),
    /// Print a shell's completion script
    Completions { shell: Shell },
}

impl Command {
    async fn run(self) -> Result {
        match self {
            Self::Serve(source) => serve::main(source).await,
            Self::Demo(demo) => demo::main(demo).await,
            Self::Setup(wanted) => setup::run(wanted).await,
            Self::Mcp => mcp::run().await,
            Self::Login(arguments) => login::login(arguments).await,
            Self::Logout => login::logout().await,
            Self::Agent(group) => group.run(agent::run).await,
            Self::Connection(group) => group.run(connection::run).await,
            Self::Tool(group) => group.run(tool::run).await,
            Self::Ask(group) => ask::main(group).await,
            Self::Webhook(group) => group.run(webhook::run).await,
            Self::Telegram(group) => group.run(telegram::run).await,
            Self::Adapter(command) => adapter::run(command).await,
            Self::Activity(wanted) => activity::run(wanted).await,
            Self::ResetPassword(arguments) => reset_password::run(arguments).await,
            Self::Backup(arguments) => backup::run(arguments).await,
            Self::Restore(arguments) => restore::run(arguments).await,
            Self::RotateKey(settings) => rotate_key::run(settings).await,
            Self::Completions { shell } => completions(shell),
        }
    }
}

fn completions(shell: Shell) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "graft", &mut script);
    output::say(String::from_utf8(script)?.trim_end());
    Ok(())
}

fn main() -> ExitCode {
    // A worker confines itself, which has to come before any thread, log or setting.
    let mut raw = std::env::args_os().skip(1);
    if raw.next().is_some_and(|command| command == "worker") {
        return graft_toolbox::worker::main(&raw.next().unwrap_or_default().to_string_lossy());
    }
    let Arguments { command, settings } = Arguments::parse();
    match run(command.unwrap_or(Command::Serve(settings))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::remark(&format!("graft: {error}"));
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(command.run());
    // The wait is limited, because a name lookup or a read of stdin cannot be interrupted.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    outcome
}
