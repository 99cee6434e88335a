//! Documents that refer to other files.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};

use super::{Scene, run_approved};
use crate::support::*;

fn posting(schema: Value) -> Value {
    json!({ "post": { "requestBody": { "content": { "application/json": { "schema": schema } } } } })
}

#[tokio::test]
async fn references_are_followed_and_only_the_connections_hosts_get_the_credential() {
    let scene = Scene::new(Server::builder()).await;
    let elsewhere = Vendor::start().await;
    let size = format!("{}/types.json#/Size", elsewhere.url);
    elsewhere.reply(
        "GET",
        "/types.json",
        200,
        json!({ "Size": { "$ref": "#/Sizes" }, "Sizes": { "enum": ["s", "m"] } }),
    );
    let root = json!({
        "openapi": "3.0.3",
        "paths": { "/servers": { "post": { "$ref": "ops/make.yml" } } },
        "components": { "schemas": { "Name": { "type": "string", "maxLength": 9 } } },
    });
    scene.vendor.reply("GET", "/openapi.json", 200, root);
    scene.vendor.on("GET", "/ops/make.yml", |_| Redirect::temporary("/moved/make.yml"));
    scene.vendor.on("GET", "/moved/make.yml", |request| match request.header("authorization") {
        None => StatusCode::UNAUTHORIZED.into_response(),
        Some(_) => "operationId: make\nresponses: {200: {$ref: reply.yml}}\n\
            requestBody: {content: {application/json: {schema: {$ref: server.json}}}}"
            .into_response(),
    });
    let name = json!({ "$ref": "../openapi.json#/components/schemas/Name" });
    let properties = json!({ "name": name, "example": { "$ref": size }, "parent": { "$ref": "server.json" } });
    scene.vendor.reply("GET", "/moved/server.json", 200, json!({ "required": ["name"], "properties": properties }));

    let tool = scene.import(json!(["make"])).await.value()["tools"][0].take();
    let fields = &tool["inputSchema"]["properties"];
    assert_eq!((&fields["name"]["maxLength"], &fields["example"]["enum"]), (&json!(9), &json!(["s", "m"])));
    assert_eq!(elsewhere.first_request_to("/types.json").header("authorization"), None);
    let fetched: Vec<_> = scene.vendor.requests().into_iter().map(|request| request.path).collect();
    assert_eq!(fetched, ["/openapi.json", "/ops/make.yml", "/moved/make.yml", "/moved/server.json"]);
    let connection = scene.server.get(&format!("/connections/{}", scene.connection.id)).await.ok();
    assert_eq!(connection["health"], "not_tried");

    let input = json!({ "name": "web", "example": "m" });
    run_approved(&scene.server, &scene.mcp, "acme__make", input.clone()).await.value();
    assert_eq!(scene.vendor.writes()[0].json(), input);
}

#[tokio::test]
async fn only_a_documents_own_folder_gets_the_credential_and_each_such_read_is_in_the_activity() {
    let scene = Scene::new(Server::builder()).await;
    let elsewhere = Vendor::start().await;
    scene.vendor.on("GET", "/*", |request| match request.header("authorization") {
        None => StatusCode::UNAUTHORIZED.into_response(),
        Some(_) => r#"{"properties": {"name": {"type": "string"}}}"#.into_response(),
    });
    let referring = |path: &str| posting(json!({ "$ref": format!("{}{path}", scene.vendor.url) }));
    let paths = json!({
        "/inside": referring("/docs/parts/a.json"),
        "/outside": referring("/v1/user"),
        "/beside": referring("/docs-private/a.json"),
        "/escaped": referring("/docs/..%2Fv1/user"),
    });
    let document = json!({ "openapi": "3.0.3", "paths": paths });
    for vendor in [&scene.vendor, &elsewhere] {
        vendor.reply("GET", "/docs/api.json", 200, document.clone());
        let import = json!({ "url": format!("{}/docs/api.json", vendor.url) });
        let found = scene.call("import_openapi", import).await.value();
        assert!(text(&found["warning"]).contains("the files in its folder"), "{found}");
    }
    let as_text = json!({ "connectionId": scene.connection.id, "document": document.to_string() });
    scene.server.post("/imports/search", as_text).await.ok();

    let keyed = scene.vendor.requests().into_iter().filter(|request| request.header("authorization").is_some());
    let keyed: Vec<_> = keyed.map(|request| request.path).collect();
    assert_eq!(keyed, ["/docs/api.json", "/docs/parts/a.json"]);
    let rows = scene.server.list("/activity?outcome=document_read").await;
    assert_eq!(rows.iter().rev().map(|row| text(&row["requests"][0]["path"])).collect::<Vec<_>>(), keyed);
    assert!(rows.iter().all(|row| row["agentId"] == json!(scene.agent.id)), "{rows:?}");
}

#[tokio::test]
async fn no_url_reference_or_redirect_fetches_what_a_rule_calls_a_write() {
    let scene = Scene::new(Server::builder()).await;
    let door = format!("{}/door/open", scene.vendor.url);
    let rules = json!({ "effects": [{ "method": "GET", "path": door, "effect": "write" }] });
    scene.server.patch(&format!("/connections/{}", scene.connection.id), rules).await.ok();
    let elsewhere = Vendor::start().await;
    let target = door.clone();
    elsewhere.on("GET", "/moved", move |_| Redirect::temporary(&target));
    for url in [door.clone(), format!("{}/moved", elsewhere.url)] {
        scene.call("import_openapi", json!({ "url": url })).await.failed("method_not_allowed");
    }

    let paths = json!({ "/things": posting(json!({ "$ref": door })) });
    scene.vendor.reply("GET", "/openapi.json", 200, json!({ "openapi": "3.0.3", "paths": paths }));
    let imported = scene.import(json!(["POST /things"])).await.failed("acquire_failed");
    assert!(text(&imported["skipped"][0]["reason"]).contains("does more than read"), "{imported}");
    assert!(scene.vendor.requests().iter().all(|request| request.path != "/door/open"));
}

#[tokio::test]
async fn an_operation_whose_file_cannot_be_read_is_skipped_with_the_reason() {
    let scene = Scene::new(Server::builder()).await;
    // The same loopback vendor, by a name that the settings do not allow.
    let unlisted = scene.document_url().replace("http://127.0.0.1", "https://localhost");
    let paths = json!({
        "/gone": posting(json!({ "properties": { "part": { "$ref": "gone.json" } } })),
        "/unlisted": posting(json!({ "$ref": unlisted })),
        "/whole": posting(json!({ "properties": { "name": { "type": "string" } } })),
    });
    scene.vendor.reply("GET", "/openapi.json", 200, json!({ "openapi": "3.0.3", "paths": paths }));
    scene.vendor.reply("GET", "/gone.json", 404, json!({}));

    let found = scene.call("import_openapi", json!({ "url": "/openapi.json" })).await.value();
    assert!(text(&found["warning"]).contains("could not be read"), "{found}");
    let imported = scene.import(json!(["POST /gone", "POST /unlisted", "POST /whole"])).await.value();
    assert_eq!(imported["tools"][0]["tool"], "acme__post_whole");
    assert!(text(&imported["skipped"][0]["reason"]).contains("answered 404"), "{imported}");
    assert!(text(&imported["skipped"][1]["reason"]).contains("GRAFT_PRIVATE_HOSTS"), "{imported}");
}

#[tokio::test]
async fn a_document_with_too_many_files_is_refused_before_they_are_fetched() {
    let scene = Scene::new(Server::builder()).await;
    let paths: Value = (0..5_001).map(|at| (format!("/{at}"), json!({ "$ref": format!("{at}.json") }))).collect();
    scene.vendor.reply("GET", "/openapi.json", 200, json!({ "openapi": "3.0.3", "paths": paths }));
    let failure = scene.import(json!(["GET /1"])).await.failed("input_invalid");
    assert!(text(&failure["message"]).contains("5,000 other files"), "{failure}");
    assert_eq!(scene.vendor.requests().len(), 1);
}

#[tokio::test]
async fn an_import_says_which_tools_did_not_fit_the_working_set() {
    let scene = Scene::new(Server::builder()).await;
    let paths: Value = (0..21).map(|at| (format!("/{at}"), json!({ "get": {} }))).collect();
    let import = json!({
        "connectionId": scene.connection.id,
        "document": json!({ "openapi": "3.0.3", "paths": paths }).to_string(),
        "operations": (0..21).map(|at| format!("GET /{at}")).collect::<Vec<_>>(),
        "promoteFor": [scene.agent.id],
    });
    assert_eq!(scene.server.post("/imports", import).await.ok()["notPromoted"], json!(["acme__get_0"]));
}
