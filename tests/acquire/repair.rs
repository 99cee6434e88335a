//! Tools that break, and their repair by a scripted model.

use std::process::Command;

use super::model::{Provider, ScriptedModel};
use super::{Scene, end_of, run_approved};
use crate::console::Session;
use crate::support::*;

const OLD_LIST: &str = r#"return (await (await ctx.fetch("/tasks")).json()).map((task) => task.title);"#;
const NEW_LIST: &str = r#"return (await (await ctx.fetch("/tasks")).json()).results.map((task) => task.title);"#;
const NEW_CREATE: &str = r#"return ctx.fetch("/todos", { method: "POST", body: JSON.stringify(input) });"#;

fn function(body: &str) -> String {
    format!("export default async function (input: Input, ctx: Context) {{\n  {body}\n}}\n")
}

async fn repair(mcp: &Mcp, tool: &str) -> String {
    text(&mcp.call("acquire", json!({ "repair": tool })).await.value()["jobId"])
}

/// A scene whose `acme__list` expects a list, where the vendor now sends an object.
async fn broken_list() -> (Scene, ScriptedModel) {
    let (scene, model) = Scene::with_model(Provider::OpenAi).await;
    scene.server.tool(&scene.connection, "list", &function(OLD_LIST), &[&scene.agent]).await;
    let tasks = json!({ "results": [{ "title": "Water", "see": "https://elsewhere.example/" }], "next": null });
    scene.vendor.reply("GET", "/v1/tasks", 200, tasks);
    (scene, model)
}

#[tokio::test]
async fn a_repair_starts_from_the_source_and_the_agents_own_failures() {
    let (scene, model) = broken_list().await;
    let other = scene.server.agent("hermes").await.connect().await;
    let run = |title: &str| json!({ "name": "acme__list", "input": { "title": title } });
    other.call("run_tool", run("Not yours")).await.failed("tool_threw");
    let threw = scene.mcp.call("run_tool", run("Mine")).await.failed("tool_threw");
    assert_eq!(threw["lastReply"]["shape"], "{results: [1 × {title: string, see: string}], next: null}");
    assert!(text(&threw["hint"]).contains("repair: \"acme__list\""), "{threw}");

    // The first draft would turn a tool that never asks into one that writes.
    model.write("list", NEW_CREATE);
    model.write("another_name", NEW_LIST);
    let end = scene.end_of(&repair(&scene.mcp, "mcp__graft__acme__list").await).await.value();
    assert_eq!((&end["result"]["tool"], &end["result"]["version"]), (&json!("acme__list"), &json!(2)), "{end}");
    let prompts = model.prompts();
    for part in ["task.title", "Mine", "results: [1 ×"] {
        assert!(prompts[0].contains(part), "{part} is not in {}", prompts[0]);
    }
    assert!(!prompts[0].contains("Not yours") && prompts[1].contains("read-only and must stay so"), "{prompts:?}");
    assert_eq!(scene.mcp.call("acme__list", json!({})).await.value(), json!(["Water"]));
    assert_eq!(scene.vendor.writes().len(), 0);
}

#[tokio::test]
async fn a_repaired_write_waits_for_leave_to_replace_and_then_asks_again() {
    let (scene, model) = Scene::with_model(Provider::OpenAi).await;
    let other = scene.server.agent("hermes").await;
    scene.server.tool(&scene.connection, "create", &module("POST", "/tasks"), &[&scene.agent]).await;
    for mcp in [&scene.mcp, &other.connect().await] {
        run_approved(&scene.server, mcp, "acme__create", json!({})).await.value();
    }
    scene.vendor.reply("POST", "/v1/tasks", 410, json!({ "message": "Use /todos" }));
    scene.mcp.call("acme__create", json!({ "title": "A" })).await.failed("vendor_error");

    for is_allowed in [false, true] {
        model.write("create", NEW_CREATE);
        let job = repair(&scene.mcp, "acme__create").await;
        let ask = scene.server.next_ask().await;
        assert_eq!(scene.server.get("/tools/acme__create").await.ok()["version"], 1);
        scene.server.answer(&ask, is_allowed).await;
        let end = scene.end_of(&job).await;
        if is_allowed {
            assert!(end.value()["progress"].to_string().contains(&format!("/pending/{ask}")));
        } else {
            assert!(text(&end.failed("acquire_failed")["report"]).contains("declined"));
        }
    }
    assert!(model.prompts()[0].contains("Use /todos"));
    let ask = scene.mcp.call("acme__create", json!({ "title": "B" })).await.awaiting();
    let card = scene.server.get(&format!("/asks/{}", ask.id)).await.ok().to_string();
    assert!(card.contains(r#""lastApprovedVersion":1"#) && card.contains(r#""version":2"#), "{card}");
    scene.mcp.approved(&scene.server, &ask).await.value();
    assert_eq!(scene.vendor.first_request_to("/v1/todos").json(), json!({ "title": "B" }));
}

#[tokio::test]
async fn cancelling_a_repair_closes_its_ask_to_replace() {
    let (scene, model) = Scene::with_model(Provider::OpenAi).await;
    let other = scene.server.agent("hermes").await.connect().await;
    scene.server.tool(&scene.connection, "create", &module("POST", "/tasks"), &[&scene.agent]).await;
    run_approved(&scene.server, &other, "acme__create", json!({})).await.value();
    model.write("create", NEW_CREATE);
    let job = repair(&scene.mcp, "acme__create").await;
    let ask = scene.server.next_ask().await;
    scene.server.post(&format!("/jobs/{job}/cancel"), json!({})).await.ok();
    assert_eq!(scene.server.get(&format!("/asks/{ask}")).await.ok()["state"], "closed");
}

#[tokio::test]
async fn a_wrong_id_does_not_make_a_tool_keep_failing() {
    let Scene { server, vendor, agent, connection, mcp } = Scene::new(Server::builder()).await;
    server.tool(&connection, "read", &function(r#"return ctx.fetch("/task");"#), &[&agent]).await;
    vendor.reply("GET", "/v1/task", 404, json!({}));
    let owner = Session::of(&server).await;
    for (input, badge) in [(json!({ "id": 7 }), "Last run failed"), (json!({}), "Keeps failing")] {
        for _ in 0..2 {
            mcp.call("acme__read", input.clone()).await.failed("vendor_error");
        }
        owner.get("/tools").await.says(200, &[badge]);
    }
}

#[tokio::test]
async fn a_repair_that_changes_nothing_is_no_success() {
    let (scene, model) = Scene::with_model(Provider::OpenAi).await;
    model.write("create", NEW_CREATE);
    scene.end_of(&scene.acquire("Create a task").await).await.value();
    model.write("create", NEW_CREATE);
    let end = scene.end_of(&repair(&scene.mcp, "acme__create").await).await.failed("acquire_failed");
    assert!(text(&end["report"]).contains("the same code again"), "{end}");
}

#[tokio::test]
async fn a_failure_is_shown_until_the_tool_works_again() {
    assert_failure_is_shown(Server::builder()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_failure_is_shown_on_postgres() {
    assert_failure_is_shown(Server::builder().postgres()).await;
}

async fn assert_failure_is_shown(builder: ServerBuilder) {
    let Scene { server, vendor, agent, connection, mcp } = Scene::new(builder).await;
    let tool = server.tool(&connection, "list", &function(OLD_LIST), &[&agent]).await;
    server.tool(&connection, "never_run", &module("GET", "/tasks"), &[]).await;
    vendor.reply("GET", "/v1/tasks", 200, json!({ "results": [] }));
    let owner = Session::of(&server).await;
    for badge in ["Last run failed", "Keeps failing"] {
        mcp.call("acme__list", json!({})).await.failed("tool_threw");
        assert_eq!(owner.get("/tools").await.words().matches(badge).count(), 1);
    }
    owner.get(&format!("/tools/{}", text(&tool["id"]))).await.says(200, &["failed 2 times in a row", "{results: []}"]);

    vendor.reply("GET", "/v1/tasks", 200, json!([]));
    mcp.call("acme__list", json!({})).await.value();
    assert!(!owner.get("/tools").await.words().contains("fail"));
    let runs = server.list("/activity?kind=run").await;
    let shown = async |run: &Value| server.get(&format!("/activity/{}", text(&run["id"]))).await.ok();
    assert_eq!(shown(&runs[0]).await.get("failure"), None);
    assert_eq!(shown(&runs[1]).await["failure"]["reason"], "tool_threw");
}

#[tokio::test]
async fn a_repair_does_not_undo_a_version_that_came_meanwhile() {
    let (scene, model) = broken_list().await;
    let job = repair(&scene.mcp, "acme__list").await;
    model.asked(1).await;
    scene.server.tool(&scene.connection, "list", &module("GET", "/tasks"), &[]).await;
    model.write("list", NEW_LIST);
    assert!(text(&scene.end_of(&job).await.failed("acquire_failed")["report"]).contains("Someone else published"));
    assert_eq!(scene.server.get("/tools/acme__list").await.ok()["version"], 2);
}

#[tokio::test]
async fn a_repair_needs_a_tool_in_scope_and_stops_when_its_connection_is_revoked() {
    let (scene, model) = broken_list().await;
    scene.mcp.call("acquire", json!({ "repair": "acme__none" })).await.failed("tool_not_found");
    scene.mcp.call("acquire", json!({ "repair": "list" })).await.failed("input_invalid");
    let job = repair(&scene.mcp, "acme__list").await;
    model.asked(1).await;
    // The model never answers, so only the revoke can end the job.
    scene.server.post(&format!("/connections/{}/revoke", scene.connection.id), json!({})).await.ok();
    assert!(text(&scene.end_of(&job).await.failed("acquire_failed")["report"]).contains("revoked"));
}

#[tokio::test]
#[ignore = "needs Meilisearch and Chromium"]
async fn a_tool_that_an_upgrade_of_meilisearch_broke_is_shown_failing_and_repaired() {
    let address = format!("127.0.0.1:{}", free_port());
    let url = format!("http://{address}");
    let key = graft_storage::random_token("key_");
    let start = async |release: &str| {
        let home = tempfile::tempdir().unwrap();
        let mut command = Command::new(peer(&format!("{release}/bin/meilisearch")));
        command.current_dir(home.path()).args(["--no-analytics", "--http-addr", &address, "--master-key", &key]);
        let process = Process::spawn(&mut command);
        eventually("Meilisearch", async || http().get(format!("{url}/health")).send().await.ok()).await;
        let indexes = format!("{url}/indexes");
        http().post(&indexes).bearer_auth(&key).json(&json!({ "uid": "books" })).send().await.unwrap();
        let books = async || http().get(format!("{indexes}/books")).bearer_auth(&key).send().await.unwrap().status();
        eventually("the index", async || books().await.is_success().then_some(())).await;
        (process, home)
    };
    let old = start("meilisearch-old").await;
    let model = ScriptedModel::start(Provider::Anthropic).await;
    let (server, browser) = tokio::join!(model.settings().start(), Browser::start());
    let agent = server.agent("other").await;
    let fields = json!({ "vendor": "search", "primaryHost": url, "scheme": "bearer", "secrets": { "token": key } });
    let connection = server.connection_with(fields).await;
    server.approve_build(&agent, &connection).await;
    let list = r#"return (await (await ctx.fetch("/indexes")).json()).map((index) => index.uid);"#;
    server.tool(&connection, "list_indexes", &function(list), &[&agent]).await;
    server.tool(&connection, "health", &module("GET", "/health"), &[&agent]).await;
    let mcp = agent.connect().await;
    let call = async || mcp.call("search__list_indexes", json!({})).await;
    assert_eq!(call().await.value(), json!(["books"]));

    drop(old);
    let _new = start("meilisearch").await;
    call().await.failed("tool_threw");
    let threw = call().await.failed("tool_threw");
    assert!(text(&threw["lastReply"]["shape"]).starts_with("{results: [1 × {uid: string"), "{threw}");
    browser.sign_in(&server).await;
    browser.goto(&format!("{}/tools", server.url)).await;
    let first_row = browser.text("tbody tr:first-child").await;
    assert!(first_row.contains("list_indexes") && first_row.contains("Keeps failing"), "{first_row}");
    browser.look("tools-failing").await;
    browser.click("text=search__list_indexes").await;
    browser.see("failed 2 times in a row").await;
    browser.see("{results: [1 ×").await;
    browser.look("tool-failing").await;

    model.write("list_indexes", &list.replace(".map", ".results.map"));
    let end = end_of(&mcp, &repair(&mcp, "search__list_indexes").await).await.value();
    assert_eq!(end["result"]["version"], 2, "{end}");
    assert_eq!(call().await.value(), json!(["books"]));
    browser.goto(&format!("{}/tools", server.url)).await;
    assert!(!browser.text("tbody").await.contains("fail"));
}
