//! The approval rule as an agent and its owner meet it, through `/mcp` and the operator API.

use axum::http::StatusCode;
use tokio::sync::Semaphore;

use crate::support::*;

const CREATE: &str = "acme__create";

struct Shop {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    connection: Connection,
    mcp: Mcp,
}

impl Shop {
    async fn open(settings: ServerBuilder) -> Self {
        let server = settings.start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent("other").await;
        let connection = server.connection("acme", &vendor.url).await;
        server.tool(&connection, "create", &module("POST", "/orders"), &[&agent]).await;
        Self { mcp: agent.connect().await, server, vendor, agent, connection }
    }

    async fn create(&self, n: u32) -> Outcome {
        self.mcp.call(CREATE, json!({ "n": n })).await
    }

    /// Publishes a tool with this body, and says yes to it ahead.
    async fn approved(&self, name: &str, body: &str) {
        let source = format!("export default async function (input: Input, ctx: Context) {{\n{body}\n}}");
        self.server.tool(&self.connection, name, &source, &[&self.agent]).await;
        self.server.put(&self.approval(&format!("acme__{name}")), json!({})).await.ok();
    }

    fn approval(&self, tool: &str) -> String {
        format!("/agents/{}/approvals/{tool}", self.agent.id)
    }

    async fn state(&self, ask: &str) -> Value {
        self.server.get(&format!("/asks/{ask}")).await.ok()["state"].take()
    }
}

#[tokio::test]
async fn a_no_carries_its_note_and_holds_until_it_is_withdrawn() {
    let shop = Shop::open(Server::builder()).await;
    let ask = shop.create(1).await.awaiting();
    shop.server.answer_with(&ask.id, json!({ "allow": false, "note": " Not this week. " })).await.ok();
    shop.server.answer_with(&ask.id, json!({ "allow": true })).await.problem(409);

    let declined = shop.create(2).await.declined();
    assert_eq!(declined["note"], "Not this week.");
    assert_eq!(declined["url"], format!("{}/agents/{}", shop.server.url, shop.agent.id));
    shop.mcp.call("run_tool", json!({ "vendor": "acme", "name": "create", "dryRun": true })).await.declined();
    assert!(shop.mcp.tool_names().await.contains(&CREATE.to_owned()));

    shop.server.delete(&shop.approval(CREATE)).await.ok();
    assert_ne!(shop.create(1).await.awaiting().id, ask.id);
    assert_eq!(shop.vendor.requests().len(), 0);
}

#[tokio::test]
async fn under_ask_every_time_a_yes_is_for_one_call_with_that_input() {
    let shop = Shop::open(Server::builder()).await;
    let ask = shop.mcp.call(CREATE, json!({ "a": 1, "b": [2.0] })).await.awaiting();
    shop.server.answer_with(&ask.id, json!({ "allow": true, "askEveryTime": true })).await.ok();

    let other = shop.mcp.call(CREATE, json!({ "a": 1, "b": [3] })).await.awaiting();
    let repeat = shop.mcp.call(CREATE, json!({ "b": [2], "a": 1 })).await;
    assert!(repeat.note.clone().unwrap().contains("earlier call"));
    repeat.value();
    let again = shop.mcp.call(CREATE, json!({ "b": [2], "a": 1 })).await.awaiting();
    assert!(again.id != ask.id && again.id != other.id);
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
async fn new_code_closes_the_open_ask_and_needs_a_yes_of_its_own() {
    let shop = Shop::open(Server::builder()).await;
    shop.server.answer(&shop.create(1).await.awaiting().id, true).await;
    shop.create(1).await.value();
    shop.server.tool(&shop.connection, "create", &module("POST", "/refunds"), &[]).await;
    let ask = shop.create(1).await.awaiting();

    shop.server.tool(&shop.connection, "create", &module("POST", "/transfers"), &[]).await;
    assert_eq!(shop.state(&ask.id).await, "closed");
    shop.server.answer_with(&ask.id, json!({ "allow": true })).await.problem(409);
    shop.create(1).await.awaiting();
    assert_eq!(shop.vendor.writes().iter().map(|write| &*write.path).collect::<Vec<_>>(), ["/orders"]);
}

#[tokio::test]
async fn an_asks_id_gives_its_one_result_as_often_as_asked_and_only_to_its_agent() {
    let shop = Shop::open(Server::builder()).await;
    let ask = shop.mcp.call(CREATE, json!({ "id": u64::MAX })).await.awaiting();
    let by_id = json!({ "pendingActionId": ask.id });
    assert_eq!(shop.mcp.call("run_tool", by_id.clone()).await.awaiting().id, ask.id);
    shop.server.answer(&ask.id, true).await;

    shop.server.agent("other").await.connect().await.call("run_tool", by_id.clone()).await.failed("not_found");
    let result = shop.mcp.call("run_tool", by_id.clone()).await.value();
    assert_eq!(shop.mcp.call("run_tool", by_id).await.value(), result);
    assert_eq!(shop.vendor.writes().iter().map(Recorded::json).collect::<Vec<_>>(), [json!({ "id": u64::MAX })]);
}

async fn an_open_ask_outlives_a_kill(settings: ServerBuilder) {
    let mut shop = Shop::open(settings).await;
    let before = shop.create(1).await;
    let deadline = before.json["expiresAt"].clone();
    let ask = before.awaiting();
    shop.server.restart().await;

    let after = shop.create(1).await;
    assert_eq!((&after.json["expiresAt"], &after.json["pendingActionId"]), (&deadline, &json!(ask.id)));
    let sign_in = [("email", ADMIN_EMAIL), ("password", PASSWORD)];
    let signed_in = http().post(format!("{}/login", shop.server.url)).form(&sign_in).send().await.unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let opened = http().get(&ask.url).header("cookie", cookie).send().await.unwrap();
    assert_eq!(opened.headers()["location"], format!("/pending/{}", ask.id));

    shop.server.answer(&ask.id, true).await;
    shop.server.stop().await;
    shop.server.restart().await;
    shop.create(1).await.value();
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
async fn an_open_ask_its_link_and_the_session_outlive_a_kill() {
    an_open_ask_outlives_a_kill(Server::builder()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_open_ask_its_link_and_the_session_outlive_a_kill_on_postgres() {
    an_open_ask_outlives_a_kill(Server::builder().postgres()).await;
}

#[tokio::test]
async fn a_write_cut_off_by_a_kill_is_on_record_and_is_not_repeated() {
    let mut shop = Shop::open(Server::builder()).await;
    shop.vendor.on_async("POST", "/orders", |_| std::future::pending::<()>());
    let ask = shop.create(1).await.awaiting();
    shop.server.answer(&ask.id, true).await;
    let call = shop.mcp.start(CREATE, json!({ "n": 1 }));
    shop.vendor.request_to("/orders").await;
    shop.server.restart().await;
    drop(call);

    let row = &shop.server.list("/activity").await[0];
    assert_eq!((&row["outcome"], &row["approval"]["askId"]), (&json!("outcome_unknown"), &json!(ask.id)));
    assert_eq!(row["requests"][0]["path"], "/orders");
    shop.mcp.call("run_tool", json!({ "pendingActionId": ask.id })).await.failed("outcome_unknown");
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
async fn a_write_that_stalls_is_of_unknown_outcome() {
    let shop = Shop::open(Server::builder().env("GRAFT_RUN_TIMEOUT_SECONDS", 3)).await;
    shop.vendor.on_async("POST", "/slow", |_| std::future::pending::<()>());
    shop.approved("slow", "return ctx.fetch('/slow', { method: 'POST' });").await;
    let failure = shop.mcp.call("acme__slow", json!({})).await.failed("outcome_unknown");
    assert!(text(&failure["message"]).contains("/slow"));
}

#[tokio::test]
async fn a_withdrawal_stops_the_next_write_of_a_run_under_way() {
    static GATE: Semaphore = Semaphore::const_new(0);
    let shop = Shop::open(Server::builder()).await;
    shop.vendor.on_async("POST", "/first", async |_| drop(GATE.acquire().await));
    shop.approved("two", "for (const path of ['/first', '/second']) await ctx.fetch(path, { method: 'POST' });").await;

    let mut call = shop.mcp.start("acme__two", json!({}));
    shop.vendor.request_to("/first").await;
    shop.server.delete(&shop.approval("acme__two")).await.ok();
    GATE.add_permits(1);
    let failure = call.outcome().await.failed("approval_withdrawn");
    assert_eq!(failure["writesDone"][0]["path"], "/first");
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
async fn a_revoke_stops_runs_closes_asks_and_drops_yeses() {
    let shop = Shop::open(Server::builder()).await;
    shop.approved("spin", "await ctx.fetch('/begun'); while (!input.post); await ctx.fetch('/', { method: 'POST' });")
        .await;
    let ask = shop.create(1).await.awaiting();
    let mut call = shop.mcp.start("acme__spin", json!({}));
    shop.vendor.request_to("/begun").await;

    let connection = format!("/connections/{}", shop.connection.id);
    shop.server.post(&format!("{connection}/revoke"), json!({})).await.ok();
    call.outcome().await.failed("connection_revoked");
    assert_eq!(shop.state(&ask.id).await, "closed");
    shop.create(1).await.failed("connection_revoked");

    shop.server.patch(&connection, json!({ "secrets": { "token": "a-second-token" } })).await.ok();
    shop.mcp.call("acme__spin", json!({ "post": true })).await.awaiting();
}

#[tokio::test]
async fn a_vendor_that_echoes_the_key_does_not_reveal_it() {
    let shop = Shop::open(Server::builder()).await;
    shop.vendor.on("GET", "/echo", |request| {
        let key = request.header("authorization").unwrap().to_owned();
        (StatusCode::UNAUTHORIZED, [("x-seen", key.clone())], format!("bad key {key}"))
    });
    let source = "export default async (_: Input, ctx: Context) => {
        const res = await ctx.fetch('/echo');
        return [res.headers.get('x-seen'), await res.text()].map((text) => [...text].join(' '));
    }";
    shop.server.tool(&shop.connection, "echo", source, &[&shop.agent]).await;

    let outcome = shop.mcp.call("acme__echo", json!({})).await;
    assert!(outcome.note.as_ref().unwrap().contains("request_credential"));
    let seen = outcome.value().to_string().replace(' ', "");
    assert!(seen.contains("badkeyBearer") && !seen.contains(&shop.connection.key), "{seen}");
    assert_eq!(
        shop.vendor.request_to("/echo").await.header("authorization").unwrap(),
        format!("Bearer {}", shop.connection.key)
    );
}

#[tokio::test]
async fn modules_that_loop_eat_memory_or_throw_fail_clearly_while_other_calls_go_on() {
    let shop = Shop::open(Server::builder().env("GRAFT_RUN_TIMEOUT_SECONDS", 8).env("GRAFT_RUN_MEMORY_MIB", 32)).await;
    let bodies = [
        ("loops", "await ctx.fetch('/looping'); for (;;);"),
        ("eats", "const all = []; for (;;) all.push(new Uint8Array(1 << 20));"),
        ("throws", "\n\nthrow new Error('no such order');"),
        ("reads", "return ctx.fetch('/orders');"),
    ];
    for (name, body) in bodies {
        let source = format!("export default async (_: Input, ctx: Context) => {{ {body} }}");
        shop.server.tool(&shop.connection, name, &source, &[&shop.agent]).await;
    }
    let mut looping = shop.mcp.start("acme__loops", json!({}));
    shop.vendor.request_to("/looping").await;

    assert_eq!(shop.mcp.call("acme__reads", json!({})).await.value()["path"], "/orders");
    shop.mcp.call("acme__eats", json!({})).await.failed("out_of_memory");
    let threw = shop.mcp.call("acme__throws", json!({})).await.failed("tool_threw").to_string();
    assert!(threw.contains("no such order") && threw.contains("index.ts:3"), "{threw}");
    looping.outcome().await.failed("timeout");
}
