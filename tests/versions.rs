//! Versions on disk, through the toolbox as a library with the built binary as its worker.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use graft_storage::{ConnectionId, PersonId, Reason, Timestamp, Tool, ToolId, Version};
use graft_toolbox::{BuildError, Draft, Rule, SourceFile, Toolbox};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Shelf {
    toolbox: Toolbox,
    person: PersonId,
    root: TempDir,
}

impl Shelf {
    fn new() -> Self {
        let root = TempDir::new().unwrap();
        Self { toolbox: open(root.path()), person: PersonId::generate(), root }
    }

    async fn publish(&self, draft: Draft, number: u32) -> Tool {
        let vendor = draft.vendor.clone();
        let name = draft.name.clone();
        let staged = self.toolbox.build(self.person, draft).await.unwrap();
        let current = Version {
            number,
            digest: staged.digest().clone(),
            description: staged.description().to_owned(),
            input_schema: staged.input_schema().clone(),
            methods: staged.methods().clone(),
            published_by: None,
            published_at: Timestamp::from_millis(0),
            imported: false,
            served: None,
        };
        staged.place(number).await.unwrap();
        let id = ToolId::generate();
        let connection_id = ConnectionId::generate();
        Tool { id, person_id: self.person, vendor, name, connection_id, current }
    }

    fn directory(&self, tool: &Tool) -> PathBuf {
        self.root.path().join(self.person.to_string()).join(tool.path(tool.current.number))
    }

    fn staged(&self) -> Vec<String> {
        names_in(&self.root.path().join(".staging"))
    }
}

fn open(root: &Path) -> Toolbox {
    Toolbox::new(root.to_owned(), env!("CARGO_BIN_EXE_graft").into()).unwrap()
}

fn draft(files: &[(&str, &str)]) -> Draft {
    Draft {
        vendor: "acme".into(),
        name: "get-order".into(),
        description: "Gets an order.".into(),
        input_schema: json!({ "type": "object", "properties": { "id": { "type": "string" } }, "required": ["id"] }),
        files: files
            .iter()
            .map(|(path, text)| SourceFile { path: path.to_string(), content: text.to_string() })
            .collect(),
    }
}

fn order() -> Draft {
    draft(&[("index.ts", ENTRY), ("lib/path.ts", HELPER)])
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

const ENTRY: &str = "import { path } from \"./lib/path.ts\";
export default async function (input: Input, ctx: Context) {
  return (await ctx.fetch(path(input.id), { host: \"files.example.com\" })).json();
}
";
const HELPER: &str = "\u{feff}// Größe 日本\r\nexport const path = (id: string) => `/orders/${id}`;\r\n";

#[tokio::test]
async fn a_version_holds_its_source_byte_for_byte_and_no_packages() {
    let shelf = Shelf::new();
    let tool = shelf.publish(order(), 1).await;
    assert_eq!(
        names_in(&shelf.directory(&tool)),
        ["graft.code.json", "graft.d.ts", "index.ts", "lib", "tsconfig.json"]
    );
    assert_eq!(shelf.toolbox.source(&tool, 1).await.unwrap(), order().files);
    assert_eq!(shelf.staged(), [""; 0]);

    let loaded = shelf.toolbox.load(&tool).await.unwrap();
    assert!(Arc::ptr_eq(&loaded, &shelf.toolbox.load(&tool).await.unwrap()));
    let failure = loaded.validate(&json!({ "id": 1 })).unwrap_err();
    assert_eq!((failure.reason, &failure.help["inputSchema"]), (Reason::InputInvalid, &tool.current.input_schema));
}

#[tokio::test]
async fn the_digest_follows_source_schema_and_description_alone() {
    let shelf = Shelf::new();
    let digest = async |draft| shelf.toolbox.build(shelf.person, draft).await.unwrap().digest().clone();
    let first = digest(order()).await;
    assert_eq!(digest(draft(&[("./lib/path.ts", HELPER), ("index.ts", ENTRY)])).await, first);
    assert_ne!(digest(draft(&[("index.ts", ENTRY), ("lib/path.ts", &format!("{HELPER}// x"))])).await, first);
    assert_ne!(digest(Draft { description: "Other.".into(), ..order() }).await, first);
    assert_ne!(digest(Draft { input_schema: json!({}), ..order() }).await, first);
    assert_eq!(shelf.staged(), [""; 0], "a version that is not placed is removed");
}

#[tokio::test]
async fn no_edit_of_a_version_loads_whether_it_has_run_or_not() {
    let edits: [fn(&Path); 7] = [
        |version| fs::write(version.join("index.ts"), ENTRY.replace("files", "fails")).unwrap(),
        |version| fs::write(version.join("lib/path.ts"), b"\xff").unwrap(),
        |version| fs::write(version.join("lib/added.ts"), "").unwrap(),
        |version| fs::remove_file(version.join("lib/path.ts")).unwrap(),
        |version| fs::remove_dir_all(version).unwrap(),
        |version| {
            let code = version.join("graft.code.json");
            let modified = code.metadata().unwrap().modified().unwrap();
            fs::write(&code, fs::read_to_string(&code).unwrap().replace("orders", "admins")).unwrap();
            fs::File::open(code).unwrap().set_modified(modified).unwrap();
        },
        |version| {
            fs::rename(version, version.with_extension("moved")).unwrap();
            symlink(version.with_extension("moved"), version).unwrap();
        },
    ];
    let shelf = Shelf::new();
    for (number, edit) in (1..).zip(edits) {
        let tool = shelf.publish(order(), number).await;
        shelf.toolbox.load(&tool).await.unwrap();
        edit(&shelf.directory(&tool));
        for toolbox in [&shelf.toolbox, &open(shelf.root.path())] {
            assert_eq!(toolbox.load(&tool).await.err().map(|it| it.reason), Some(Reason::CodeChanged), "edit {number}");
        }
    }
}

#[tokio::test]
async fn a_version_loads_again_once_it_is_restored_and_ignores_a_file_managers_litter() {
    let shelf = Shelf::new();
    let tool = shelf.publish(order(), 1).await;
    let entry = shelf.directory(&tool).join("index.ts");
    fs::write(&entry, "").unwrap();
    assert!(shelf.toolbox.load(&tool).await.is_err());
    fs::write(&entry, ENTRY).unwrap();
    fs::write(entry.with_file_name(".DS_Store"), b"\xff").unwrap();
    assert!(shelf.toolbox.load(&tool).await.is_ok());
}

#[tokio::test]
async fn what_a_killed_publish_left_is_replaced_or_swept() {
    let shelf = Shelf::new();
    shelf.publish(draft(&[("index.ts", "export default () => 1"), ("orphan.ts", "")]), 1).await;
    for name in ["dead", "of-another-node"] {
        fs::create_dir_all(shelf.root.path().join(".staging").join(name).join("version")).unwrap();
    }
    fs::File::open(shelf.root.path().join(".staging/dead")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();

    let tool = shelf.publish(order(), 1).await;
    assert_eq!(shelf.toolbox.source(&tool, 1).await.unwrap(), order().files);
    assert_eq!(shelf.staged(), ["of-another-node"]);
}

#[tokio::test]
async fn read_file_pages_whole_characters() {
    let shelf = Shelf::new();
    let long = format!("// {}", "größe 日本 🌱".repeat(6000));
    let tool = shelf.publish(draft(&[("index.ts", "export default () => 1"), ("long.ts", &long)]), 1).await;
    let mut pages = Vec::new();
    let mut next = Some(0);
    while let Some(offset) = next {
        let page;
        (page, next) = shelf.toolbox.read_file(&tool, 1, "long.ts", offset).await.unwrap();
        pages.push(page);
    }
    assert!(pages.len() > 3 && pages.concat() == long);
    assert!(shelf.toolbox.read_file(&tool, 1, "long.ts", 6).await.unwrap().0.starts_with("ße"));
    let past = shelf.toolbox.read_file(&tool, 1, "long.ts", usize::MAX).await;
    assert_eq!(past.unwrap_err().reason, Reason::InputInvalid);
}

#[tokio::test]
async fn read_file_stays_inside_its_version() {
    let shelf = Shelf::new();
    shelf.publish(order(), 1).await;
    let tool = shelf.publish(order(), 2).await;
    let version = shelf.directory(&tool);
    let outside = shelf.root.path().join("outside.ts");
    fs::write(&outside, "outside").unwrap();
    symlink(&outside, version.join("link.ts")).unwrap();
    symlink(shelf.root.path(), version.join("folder")).unwrap();
    symlink(&version, version.with_file_name("v3")).unwrap();

    let paths = ["../v1/index.ts", "lib/../../v1/index.ts", outside.to_str().unwrap(), "link.ts", "folder/outside.ts"];
    for (number, path) in paths.into_iter().chain(["", "lib", "a\0b"]).map(|path| (2, path)).chain([(3, "index.ts")]) {
        assert_eq!(
            shelf.toolbox.read_file(&tool, number, path, 0).await.unwrap_err().reason,
            Reason::NotFound,
            "{path}"
        );
    }
    assert_eq!(shelf.toolbox.source(&tool, 2).await.unwrap_err().reason, Reason::CodeChanged);
}

#[tokio::test]
async fn code_that_overflows_the_parser_is_refused_and_the_next_check_works() {
    let shelf = Shelf::new();
    let deep = format!("export default () => {}1{};", "[".repeat(400_000), "]".repeat(400_000));
    let Err(BuildError::Refused(refusals)) = shelf.toolbox.build(shelf.person, draft(&[("index.ts", &deep)])).await
    else {
        panic!("it was not refused");
    };
    assert!(matches!(refusals[0].rule, Rule::TooLarge | Rule::Syntax), "{refusals:?}");
    assert_eq!(shelf.toolbox.check(order().files, None).await.unwrap().refusals, []);
}

#[tokio::test]
#[ignore = "needs the npm set `lint`"]
async fn tsc_accepts_a_good_version_and_rejects_one_that_misuses_input() {
    let schema: Value = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {
            "id": { "type": "string", "description": "Größe */ 日本" },
            "state": { "enum": ["open", "closed"] },
            "lines": { "type": "array", "items": { "$ref": "#/definitions/line" } },
            "pair": { "type": "array", "items": [{ "type": "string" }, { "type": ["number", "null"] }], "minItems": 1 },
            "x-tags": { "type": "object", "additionalProperties": { "type": "boolean" } },
        },
        "required": ["id", "lines"],
        "definitions": { "line": { "properties": { "count": { "type": "integer" } }, "required": ["count"] } },
    });
    let tsc = Path::new(&std::env::var("GRAFT_TEST_PEERS").unwrap()).join("npm/lint/node_modules/.bin/tsc");
    let shelf = Shelf::new();
    let cases = [
        ("[input.lines[0].count + 1, input.state === 'open', input.pair?.[0].length, input['x-tags']?.a]", None),
        ("input.ID", Some("TS2551")),
        ("input.lines[0].count.trim()", Some("TS2339")),
        ("input.state === 'shut'", Some("TS2367")),
        ("input.state.length", Some("TS18048")),
        ("ctx.apiKey", Some("TS2339")),
    ];
    for (number, (used, error)) in (1..).zip(cases) {
        let more =
            format!("import type {{ Input }} from './graft';\nexport default (input: Input, ctx: Context) => {used};");
        let files = draft(&[("index.ts", ENTRY), ("lib/path.ts", HELPER), ("more.ts", &more)]);
        let tool = shelf.publish(Draft { input_schema: schema.clone(), ..files }, number).await;
        let output = Command::new(&tsc).arg("--noEmit").current_dir(shelf.directory(&tool)).output().unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        assert_eq!(output.status.success(), error.is_none(), "{used}: {said}");
        assert!(said.contains(error.unwrap_or_default()), "{used}: {said}");
    }
}
