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
