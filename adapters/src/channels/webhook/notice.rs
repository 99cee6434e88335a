//! What a webhook is told, in each of its two forms.
//!
//! A notice leaves for a third party, so it holds names and the console URL: never an input, and never a link's token.

use graft_domain::text::one_line;
use graft_domain::{Ask, AskId, ChannelId, Connection, Label, Timestamp, WebhookFormat, WebhookTarget, random_token};
use serde_json::{Value, json};

use crate::channels::post::Post;
use crate::wording::{headline, writes_in_brief};

/// One event.
#[derive(Clone)]
pub(super) struct WebhookNotice {
    event: &'static str,
    /// The same on every try and on every node.
    pub(super) topic: String,
    pub(super) at: Timestamp,
    /// The notice is pointless once this ask has settled.
    pub(super) while_open: Option<AskId>,
    title: &'static str,
    text: String,
    url: String,
    urgent: bool,
    data: Value,
}

impl WebhookNotice {
    pub(super) fn opened(ask: &Ask, url: String) -> Self {
        let label = ask.run().map(|run| run.methods.label());
        let preview = ask.run().map(|run| &run.preview);
        let writes = writes_in_brief(ask).map(|writes| format!(" {writes}")).unwrap_or_default();
        Self {
            event: "ask.opened",
            topic: format!("opened {}", ask.id),
            at: ask.asked_at,
            while_open: Some(ask.id),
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
            while_open: None,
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
            while_open: None,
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
            while_open: None,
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

    pub(super) fn standard(&self, webhook: ChannelId, target: &WebhookTarget, now: Timestamp) -> Post {
        let mut data = self.data.clone();
        data["text"] = json!(self.text);
        data["url"] = json!(self.url);
        let body = json!({"type": self.event, "timestamp": self.at, "data": data});
        let post = Post::new("application/json", body.to_string()).bearer(target.token.as_ref());
        match &target.secret {
            Some(secret) => post.signed("webhook", [&webhook.to_string(), &self.topic], secret, now),
            None => post,
        }
    }

    /// <https://docs.ntfy.sh/publish/>. Names go only in the body, which is plain text.
    pub(super) fn ntfy(&self, target: &WebhookTarget) -> Post {
        Post::new("text/plain; charset=utf-8", format!("{}\n{}", self.text, self.url))
            .header("title", self.title)
            .header("click", &self.url)
            .header("priority", "high")
            .header("tags", if self.urgent { "warning" } else { "key" })
            .bearer(target.secret.as_ref())
    }
}
