//! Runs a tool of an MCP server. It takes the sandbox's place in a run, and sends through the same outlet.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use graft_domain::rule::Permit;
use graft_domain::{Effect, Failure, Reason, Served, Timestamp};
use graft_proxy::mcp::{Awaited, ParamHeaders, Session};
use graft_proxy::off_runtime;
use graft_toolbox::sandbox::{FileAction, Outlet as _, write_grace};
use serde::Deserialize as _;
use serde_json::{Value, json};

use super::outlet::RunOutlet;
use crate::system::System;
use crate::upstream::client::{Answered, Client, RETRY_AT};
use crate::upstream::refresh::{list, refresh, refresh_soon};
use crate::upstream::result::{Attachment, ToolResult, refusal_note};
use crate::upstream::servers::ToolList;

pub(super) struct ServedRun<'a> {
    pub(super) system: &'a System,
    pub(super) outlet: &'a RunOutlet<'a>,
    pub(super) permit: &'a Permit,
    pub(super) served: &'a Served,
    pub(super) input: &'a Value,
}

impl ServedRun<'_> {
    /// Gives the result as compact JSON. It fails with `CodeChanged` if the tool has a new version, and was not called.
    pub(super) async fn run(self, timeout: Duration) -> Result<String, Failure> {
        let limit = if self.is_write() { timeout + write_grace(timeout) } else { timeout };
        let ended = tokio::time::timeout(limit, self.call()).await;
        ended.map_err(|_| {
            Failure::new(Reason::Timeout, format!("The MCP server did not answer in {} s.", limit.as_secs()))
        })?
    }

    async fn call(&self) -> Result<String, Failure> {
        let connection = self.permit.connection();
        if self.is_write() && self.permit.is_dry_run() {
            let unopened = Session::unopened(&connection.setup)?;
            let stopped = unopened.call(self.permit, self.input, &ParamHeaders::default(), &Awaited::new().0)?;
            return self.outlet.send_to_server(stopped).await.map(|_| "null".to_owned());
        }
        // A write is never sent again. The list just before it shows that the session and the token still work, and
        // that the tool is still the one that the owner said yes to.
        let mut tools = self.confirmed(if self.is_write() { Duration::ZERO } else { READS_TRUST_A_LIST_FOR }).await?;
        refresh_soon(self.system, connection);
        let mut answered = self.send(&tools).await?;
        if !self.is_write() && tools.session.may_have_ended(&answered.reply) {
            tools = self.confirmed(Duration::ZERO).await?;
            answered = self.send(&tools).await?;
        }
        if answered.heard.tools_changed || !matches!(answered.heard.response, Some(Ok(_))) {
            tools.outdate();
        }
        if let Some(note) = refusal_note(&answered.refused) {
            self.outlet.note(note);
        }
        if answered.heard.response.is_none() && answered.reply.status < 300 && self.is_write() {
            self.outlet.forget_last_status();
        }
        self.value_of(answered).await
    }

    /// A list of at most this age, in which the server describes the tool as its version does.
    async fn confirmed(&self, max_age: Duration) -> Result<Arc<ToolList>, Failure> {
        let agrees =
            |tools: &ToolList| tools.find(&self.served.name).is_some_and(|it| it.digest == self.served.definition);
        let tools = self.list(max_age).await?;
        if agrees(&tools) {
            return Ok(tools);
        }
        // Another node may have seen a newer list than this one has.
        let tools = self.list(Duration::ZERO).await?;
        if agrees(&tools) { Ok(tools) } else { Err(Box::pin(self.explain_difference(&tools)).await?) }
    }

    async fn list(&self, max_age: Duration) -> Result<Arc<ToolList>, Failure> {
        list(self.system, self.permit.connection(), max_age).await.map_err(|mut failure| {
            if let Some(until) = failure.help.get(RETRY_AT).and_then(|until| Timestamp::deserialize(until).ok()) {
                self.outlet.pause_until(until);
            }
            failure.message += " The tool was not called.";
            failure
        })
    }

    /// Publishes what the server says now, and gives the failure of the call that met the difference.
    async fn explain_difference(&self, tools: &ToolList) -> Result<Failure, Failure> {
        let tool = self.permit.tool();
        refresh(self.system, self.permit.connection(), READS_TRUST_A_LIST_FOR).await?;
        let now = self.system.store.read().tool(tool.person_id, tool.id).await?;
        let (reason, message) = match (tools.find(&self.served.name), now) {
            (None, _) | (_, None) => (Reason::ToolNotFound, GONE),
            (_, Some(now)) if now.current.number != tool.current.number => (Reason::CodeChanged, CHANGED),
            (_, Some(now)) if now.connection_id != self.permit.connection().id => (Reason::VendorError, OTHER_ACCOUNT),
            _ => (Reason::VendorError, UNUSABLE),
        };
        Ok(Failure::new(reason, message))
    }

    async fn send(&self, tools: &ToolList) -> Result<Answered, Failure> {
        let definition = tools.find(&self.served.name).ok_or_else(|| Failure::new(Reason::ToolNotFound, GONE))?;
        let (awaited, requests) = Awaited::new();
        let call = tools.session.call(self.permit, self.input, &definition.param_headers, &awaited)?;
        let client = Client { system: self.system, connection: self.permit.connection() };
        client.await_response(&tools.session, (&awaited, requests), self.outlet.send_to_server(call)).await
    }

    async fn value_of(&self, answered: Answered) -> Result<String, Failure> {
        let raw = answered.into_result()?;
        let bytes = raw.get().len();
        self.outlet.limits().room_for_result(bytes).await;
        let reading = move || ToolResult::read(&raw).map(|mut result| (result.take_attachments(), result));
        let (attachments, mut result) = off_runtime(bytes, reading).await?;
        for attachment in attachments {
            result.attach(attachment.place, self.keep(attachment).await);
        }
        Ok(off_runtime(bytes, move || result.into_json()).await)
    }

    /// Stores a block's bytes for the agent. If that fails they stay in the result, since the tool has run all the same.
    async fn keep(&self, Attachment { content_type, bytes, .. }: Attachment) -> Value {
        let action = FileAction::Keep {
            files: Vec::new(),
            name: String::new(),
            content_type: content_type.clone(),
            is_inline: true,
        };
        let kept = self.outlet.file(action, bytes.clone().into()).await.ok();
        let described = kept.and_then(|json| serde_json::from_slice::<Value>(&json).ok()).filter(Value::is_object);
        described.unwrap_or_else(|| json!({"contentType": content_type, "base64": BASE64_STANDARD.encode(bytes)}))
    }

    fn is_write(&self) -> bool {
        self.permit.served_effect() > Effect::Read
    }
}

/// Reads also refresh the list in the background, so only the first one after a pause waits for it.
const READS_TRUST_A_LIST_FOR: Duration = Duration::from_secs(60);
const GONE: &str = "The MCP server no longer has this tool, so it was not called. find_tool searches the others.";
const CHANGED: &str = "The MCP server has changed this tool, so it was not called. Calling again uses the new version, \
    which asks the owner.";
const OTHER_ACCOUNT: &str = "This account's MCP server describes the tool differently from the account that it came \
    from, so it was not called. The owner can connect this one under another vendor name.";
const UNUSABLE: &str = "The MCP server has changed this tool into one that Graft cannot use, so it was not called. The \
    connection's page says why.";
