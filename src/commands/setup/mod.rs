//! `graft setup`: makes an agent, adds Graft to its harness, sets up waking, and checks the result.

mod agent;
mod check;
mod config;
mod entry;
mod formats;
mod harnesses;
mod program;

use std::io::{self, IsTerminal as _};

use clap::Args;
use serde_json::json;
use url::Url;

use self::agent::AgentPlan;
use self::config::{Config, Setting};
pub(super) use self::entry::{Endpoint, Entry, HarnessSettings, Token};
pub(super) use self::harnesses::HarnessName;
use self::harnesses::{Harness, WakeOptions, Waking};
use super::client::{Client, is_loopback};
use super::{login, prompt};
use crate::error::Result;
use crate::output::{remark, say};
use crate::settings::client::TOKEN;

#[derive(Args)]
pub struct Setup {
    /// The harness, which has to be this OS user's
    #[arg(ignore_case = true)]
    harness: HarnessName,
    /// The agent's name. If you have an agent of this name, it gets a new token [default: the harness's name]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    login: login::Login,
    #[command(flatten)]
    wake: WakeOptions,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before changing it
    #[arg(long, short)]
    yes: bool,
    /// Stay signed in, although an agent with a shell could read the token of `graft login`
    #[arg(long)]
    keep_login: bool,
}

pub async fn run(setup: Setup) -> Result {
    let harness = setup.harness.harness();
    let config = Config::read(harness.file()?, harness.facts().format)?;
    let (server, known_token) = setup.login.server_and_token()?;
    // Without a sign-in, a token is made for this run alone, and is never stored.
    let is_temporary = known_token.is_none();
    let token = match known_token {
        Some(token) => token,
        None => setup.login.new_token(&server, "graft setup").await?.1,
    };
    let client = Client::new(server.clone(), Some(token.into()), false)?;
    let done = Run { setup: &setup, harness, config, server, client: &client }.all().await;
    if is_temporary && let Err(error) = login::revoke(&client).await {
        remark(&format!("The token that this run made is stored nowhere, but could not be revoked: {error}"));
    }
    done
}

struct Run<'a> {
    setup: &'a Setup,
    harness: &'a dyn Harness,
    config: Config,
    server: Url,
    client: &'a Client,
}

impl Run<'_> {
    async fn all(&self) -> Result {
        let facts = self.harness.facts();
        let present_token = harnesses::present_token(facts, &self.config)?;
        let plan = AgentPlan::make(self.client, facts, present_token, self.setup.name.as_deref()).await?;
        let waking = self.waking(&plan)?;
        let saved_login = login::saved_file().filter(|_| !self.setup.keep_login);

        // The settings are tried on the file's text first, so that one which cannot take them costs no agent.
        let settings = self.settings(plan.kept_token().unwrap_or("NEW"), waking.as_ref())?;
        self.config.text_with(&settings)?;
        let mut lines = vec![plan.describe(&self.server), self.config.describe(&settings)];
        lines.extend(waking.as_ref().map(|waking| format!("Graft wakes it at {} after a late answer.", waking.url)));
        lines.extend(saved_login.as_ref().map(|file| {
            format!(
                "You are signed out afterwards, because the agent could read {} and answer its own asks.",
                file.display()
            )
        }));
        say(&lines.join("\n"));
        if self.setup.dry_run || !self.is_confirmed()? {
            say("Nothing was changed.");
            return Ok(());
        }

        let (id, token) = plan.carry_out(self.client, facts).await?;
        let is_woken = match self.apply(&id, &token, waking).await {
            Ok(is_woken) => is_woken,
            Err(error) => {
                plan.undo(self.client, &id).await;
                return Err(error);
            }
        };
        let checked = check::all(self.harness, &self.config, &self.server, &token).await;
        if saved_login.is_some() {
            login::logout().await?;
        }
        checked?;
        say(facts.next_step);
        if TOKEN.in_environment()?.is_some() {
            say(
                "Start it without GRAFT_TOKEN, which is set here. With that token the agent could answer its own asks.",
            );
        }
        if is_woken {
            say(&format!(
                "Then try waking it, with Test at {}",
                self.server.join(&format!("/agents/{id}/setup#wake"))?
            ));
        }
        Ok(())
    }

    fn waking(&self, plan: &AgentPlan) -> Result<Option<Waking>> {
        let options = &self.setup.wake;
        let Some(waking) = self.harness.waking(&self.config, options).filter(|_| !options.no_wake) else {
            return Ok(None);
        };
        let why_not = match waking {
            _ if options.wake_url.is_none() && !is_loopback(&self.server) => {
                "Graft may be on another machine, so give --wake-url, the URL at which it reaches this harness"
                    .to_owned()
            }
            _ if plan.harness().is_some_and(|kind| kind != self.harness.facts().kind) => {
                "the agent was made for another harness, so make a new one with --name".to_owned()
            }
            Ok(waking) => return Ok(Some(waking)),
            Err(error) => error.to_string(),
        };
        remark(&format!("Waking is not set up: {why_not}."));
        Ok(None)
    }

    /// The settings that the file lacks.
    fn settings(&self, token: &str, waking: Option<&Waking>) -> Result<Vec<Setting>> {
        let mut wanted = harnesses::server_settings(self.harness, &self.config, &self.server.join("/mcp")?, token);
        wanted.extend(waking.iter().flat_map(|waking| waking.settings.clone()));
        Ok(self.config.lacking(wanted))
    }

    fn is_confirmed(&self) -> Result<bool> {
        if self.setup.yes || !io::stdin().is_terminal() {
            return Ok(true);
        }
        Ok(matches!(prompt::line("Go on? [y/N]", "--yes")?.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Says whether waking is on. If Graft refuses the wake, the harness is not made to listen for one.
    async fn apply(&self, agent: &str, token: &str, mut waking: Option<Waking>) -> Result<bool> {
        if let Some(Waking { url, secret, .. }) = &waking
            && let Err(error) =
                self.client.patch(&["agents", agent], json!({"wake": {"url": url, "secret": secret}})).await
        {
            remark(&format!("Waking is not set up: {error}"));
            waking = None;
        }
        let settings = self.settings(token, waking.as_ref())?;
        if !settings.is_empty() {
            // The file is read again, because it may have been changed while the question stood.
            if let Some(writer) = self.harness.writer(&self.config.read_again()?, &settings)? {
                writer.run(token).await?;
            }
            self.config.read_again()?.write(&settings)?;
        }
        Ok(waking.is_some())
    }
}
