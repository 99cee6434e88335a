//! `import_openapi`, and the owner's imports.

use super::{Scene, run_approved, tasks_document};
use crate::support::*;

fn names(tools: &Value) -> Vec<String> {
    tools.as_array().unwrap().iter().map(|tool| text(&tool["tool"])).collect()
}

#[tokio::test]
async fn an_agent_finds_imports_and_runs_an_operation_with_no_model() {
    let scene = Scene::unapproved(Server::builder()).await;
    let search = json!({ "url": scene.document_url(), "query": "add a task", "operations": null });
    let ask = scene.call("import_openapi", search.clone()).await.awaiting();
    assert_eq!((&*ask.kind, scene.vendor.requests().len()), ("acquire", 0));
    scene.server.answer(&ask.id, true).await;

    let best = scene.call("import_openapi", search).await.value()["operations"][0].take();
    assert_eq!((&best["operation"], &best["label"]), (&json!("createTask"), &json!("write")));
    assert!(scene.server.list("/tools").await.is_empty());
    let tool = scene.import(json!([best])).await.value()["tools"][0].take();
    assert_eq!(tool, scene.mcp.call("find_tool", json!({ "query": "task" })).await.value()["tools"][0]);
    assert_eq!(tool["promoted"], true);

    let input = json!({ "title": "Café \"x\"", "ref": 9_007_199_254_740_993_u64 });
    run_approved(&scene.server, &scene.mcp, "acme__create_task", input.clone()).await.value();
    let write = scene.vendor.writes().remove(0);
    assert_eq!((&*write.path, write.json()), ("/v1/tasks", input));
    assert!(scene.vendor.request_to("/openapi.json").await.header("authorization").is_some());
}

#[tokio::test]
async fn what_cannot_be_imported_is_named_and_the_rest_go_on() {
    let scene = Scene::new(Server::builder()).await;
    let imported = scene.import(json!("replaceTask, delete /tasks/{id}, nothing, LISTTASKS, listTasks")).await.value();
    assert_eq!(names(&imported["tools"]), ["acme__delete_tasks_by_id", "acme__list_tasks"]);
    assert_eq!(imported["tools"][0]["annotations"]["destructiveHint"], true);
    let skipped = imported["skipped"].as_array().unwrap();
    assert_eq!([&skipped[0]["operation"], &skipped[1]["operation"]], ["replaceTask", "nothing"]);
    assert!(text(&skipped[0]["reason"]).contains("application/xml"));
    scene.import(json!(["nothing"])).await.failed("acquire_failed");
    scene.mcp.call("acme__delete_tasks_by_id", json!({ "id": ".." })).await.failed("input_invalid");
}

#[tokio::test]
async fn importing_again_makes_a_version_only_of_what_changed() {
    let scene = Scene::new(Server::builder()).await;
    scene.import(json!(["listTasks", "createTask"])).await.value();
    let mut changed = tasks_document();
    changed["paths"]["/tasks"]["get"]["summary"] = json!("List open tasks");
    scene.vendor.reply("GET", "/openapi.json", 200, changed);
    scene.import(json!(["listTasks", "createTask"])).await.value();
    let versions: Vec<_> = scene.server.list("/tools").await.iter().map(|tool| tool["version"].clone()).collect();
    assert_eq!(versions, [1, 2]);

    let second = scene.server.connection("acme", &scene.vendor.url).await;
    let again = json!({ "connectionId": second.id, "url": "/openapi.json", "operations": ["listTasks"] });
    let again = scene.server.post("/imports", again).await.ok();
    assert!(text(&again["skipped"][0]["reason"]).contains(&second.id), "{again}");
}

#[tokio::test]
async fn a_url_that_gives_no_document_says_why() {
    let scene = Scene::new(Server::builder()).await;
    scene.vendor.on("GET", "/page", |_| "<!doctype html><title>Swagger UI</title>");
    scene.vendor.on("GET", "/deep", |_| "[".repeat(1 << 20));
    scene.vendor.reply("GET", "/private", 401, json!({}));
    // The same loopback vendor, by a name that the settings do not allow.
    let unlisted = scene.document_url().replace("http://127.0.0.1", "https://localhost");
    for (url, reason, words) in [
        ("/page", "input_invalid", "a web page"),
        ("/deep", "input_invalid", "128 levels"),
        ("/private", "vendor_error", "sent the connection's credential"),
        (&unlisted, "host_not_allowed", "GRAFT_PRIVATE_HOSTS"),
    ] {
        let failure = scene.call("import_openapi", json!({ "url": url })).await.failed(reason);
        assert!(text(&failure["message"]).contains(words), "{failure}");
    }
    let outsider = scene.server.agent_with(json!({ "name": "outsider", "scope": [] })).await.connect().await;
    let arguments = json!({ "connectionId": scene.connection.id, "url": "/openapi.json", "goal": "List tasks" });
    for tool in ["import_openapi", "acquire"] {
        outsider.call(tool, arguments.clone()).await.failed("connection_not_in_scope");
    }
}

#[tokio::test]
async fn the_owner_imports_from_a_large_text_through_the_api() {
    let scene = Scene::unapproved(Server::builder()).await;
    let mut document = tasks_document();
    document["info"] = json!({ "description": "word, ".repeat(1 << 20) });
    let mut body = json!({ "connectionId": scene.connection.id, "document": document.to_string() });
    assert_eq!(scene.server.post("/imports/search", body.clone()).await.ok()["total"], 4);

    (body["operations"], body["promoteFor"]) = (json!(["listTasks"]), json!([scene.agent.id]));
    scene.server.invite("second@example.com").await.post("/imports", body.clone()).await.problem(404);
    assert_eq!(names(&scene.server.post("/imports", body.clone()).await.ok()["tools"]), ["acme__list_tasks"]);
    assert_eq!(scene.mcp.call("acme__list_tasks", json!({})).await.value()["path"], "/v1/tasks");
    body["operations"] = json!(vec![""; 2_000]);
    scene.server.post("/imports", body).await.problem(413);
}

#[tokio::test]
async fn the_command_line_imports_by_url_and_from_a_file() {
    let scene = Scene::unapproved(Server::builder()).await;
    let import = async |arguments: &[&str]| {
        let mut command = tokio::process::Command::from(scene.server.command());
        command.env("GRAFT_URL", &scene.server.url).env("GRAFT_TOKEN", &scene.server.token);
        let output = command.args(["tool", "import", "acme"]).args(arguments).output().await.unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (succeeded, printed) = import(&[&scene.document_url(), "--query", "remove a task"]).await;
    assert!(succeeded && printed.lines().nth(1).unwrap().starts_with("DELETE /tasks/{id}"), "{printed}");

    let file = scene.server.data_dir().with_file_name("api.yaml");
    std::fs::write(&file, "\u{feff}openapi: 3.1.0\r\npaths:\r\n  /notes:\r\n    get: {}\r\n").unwrap();
    let (succeeded, printed) =
        import(&[file.to_str().unwrap(), "GET /notes", "nothing", "--promote-for", "other"]).await;
    assert!(!succeeded && printed.contains("acme__get_notes") && printed.contains("nothing: "), "{printed}");
    assert_eq!(scene.mcp.call("acme__get_notes", json!({})).await.value()["path"], "/v1/notes");
}
