//! What an install may and may not do, against a loopback registry of made-up packages.

use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::{publish, refusal, run};
use crate::publishing::on_disk;
use crate::support::*;

/// Serves version 1.0.0 of `@made/<name>`. `more` is merged into its manifest.
fn offer(registry: &Vendor, name: &str, more: Value, fill: impl FnOnce(&Path)) {
    let folder = TempDir::new().unwrap();
    let archive = format!("/@made/{name}/-/{name}-1.0.0.tgz");
    let mut manifest = json!({ "name": format!("@made/{name}"), "version": "1.0.0" });
    manifest.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    fs::create_dir(folder.path().join("package")).unwrap();
    fs::write(folder.path().join("package/package.json"), manifest.to_string()).unwrap();
    fill(&folder.path().join("package"));
    let bytes = Command::new("tar").args(["-czf", "-", "package"]).current_dir(&folder).output().unwrap().stdout;
    registry.on("GET", &archive, move |_| bytes.clone());
    manifest["dist"] = json!({ "tarball": format!("{}{archive}", registry.url) });
    let listing =
        json!({ "name": manifest["name"], "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": manifest } });
    registry.reply("GET", &format!("/@made%2f{name}"), 200, listing);
}

fn index(code: &str) -> impl FnOnce(&Path) {
    move |package| fs::write(package.join("index.js"), code).unwrap()
}

async fn use_package(server: &Server, connection: &Connection, name: &str) -> Reply {
    let source = format!(
        "import {{ probe }} from '@made/{name}';\ninterface Unused {{}}\n\nexport default async (input) => {{\n  \
         if (input.text) throw new Error(input.text);\n  return probe();\n}};"
    );
    publish(server, connection, "made", &source, json!({ format!("@made/{name}"): "1.0.0" })).await
}

async fn with_registry() -> (Server, Vendor, Connection) {
    let registry = Vendor::start().await;
    registry.reply("*", "/*", 404, json!({}));
    let server = Server::builder().env("npm_config_@made:registry", &registry.url).start().await;
    let connection = server.connection("acme", &registry.url).await;
    (server, registry, connection)
}

#[tokio::test]
#[ignore = "needs npm and its registry"]
async fn a_package_gets_the_node_layer_runs_no_script_and_bundles_nothing_from_outside() {
    let (server, registry, connection) = with_registry().await;
    let marker = server.data_dir().join("ran");
    let module = script("sdks/node-layer.mjs");
    let touch = format!("touch {}", marker.display());
    let more = json!({ "type": "module", "scripts": { "preinstall": touch, "postinstall": touch, "prepare": touch } });
    offer(&registry, "node", more, index(&fs::read_to_string(&module).unwrap()));
    let published = use_package(&server, &connection, "node").await.ok();
    assert!(!marker.exists());

    let print = format!("import({module:?}).then(async (it) => console.log(JSON.stringify(await it.probe())))");
    let on_node = Command::new("node").args(["-e", &print]).output().unwrap().stdout;
    assert_eq!(run(&server, &connection, "made", "").await.value(), serde_json::from_slice::<Value>(&on_node).unwrap());
    let threw = run(&server, &connection, "made", "throw").await.failed("tool_threw");
    assert_eq!((&threw["file"], &threw["line"]), (&json!("index.ts"), &json!(5)));

    let other_version = on_disk(&server, &published["path"]).join("index.ts");
    let note = server.data_dir().join("note");
    fs::write(&note, "not even an error may quote this").unwrap();
    let paths = [other_version.display().to_string(), note.display().to_string(), "../../../../../../../note".into()];
    for (number, path) in paths.iter().enumerate() {
        let name = format!("outside{number}");
        offer(&registry, &name, json!({}), index(&format!("exports.probe = () => require({path:?});")));
        let reply = use_package(&server, &connection, &name).await;
        assert_eq!(refusal(&reply).0, "import-outside-module", "{}", reply.json);
        assert!(!reply.json.to_string().contains("even"));
    }
}

#[tokio::test]
#[ignore = "needs npm"]
async fn an_install_that_fails_or_leaves_the_registry_keeps_the_previous_version_current() {
    let (server, registry, connection) = with_registry().await;
    let agent = server.agent("other").await;
    server.tool(&connection, "made", "export default () => 'previous';", &[&agent]).await;
    assert!(refusal(&use_package(&server, &connection, "missing").await).1.contains("E404"));

    offer(&registry, "leaf", json!({}), index(""));
    let local = TempDir::new().unwrap();
    fs::write(local.path().join("package.json"), r#"{"name": "leaf", "version": "1.0.0"}"#).unwrap();
    let outside = [
        format!("{}/@made/leaf/-/leaf-1.0.0.tgz", registry.url),
        format!("git+{}/leaf.git", registry.url),
        format!("file:{}", local.path().display()),
    ];
    for (number, source) in outside.iter().enumerate() {
        let top = format!("top{number}");
        let inner = format!("inner{number}");
        offer(&registry, &inner, json!({ "dependencies": { "leaf": source } }), index(""));
        let needs = json!({ "dependencies": { format!("@made/{inner}"): "^1" } });
        offer(&registry, &top, needs, index("exports.probe = () => 1;"));
        let (rule, message) = refusal(&use_package(&server, &connection, &top).await);
        assert!(rule == "package-policy" && !message.contains("E404"), "{source}: {message}");
    }
    assert!(registry.requests().iter().all(|request| !request.path.contains(".git")));

    offer(&registry, "huge", json!({}), |package| {
        // Not only zeros, or npm would refuse the archive by itself.
        let file = fs::File::create(package.join("filler")).unwrap();
        (1..=260).for_each(|mib| file.write_all_at(&graft_storage::random_bytes::<4096>(), mib << 20).unwrap());
    });
    assert_eq!(refusal(&use_package(&server, &connection, "huge").await).0, "too-large");
    assert_eq!(agent.connect().await.call("acme__made", json!({})).await.value(), "previous");
}

#[tokio::test]
async fn only_a_publish_with_packages_needs_npm_and_npm_sees_none_of_grafts_settings() {
    let bin = TempDir::new().unwrap();
    let vendor = Vendor::start().await;
    let builder = Server::builder().env("PATH", bin.path().display()).env("OTHER_SERVICE_KEY", "of another service");
    let server = builder.env("npm_config_registry", &vendor.url).env("npm_config_ignore_scripts", false).start().await;
    let connection = server.connection("acme", &vendor.url).await;
    server.tool(&connection, "plain", &module("GET", "/a"), &[]).await;
    assert!(refusal(&use_package(&server, &connection, "any").await).1.contains("`npm` is not installed"));

    let npm = bin.path().join("npm");
    let seen = bin.path().join("seen");
    fs::write(&npm, format!("#!/bin/sh\n{{ export -p; echo * .[a-z]*; }} > {}\nexit 1\n", seen.display())).unwrap();
    fs::set_permissions(&npm, fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(refusal(&use_package(&server, &connection, "any").await).0, "package-policy");
    let seen = fs::read_to_string(seen).unwrap();
    assert!(seen.contains("npm_config_registry") && seen.ends_with("\npackage.json .[a-z]*\n"), "{seen}");
    assert!(["GRAFT_", "OTHER_SERVICE", "ignore_scripts"].iter().all(|name| !seen.contains(name)), "{seen}");
}
