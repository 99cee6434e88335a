//! Setting up, changing and removing a person's webhooks and remote adapters.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use graft_domain::{
    Channel, ChannelId, ChannelKind, ChosenAgents, Digest, PersonId, WebhookFormat, WebhookTarget, random_bytes,
    random_token,
};
use graft_storage::Tx;
use secrecy::SecretString;
use url::Url;

use super::notice_target::{check_host, checked_token, parse_url};
use crate::error::Error;
use crate::handles::owner::OwnerHandle;
use crate::system::System;

/// A webhook as its owner describes it.
pub struct NewWebhook {
    /// If the name is blank, the URL's host is used.
    pub name: String,
    pub url: SecretString,
    pub format: WebhookFormat,
    /// This is sent as a bearer, for a receiver that needs one.
    pub token: Option<SecretString>,
    pub agents: ChosenAgents,
}

/// Changes to a webhook. What is absent stays as it is, and so do its format and its signing secret.
pub struct WebhookEdit {
    pub name: Option<String>,
    pub url: Option<SecretString>,
    /// A blank token removes the present one.
    pub token: Option<SecretString>,
    pub agents: Option<ChosenAgents>,
}

impl OwnerHandle {
    /// Makes a remote adapter. Its token is returned this once: only a digest is kept.
    pub async fn create_remote(
        &self,
        person: PersonId,
        name: &str,
        agents: ChosenAgents,
    ) -> Result<(Channel, String), Error> {
        let (mut tx, remote) = begin(&self.system, person, name, agents, ChannelKind::Remote).await?;
        let token = random_token("graft_remote_");
        tx.insert_remote(&remote, &Digest::of_token(&token)).await?;
        tx.commit().await?;
        Ok((remote, token))
    }

    /// Makes a webhook. If its requests are signed, the signing secret is returned this once.
    pub async fn create_webhook(
        &self,
        person: PersonId,
        new: NewWebhook,
    ) -> Result<(Channel, Option<SecretString>), Error> {
        let url = checked_url(&self.system, &new.url, new.format).await?;
        let secret = (new.format == WebhookFormat::Standard).then(new_webhook_secret);
        let mut target = WebhookTarget { url: url.as_str().into(), secret: secret.clone(), token: None };
        if let Some(token) = &new.token {
            *bearer_of(&mut target, new.format) = checked_token("token", token)?;
        }
        let name = Some(new.name.trim()).filter(|name| !name.is_empty()).or(url.host_str()).unwrap_or_default();
        let kind = ChannelKind::Webhook { format: new.format, origin: url.origin().ascii_serialization() };
        let (mut tx, webhook) = begin(&self.system, person, name, new.agents, kind).await?;
        tx.put_webhook(&webhook, &target).await?;
        tx.commit().await?;
        Ok((webhook, secret))
    }

    /// Changes a webhook. A stored token never follows it to another host, which could be a way to read the token.
    pub async fn edit_webhook(&self, person: PersonId, id: ChannelId, edit: WebhookEdit) -> Result<Channel, Error> {
        let before = self.read().channels(person).await?.into_iter().find(|channel| channel.id == id);
        let Some(ChannelKind::Webhook { format, .. }) = before.map(|channel| channel.kind) else {
            return Err(Error::NotFound("webhook"));
        };
        // The URL is checked before the transaction begins, because that may look its name up.
        let url = match &edit.url {
            Some(url) => Some(checked_url(&self.system, url, format).await?),
            None => None,
        };
        let mut tx = self.system.store.begin(person).await?;
        let found = tx.read().webhooks(person).await?.into_iter().find(|(webhook, _)| webhook.id == id);
        let (mut webhook, mut target) = found.ok_or(Error::NotFound("webhook"))?;
        if let Some(url) = url {
            let kind = ChannelKind::Webhook { format, origin: url.origin().ascii_serialization() };
            if kind != webhook.kind && edit.token.is_none() && bearer_of(&mut target, format).is_some() {
                return Err(Error::invalid(
                    "token",
                    "The URL is on another host, so give its token again, or remove it.",
                ));
            }
            webhook.kind = kind;
            target.url = url.as_str().into();
            tx.end_webhook_pause(id).await?;
        }
        if let Some(token) = &edit.token {
            *bearer_of(&mut target, format) = checked_token("token", token)?;
        }
        if let Some(name) = &edit.name {
            webhook.name = checked_name(name)?;
        }
        if let Some(agents) = edit.agents {
            check_agents(&mut tx, person, &agents).await?;
            webhook.agents = agents;
        }
        tx.put_webhook(&webhook, &target).await?;
        tx.commit().await?;
        Ok(webhook)
    }

    /// Removes a webhook, or a remote adapter, whose sockets then close.
    pub async fn remove_channel(&self, person: PersonId, id: ChannelId) -> Result<(), Error> {
        let mut tx = self.system.store.begin(person).await?;
        if !tx.delete_channel(person, id).await? {
            return Err(Error::NotFound("channel"));
        }
        Ok(tx.commit().await?)
    }
}

async fn begin(
    system: &System,
    person: PersonId,
    name: &str,
    agents: ChosenAgents,
    kind: ChannelKind,
) -> Result<(Tx, Channel), Error> {
    let name = checked_name(name)?;
    let mut tx = system.store.begin(person).await?;
    check_agents(&mut tx, person, &agents).await?;
    if tx.read().channels(person).await?.len() >= MOST_CHANNELS {
        return Err(Error::Conflict(format!("The limit is {MOST_CHANNELS} channels. Remove one first.")));
    }
    let channel =
        Channel { id: ChannelId::generate(), person_id: person, name, agents, kind, created_at: system.now() };
    Ok((tx, channel))
}

fn checked_name(name: &str) -> Result<String, Error> {
    let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
    if !(1..=MOST_NAME).contains(&name.chars().count()) {
        return Err(Error::invalid("name", format!("Give it a name of up to {MOST_NAME} characters.")));
    }
    Ok(name)
}

async fn check_agents(tx: &mut Tx, person: PersonId, agents: &ChosenAgents) -> Result<(), Error> {
    let ChosenAgents::Only(chosen) = agents else { return Ok(()) };
    let owned = tx.read().agents(person).await?;
    match chosen.iter().find(|id| !owned.iter().any(|agent| agent.id == **id)) {
        Some(id) => Err(Error::invalid("agents", format!("There is no agent {id}."))),
        None if chosen.is_empty() => Err(Error::invalid("agents", "Choose at least one agent, or all of them.")),
        None => Ok(()),
    }
}

async fn checked_url(system: &System, typed: &SecretString, format: WebhookFormat) -> Result<Url, Error> {
    let example = "https://ntfy.sh/your-topic";
    let url = parse_url(typed, example)?;
    if format == WebhookFormat::Ntfy && url.path() == "/" {
        return Err(Error::invalid("url", format!("An ntfy URL ends with its topic, such as {example}.")));
    }
    check_host(system, &url, false).await?;
    Ok(url)
}

/// Where a webhook of this format keeps its bearer token.
fn bearer_of(target: &mut WebhookTarget, format: WebhookFormat) -> &mut Option<SecretString> {
    match format {
        WebhookFormat::Standard => &mut target.token,
        WebhookFormat::Ntfy => &mut target.secret,
    }
}

/// A signing secret in the form that the Standard Webhooks libraries take.
pub fn new_webhook_secret() -> SecretString {
    format!("{WEBHOOK_SECRET_PREFIX}{}", STANDARD.encode(random_bytes::<24>())).into()
}

/// A signing secret is this prefix followed by base64.
pub const WEBHOOK_SECRET_PREFIX: &str = "whsec_";

const MOST_NAME: usize = 80;
const MOST_CHANNELS: usize = 50;
