//! Which agent a harness gets.

use serde_json::{Value, json};
use url::Url;

use super::harnesses::Facts;
use crate::commands::client::Client;
use crate::error::Result;
use crate::output::{cell, remark};

pub(super) enum AgentPlan {
    /// The harness has this agent's token already.
    Keep {
        agent: Value,
        token: String,
    },
    /// The owner named this agent, and its token is not here.
    Rotate {
        agent: Value,
    },
    Create {
        name: String,
    },
}

impl AgentPlan {
    /// An agent loses its token only if the owner names it, since a harness on another machine may be using it.
    pub(super) async fn make(
        client: &Client,
        facts: &Facts,
        token: Option<String>,
        name: Option<&str>,
    ) -> Result<Self> {
        let is_named = |agent: &Value, name: &str| cell(&agent["name"]).to_lowercase() == name.trim().to_lowercase();
        if let Some(token) = token {
            let agent = client.post(&["agents", "identify"], json!({ "token": token })).await?["agent"].take();
            if !agent.is_null() && name.is_none_or(|name| is_named(&agent, name)) {
                return Ok(Self::Keep { agent, token });
            }
        }
        let mut agents = client.list(&["agents"]).await?;
        agents.retain(|agent| agent["revokedAt"].is_null());
        let is_taken = |name: &str| agents.iter().any(|agent| is_named(agent, name));
        match name {
            Some(name) if is_taken(name) => {
                Ok(Self::Rotate { agent: client.get(&["agents", &client.agent_id(name).await?]).await? })
            }
            Some(name) => Ok(Self::Create { name: name.to_owned() }),
            None => {
                let numbered = (2..).map(|number: u32| format!("{} {number}", facts.title));
                let mut names = [facts.title.to_owned()].into_iter().chain(numbered);
                Ok(Self::Create { name: names.find(|name| !is_taken(name)).unwrap_or_default() })
            }
        }
    }

    pub(super) fn kept_token(&self) -> Option<&str> {
        match self {
            Self::Keep { token, .. } => Some(token),
            Self::Rotate { .. } | Self::Create { .. } => None,
        }
    }

    /// The harness that an existing agent was made for.
    pub(super) fn harness(&self) -> Option<&str> {
        match self {
            Self::Keep { agent, .. } | Self::Rotate { agent } => agent["harness"].as_str(),
            Self::Create { .. } => None,
        }
    }

    pub(super) fn describe(&self, server: &Url) -> String {
        match self {
            Self::Keep { agent, .. } => format!("The agent \"{}\" at {server} keeps its token.", cell(&agent["name"])),
            Self::Rotate { agent } => {
                format!("The agent \"{}\" at {server} gets a new token. Its present one stops.", cell(&agent["name"]))
            }
            Self::Create { name } => format!("A new agent, \"{name}\", is made at {server}"),
        }
    }

    /// Returns the agent's id and its token.
    pub(super) async fn carry_out(&self, client: &Client, facts: &Facts) -> Result<(String, String)> {
        let issued = match self {
            Self::Keep { agent, token } => return Ok((cell(&agent["id"]), token.clone())),
            Self::Rotate { agent } => client.post(&["agents", &cell(&agent["id"]), "token"], json!({})).await?,
            Self::Create { name } => client.post(&["agents"], json!({ "name": name, "harness": facts.kind })).await?,
        };
        Ok((cell(&issued["id"]), cell(&issued["token"])))
    }

    /// Deletes a new agent whose token could not be stored.
    pub(super) async fn undo(&self, client: &Client, id: &str) {
        if let Self::Create { name } = self
            && let Err(error) = client.delete(&["agents", id]).await
        {
            remark(&format!("The agent \"{name}\" is of no use, but could not be deleted: {error}"));
        }
    }
}
