//! Whether each harness of this OS user reaches Graft with what its settings hold.

use futures_util::future::join_all;
use reqwest::StatusCode;
use serde_json::json;
use url::Url;

use super::finding::{Check, Finding};
use super::probe::{self, origin};
use crate::commands::setup::{Endpoint, Entry, HarnessSettings, Token};

/// The server that the harnesses should reach.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub url: &'a Url,
    pub is_up: bool,
    /// It is false for an address that only a harness's entry gave, which an agent may have written.
    pub is_owners_choice: bool,
}

/// `is_named` says that the owner asked for this harness, so that it has to be set up.
pub(super) async fn check(all: &[HarnessSettings], is_named: bool, server: Target<'_>) -> Vec<Finding> {
    let present = all.iter().filter(|settings| is_named || !matches!(settings.entry, Entry::NoFile));
    let findings = join_all(present.map(|settings| Harness { settings, server }.check(is_named))).await;
    if findings.is_empty() {
        let remedy = "Run this as the harness's OS user, or run `graft setup hermes` (or openclaw, claude or codex).";
        return vec![Check::new("harness").unchecked("This OS user has no harness's settings.").with_remedy(remedy)];
    }
    findings
}

struct Harness<'a> {
    settings: &'a HarnessSettings,
    server: Target<'a>,
}

impl Harness<'_> {
    async fn check(self, is_named: bool) -> Finding {
        let check = Check::of("harness", self.settings.title);
        let file = self.settings.file.display();
        let set_up = format!("Run `{}`.", self.setup_command());
        match &self.settings.entry {
            Entry::NoFile => check.broken(format!("There is no {file}."), set_up),
            Entry::Absent if is_named => check.broken(format!("{file} has no entry for Graft."), set_up),
            Entry::Absent => check.warning(format!("{file} has no entry for Graft."), set_up),
            Entry::Unreadable(cause) => check.broken(
                format!("Its settings cannot be read: {cause}."),
                "Correct the file, or its owner and mode, and restart the harness.",
            ),
            Entry::Unusable(cause) => check.broken(
                format!("Graft's entry in {file} cannot work: {cause}."),
                format!("Correct that, or remove the entry and run `{}`.", self.setup_command()),
            ),
            Entry::Unknown(cause) => check.unchecked(format!("Graft's entry in {file} was not tried: {cause}.")),
            Entry::Found(endpoint) => self.try_endpoint(check, endpoint).await,
        }
    }

    /// Sends MCP's `initialize`, for which Graft stores nothing.
    async fn try_endpoint(&self, check: Check, endpoint: &Endpoint) -> Finding {
        let file = self.settings.file.display();
        let token = match &endpoint.token {
            Token::Given(token) => Some(token.trim()),
            Token::Unset | Token::OAuth | Token::Absent => None,
        };
        // An agent can write to the file, so no other secret that the file names is sent to the URL that it names.
        if let Some(token) = token.filter(|token| !is_agent_token(token)) {
            let (what, first) = match token.starts_with("graft_op_") {
                true => ("an operator token, with which the agent can answer its own asks", "Revoke that token. "),
                false => ("something that is not an agent's token", ""),
            };
            return check.broken(format!("{file} gives Graft {what}."), first.to_owned() + &self.new_token(endpoint));
        }
        let client = json!({ "name": "graft-doctor", "version": env!("CARGO_PKG_VERSION") });
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        let initialize = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params });
        let url = origin(&endpoint.url) + endpoint.url.path();
        let reply = match probe::post(&endpoint.url, &initialize, token).await {
            Ok(reply) => reply,
            Err(_) if endpoint.url.host_str() == Some("host.docker.internal") => {
                return check.unchecked(format!("{url} can be tried only inside the harness's container."));
            }
            Err(cause) => {
                return check.broken(format!("Nothing answers at {url}: {cause}."), self.right_url(endpoint));
            }
        };
        if reply.json["result"]["serverInfo"]["name"] == "graft" {
            return check.ok(format!("{url} accepts the token in {file}."));
        }
        if reply.status == StatusCode::FORBIDDEN && reply.json.to_string().contains("GRAFT_ALLOWED_HOSTS") {
            let remedy = "Add that name to GRAFT_ALLOWED_HOSTS, and restart Graft.";
            return check.broken(format!("Graft refuses the host name in {url}."), remedy);
        }
        if !reply.has_graft_challenge {
            let message = format!("{url} answered {}, and not as Graft's /mcp does.", reply.status);
            return check.broken(message, self.right_url(endpoint));
        }
        match endpoint.token {
            Token::Given(_) => {
                let mut remedy = self.new_token(endpoint);
                if endpoint.url.origin() != self.server.url.origin() {
                    remedy =
                        format!("If that is not the Graft at {}, correct the URL. {remedy}", origin(self.server.url));
                }
                check.broken(format!("{url} refuses the token in {file}: it is wrong, rotated or revoked."), remedy)
            }
            Token::Unset => check
                .unchecked(format!("Graft answers at {url}, but the token is in a variable that is not set here."))
                .with_remedy("Run this with the harness's environment."),
            Token::OAuth => check.unchecked(format!("Graft answers at {url}, but only the harness has its sign-in.")),
            Token::Absent => check.warning(
                format!("Graft answers at {url}, but {file} has no token for it."),
                format!("Sign in by OAuth from the harness, if you have not. Or run `{}`.", self.setup_command()),
            ),
        }
    }

    fn right_url(&self, endpoint: &Endpoint) -> String {
        let right = format!("{}/mcp", origin(self.server.url));
        let file = self.settings.file.display();
        if !self.server.is_up || endpoint.url.as_str() == right {
            format!("Mend the server first. If Graft has moved, put its new address in {file}.")
        } else if endpoint.is_rewritable {
            format!("Graft is at {right}. Run `{}`, and restart the harness.", self.setup_command())
        } else {
            format!("Graft is at {right}. Put that in {file}, and restart the harness.")
        }
    }

    fn new_token(&self, endpoint: &Endpoint) -> String {
        match endpoint.is_rewritable {
            true => {
                format!("Run `{} --name AGENT` with the agent's name, and restart the harness.", self.setup_command())
            }
            false => "Put a token from `graft agent rotate AGENT` in the entry, and restart the harness.".to_owned(),
        }
    }

    /// The command sends the owner's password, so it never names an address that an agent could have chosen.
    fn setup_command(&self) -> String {
        let address = if self.server.is_owners_choice { origin(self.server.url) } else { "ADDRESS".to_owned() };
        format!("graft setup {} --url {address}", self.settings.harness.argument())
    }
}

fn is_agent_token(token: &str) -> bool {
    token.starts_with("graft_agent_") && token.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}
