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
    Group, activity, adapter, agent, ask, connection, doctor, login, mcp, reset_password, rotate_key, setup, telegram,
    tool, webhook,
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
    /// Run the server [the default]
    Serve(Source),
    /// Try a throw-away sample server
    ///
    /// It listens on loopback, with a sample shop and a scripted agent whose asks you answer. It prints an address and
    /// a password, and reads no setting and none of your data. Ctrl-C deletes everything.
    Demo(demo::Demo),
    /// Add Graft to a harness
    ///
    /// Run it on the harness's machine, as its OS user. It makes an agent, edits the harness's settings, turns waking
    /// on, and tests the result.
    Setup(setup::Setup),
    /// Find set-up mistakes, with remedies
    ///
    /// Run it as the harness's OS user. It changes nothing and sends no message. The exit status is 1 if something is
    /// broken. Channels need a sign-in: --email makes one for this run alone. With no address and no sign-in, it checks
    /// the server that a harness is set up for.
    Doctor(doctor::Doctor),
    /// Serve MCP on stdio
    ///
    /// It relays to GRAFT_URL (default: http://127.0.0.1:3000) with the agent's token in GRAFT_AGENT_TOKEN or
    /// GRAFT_AGENT_TOKEN_FILE, and reads no login.
    Mcp,
    /// Sign in to a server
    ///
    /// It keeps an operator token in login.json, in GRAFT_CONFIG_DIR or the platform's config folder. That token can
    /// answer asks, and an agent with a shell under this OS user can read it. GRAFT_URL, and GRAFT_TOKEN or
    /// GRAFT_TOKEN_FILE, take the place of the saved server and token.
    Login(login::Login),
    /// Revoke the last login's token
    Logout,
    /// Agents, tokens and approvals
    Agent(Group<agent::Command>),
    /// Accounts at vendors
    Connection(Group<connection::Command>),
    /// Tools and their versions
    Tool(Group<tool::Command>),
    /// See and answer asks
    Ask(Group<ask::Command>),
    /// Notices for ntfy or another receiver
    Webhook(Group<webhook::Command>),
    /// Answer asks through your Telegram bot
    Telegram(Group<telegram::Command>),
    /// List runs, asks and answers
    Activity(activity::Activity),
    /// Adapters of your own
    #[command(subcommand)]
    Adapter(adapter::Command),
    /// Set a lost password
    ///
    /// Run it on the server's machine, with the server's settings; the server may keep running. It also ends the
    /// account's sign-ins and operator tokens.
    ResetPassword(reset_password::ResetPassword),
    /// Archive the store and toolbox
    ///
    /// Run it with the server's settings. The server may keep running.
    Backup(backup::Backup),
    /// Fill an empty store from an archive
    ///
    /// The store may be on SQLite or PostgreSQL.
    Restore(restore::Arguments),
    /// Replace a stopped store's key
    ///
    /// The new key is a new key file, or GRAFT_NEW_KEYRING_SECRET.
    RotateKey(Source),
    /// Print a shell's completion script
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
}

impl Command {
    async fn run(self) -> Result {
        match self {
            Self::Serve(source) => serve::main(source).await,
            Self::Demo(demo) => demo::main(demo).await,
            Self::Setup(wanted) => setup::run(wanted).await,
            Self::Doctor(wanted) => doctor::run(wanted).await,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_and_argument_has_help() {
        let mut commands = vec![Arguments::command()];
        while let Some(command) = commands.pop() {
            assert!(command.get_about().is_some(), "{command} has no summary");
            for argument in command.get_arguments() {
                assert!(argument.get_help().is_some(), "{} of {command} has no help", argument.get_id());
            }
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
