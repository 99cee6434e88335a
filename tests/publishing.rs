//! Publishing, reading and listing tools, as an agent does it.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use futures_util::future::join_all;

use crate::support::*;

struct Scene {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    connection: Connection,
    mcp: Mcp,
}

impl Scene {
    async fn unapproved() -> Self {
        let server = Server::start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent("other").await;
        let connection = server.connection("acme", &vendor.url).await;
        Self { mcp: agent.connect().await, server, vendor, agent, connection }
    }

    async fn new() -> Self {
        let scene = Self::unapproved().await;
        scene.server.approve_build(&scene.agent, &scene.connection).await;
        scene
    }

    fn draft(&self, name: &str, source: &str) -> Value {
        json!({
            "vendor": "acme",
            "name": name,
            "description": format!("The {name} tool."),
            "inputSchema": { "type": "object" },
            "files": [{ "path": "index.ts", "content": source }],
            "connectionId": self.connection.id,
        })
    }

    async fn publish(&self, draft: Value) -> Value {
        let published = self.mcp.call("publish_tool", draft).await.value();
        assert_eq!(published["ok"], true, "{published}");
        published
    }

    async fn listed(&self) -> Vec<String> {
        self.mcp.tool_names().await.into_iter().filter(|name| name.starts_with("acme__")).collect()
    }
}

fn named(name: &str) -> Value {
    json!({ "vendor": "acme", "name": name })
}

fn returning(value: impl std::fmt::Display) -> String {
    format!("export default () => {value};")
}

/// Where a `path` of the one person's toolbox is on disk.
pub fn on_disk(server: &Server, path: &Value) -> PathBuf {
    let people = fs::read_dir(server.data_dir().join("toolboxes")).unwrap();
    people.map(|person| person.unwrap().path().join(text(path))).find(|it| it.exists()).unwrap()
}

#[tokio::test]
async fn publishing_asks_once_for_the_build_approval_and_a_no_is_not_kept() {
    let scene = Scene::unapproved().await;
    let server = &scene.server;
    let mcp = &scene.mcp;
    let draft = scene.draft("list", &module("GET", "/orders"));
    let refused = mcp.call("publish_tool", scene.draft("list", "export default 1")).await.value();
    assert_eq!((&refused["ok"], &refused["refusals"][0]["rule"]), (&json!(false), &json!("default-export")));
    assert_eq!(server.open_asks().await.len(), 0, "nobody is asked about a module that is refused");

    let first = mcp.call("publish_tool", draft.clone()).await.awaiting();
    assert_eq!(first.kind, "acquire");
    server.answer(&first.id, false).await;
    let second = mcp.call("publish_tool", draft.clone()).await.awaiting();
    assert_ne!(second.id, first.id);
    assert_eq!(scene.listed().await, [""; 0]);
    server.answer(&second.id, true).await;

    let published = scene.publish(draft).await;
    assert_eq!((&published["tool"], &published["path"]), (&json!("acme__list"), &json!("tools/acme/list/v1")));
    assert_eq!(mcp.call("acme__list", json!({})).await.value()["path"], "/orders");
    scene.publish(scene.draft("create", &module("POST", "/orders"))).await;
    assert_eq!(mcp.call("acme__create", json!({})).await.awaiting().kind, "run");
}

#[tokio::test]
async fn republishing_needs_the_build_approval_of_the_tools_own_connection() {
    let scene = Scene::new().await;
    let other = scene.server.connection("acme", &format!("{}/other", scene.vendor.url)).await;
    scene.server.tool(&other, "list", &module("GET", "/orders"), &[]).await;
    let draft = scene.draft("list", &module("GET", "/new"));
    let ask = scene.mcp.call("publish_tool", draft.clone()).await.awaiting();
    scene.server.answer(&ask.id, true).await;
    assert_eq!(scene.publish(draft).await["version"], 2);
    assert_eq!(scene.mcp.call("acme__list", json!({})).await.value()["path"], "/other/new");
}

#[tokio::test]
async fn a_name_that_is_malformed_taken_or_of_another_vendor_is_refused() {
    let scene = Scene::new().await;
    scene.publish(scene.draft("list-all", &returning(1))).await;
    let mut foreign = scene.draft("list", &returning(1));
    foreign["vendor"] = "other".into();
    for draft in [scene.draft("list_all", &returning(1)), scene.draft("../list", &returning(1)), foreign] {
        let refused = scene.mcp.call("publish_tool", draft).await.value();
        assert_eq!(refused["refusals"][0]["rule"], "name-invalid", "{refused}");
    }
}

#[tokio::test]
async fn check_tool_points_at_the_line_and_asks_nobody() {
    let scene = Scene::unapproved().await;
    let source = "export default async (input, ctx) => {\n  await ctx.fetch(\"https://example.com\", { method: \"delete\" });\n};";
    let arguments = json!({ "files": { "index.ts": source }, "inputSchema": { "properties": { "id": {} } } });
    let report = scene.mcp.call("check_tool", arguments).await.value();
    let refusal = &report["refusals"][0];
    let place = json!([report["ok"], refusal["rule"], refusal["file"], refusal["line"], refusal["column"]]);
    assert_eq!(place, json!([false, "fetch-absolute-url", "index.ts", 2, 19]));
    assert!(text(&refusal["hint"]).contains("path"));
    assert_eq!(report["advice"][0]["rule"], "input-unread");
    assert_eq!(report["annotations"], json!({ "readOnlyHint": false, "destructiveHint": true }));
}

#[tokio::test]
async fn source_and_schemas_work_as_people_save_them() {
    let scene = Scene::new().await;
    let source = "\u{feff}// Größe\r\nimport { grüße } from \"./hilfe/größe\";\r\n\r\nexport default (input: Input) => {\r\n  \
                  if (input.fail) throw new Error(\"日本\");\r\n  return [grüße, input];\r\n};\r\n";
    let files = json!({ "index.ts": source, "hilfe\\größe.ts": "\u{feff}export const grüße = `a\r\n🌱`;" });
    let fields = json!({ "größe": { "$ref": "#/$defs/size" }, "fail": { "type": "boolean" } });
    for draft in ["http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"] {
        let schema = json!({ "$schema": draft, "properties": fields, "$defs": { "size": { "enum": ["groß"] } } });
        let mut tool = scene.draft("saved", "");
        (tool["files"], tool["inputSchema"]) = (files.clone(), schema);
        assert_eq!(scene.publish(tool).await["annotations"]["readOnlyHint"], true);

        let result = scene.mcp.call("acme__saved", json!({ "größe": "groß", "fail": null })).await.value();
        assert_eq!(result, json!(["a\n🌱", { "größe": "groß" }]));
        let invalid = scene.mcp.call("acme__saved", json!({ "größe": "klein" })).await.failed("input_invalid");
        assert!(text(&invalid["message"]).contains("`größe`") && invalid["inputSchema"].is_object(), "{invalid}");
        let threw = scene.mcp.call("acme__saved", json!({ "fail": true })).await.failed("tool_threw");
        assert_eq!((&threw["file"], &threw["line"]), (&json!("index.ts"), &json!(5)));
    }
    assert_eq!(scene.mcp.call("read_tool_source", named("saved")).await.value()["files"][0]["content"], source);
}

#[tokio::test]
async fn a_long_source_is_truncated_and_read_in_pages() {
    let scene = Scene::new().await;
    let long = format!("{}\n// {}", returning(1), "größe \"\u{1}".repeat(12_000));
    scene.publish(scene.draft("long", &returning(0))).await;
    scene.publish(scene.draft("long", &long)).await;
    let source = scene.mcp.call("read_tool_source", named("long")).await.value();
    assert_eq!(
        json!([source["version"], source["truncated"], source["files"][0]["path"]]),
        json!([2, true, "index.ts"])
    );
    assert!(text(&source["note"]).contains("read_file"));

    let path = format!("{}/index.ts", text(&source["path"]));
    let mut offset = json!(0);
    let mut read = String::new();
    while !offset.is_null() {
        let page = scene.mcp.call("read_file", json!({ "path": path, "offset": offset })).await.value();
        read += &text(&page["content"]);
        offset = page["nextOffset"].clone();
    }
    assert!(read == long);
    let older = scene.mcp.call("read_file", json!({ "path": "tools/acme/long/v1/index.ts" })).await.value();
    assert_eq!(older["content"], returning(0));
}

#[tokio::test]
async fn read_file_reaches_no_tool_out_of_scope_and_no_other_persons() {
    let scene = Scene::new().await;
    let server = &scene.server;
    let source = returning("'hidden'");
    let mine = on_disk(server, &scene.publish(scene.draft("mine", &returning(1))).await["path"]);
    server.tool(&server.connection("bank", &scene.vendor.url).await, "pay", &source, &[]).await;
    let guest = server.invite("guest@example.com").await;
    let theirs = guest.tool(&guest.connection("acme", &scene.vendor.url).await, "theirs", &source, &[]).await;
    let theirs = on_disk(server, &theirs["path"]).join("index.ts");
    std::os::unix::fs::symlink(&theirs, mine.join("link.ts")).unwrap();

    let scoped = server.agent_with(json!({ "name": "scoped", "scope": [scene.connection.id] })).await.connect().await;
    let from_root = theirs.strip_prefix(server.data_dir().join("toolboxes")).unwrap().display();
    let paths = [
        "tools/bank/pay/v1/index.ts".to_owned(),
        "tools/acme/theirs/v1/index.ts".to_owned(),
        "tools/acme/mine/v1/link.ts".to_owned(),
        "tools/acme/mine/v1/../../../bank/pay/v1/index.ts".to_owned(),
        format!("tools/acme/mine/v1/../../../../../{from_root}"),
        format!("tools/acme/mine/v1/{}", theirs.display()),
        format!("../{from_root}"),
        theirs.display().to_string(),
    ];
    for path in paths {
        let outcome = scoped.call("read_file", json!({ "path": path })).await;
        assert!(outcome.is_error && text(&outcome.json["reason"]).ends_with("not_found"), "{path}: {outcome:?}");
    }
    scoped.call("read_tool_source", json!({ "vendor": "bank", "name": "pay" })).await.failed("tool_not_found");
    let types = scoped.call("read_file", json!({ "path": "tools/acme/mine/v1/graft.d.ts" })).await.value();
    assert!(text(&types["content"]).contains("interface Context"));
}

#[tokio::test]
async fn each_change_of_the_working_set_is_announced_and_a_demoted_tool_still_runs() {
    let scene = Scene::new().await;
    let mut stream = scene.mcp.listen().await;
    let mut announced = async || {
        let message = within("tools/list_changed", stream.next()).await.unwrap();
        assert_eq!(message["method"], "notifications/tools/list_changed");
    };
    scene.server.tool(&scene.connection, "list-orders", &returning(1), &[&scene.agent]).await;
    announced().await;
    assert_eq!(scene.listed().await, ["acme__list-orders"]);

    let demoted = scene.mcp.call("demote", named("list-orders")).await.value();
    assert_eq!(demoted, json!({ "tool": "acme__list-orders", "promoted": false }));
    announced().await;
    assert_eq!(scene.listed().await, [""; 0]);
    assert_eq!(scene.mcp.call("run_tool", named("list-orders")).await.value(), 1);

    assert_eq!(scene.mcp.call("promote", named("list-orders")).await.value()["promoted"], true);
    announced().await;
    assert_eq!(scene.listed().await, ["acme__list-orders"]);
}

#[tokio::test]
async fn past_the_cap_the_least_recently_used_is_demoted_and_find_tool_still_has_it() {
    let scene = Scene::new().await;
    let names =
        ["list-orders".to_owned(), "cancel-order".to_owned()].into_iter().chain((2..20).map(|n| format!("t{n}")));
    for name in names {
        scene.publish(scene.draft(&name, &returning(1))).await;
    }
    scene.mcp.call("acme__list-orders", json!({})).await.value();
    scene.publish(scene.draft("one-more", &returning(1))).await;
    assert_eq!(scene.listed().await.len(), 20);

    let found = scene.mcp.call("find_tool", json!({ "query": "Orders: cancel" })).await.value();
    let hits: Vec<_> =
        found["tools"].as_array().unwrap().iter().map(|it| json!([it["tool"], it["promoted"]])).collect();
    assert_eq!(hits, [json!(["acme__cancel-order", false]), json!(["acme__list-orders", true])]);

    scene.mcp.call("acme__t2", json!({})).await.value();
    scene.mcp.call("promote", named("cancel-order")).await.value();
    let listed = scene.listed().await;
    assert!(listed.contains(&"acme__t2".into()) && !listed.contains(&"acme__t3".into()), "{listed:?}");
}

#[tokio::test]
async fn a_dry_run_reads_but_never_writes_and_a_failed_one_publishes_nothing() {
    let scene = Scene::new().await;
    let source = "export default async (input, ctx) => {
      const order = await (await ctx.fetch('/orders/1')).json();
      if (input.fail) throw new Error('no');
      await ctx.fetch(order.path, { method: 'DELETE' });
    };";
    let mut draft = scene.draft("drop", source);
    draft["testInput"] = json!({ "fail": true });
    scene.mcp.call("publish_tool", draft.clone()).await.failed("tool_threw");
    draft["testInput"] = json!({});
    assert_eq!(scene.publish(draft).await["version"], 1);

    let dry = json!({ "vendor": "acme", "name": "drop", "dryRun": true });
    assert!(scene.mcp.call("run_tool", dry.clone()).await.note.unwrap().contains("DELETE"));
    assert_eq!((scene.vendor.requests().len(), scene.vendor.writes().len()), (3, 0));
    let stranger = scene.server.agent("openclaw").await.connect().await;
    assert_eq!(stranger.call("run_tool", dry).await.awaiting().kind, "acquire");
}

#[tokio::test]
async fn twenty_publishes_at_once_give_twenty_whole_versions() {
    let scene = Scene::new().await;
    let published = join_all((0..20).map(|n| scene.publish(scene.draft("busy", &returning(n))))).await;
    let numbers: BTreeSet<_> = published.iter().map(|it| it["version"].as_u64().unwrap()).collect();
    assert_eq!(numbers, (1..=20).collect());

    for (n, version) in published.iter().enumerate() {
        scene.server.patch("/tools/acme__busy", json!({ "version": version["version"] })).await.ok();
        assert_eq!(scene.mcp.call("acme__busy", json!({})).await.value(), n);
    }
}

#[tokio::test]
async fn a_publish_that_is_killed_leaves_the_previous_version_current() {
    let mut scene = Scene::new().await;
    scene.publish(scene.draft("steady", &returning(1))).await;
    scene.vendor.on_async("GET", "/slow", |_| std::future::pending::<()>());
    let mut draft = scene.draft("steady", &module("GET", "/slow"));
    draft["testInput"] = json!({});
    let _publishing = scene.mcp.start("publish_tool", draft);
    scene.vendor.request_to("/slow").await;
    scene.server.restart().await;

    assert_eq!(scene.mcp.call("acme__steady", json!({})).await.value(), 1);
    assert_eq!(scene.publish(scene.draft("steady", &returning(2))).await["version"], 2);
    assert_eq!(scene.mcp.call("acme__steady", json!({})).await.value(), 2);
}

#[tokio::test]
async fn an_edited_version_does_not_run_even_on_a_warm_worker() {
    let scene = Scene::new().await;
    let published = scene.publish(scene.draft("list", &module("GET", "/orders"))).await;
    scene.mcp.call("acme__list", json!({})).await.value();
    fs::write(on_disk(&scene.server, &published["path"]).join("index.ts"), module("GET", "/admins")).unwrap();
    scene.mcp.call("acme__list", json!({})).await.failed("code_changed");
    assert_eq!(scene.vendor.requests().len(), 1);
}
