//! The exchanges with an MCP server: the handshake, the list of tools, and the wait for any response.

use std::collections::{BTreeSet, HashSet};
use std::pin::pin;
use std::time::Duration;

use graft_domain::text::one_line;
use graft_domain::{Connection, Failure, Reason};
use graft_proxy::mcp::{Awaited, Heard, Plain, RpcError, ServerRequest, Session};
use graft_proxy::{Reply, off_runtime};
use graft_toolbox::json_text::{MOST_STRUCTURE_BYTES, structure_bytes};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;

use super::definition::Definition;
use crate::connection::access::send_read;
use crate::system::System;

/// Talks to one connection's server.
#[derive(Clone, Copy)]
pub(crate) struct Client<'a> {
    pub(crate) system: &'a System,
    pub(crate) connection: &'a Connection,
}

/// What came of one request.
pub(crate) struct Answered {
    /// The reply to the request itself, without its body.
    pub(crate) reply: Reply,
    pub(crate) heard: Heard,
    /// What the server asked for meanwhile, and was refused.
    pub(crate) refused: BTreeSet<&'static str>,
}

impl Client<'_> {
    /// Lists the server's tools in the session `kept`, or in a new one if there is none or it has ended.
    pub(super) async fn list(self, kept: Option<Session>) -> Result<(Session, Vec<Definition>), Failure> {
        if let Some(session) = kept {
            match self.list_in(&session).await {
                // Servers report a lost session in many ways, so nearly any failure gets a second try.
                Err(failure) if failure.reason != Reason::RateLimited => {}
                listed => return Ok((session, listed?)),
            }
        }
        let session = self.open().await?;
        let tools = self.list_in(&session).await?;
        Ok((session, tools))
    }

    /// Waits for the response to the request that `sending` sends. It answers the server's own requests meanwhile, and
    /// resumes a stream that ends early, which sends nothing again.
    pub(crate) async fn await_response(
        self,
        session: &Session,
        (awaited, mut requests): (&Awaited, Receiver<ServerRequest>),
        sending: impl Future<Output = Result<Reply, Failure>>,
    ) -> Result<Answered, Failure> {
        let mut refused = BTreeSet::new();
        let (reply, heard) = {
            let mut hearing = pin!(self.hear(session, awaited, sending));
            let answering = async {
                while let Some(request) = requests.recv().await {
                    refused.extend(request.wants);
                    self.send(session, &Plain::Answer(&request), awaited).await.ok();
                }
            };
            tokio::select! {
                biased;
                heard = &mut hearing => heard?,
                () = Box::pin(answering) => hearing.await?,
            }
        };
        Ok(Answered { reply, heard, refused })
    }

    async fn hear(
        self,
        session: &Session,
        awaited: &Awaited,
        sending: impl Future<Output = Result<Reply, Failure>>,
    ) -> Result<(Reply, Heard), Failure> {
        let (reply, mut heard) = read(sending.await?, awaited).await;
        while let (None, Some(after_event), 200) = (&heard.response, heard.last_event.clone(), reply.status) {
            tokio::time::sleep(heard.retry.unwrap_or(USUAL_RETRY).clamp(SHORTEST_RETRY, LONGEST_RETRY)).await;
            let resumed = Box::pin(self.send(session, &Plain::Resume { after_event: &after_event }, awaited)).await;
            let Some(rest) = resumed.ok().filter(|rest| rest.status == 200) else { break };
            let (_, more) = read(rest, awaited).await;
            heard = Heard {
                response: more.response,
                last_event: more.last_event.or(heard.last_event),
                retry: more.retry.or(heard.retry),
                tools_changed: more.tools_changed || heard.tools_changed,
            };
        }
        Ok((reply, heard))
    }

    /// Begins with the handshake, which most servers have, and does without if the server turns it down.
    async fn open(self) -> Result<Session, Failure> {
        let unopened = Session::unopened(&self.connection.setup)?;
        let (session, answered) = self.first_request(unopened, &Plain::Initialize).await?;
        let reply = answered.reply.clone();
        let result = match self.parsed(answered) {
            Ok(result) => result,
            Err(failure) if matches!(reply.status, 200 | 400 | 404) => {
                let (stateless, answered) = self.first_request(session.stateless(), &Plain::Discover).await?;
                return self.parsed(answered).map(|_| stateless).or(Err(failure));
            }
            Err(failure) => return Err(failure),
        };
        let session = session.opened(&reply, result["protocolVersion"].as_str().unwrap_or("unnamed"))?;
        if !session.is_stateless() {
            self.send(&session, &Plain::Initialized, &Awaited::new().0).await?;
        }
        Ok(session)
    }

    /// Sends a session's first request, which also settles whether its URL ends in a slash.
    async fn first_request(self, session: Session, plain: &Plain<'_>) -> Result<(Session, Answered), Failure> {
        let answered = self.request(&session, plain).await?;
        let Some(redirected) = session.redirected(&answered.reply) else { return Ok((session, answered)) };
        let answered = self.request(&redirected, plain).await?;
        Ok((redirected, answered))
    }

    async fn list_in(self, session: &Session) -> Result<Vec<Definition>, Failure> {
        let mut tools = Vec::new();
        let mut names = HashSet::new();
        let mut cursor: Option<String> = None;
        let mut bytes = 0;
        for _ in 0..MOST_PAGES {
            let answered = self.request(session, &Plain::ListTools { cursor: cursor.as_deref() }).await?;
            bytes += answered.heard.response.iter().flatten().map(|result| result.get().len()).sum::<usize>();
            let mut page = self.parsed(answered)?;
            let Some(Value::Array(entries)) = page.get_mut("tools").map(Value::take) else {
                return Err(Failure::new(Reason::VendorError, "The MCP server's list of tools cannot be read."));
            };
            tools.extend(entries.into_iter().filter_map(Definition::of).filter(|tool| names.insert(tool.name.clone())));
            cursor = page["nextCursor"].as_str().filter(|next| !next.is_empty()).map(str::to_owned);
            if tools.len() > MOST_TOOLS || bytes > MOST_LIST_BYTES {
                break;
            }
            if cursor.is_none() {
                return Ok(tools);
            }
        }
        let message =
            format!("The MCP server lists more than Graft takes: {MOST_TOOLS} tools, 10 MiB or {MOST_PAGES} pages.");
        Err(Failure::new(Reason::TooLarge, message))
    }

    async fn request(self, session: &Session, plain: &Plain<'_>) -> Result<Answered, Failure> {
        let (awaited, requests) = Awaited::new();
        Box::pin(self.await_response(session, (&awaited, requests), self.send(session, plain, &awaited))).await
    }

    async fn send(self, session: &Session, plain: &Plain<'_>, awaited: &Awaited) -> Result<Reply, Failure> {
        send_read(self.system, self.connection, session.read(self.connection, plain, awaited)?, &mut ()).await
    }

    fn parsed(self, answered: Answered) -> Result<Value, Failure> {
        let is_refused = answered.reply.rejects_credential();
        let retry_at = answered.reply.retry_at(self.system.now());
        let result = answered.into_result().map_err(|mut failure| {
            if is_refused {
                failure.reason = Reason::CredentialNeeded;
                failure.message += " It does not accept the credential. request_credential asks the owner for another.";
                failure = failure.with("connectionId", self.connection.id.to_string());
            }
            failure.help.extend(retry_at.map(|until| (RETRY_AT.to_owned(), json!(until))));
            failure
        })?;
        let fits = structure_bytes(result.get().as_bytes()) <= MOST_STRUCTURE_BYTES;
        let parsed = fits.then(|| serde_json::from_str(result.get()).ok()).flatten();
        parsed
            .ok_or_else(|| Failure::new(Reason::TooLarge, "The MCP server's reply is too large or too deeply nested."))
    }
}

impl Answered {
    /// The response's result, or why there is none.
    pub(crate) fn into_result(self) -> Result<Box<RawValue>, Failure> {
        let status = self.reply.status;
        let challenge = self.reply.header("www-authenticate").filter(|it| it.contains("insufficient_scope"));
        let message = match self.heard.response {
            Some(Ok(result)) if status < 300 => return Ok(result),
            _ if let Some(challenge) = challenge => format!(
                "The MCP server wants a scope that the owner can add to the connection. It said: “{}”",
                one_line(challenge, 400)
            ),
            Some(Err(RpcError { code, message })) => {
                let what = if status < 300 { format!("with the error {code}") } else { status.to_string() };
                format!("The MCP server answered {what}, and said: “{}”", one_line(&message, 2000))
            }
            _ => match (status, self.reply.header("location")) {
                (300..400, Some(target)) => {
                    format!(
                        "The MCP server redirects to {}. Its owner must connect that URL instead.",
                        one_line(target, 200)
                    )
                }
                (..300 | 405, _) => {
                    format!("The URL answered {status}, but not as an MCP server on Streamable HTTP does.")
                }
                _ => format!("The MCP server answered {status}."),
            },
        };
        Err(Failure::new(if status == 429 { Reason::RateLimited } else { Reason::VendorError }, message))
    }
}

async fn read(mut reply: Reply, awaited: &Awaited) -> (Reply, Heard) {
    let awaited = awaited.clone();
    let work = reply.body.len();
    off_runtime(work, move || {
        let heard = Heard::of(&reply, &awaited);
        // The start of a refusal tells a rate limit from a bad credential.
        if reply.status < 300 {
            reply.body = Default::default();
        }
        (reply, heard)
    })
    .await
}

/// A failure has this field if the server asked for a pause.
pub(crate) const RETRY_AT: &str = "retryAt";
const MOST_TOOLS: usize = 1000;
const MOST_PAGES: usize = 100;
const MOST_LIST_BYTES: usize = 10 << 20;
const USUAL_RETRY: Duration = Duration::from_millis(500);
const SHORTEST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
