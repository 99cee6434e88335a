//! The owner's rules, and a run that comes to a graver request than its label.

use super::*;

#[tokio::test]
async fn a_read_only_tool_passes_by_a_rule_and_stops_before_anything_else() {
    let bench = Bench::open().await;
    let vendor = Vendor::start().await;
    let acme = bench.server.connection("acme", &vendor.url).await;
    assert_eq!(bench.poster(&acme, "search", true).await["label"], "read-only");
    let search = json!({ "path": "/indexes/books/search" });

    // The label rests on nobody's word: without a rule the POST is a write.
    let ask = bench.run(&acme, "search", search.clone()).await.awaiting();
    assert!(vendor.requests().is_empty());
    bench.server.answer_with(&ask.id, json!({ "allow": false, "once": true })).await.ok();

    bench.set_rules(&acme, &[("POST", "/indexes/*/search", "read")]).await;
    bench.run(&acme, "search", json!({ "path": "/indexes/films/search" })).await.value();
    let ask = bench.run(&acme, "search", json!({ "path": "/indexes/films/documents" })).await.awaiting();
    assert_eq!(bench.label_of(&ask).await, "write");
    assert_eq!(vendor.requests().len(), 1);
}

#[tokio::test]
async fn a_yes_to_a_write_does_not_cover_a_destructive_request_of_the_same_tool() {
    let bench = Bench::open().await;
    let vendor = Vendor::start().await;
    let acme = bench.server.connection("acme", &vendor.url).await;
    bench.set_rules(&acme, &[("POST", "/charges/*/refund", "destructive")]).await;
    bench.poster(&acme, "post", false).await;
    let ask = bench.run(&acme, "post", json!({ "path": "/charges" })).await.awaiting();
    bench.mcp.approved(&bench.server, &ask).await.value();
    bench.run(&acme, "post", json!({ "path": "/customers" })).await.value();

    let ask = bench.run(&acme, "post", json!({ "path": "/charges/1/refund" })).await.awaiting();
    assert_eq!(bench.label_of(&ask).await, "destructive");
    assert_eq!(vendor.writes().len(), 2);
    bench.mcp.approved(&bench.server, &ask).await.value();
    let paths: Vec<_> = vendor.writes().into_iter().map(|write| write.path).collect();
    assert_eq!(paths, ["/charges", "/customers", "/charges/1/refund"]);
}

#[tokio::test]
async fn a_write_by_get_asks_and_is_sent_once() {
    let bench = Bench::open().await;
    let vendor = Vendor::start().await;
    let fields = json!({ "vendor": "slack", "primaryHost": vendor.url, "secrets": { "token": "xoxb-a-token-0001" } });
    let slack = bench.server.connection_with(fields).await;
    bench.server.tool(&slack, "revoke", &module("GET", "/auth.revoke"), &[]).await;
    let revokes = || vendor.requests().iter().filter(|request| request.path == "/auth.revoke").count();

    let ask = bench.run(&slack, "revoke", json!({})).await.awaiting();
    assert_eq!((bench.label_of(&ask).await.as_str(), revokes()), ("destructive", 0));
    bench.mcp.approved(&bench.server, &ask).await.value();
    assert_eq!(revokes(), 1);
}

#[tokio::test]
async fn this_only_reads_on_a_card_frees_that_request_and_no_other() {
    let bench = Bench::open().await;
    let vendor = Vendor::start().await;
    let acme = bench.server.connection("acme", &vendor.url).await;
    bench.poster(&acme, "post", false).await;
    let query = |document: &str| json!({ "path": "/graphql", "body": { "query": document } });
    let ask = bench.run(&acme, "post", query("{ tasks { id } }")).await.awaiting();

    let owner = Session::of(&bench.server).await;
    owner.get(&format!("/pending/{}", ask.id)).await.says(200, &["This only reads", "GraphQL queries by"]);
    let answer = owner.post(&format!("/pending/{}/answer", ask.id), &[("allow", "true"), ("onlyReads", "on")]).await;
    assert_eq!(answer.status, 303);
    bench.mcp.result_of(&ask).await.value();

    bench.run(&acme, "post", query("{ people { id } }")).await.value();
    bench.run(&acme, "post", query("mutation { addTask { id } }")).await.awaiting();
    bench.run(&acme, "post", json!({ "path": "/tasks" })).await.awaiting();
    assert_eq!(vendor.requests().len(), 2);
}

#[tokio::test]
async fn only_the_owner_sets_rules_and_does_so_on_the_connections_page() {
    let bench = Bench::open().await;
    let vendor = Vendor::start().await;
    let effects = json!([{ "method": "POST", "path": "/*", "effect": "read" }]);
    let proposal = json!({ "vendor": "acme", "primaryHost": vendor.url, "scheme": "bearer", "effects": effects });
    bench.mcp.call("request_connection", proposal).await.failed("input_invalid");

    let acme = bench.server.connection("acme", &vendor.url).await;
    let owner = Session::of(&bench.server).await;
    let page = format!("/connections/{}", acme.id);
    let add = async |path| {
        owner.post(&format!("{page}/effects"), &[("method", "post"), ("path", path), ("effect", "read")]).await
    };
    add("/search?q=1").await.says(422, &["a rule looks only at the path"]);
    assert_eq!(add(" search ").await.status, 303);
    owner.get(&page).await.says(200, &["POST /search Only reads"]);

    // The form of the settings has no input for the rules, and keeps them.
    let edit = [("vendor", "acme"), ("displayName", "Shop"), ("primaryHost", &vendor.url), ("scheme", "bearer")];
    assert_eq!(owner.post(&format!("{page}/edit"), &edit).await.status, 303);
    assert_eq!(bench.server.get(&page).await.ok()["effects"][0]["path"], "/search");
    owner.post(&format!("{page}/effects/remove"), &[("method", "POST"), ("path", "/search")]).await;
    assert!(!owner.get(&page).await.words().contains("POST /search"));
}

/// A vendor at which `GET /send` writes, `POST /search` reads and `POST /wipe` destroys, and a tool with this body.
async fn odd_vendor(bench: &Bench, body: &str) -> (Vendor, Connection) {
    let vendor = Vendor::start().await;
    let acme = bench.server.connection("acme", &vendor.url).await;
    let rules = [("GET", "/send", "write"), ("POST", "/search", "read"), ("POST", "/wipe", "destructive")];
    bench.set_rules(&acme, &rules).await;
    let source = format!("export default async function (input: Input, ctx: Context) {{ {body} }}");
    bench.server.tool(&acme, "go", &source, &[&bench.agent]).await;
    (vendor, acme)
}

async fn say_yes_to_writes(bench: &Bench) -> Value {
    bench.server.put(&format!("/agents/{}/approvals/acme__go", bench.agent.id), json!({ "effect": "write" })).await.ok()
}

#[tokio::test]
async fn a_write_by_get_that_is_not_awaited_asks_and_its_tool_then_stops_looking_read_only() {
    let bench = Bench::open().await;
    let (vendor, acme) = odd_vendor(&bench, "ctx.fetch('/send'); return 'sent';").await;
    let hint = async || bench.mcp.tools().await.pop().unwrap()["annotations"]["readOnlyHint"].clone();
    assert_eq!(hint().await, true);
    let ask = bench.run(&acme, "go", json!({})).await.awaiting();
    let sent = bench.mcp.approved(&bench.server, &ask).await;
    assert_eq!((sent.json, sent.note, vendor.requests().len()), (json!("sent"), None, 1));
    assert_eq!(hint().await, false);
    let approvals = bench.server.list(&format!("/agents/{}/approvals", bench.agent.id)).await;
    assert_eq!(approvals[0]["nextCall"], "runs_under_yes");
}

#[tokio::test]
async fn a_write_by_get_is_not_sent_again_after_the_tool_gave_up_on_it() {
    let bench = Bench::open().await;
    let body = "const stop = new AbortController();
        const first = ctx.fetch('/send', { signal: stop.signal }).catch(() => null);
        await ctx.fetch('/tick');
        stop.abort();
        await first;
        return ctx.fetch('/send');";
    let (vendor, acme) = odd_vendor(&bench, body).await;
    vendor.on_async("GET", "/send", |_| tokio::time::sleep(std::time::Duration::from_millis(1500)));
    say_yes_to_writes(&bench).await;
    bench.run(&acme, "go", json!({})).await.failed("already_ran");
    assert_eq!(vendor.requests().iter().filter(|request| request.path == "/send").count(), 1);
}

#[tokio::test]
async fn a_read_by_post_that_fails_is_no_failed_write() {
    let bench = Bench::open().await;
    let body = "await ctx.fetch('/search', { method: 'POST' }).catch(() => null); return ctx.fetch('/items', { method: 'POST' });";
    let (vendor, acme) = odd_vendor(&bench, body).await;
    vendor.on("POST", "/search", |_| ([("content-encoding", "gzip")], "not gzip"));
    say_yes_to_writes(&bench).await;
    assert_eq!(bench.run(&acme, "go", json!({})).await.value()["path"], "/items");
}

#[tokio::test]
async fn an_agent_hears_of_the_writes_of_a_stopped_call_however_its_ask_ends() {
    let bench = Bench::open().await;
    let body = "await ctx.fetch('/items', { method: 'POST' }); return ctx.fetch('/wipe', { method: 'POST' });";
    let (vendor, acme) = odd_vendor(&bench, body).await;
    say_yes_to_writes(&bench).await;
    let ask = bench.run(&acme, "go", json!({ "n": 1 })).await.awaiting();
    let cancelled = bench.mcp.call("cancel_pending", json!({ "pendingActionId": ask.id })).await.value();
    assert_eq!(cancelled["writesDone"][0]["path"], "/items");

    bench.run(&acme, "go", json!({ "n": 2 })).await.awaiting();
    let source = format!("export default async function (_: Input, ctx: Context) {{ {body} }}");
    bench.server.tool(&acme, "go", &source, &[]).await;
    say_yes_to_writes(&bench).await;
    let repeated = bench.run(&acme, "go", json!({ "n": 2 })).await.failed("approval_withdrawn");
    assert_eq!((&repeated["writesDone"][0]["path"], vendor.writes().len()), (&json!("/items"), 2));
}

#[tokio::test]
async fn an_answer_on_an_older_card_undoes_neither_a_graver_yes_nor_a_stricter_rule() {
    let bench = Bench::open().await;
    let (_vendor, acme) = odd_vendor(&bench, "return ctx.fetch(input.path, { method: 'POST' });").await;
    let call = async |path| bench.run(&acme, "go", json!({ "path": path })).await;
    let asks = [call("/wipe").await, call("/items").await, call("/purge").await].map(Outcome::awaiting);
    for ask in &asks[..2] {
        bench.mcp.approved(&bench.server, ask).await.value();
    }
    call("/wipe").await.value();

    bench.set_rules(&acme, &[("POST", "/purge", "destructive")]).await;
    let answer = bench.server.answer_with(&asks[2].id, json!({ "allow": true, "onlyReads": true })).await;
    assert!(answer.problem(422).contains("more than read"));
}
