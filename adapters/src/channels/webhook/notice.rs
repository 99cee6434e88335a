//! What a webhook is told, in each of its two forms.
//!
//! A notice leaves for a third party, so it holds names and the console URL: never an input, and never a link's token.

use aws_lc_rs::hmac;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use graft_actors::WEBHOOK_SECRET_PREFIX;
use graft_domain::text::one_line;
use graft_domain::{Ask, ChannelId, Connection, Digest, Label, Timestamp, WebhookFormat, random_token};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::wording::{headline, writes_in_brief};

/// One event.
#[derive(Clone)]
pub(super) struct WebhookNotice {
    event: &'static str,
    /// The same on every try and on every node.
    pub(super) topic: String,
    at: Timestamp,
    title: &'static str,
    text: String,
    url: String,
    urgent: bool,
    data: Value,
}

/// A request's headers and body.
pub(super) type Request = (Vec<(String, String)>, String);

impl WebhookNotice {
    pub(super) fn opened(ask: &Ask, url: String) -> Self {
        let label = ask.run().map(|run| run.methods.label());
        let preview = ask.run().map(|run| &run.preview);
        let writes = writes_in_brief(ask).map(|writes| format!(" {writes}")).unwrap_or_default();
        Self {
            event: "ask.opened",
            topic: format!("opened {}", ask.id),
            at: ask.asked_at,
            title: "Graft needs your answer",
            text: format!("{}.{writes}", headline(ask)),
            url,
            urgent: label == Some(Label::Destructive),
            data: json!({
                "id": ask.id,
                "kind": ask.question.kind(),
                "state": ask.state,
                "agentId": ask.agent_id,
                "tool": ask.run().map(|run| &run.tool),
                "label": label,
                "writeCount": preview.map(|preview| preview.write_count),
                "previewComplete": preview.map(|preview| preview.complete),
                "expiresAt": ask.expires_at,
            }),
        }
    }

    pub(super) fn settled(ask: &Ask, url: String) -> Self {
        let mut notice = Self {
            event: "ask.settled",
            topic: format!("settled {}", ask.id),
            at: ask.settlement.as_ref().map_or(ask.expires_at, |settlement| settlement.at),
            text: format!("{}: {}.", headline(ask), ask.state),
            ..Self::opened(ask, url)
        };
        notice.data["channel"] = json!(ask.settlement.as_ref().and_then(|settlement| settlement.channel.as_ref()));
        notice
    }

    pub(super) fn reconnect(connection: &Connection, url: String, at: Timestamp) -> Self {
        let name = one_line(&connection.setup.display_name, 80);
        Self {
            event: "connection.needs_reconnect",
            topic: format!("reconnect {} {}", connection.id, connection.credential_revision),
            at,
            title: "A connection needs Reconnect",
            text: format!("\"{name}\" has stopped working. Its tools fail until you reconnect it."),
            url,
            urgent: false,
            data: json!({"id": connection.id, "vendor": connection.setup.vendor}),
        }
    }

    pub(super) fn test(url: String, at: Timestamp) -> Self {
        Self {
            event: "webhook.test",
            topic: random_token("test "),
            at,
            title: "A test from Graft",
            text: "This webhook works. Asks will arrive here.".to_owned(),
            url,
            urgent: false,
            data: json!({}),
        }
    }

    /// A phone need not ring to say that nothing is wanted any more.
    pub(super) fn suits(&self, format: WebhookFormat) -> bool {
        format == WebhookFormat::Standard || self.event != "ask.settled"
    }

    /// <https://www.standardwebhooks.com>. The id is the same on each try, and the timestamp is the try's.
    pub(super) fn standard(&self, webhook: ChannelId, secret: Option<&SecretString>, now: Timestamp) -> Request {
        let mut data = self.data.clone();
        data["text"] = json!(self.text);
        data["url"] = json!(self.url);
        let body = json!({"type": self.event, "timestamp": self.at, "data": data}).to_string();
        let id = format!("msg_{:.32}", Digest::of_parts([&webhook.to_string(), &self.topic]).as_str());
        let seconds = (now.millis() / 1000).to_string();
        let key =
            secret.and_then(|secret| STANDARD.decode(secret.expose_secret().strip_prefix(WEBHOOK_SECRET_PREFIX)?).ok());
        let signature = key.map(|key| {
            let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), format!("{id}.{seconds}.{body}").as_bytes());
            ("webhook-signature", format!("v1,{}", STANDARD.encode(tag)))
        });
        let headers = [("content-type", "application/json".into()), ("webhook-id", id), ("webhook-timestamp", seconds)];
        (owned(headers.into_iter().chain(signature)), body)
    }

    /// <https://docs.ntfy.sh/publish/>. Names go only in the body, which is plain text.
    pub(super) fn ntfy(&self, token: Option<&SecretString>) -> Request {
        let headers = [
            ("content-type", "text/plain; charset=utf-8".to_owned()),
            ("title", self.title.to_owned()),
            ("click", self.url.clone()),
            ("priority", "high".to_owned()),
            ("tags", if self.urgent { "warning" } else { "key" }.to_owned()),
        ];
        let bearer = token.map(|token| ("authorization", format!("Bearer {}", token.expose_secret())));
        (owned(headers.into_iter().chain(bearer)), format!("{}\n{}", self.text, self.url))
    }
}

fn owned(headers: impl Iterator<Item = (&'static str, String)>) -> Vec<(String, String)> {
    headers.map(|(name, value)| (name.to_owned(), value)).collect()
}
