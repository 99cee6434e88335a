//! GraphQL schemas, from a file and by introspection.

use std::process::Command;

use axum::Json;

use super::{Scene, run_approved};
use crate::support::*;

const SCHEMA: &str = r#"
# The shop.
type Query {
  """
  Lists the "books".
  """
  books(first: Int, last: Int, order: Order! = NEW, fields: [String!]): BookPage!
  search(text: String!): [Found!]!
}
extend type Query { count: Int! }
type Mutation { addBook(input: NewBook!): Added, deleteBook(id: ID!): Boolean, cache: CacheMutations }
extend type Mutation { caches: [CacheMutations] }
type CacheMutations { flush: Boolean, warm(size: Int): Boolean }
input NewBook { title: String!, sequel: NewBook }
enum Order { NEW, OLD }
type BookPage { nodes: [Book], pageInfo: PageInfo! }
type PageInfo { endCursor: String }
type Book { id: ID!, isbn: String @deprecated, title: String!, shareToken: String, author: Author, similar(first: Int): BookPage }
type Author { id: ID!, title: String, born: Int }
type Added { book: Book, query: Query, cache: CacheMutations, more: Mutation }
union Found = | Book | Author
"#;

/// Answers any query that names an alias as a GraphQL server would, and others with this reply.
fn serve(scene: &Scene, method: &str, reply: Value) {
    scene.vendor.on(method, "/v1/graphql", move |request| {
        let sent = format!("{} {}", request.query.replace("%7B", "{"), String::from_utf8_lossy(&request.body));
        match sent.split_once("{graft").map(|(_, rest)| rest.split([':', '%']).next().unwrap()) {
            Some(alias) => Json(json!({ "data": { format!("graft{alias}"): "Query" } })),
            None => Json(reply.clone()),
        }
    });
}

async fn import_as_owner(scene: &Scene, operations: &[&str]) -> Vec<String> {
    let import = json!({ "connectionId": scene.connection.id, "document": SCHEMA, "operations": operations });
    let imported = scene.server.post("/imports", import).await.ok();
    assert_eq!(imported["skipped"], json!([]));
    imported["tools"].as_array().unwrap().iter().map(|tool| text(&tool["label"])).collect()
}

async fn run(scene: &Scene, name: &str, input: Value) -> Outcome {
    scene.mcp.call("run_tool", json!({ "name": name, "input": input })).await
}

fn last_sent(scene: &Scene) -> Value {
    scene.vendor.writes().pop().unwrap().json()
}

#[tokio::test]
async fn a_query_passes_with_a_usual_selection_that_fields_changes() {
    let scene = Scene::new(Server::builder()).await;
    serve(&scene, "POST", json!({ "data": { "books": { "nodes": [] }, "search": [], "count": 3 } }));
    assert_eq!(import_as_owner(&scene, &["books", "query search", "count"]).await, ["read-only"; 3]);

    assert_eq!(run(&scene, "acme__count", json!({})).await.value(), 3);
    assert_eq!(run(&scene, "acme__books", json!({})).await.value(), json!({ "nodes": [] }));
    let usual = "{ pageInfo { endCursor } nodes { id title author { id title } } }";
    let query = format!("query($first: Int) {{ books(first: $first) {usual} }}");
    assert_eq!(last_sent(&scene), json!({ "query": query, "variables": { "first": 20 } }));

    let fields = ["nodes.author", r#"nodes.similar(first: 2, like: "a.b)").nodes.isbn"#];
    run(&scene, "acme__books", json!({ "last": 1, "fields_of_books": ["x"], "fields": fields })).await.value();
    let query = "query($last: Int, $fields_of_books: [String!]) { books(last: $last, fields: $fields_of_books) \
        { nodes { author { id title } similar(first: 2, like: \"a.b)\") { nodes { isbn } } } } }";
    assert_eq!(last_sent(&scene)["query"], query);
    for path in ["nodes } count { x", "nodes(a: 1) } b: count(c: 2)", r#"nodes(a: """ ")"#, "nodes(a: 1 #)", "nodes\n"]
    {
        run(&scene, "acme__books", json!({ "fields": [path] })).await.failed("input_invalid");
    }

    run(&scene, "acme__search", json!({ "text": "} x" })).await.value();
    let query =
        "query($text: String!) { search(text: $text) { __typename ... on Book { id title } ... on Author { id } } }";
    assert_eq!(last_sent(&scene)["query"], query);
}

#[tokio::test]
async fn a_yes_to_a_mutation_covers_no_field_below_it_that_acts() {
    let scene = Scene::new(Server::builder()).await;
    serve(&scene, "POST", json!({ "data": { "addBook": { "book": { "id": "1" } }, "cache": { "warm": true } } }));
    let labels = import_as_owner(&scene, &["addBook", "deleteBook", "cache.warm"]).await;
    assert_eq!(labels, ["write", "destructive", "write"]);

    let book = json!({ "title": "Emma" });
    let ask = run(&scene, "acme__add_book", json!({ "input": book })).await.awaiting();
    assert_eq!(scene.mcp.approved(&scene.server, &ask).await.value(), json!({ "book": { "id": "1" } }));
    let query =
        "mutation($input: NewBook!) { addBook(input: $input) { book { id title shareToken author { id title } } } }";
    assert_eq!(last_sent(&scene), json!({ "query": query, "variables": { "input": book } }));
    for path in ["cache.flush", "more.deleteBook(id: 1)", "book.similar(first: 1).nodes.id", "book } cache { flush"] {
        run(&scene, "acme__add_book", json!({ "input": book, "fields": [path] })).await.failed("input_invalid");
    }
    run(&scene, "acme__add_book", json!({ "input": {} })).await.failed("input_invalid");

    assert_eq!(run_approved(&scene.server, &scene.mcp, "acme__cache_warm", json!({})).await.value(), true);
    assert_eq!(last_sent(&scene)["query"], "mutation { cache { warm } }");

    import_as_owner(&scene, &["caches"]).await;
    run_approved(&scene.server, &scene.mcp, "acme__caches", json!({})).await.value();
    assert_eq!(last_sent(&scene)["query"], "mutation { caches { __typename } }");
}

#[tokio::test]
async fn run_tools_fields_only_trim_a_mutation_and_select_for_a_query_also_after_a_late_answer() {
    let scene = Scene::new(Server::builder()).await;
    let books = json!({ "nodes": [{ "isbn": "1" }, { "isbn": "2" }] });
    serve(&scene, "POST", json!({ "data": { "addBook": { "book": { "id": "1", "title": "Emma" } }, "books": books } }));
    import_as_owner(&scene, &["addBook", "books"]).await;

    let fields = ["book.id", "cache.flush"];
    let call = json!({ "name": "acme__add_book", "input": { "input": { "title": "Emma" } }, "fields": fields });
    let ask = scene.mcp.call("run_tool", call.clone()).await.awaiting();
    scene.mcp.approved(&scene.server, &ask).await.value();
    assert_eq!(scene.mcp.call("run_tool", call).await.value(), json!({ "book": { "id": "1" } }));
    assert!(scene.vendor.writes().iter().all(|sent| !text(&sent.json()["query"]).contains("flush")));

    let switch = format!("/agents/{}/approvals/acme__books/ask-every-time", scene.agent.id);
    scene.server.put(&switch, json!({ "on": true })).await.ok();
    let mut call = json!({ "name": "acme__books", "fields": ["nodes.similar(first: 2).nodes.isbn"] });
    let ask = scene.mcp.call("run_tool", call.clone()).await.awaiting();
    assert_eq!(scene.mcp.approved(&scene.server, &ask).await.value(), books);
    assert!(text(&last_sent(&scene)["query"]).contains("{ nodes { similar(first: 2) { nodes { isbn } } } }"));
    call["pendingActionId"] = json!(ask.id);
    assert_eq!(scene.mcp.call("run_tool", call).await.value(), books);
    scene.server.put(&switch, json!({ "on": false })).await.ok();

    let second = scene.mcp.call("run_tool", json!({ "name": "acme__books", "fields": ["nodes.1.isbn"] })).await;
    assert_eq!(second.value(), json!({ "nodes": [{ "isbn": "2" }] }));
}

#[tokio::test]
async fn a_connections_schema_is_searched_and_a_first_use_takes_fields() {
    let mut scene = Scene::unapproved(Server::builder()).await;
    serve(&scene, "POST", json!({ "data": { "books": { "nodes": [{ "isbn": "1" }] } } }));
    scene.vendor.on("GET", "/schema.graphql", |_| SCHEMA);
    let host = format!("{}/v1", scene.vendor.url);
    let secrets = json!({ "token": graft_storage::random_token("key_") });
    let shop = json!({
        "vendor": "shop", "primaryHost": host, "scheme": "bearer", "secrets": secrets, "apiDocument": "/schema.graphql",
    });
    scene.connection = scene.server.connection_with(shop).await;
    scene.server.approve_build(&scene.agent, &scene.connection).await;

    let hit = eventually("the index", async || {
        scene.mcp.call("find_tool", json!({ "query": "list books" })).await.value()["tools"].get(0).cloned()
    })
    .await;
    assert_eq!((&hit["tool"], &hit["annotations"]["readOnlyHint"]), (&json!("shop__books"), &json!(true)));
    let listed = scene.mcp.call("run_tool", json!({ "name": "shop__books", "fields": ["nodes.isbn"] })).await;
    assert_eq!(listed.value(), json!({ "nodes": [{ "isbn": "1" }] }));
    assert!(text(&last_sent(&scene)["query"]).ends_with("{ nodes { isbn } } }"));
}

#[tokio::test]
async fn errors_under_status_200_fail_the_call_in_the_vendors_words() {
    let scene = Scene::new(Server::builder()).await;
    serve(&scene, "POST", json!({ "data": { "count": null }, "errors": [{ "message": "Counting is closed" }] }));
    import_as_owner(&scene, &["count"]).await;
    let failure = run(&scene, "acme__count", json!({})).await.failed("tool_threw");
    assert!(text(&failure["message"]).contains("Counting is closed"), "{failure}");

    let failure = scene.call("import_openapi", json!({ "url": "/v1/graphql" })).await.failed("vendor_error");
    assert!(text(&failure["message"]).contains("Counting is closed"), "{failure}");
}

#[tokio::test]
async fn an_agents_url_gets_no_post_until_it_has_answered_a_query_by_get() {
    let scene = Scene::new(Server::builder()).await;
    let rules =
        async || scene.server.get(&format!("/connections/{}", scene.connection.id)).await.ok()["effects"].take();
    scene.vendor.reply("GET", "/v1/graphql", 200, json!({ "data": { "__typename": "Query" } }));
    let failure = scene.call("import_openapi", json!({ "url": "/v1/graphql" })).await.failed("input_invalid");
    assert!(text(&failure["message"]).contains("`graphql` rule"), "{failure}");

    scene.vendor.on("GET", "/schema.graphql", |_| SCHEMA);
    let import = json!({ "url": "/schema.graphql", "operations": ["count"] });
    scene.call("import_openapi", import.clone()).await.value();
    run(&scene, "acme__count", json!({})).await.awaiting();
    assert!(scene.vendor.writes().is_empty() && rules().await[0].is_null());

    serve(&scene, "*", json!({ "data": { "count": 3 } }));
    scene.call("import_openapi", import).await.value();
    assert_eq!(rules().await, json!([{ "method": "POST", "path": "/graphql", "effect": "graphql" }]));
}

#[tokio::test]
async fn an_api_document_that_an_agent_proposes_cannot_aim_a_post() {
    let scene = Scene::unapproved(Server::builder()).await;
    for (vendor, base, document) in
        [("bills", "/v1/bills/7/pay", "/v1/bills/7/pay"), ("keys", "/v1", "/v1/keys/graphql")]
    {
        let host = format!("{}{base}", scene.vendor.url);
        let wanted = json!({ "vendor": vendor, "primaryHost": host, "scheme": "none", "apiDocument": document });
        let ask = scene.mcp.call("request_connection", wanted.clone()).await.awaiting();
        scene.server.answer(&ask.id, true).await;
        let id = text(&scene.mcp.call("request_connection", wanted).await.value()["connectionId"]);
        let status = scene.server.post(&format!("/connections/{id}/document/refresh"), json!({})).await.ok();
        assert!(status.to_string().contains("Nor did it answer as a GraphQL endpoint"), "{status}");
    }
    assert!(scene.vendor.writes().is_empty());
}

#[tokio::test]
async fn a_faulty_schema_says_where_and_the_command_line_reads_one_saved_on_windows() {
    let scene = Scene::new(Server::builder()).await;
    let search = json!({ "connectionId": scene.connection.id, "document": "type Query {\n  a: Int\n  b(: Int\n}" });
    let refused = scene.server.post("/imports/search", search).await.problem(422);
    assert!(refused.contains("on line 3"), "{refused}");

    let file = scene.server.data_dir().with_file_name("shop.graphql");
    std::fs::write(&file, format!("\u{feff}{}", SCHEMA.replace('\n', "\r\n"))).unwrap();
    let mut command = tokio::process::Command::from(scene.server.command());
    command.env("GRAFT_URL", &scene.server.url).env("GRAFT_TOKEN", &scene.server.token);
    let output = command.args(["tool", "import", "acme"]).arg(file).output().await.unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(printed.contains("Lists the \"books\".") && printed.contains("cache.flush"), "{printed}");
}

#[tokio::test]
#[ignore = "needs json-graphql-server"]
async fn an_agent_imports_from_a_real_server_and_queries_and_mutates() {
    let home = tempfile::tempdir().unwrap();
    let data =
        json!({ "lists": [{ "id": 1, "name": "Garden" }], "tasks": [{ "id": 1, "title": "Water", "list_id": 1 }] });
    std::fs::write(home.path().join("db.json"), data.to_string()).unwrap();
    let port = free_port().to_string();
    let mut command = Command::new(peer("npm/graphql/node_modules/.bin/json-graphql-server"));
    let _peer =
        Process::spawn(command.current_dir(home.path()).args(["db.json", "--host", "127.0.0.1", "--port", &port]));
    let url = format!("http://127.0.0.1:{port}");
    let mut scene = Scene::unapproved(Server::builder()).await;
    eventually("the GraphQL server", async || http().get(&url).send().await.ok()).await;
    scene.connection = scene.server.connection("todo", &url).await;
    scene.server.approve_build(&scene.agent, &scene.connection).await;

    // This server takes queries only by POST, so the owner has to name it first.
    scene.call("import_openapi", json!({ "url": url })).await.failed("input_invalid");
    scene.server.post("/imports/search", json!({ "connectionId": scene.connection.id, "url": url })).await.ok();
    let operations = ["allTasks", "List", "createTask", "removeTask"];
    let imported = scene.call("import_openapi", json!({ "url": url, "operations": operations })).await.value();
    assert_eq!(imported["skipped"], json!([]));
    let water = json!({ "id": "1", "title": "Water", "list_id": "1", "List": { "id": "1", "name": "Garden" } });
    assert_eq!(run(&scene, "todo__all_tasks", json!({})).await.value(), json!([water]));

    let ask = run(&scene, "todo__create_task", json!({ "title": "Weed \"all\"", "list_id": 1 })).await.awaiting();
    assert_eq!(scene.mcp.approved(&scene.server, &ask).await.value()["title"], "Weed \"all\"");
    let ask = run(&scene, "todo__remove_task", json!({ "id": 1 })).await.awaiting();
    scene.mcp.approved(&scene.server, &ask).await.value();
    let list = run(&scene, "todo__list", json!({ "id": 1, "fields": ["Tasks.title"] })).await.value();
    assert_eq!(list, json!({ "Tasks": [{ "title": "Weed \"all\"" }] }));
    let failure = run(&scene, "todo__list", json!({ "id": 1, "fields": ["colour"] })).await;
    assert!(failure.is_error && failure.json.to_string().contains("Cannot query field"), "{}", failure.json);
}
