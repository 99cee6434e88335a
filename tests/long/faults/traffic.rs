//! Agents and their owner, who try again until Graft acknowledges, and check each outcome as it comes.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;

use super::Dice;
use super::ledger::{Ledger, Told};
use super::nodes::Nodes;
use crate::support::*;

/// One agent, and the owner's dealings with it.
pub(super) struct Worker {
    number: u32,
    agent: Agent,
    by_link: Mcp,
    by_card: Mcp,
    connection: Connection,
    nodes: Arc<Nodes>,
    ledger: Arc<Ledger>,
    dice: Dice,
}

/// The call of a tool for one order.
#[derive(Clone, Copy, Debug)]
struct OrderCall<'a> {
    tool: &'a str,
    order: usize,
    shop: &'a str,
}

/// How a request ended.
#[derive(Debug, PartialEq)]
enum End {
    /// With the outcome of a run that wrote, or may have.
    Sent,
    Declined,
    Awaiting(String),
    /// The call is approved, and is queued or running.
    Unfinished,
    /// Its reply was lost, or it failed and named no write.
    Broken,
}

impl Worker {
    pub(super) async fn hire(
        number: u32,
        server: &Server,
        connection: &Connection,
        nodes: &Arc<Nodes>,
        ledger: &Arc<Ledger>,
    ) -> Self {
        let agent = server.agent("hermes").await;
        let worker = Self {
            number,
            by_link: agent.connect().await,
            by_card: agent.connect_with_forms().await,
            agent,
            connection: connection.clone(),
            nodes: Arc::clone(nodes),
            ledger: Arc::clone(ledger),
            dice: Dice::new(number),
        };
        for kind in ["each", "once"] {
            server.tool(connection, &worker.tool(kind), &source(0), &[]).await;
        }
        server
            .put(&format!("{}/ask-every-time", worker.approval(&worker.tool("each"))), json!({ "on": true }))
            .await
            .ok();
        worker
    }

    pub(super) async fn work(mut self) {
        while !self.nodes.is_closed() {
            match self.dice.below(8) {
                0 | 1 => self.standing_answers().await,
                2 | 3 => self.counted_yes().await,
                4 => self.answer_on_card().await,
                _ => self.answer_for_the_calls_shown().await,
            }
        }
        self.by_link.url = self.mcp_url().await;
        let pending = self.by_link.call("list_pending", json!({})).await.value();
        assert_eq!(pending["items"], json!([]), "the agent has had every outcome");
    }

    /// One `once` answer to up to four calls. One more call is not ticked, and its agent cancels it.
    async fn answer_for_the_calls_shown(&mut self) {
        let tool = self.tool("once");
        let mut raised = Vec::new();
        for _ in 0..2 + self.dice.below(4) {
            let call = self.new_call(&tool);
            raised.push((call, self.raise(call).await));
        }
        let (unticked, its_ask) = raised.remove(self.dice.below(raised.len()));
        let allow = self.dice.below(5) > 0;
        if allow {
            raised.iter().for_each(|(call, _)| self.allow(*call));
            self.ledger.entries().groups.push(raised.iter().map(|(call, _)| call.order).collect());
        }
        let asks: Vec<_> = raised.iter().map(|(_, ask)| ask.as_str()).collect();
        self.answer(&asks, json!({ "allow": allow, "once": true })).await;
        self.linger().await;
        for (call, ask) in &raised {
            self.expect_outcome(*call, ask, allow).await;
        }
        assert_eq!(self.raise(unticked).await, its_ask, "a call that was not ticked stays open");
        self.cancel(&its_ask).await;
    }

    /// Under Ask every time, a call waits with its card up. The answer comes from the card or from the API.
    async fn answer_on_card(&mut self) {
        let tool = self.tool("each");
        let call = self.new_call(&tool);
        let ask = self.raise(call).await;
        let carded = self.card(call).await;
        let allow = self.dice.below(4) > 0;
        if allow {
            self.allow(call);
        }
        match &carded {
            Some((_, card)) if allow && self.dice.below(3) > 0 => self.accept(&ask, card).await,
            _ => self.answer(&[&ask], json!({ "allow": allow })).await,
        }
        let end = match carded {
            Some((request, _)) => self.end_of(request, call).await,
            None => End::Broken,
        };
        match end {
            End::Sent | End::Declined => assert_eq!(end == End::Sent, allow, "{call:?}"),
            _ => self.expect_outcome(call, &ask, allow).await,
        }
    }

    /// A new version, a standing yes, its withdrawal, and a standing no.
    async fn standing_answers(&mut self) {
        let tool = self.tool("standing");
        let first = self.new_call(&tool);
        self.publish(&tool, source(first.order)).await;
        let ask = self.raise(first).await;
        self.allow(first);
        self.answer(&[&ask], json!({ "allow": true })).await;
        self.linger().await;
        self.expect_outcome(first, &ask, true).await;
        for _ in 0..6 {
            let call = self.new_call(&tool);
            self.allow(call);
            assert_eq!(self.call_until_clear(call).await, End::Sent, "the yes to {ask} was lost");
        }
        self.withdraw(&tool).await;

        let declined = self.new_call(&tool);
        let ask = self.raise(declined).await;
        self.answer(&[&ask], json!({ "allow": false })).await;
        self.linger().await;
        self.expect_outcome(declined, &ask, false).await;
        assert_eq!(self.call_until_clear(self.new_call(&tool)).await, End::Declined, "the no to {ask} was lost");
        self.withdraw(&tool).await;
    }

    /// A yes for a few more calls of one shop. Two calls too many race for it, on any node.
    async fn counted_yes(&mut self) {
        let tool = self.tool("once");
        let first = self.new_call(&tool);
        let ask = self.raise(first).await;
        let uses = 1 + self.dice.below(3);
        self.allow(first);
        self.answer(&[&ask], json!({ "allow": true, "uses": uses, "only": { "shop": first.shop } })).await;
        self.linger().await;
        self.expect_outcome(first, &ask, true).await;
        let outside = self.raise(OrderCall { shop: "south", ..self.new_call(&tool) }).await;
        self.cancel(&outside).await;

        let calls: Vec<_> = (0..uses + 2).map(|_| self.new_call(&tool)).collect();
        let mut requests = Vec::new();
        for &call in &calls {
            self.allow(call);
            requests.push(self.start("run_tool", call.arguments()).await);
        }
        let mut sent = 0;
        let mut any_broke = false;
        for (&call, request) in calls.iter().zip(requests) {
            let mut end = self.end_of(request, call).await;
            if end == End::Broken {
                any_broke = true;
                end = self.call_until_clear(call).await;
            }
            match end {
                End::Sent => sent += 1,
                End::Awaiting(ask) => self.cancel(&ask).await,
                end => panic!("{call:?} ended as {end:?}"),
            }
        }
        // A use is spent before its run starts, so a call that breaks off may take one with it.
        assert!(sent == uses || (sent < uses && any_broke), "{sent} of {calls:?} were sent under {uses} uses");
        self.ledger.entries().counted_yeses += 1;
        self.withdraw(&tool).await;
    }

    /// Gets an answered call's outcome, by its id or by sending the identical call until a reply arrives.
    async fn expect_outcome(&mut self, call: OrderCall<'_>, ask: &str, allow: bool) {
        // The identical call asks again once a no has been told, which a lost reply would hide.
        let by_id = !allow || self.dice.below(3) == 0;
        let arguments = if by_id { json!({ "pendingActionId": ask }) } else { call.arguments() };
        let end = eventually("an answered call's outcome", async || {
            let request = self.start("run_tool", arguments.clone()).await;
            let end = self.end_of(request, call).await;
            if end == End::Unfinished {
                self.go_on(ask).await;
            }
            Some(end).filter(|end| !matches!(end, End::Broken | End::Unfinished))
        })
        .await;
        assert_eq!(end, if allow { End::Sent } else { End::Declined }, "{call:?} after the answer to {ask}");
    }

    /// Between an answer and its collection. The first worker collects nothing until a node has been killed.
    async fn linger(&mut self) {
        if self.number == 1 && self.nodes.next_kill().await {
            self.ledger.entries().collected_after_a_kill += 1;
        }
        self.dice.pause(30).await;
    }

    async fn raise(&mut self, call: OrderCall<'_>) -> String {
        match self.call_until_clear(call).await {
            End::Awaiting(ask) => ask,
            end => panic!("{call:?} had no answer, but ended as {end:?}"),
        }
    }

    async fn call_until_clear(&mut self, call: OrderCall<'_>) -> End {
        eventually("a clear outcome", async || {
            let request = self.start("run_tool", call.arguments()).await;
            Some(self.end_of(request, call).await).filter(|end| *end != End::Broken)
        })
        .await
    }

    async fn cancel(&mut self, ask: &str) {
        eventually("a call to be cancelled", async || {
            let request = self.start("cancel_pending", json!({ "pendingActionId": ask })).await;
            result_of(request).await.filter(|(result, _)| result["status"] == "cancelled")
        })
        .await;
    }

    async fn start(&mut self, tool: &str, arguments: Value) -> Call {
        self.by_link.url = self.mcp_url().await;
        self.by_link.start(tool, arguments)
    }

    /// A request that waits with its card up, unless a fault came first.
    async fn card(&mut self, call: OrderCall<'_>) -> Option<(Call, Value)> {
        self.by_card.url = self.mcp_url().await;
        let mut request = self.by_card.start("run_tool", call.arguments());
        let mut card = request.next().await.filter(|message| message["method"] == "elicitation/create")?;
        Some((request, card["id"].take()))
    }

    async fn end_of(&self, request: Call, call: OrderCall<'_>) -> End {
        let reply = result_of(request).await;
        let order = &mut self.ledger.entries().orders[call.order];
        let Some((result, note)) = reply else {
            order.lost_replies += 1;
            return End::Broken;
        };
        let told = match (result["status"].as_str(), result["reason"].as_str()) {
            (None, _) if result == "done" => Told::Done,
            (Some("declined"), _) => return End::Declined,
            (Some("awaiting_approval"), _) => return End::Awaiting(text(&result["pendingActionId"])),
            (Some("queued" | "running"), _) => return End::Unfinished,
            (_, Some("outcome_unknown")) => Told::Unknown,
            (_, Some("already_ran")) if result.get("pendingActionId").is_none() => Told::Writes(writes_done(&result)),
            (_, Some("timeout" | "internal" | "vendor_error")) => match writes_done(&result) {
                0 => return End::Broken,
                count => Told::Writes(count),
            },
            _ => panic!("no fault explains {result} for {call:?}"),
        };
        order.told = Some(told);
        order.got_lost_reply = format!("{result} {note}").contains("may not have reached you");
        End::Sent
    }

    async fn accept(&mut self, ask: &str, card: &Value) {
        // An accept within a second of its card is no answer.
        tokio::time::sleep(Duration::from_millis(1100)).await;
        let reply = json!({ "jsonrpc": "2.0", "id": card, "result": { "action": "accept", "content": {} } });
        eventually("a card's reply to be taken", async || {
            self.by_card.url = self.mcp_url().await;
            self.by_card.http(Method::POST).json(&reply).send().await.ok().filter(|taken| taken.status() == 202)
        })
        .await;
        self.ledger.entries().answers.push((ask.to_owned(), true));
    }

    /// A 409 acknowledges an earlier try, whose reply was lost.
    async fn answer(&mut self, asks: &[&str], mut answer: Value) {
        let allow = answer["allow"] == true;
        answer["also"] = json!(asks[1..]);
        self.as_owner(Method::POST, &format!("/asks/{}/answer", asks[0]), answer, &[200, 409]).await;
        self.ledger.entries().answers.extend(asks.iter().map(|ask| ((*ask).to_owned(), allow)));
    }

    /// A 409 means that the call waits for no unknown outcome.
    async fn go_on(&mut self, ask: &str) {
        let reply = self.as_owner(Method::POST, &format!("/asks/{ask}/go-on"), json!({}), &[200, 409]).await;
        self.ledger.entries().holds_lifted += usize::from(reply["id"] == ask);
    }

    async fn withdraw(&mut self, tool: &str) {
        self.as_owner(Method::DELETE, &self.approval(tool), json!({}), &[200, 204]).await;
    }

    async fn publish(&mut self, name: &str, source: String) {
        let tool = json!({
            "vendor": "acme",
            "name": name,
            "description": "Places an order.",
            "inputSchema": { "type": "object" },
            "files": [{ "path": "index.ts", "content": source }],
            "connectionId": self.connection.id,
        });
        let published = self.as_owner(Method::POST, "/tools", tool, &[201]).await;
        self.ledger.entries().versions.push((format!("/tools/acme__{name}/versions/{}", published["version"]), source));
    }

    async fn as_owner(&mut self, method: Method, path: &str, body: Value, expected: &[u16]) -> Value {
        let (status, reply) = eventually(&format!("a reply to {path}"), async || {
            self.nodes.send(&self.nodes.any(&mut self.dice).await, method.clone(), path, &body).await
        })
        .await;
        assert!(expected.contains(&status), "{method} {path} got {status}: {reply}");
        reply
    }

    async fn mcp_url(&mut self) -> String {
        format!("{}/mcp", self.nodes.any(&mut self.dice).await)
    }

    fn new_call<'a>(&self, tool: &'a str) -> OrderCall<'a> {
        OrderCall { tool, order: self.ledger.new_order(), shop: "north" }
    }

    fn allow(&self, call: OrderCall<'_>) {
        self.ledger.entries().orders[call.order].allowed = true;
    }

    fn tool(&self, kind: &str) -> String {
        format!("{kind}_{}", self.number)
    }

    fn approval(&self, tool: &str) -> String {
        format!("/agents/{}/approvals/acme__{tool}", self.agent.id)
    }
}

impl OrderCall<'_> {
    fn arguments(self) -> Value {
        json!({ "vendor": "acme", "name": self.tool, "input": { "order": self.order, "shop": self.shop } })
    }
}

/// A tool's result and its note, unless the reply was lost.
async fn result_of(mut request: Call) -> Option<(Value, Value)> {
    let mut response = request.next().await?;
    while response.get("method").is_some() {
        response = request.next().await?;
    }
    let blocks = &response["result"]["content"];
    Some((serde_json::from_str(blocks[0]["text"].as_str()?).unwrap(), blocks[1]["text"].clone()))
}

fn writes_done(failure: &Value) -> usize {
    failure["writesDone"].as_array().map_or(0, Vec::len)
}

/// A read and two writes, so that a kill can fall before, between and after the writes.
fn source(edition: usize) -> String {
    format!(
        "// Edition {edition}.
export default async function (input: Input, ctx: Context) {{
  await ctx.fetch(`/${{input.order}}/stock`);
  await ctx.fetch(`/${{input.order}}/order`, {{ method: 'POST', body: `For the ${{input.shop}} shop` }});
  return ctx.fetch(`/${{input.order}}/receipt?copies=2`, {{ method: 'PUT' }});
}}
"
    )
}
