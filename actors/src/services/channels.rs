//! Setting up and removing a person's webhooks and remote adapters.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use graft_domain::{
    Channel, ChannelId, ChannelKind, ChosenAgents, Digest, PersonId, WebhookFormat, WebhookTarget, random_bytes,
    random_token,
};
use graft_proxy::{Proposal, Proposer};
use graft_storage::Tx;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::error::Error;
use crate::handles::owner::OwnerHandle;
use crate::system::System;

/// A webhook as its owner describes it.
pub struct NewWebhook {
    /// If the name is blank, the URL's host is used.
    pub name: String,
    pub url: SecretString,
    pub format: WebhookFormat,
    /// This is the access token, for an ntfy topic that needs one.
    pub token: Option<SecretString>,
    pub agents: ChosenAgents,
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
        let url = checked_url(&self.system, new.url.expose_secret(), new.format).await?;
        let token = new.token.as_ref().map(|token| trimmed(token.expose_secret())).filter(|token| !token.is_empty());
        let (secret, shown) = match (new.format, token) {
            (WebhookFormat::Standard, Some(_)) => {
                return Err(Error::invalid("token", "Only ntfy takes a token. Graft makes a signed webhook's secret."));
            }
            (WebhookFormat::Standard, None) => (Some(new_webhook_secret()), true),
            (WebhookFormat::Ntfy, Some(token)) if !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Err(Error::invalid("token", "The token holds a space or a character that cannot be sent."));
            }
            (WebhookFormat::Ntfy, token) => (token.map(SecretString::from), false),
        };
        let name = Some(new.name.trim()).filter(|name| !name.is_empty()).or(url.host_str()).unwrap_or_default();
        let kind = ChannelKind::Webhook { format: new.format, origin: url.origin().ascii_serialization() };
        let (mut tx, webhook) = begin(&self.system, person, name, new.agents, kind).await?;
        tx.insert_webhook(&webhook, &WebhookTarget { url: url.as_str().into(), secret: secret.clone() }).await?;
        tx.commit().await?;
        Ok((webhook, secret.filter(|_| shown)))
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
    let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
    if !(1..=MOST_NAME).contains(&name.chars().count()) {
        return Err(Error::invalid("name", format!("Give it a name of up to {MOST_NAME} characters.")));
    }
    let mut tx = system.store.begin(person).await?;
    if let ChosenAgents::Only(chosen) = &agents {
        let owned = tx.read().agents(person).await?;
        if let Some(id) = chosen.iter().find(|id| !owned.iter().any(|agent| agent.id == **id)) {
            return Err(Error::invalid("agents", format!("There is no agent {id}.")));
        } else if chosen.is_empty() {
            return Err(Error::invalid("agents", "Choose at least one agent, or all of them."));
        }
    }
    if tx.read().channels(person).await?.len() >= MOST_CHANNELS {
        return Err(Error::Conflict(format!("The limit is {MOST_CHANNELS} channels. Remove one first.")));
    }
    let channel =
        Channel { id: ChannelId::generate(), person_id: person, name, agents, kind, created_at: system.now() };
    Ok((tx, channel))
}

/// Checks a webhook's URL. No error repeats the URL, because its path may be a secret.
async fn checked_url(system: &System, typed: &str, format: WebhookFormat) -> Result<Url, Error> {
    let invalid = |message: &str| Error::invalid("url", message);
    let typed = trimmed(typed);
    let url = Url::parse(&if typed.contains("://") { typed.to_owned() } else { format!("https://{typed}") });
    let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MOST_URL);
    let url = url.ok_or_else(|| invalid("Enter an http(s) URL, such as https://ntfy.sh/your-topic."))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("The URL must not hold a user name or a password."));
    }
    if format == WebhookFormat::Ntfy && url.path() == "/" {
        return Err(invalid("An ntfy URL ends with its topic, such as https://ntfy.sh/your-topic."));
    }
    // A webhook's host must pass the same rules as a vendor's host.
    let vendor = "webhook".to_owned();
    let scheme = "none".to_owned();
    let host = Proposal { vendor, scheme, primary_host: url.origin().ascii_serialization(), ..Proposal::default() };
    let checked = system.proxy.check_proposal(&host, Proposer::Member { before: None }).await;
    checked.map_err(|refusal| invalid(&refusal.message))?;
    Ok(url)
}

/// Trims the spaces and invisible characters that often come with pasted text.
fn trimmed(pasted: &str) -> &str {
    pasted.trim_matches(|c: char| c.is_whitespace() || graft_domain::text::is_invisible(c))
}

/// A signing secret in the form that the Standard Webhooks libraries take.
fn new_webhook_secret() -> SecretString {
    format!("{WEBHOOK_SECRET_PREFIX}{}", STANDARD.encode(random_bytes::<24>())).into()
}

/// A signing secret is this prefix followed by base64.
pub const WEBHOOK_SECRET_PREFIX: &str = "whsec_";

const MOST_NAME: usize = 80;
const MOST_URL: usize = 2048;
const MOST_CHANNELS: usize = 50;
