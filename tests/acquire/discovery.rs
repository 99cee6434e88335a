//! Google Discovery documents.

use super::{Scene, run_approved};
use crate::support::*;

fn notes_document() -> Value {
    let name = json!({ "name": { "type": "string", "location": "path", "required": true, "pattern": "^spaces/[^/]+/notes/[^/]+$" } });
    let on_note = |id: &str, method: &str| {
        json!({
            "id": format!("notes.notes.{id}"), "httpMethod": method, "parameters": name, "response": { "$ref": "Note" },
            "path": "{+name}", "flatPath": "spaces/{spacesId}/notes/{notesId}", "supportsMediaDownload": method == "GET",
        })
    };
    let create = json!({
        "id": "notes.notes.create", "httpMethod": "POST", "path": "notes", "request": { "$ref": "Note" },
        "parameters": {
            "label": { "type": "string", "location": "query", "repeated": true },
            "copies": { "type": "integer", "location": "query", "minimum": "1" },
        },
        "mediaUpload": { "accept": ["*/*"], "protocols": { "simple": { "path": "/v1/upload/notes" } } },
    });
    let title = json!({ "type": "string", "annotations": { "required": ["notes.notes.create"] } });
    json!({
        "kind": "discovery#restDescription", "rootUrl": "https://notes.example/", "servicePath": "v1/",
        "parameters": { "fields": { "type": "string", "location": "query" }, "key": { "type": "string", "location": "query" } },
        "schemas": { "Note": { "type": "object", "properties": { "title": title, "parent": { "$ref": "Note" } } } },
        "resources": { "notes": { "methods": { "get": on_note("get", "GET"), "delete": on_note("delete", "DELETE"), "create": create } } },
    })
}

#[tokio::test]
async fn each_method_becomes_a_tool_that_sends_its_request() {
    let scene = Scene::new(Server::builder()).await;
    scene.vendor.reply("GET", "/openapi.json", 200, notes_document());
    let wanted = ["get", "delete", "create", "create.media"].map(|id| format!("notes.notes.{id}"));
    let imported = scene.import(json!(wanted)).await.value();
    assert_eq!(imported["skipped"], json!([]));
    assert_eq!(imported["tools"][1]["annotations"]["destructiveHint"], true);
    let fields: Vec<_> = imported["tools"][0]["inputSchema"]["properties"].as_object().unwrap().keys().collect();
    assert_eq!(fields, ["name", "fields", "alt"]);

    let sent = async |tool: &str, input: Value| {
        run_approved(&scene.server, &scene.mcp, tool, input).await.value();
        scene.vendor.requests().pop().unwrap()
    };
    let get = sent("acme__notes_get", json!({ "name": "spaces/a b/notes/n?2", "alt": "media" })).await;
    assert_eq!((&*get.path, &*get.query), ("/v1/spaces/a%20b/notes/n%3F2", "alt=media"));
    let create = sent("acme__notes_create", json!({ "title": "Plan", "label": ["a", "b"] })).await;
    assert_eq!((&*create.query, create.json()), ("label=a&label=b", json!({ "title": "Plan" })));
    let upload =
        sent("acme__notes_create_media", json!({ "body": { "text": "Hi", "contentType": "text/plain" } })).await;
    assert_eq!((&*upload.path, &*upload.query, &*upload.body), ("/v1/upload/notes", "uploadType=media", &b"Hi"[..]));

    for (tool, input) in [
        ("acme__notes_delete", json!({ "name": "spaces/s1" })),
        ("acme__notes_create", json!({})),
        ("acme__notes_create", json!({ "title": "Plan", "copies": 0 })),
    ] {
        scene.mcp.call(tool, input).await.failed("input_invalid");
    }
}
