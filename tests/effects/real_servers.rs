//! Reads by POST, against the real Meilisearch and a real GraphQL server.

use std::process::Command;

use super::*;

#[tokio::test]
#[ignore = "needs Meilisearch"]
async fn a_search_never_asks_and_adding_documents_does() {
    let bench = Bench::open().await;
    let home = tempfile::tempdir().unwrap();
    let address = format!("127.0.0.1:{}", free_port());
    let key = graft_storage::random_token("key_");
    let mut command = Command::new(peer("meilisearch/bin/meilisearch"));
    command.current_dir(home.path()).args(["--no-analytics", "--http-addr", &address, "--master-key", &key]);
    let _meilisearch = Process::spawn(&mut command);
    let url = format!("http://{address}");
    eventually("Meilisearch", async || http().get(format!("{url}/health")).send().await.ok()).await;

    let fields = |key: &str| json!({ "vendor": "meilisearch", "primaryHost": url, "secrets": { "token": key } });
    let search = bench.server.connection_with(fields(&key)).await;
    let health = async |id: &str| bench.server.get(&format!("/connections/{id}")).await.ok()["health"].clone();
    assert_eq!(health(&search.id).await, "working");
    bench.poster(&search, "post", true).await;

    let books = json!({ "path": "/indexes/books/documents", "body": [{ "id": 1, "title": "Middlemarch" }] });
    let ask = bench.run(&search, "post", books).await.awaiting();
    bench.mcp.approved(&bench.server, &ask).await.value();
    let query = json!({ "path": "/indexes/books/search", "body": { "q": "middle" } });
    let hit = eventually("the book in the index", async || {
        let found = bench.run(&search, "post", query.clone()).await;
        assert_ne!(found.json["status"], "awaiting_approval");
        found.json["hits"].get(0).cloned()
    });
    assert_eq!(hit.await["title"], "Middlemarch");
    let wipe = json!({ "path": "/indexes/books/documents/delete-batch", "body": [1] });
    assert_eq!(bench.label_of(&bench.run(&search, "post", wipe).await.awaiting()).await, "destructive");

    let mistyped = bench.server.connection_with(fields("not-the-master-key")).await;
    assert_eq!(health(&mistyped.id).await, "rejected");
}

#[tokio::test]
#[ignore = "needs json-graphql-server"]
async fn a_query_never_asks_and_a_yes_to_a_mutation_covers_no_delete() {
    let bench = Bench::open().await;
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("db.json"), json!({ "tasks": [{ "id": 1, "title": "Water" }] }).to_string())
        .unwrap();
    let port = free_port().to_string();
    let mut command = Command::new(peer("npm/graphql/node_modules/.bin/json-graphql-server"));
    let _server =
        Process::spawn(command.current_dir(home.path()).args(["db.json", "--host", "127.0.0.1", "--port", &port]));
    let url = format!("http://127.0.0.1:{port}");
    eventually("the GraphQL server", async || http().get(&url).send().await.ok()).await;

    let tasks = bench.server.connection("tasks", &url).await;
    bench.set_rules(&tasks, &[("POST", "/", "graphql")]).await;
    bench.poster(&tasks, "graphql", true).await;
    let send =
        async |query: &str| bench.run(&tasks, "graphql", json!({ "path": "/", "body": { "query": query } })).await;
    let titles = async || send("{ allTasks { title } }").await.value()["data"]["allTasks"].clone();
    assert_eq!(titles().await, json!([{ "title": "Water" }]));

    let ask = send(r#"mutation { createTask(title: "Weed") { id } }"#).await.awaiting();
    assert_eq!(bench.label_of(&ask).await, "write");
    bench.mcp.approved(&bench.server, &ask).await.value();
    let ask = send("mutation { removeTask(id: 1) { id } }").await.awaiting();
    assert_eq!(bench.label_of(&ask).await, "destructive");
    assert_eq!(titles().await, json!([{ "title": "Water" }, { "title": "Weed" }]));
}
