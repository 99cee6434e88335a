//! Vendors' own documents: every operation through the check, the vendor's examples as input, and a seeded sample of
//! requests before a judge that is not Graft.
//!
//! `GRAFT_TEST_DOCUMENTS` is a folder of gzipped OpenAPI documents, and `GRAFT_TEST_DIGITALOCEAN` a checkout of
//! `digitalocean/openapi`. `GRAFT_TEST_VENDOR` takes only the vendors that it lists.

use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::process::Command;

use axum::http::StatusCode;
use flate2::read::GzDecoder;
use graft_storage::{Methods, Scheme, Setup};
use graft_toolbox::check::analyse;
use graft_toolbox::openapi::{Document, File, Loader, MUTATION, Operation, QUERY};
use url::Url;

use super::prism::{made_up, start_prism};
use crate::acquire::run_approved;
use crate::support::*;

#[tokio::test]
#[ignore = "needs GRAFT_TEST_DOCUMENTS, GRAFT_TEST_DIGITALOCEAN and Prism"]
async fn openapi_documents_become_tools_that_take_their_examples_and_pass_prism() {
    let folder = |name: &str| PathBuf::from(std::env::var_os(name).unwrap_or_else(|| panic!("set {name}")));
    let mut paths: Vec<_> =
        std::fs::read_dir(folder("GRAFT_TEST_DOCUMENTS")).unwrap().map(|it| it.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "gz"));
    paths.sort();
    let mut tally = Tally::default();
    for path in paths {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let vendor = name.split('.').next().unwrap();
        if !is_chosen(vendor) {
            continue;
        }
        let home = tempfile::tempdir().unwrap();
        let first = if vendor == "digitalocean" {
            folder("GRAFT_TEST_DIGITALOCEAN").join("specification/DigitalOcean-public.v2.yaml")
        } else {
            let mut bytes = Vec::new();
            GzDecoder::new(std::fs::File::open(&path).unwrap()).read_to_end(&mut bytes).unwrap();
            std::fs::write(home.path().join(name), bytes).unwrap();
            home.path().join(name)
        };
        let tools = tally.check_all(vendor, &load(&first));
        let cases = make_cases(Command::new("node").arg(script("documents/openapi-cases.mjs")), &first, &tools);
        tally.check_examples(vendor, &tools, &cases["examples"]);

        let (prism, url) = start_prism(&cases["document"], home.path()).await;
        let files = serve_folder(first.parent().unwrap()).await;
        let source = format!("{}/{}", files.url, first.file_name().unwrap().display());
        // The connection's base path stands in for the document's.
        let bench = Bench::open(vendor, &format!("{url}/base")).await;
        let sample = cases["sample"].as_array().unwrap();
        let names = bench.import(&source, sample.iter().map(|case| text(&case["operation"])).collect()).await;
        let mut passed = 0;
        for (case, name) in sample.iter().zip(names) {
            let outcome = run_approved(&bench.server, &bench.mcp, &name, case["input"].clone()).await;
            passed += tally.expect(!outcome.is_error, || format!("{name} with {}: {}", case["input"], outcome.json));
        }
        println!("{vendor}: Prism accepts {passed} of {}; files fetched: {}", sample.len(), files.requests().len());
        assert!(prism.log().matches("passed the validation rules").count() >= passed);
    }
    tally.finish();
}

/// Prism cannot read these, so each request is compared with the one that Google's own client makes.
#[tokio::test]
#[ignore = "needs google-api-python-client"]
async fn googles_documents_become_tools_that_send_what_its_client_sends() {
    let documents = peer("python/lib/python3.11/site-packages/googleapiclient/discovery_cache/documents");
    let mut tally = Tally::default();
    for file in ["gmail.v1.json", "calendar.v3.json", "drive.v3.json", "people.v1.json"] {
        let vendor = file.split('.').next().unwrap();
        if !is_chosen(vendor) {
            continue;
        }
        let first = documents.join(file);
        let tools = tally.check_all(vendor, &load(&first));
        let cases = make_cases(
            Command::new(peer("python/bin/python")).arg(script("documents/google_cases.py")),
            &first,
            &tools,
        );
        let (files, google) = tokio::join!(serve_folder(&documents), Vendor::start());
        let bench = Bench::open(vendor, &google.url).await;
        let sample = cases["sample"].as_array().unwrap();
        let operations = sample.iter().map(|case| text(&case["operation"])).collect();
        let mut passed = 0;
        for (case, name) in sample.iter().zip(bench.import(&format!("{}/{file}", files.url), operations).await) {
            let outcome = run_approved(&bench.server, &bench.mcp, &name, case["input"].clone()).await;
            let sent = google.requests().pop().map(|request| {
                let mut query: Vec<_> = url::form_urlencoded::parse(request.query.as_bytes()).collect();
                query.sort();
                let body =
                    serde_json::from_slice(&request.body).unwrap_or(json!(String::from_utf8_lossy(&request.body)));
                json!({ "method": request.method, "path": request.path, "query": query, "body": body })
            });
            let is_same = sent.as_ref() == Some(&case["request"]);
            passed += tally.expect(is_same, || format!("{name} sent {}, for {case}: {}", json!(sent), outcome.json));
        }
        println!("{vendor}: {passed} of {} requests are those of Google's client", sample.len());
    }
    tally.finish();
}

#[tokio::test]
#[ignore = "needs @octokit/graphql-schema"]
async fn githubs_graphql_schema_becomes_tools_whose_documents_are_valid() {
    let package = peer("npm/openapi/node_modules/@octokit/graphql-schema");
    let mut tally = Tally::default();
    tally.check_all("github", &load(&package.join("schema.graphql")));
    let tools = tally.check_all("github", &load(&package.join("schema.json")));

    let mut command = Command::new("node");
    let mut server =
        Process::spawn(command.arg(script("documents/graphql-server.mjs")).arg(package.join("schema.json")));
    let url = server.line_after("listening on ").await.expect("the GraphQL server did not start");
    let bench = Bench::open("github", &url).await;
    let mut passed = 0;
    for batch in tools.chunks(50) {
        let operations = batch.iter().map(|tool| text(&tool["operation"])).collect();
        for (tool, name) in batch.iter().zip(bench.import("/graphql", operations).await) {
            let input = made_up(&tool["inputSchema"]);
            let mut outcome = bench.mcp.call("run_tool", json!({ "name": name, "input": input })).await;
            let asked = outcome.json["status"] == "awaiting_approval";
            if asked {
                outcome = bench.mcp.approved(&bench.server, &outcome.awaiting()).await;
            }
            let is_right = !outcome.is_error && outcome.json == "valid" && asked == (tool["method"] == MUTATION);
            passed += tally.expect(is_right, || format!("{name} with {input}: {}", outcome.json));
        }
    }
    println!("github: graphql-js accepts {passed} of {}, of which only the mutations asked", tools.len());
    tally.finish();
}

#[derive(Default)]
struct Tally {
    operations: usize,
    tools: usize,
    faults: Vec<String>,
}

impl Tally {
    /// Drafts and checks every operation, as an import does, and describes the tools.
    fn check_all(&mut self, vendor: &str, document: &Document) -> Vec<Value> {
        // Nothing is sent to the hosts: they only say how paths are written.
        let primary_host = "https://api.example".into();
        let mut setup = Setup { vendor: vendor.into(), primary_host, scheme: Scheme::Bearer, ..Setup::default() };
        let mut names = std::collections::BTreeSet::new();
        let mut tools = Vec::new();
        for operation in document.operations() {
            let mut drafted = document.draft(operation, &setup).map_err(|reason| reason.to_string());
            if let Some(host) =
                drafted.as_ref().err().and_then(|it| it.strip_prefix("It is served by ")?.split(',').next())
            {
                setup.hosts.push(format!("https://{host}"));
                drafted = document.draft(operation, &setup).map_err(|reason| reason.to_string());
            }
            let draft = match drafted {
                Ok(draft) => draft,
                Err(reason) => {
                    println!("{vendor}: skipped {}: {reason}", operation.key());
                    continue;
                }
            };
            let report = analyse(&draft.files, Some(&draft.input_schema)).report;
            let is_right = report.refusals.is_empty()
                && report.methods == Methods::of([http_method(operation)])
                && names.insert(draft.name.clone());
            if self.expect(is_right, || format!("{vendor}__{}: {report:?}", draft.name)) == 1 {
                let listing = operation.listing();
                tools.push(json!({
                    "operation": listing.operation, "method": listing.method, "path": listing.path,
                    "inputSchema": draft.input_schema, "isOnOtherHost": draft.files[0].content.contains("host: \""),
                }));
            }
        }
        self.expect(document.warning().is_none(), || format!("{vendor}: {:?}", document.warning()));
        println!("{vendor}: {} of {} operations are tools", tools.len(), document.operations().len());
        self.operations += document.operations().len();
        self.tools += tools.len();
        tools
    }

    /// An example is the `value` of one `field`, or else a body, whose input `lacks` the parameters.
    fn check_examples(&mut self, vendor: &str, tools: &[Value], examples: &Value) {
        let examples = examples.as_array().unwrap();
        let mut passed = 0;
        for example in examples {
            let tool = tools.iter().find(|tool| tool["operation"] == example["operation"]).unwrap();
            let mut schema = tool["inputSchema"].clone();
            if let Some(field) = example["field"].as_str() {
                schema = schema["properties"][field].take();
            } else if let Some(required) = schema["required"].as_array() {
                let lacks = example["lacks"].as_array().unwrap();
                schema["required"] = required.iter().filter(|name| !lacks.contains(name)).cloned().collect();
            }
            let validator = jsonschema::draft202012::options().should_validate_formats(false).build(&schema).unwrap();
            let fault = validator.validate(&example["value"]).err().map(|it| format!("{}: {it}", it.instance_path()));
            let what =
                || format!("{vendor} {} {}: {:.300}", tool["operation"], example["field"], fault.as_ref().unwrap());
            passed += self.expect(fault.is_none(), what);
        }
        println!("{vendor}: {passed} of {} examples are taken as input", examples.len());
    }

    /// Gives 1 if it holds, and otherwise notes the fault.
    fn expect(&mut self, holds: bool, fault: impl FnOnce() -> String) -> usize {
        if !holds {
            self.faults.push(fault());
            println!("FAULT {:.1500}", self.faults.last().unwrap());
        }
        holds.into()
    }

    fn finish(self) {
        println!("in all: {} of {} operations are tools", self.tools, self.operations);
        assert_eq!(self.faults.len(), 0, "faults");
        assert!(self.tools * 100 >= self.operations * 99);
    }
}

/// A server with one agent and one connection.
struct Bench {
    server: Server,
    mcp: Mcp,
    connection: Connection,
}

impl Bench {
    async fn open(vendor: &str, primary_host: &str) -> Self {
        let server = Server::start().await;
        let mcp = server.agent("other").await.connect().await;
        // Under its own name a vendor would get its recipe, and the recipe's hosts.
        let connection = server.connection(&format!("{vendor}x"), primary_host).await;
        Self { server, mcp, connection }
    }

    /// Gives the tools' wire names.
    async fn import(&self, url: &str, operations: Vec<String>) -> Vec<String> {
        let import = json!({ "connectionId": self.connection.id, "url": url, "operations": operations });
        // A large document can take longer than the usual patience on a small machine.
        let request = http().post(format!("{}/api/v1/imports", self.server.url)).bearer_auth(&self.server.token);
        let imported: Value = request.json(&import).send().await.unwrap().json().await.unwrap();
        assert_eq!(imported["skipped"], json!([]), "{imported}");
        imported["tools"].as_array().unwrap().iter().map(|tool| text(&tool["tool"])).collect()
    }
}

fn is_chosen(vendor: &str) -> bool {
    std::env::var("GRAFT_TEST_VENDOR").ok().is_none_or(|chosen| chosen.split(',').any(|name| name == vendor))
}

fn http_method(operation: &Operation) -> &str {
    if [QUERY, MUTATION].contains(&operation.method()) { "POST" } else { operation.method() }
}

/// Reads a document with the files beside it. Nothing is fetched: the URL only stands for the folder.
fn load(first: &Path) -> Document {
    let url = Url::parse("https://files.example/").unwrap().join(first.file_name().unwrap().to_str().unwrap()).unwrap();
    let mut loader = Loader::new(&std::fs::read(first).unwrap(), Some(url)).unwrap();
    loop {
        let wanted = loader.wanted().unwrap();
        if wanted.is_empty() {
            return loader.finish().unwrap();
        }
        for url in wanted {
            let bytes = std::fs::read(first.with_file_name(&url.path()[1..])).map_err(|error| error.to_string());
            loader.add(url.clone(), bytes.map(|bytes| File { url, bytes: bytes.into() })).unwrap();
        }
    }
}

async fn serve_folder(folder: &Path) -> Vendor {
    let files = Vendor::start().await;
    let folder = folder.to_owned();
    files.on("GET", "/*", move |request| {
        std::fs::read(folder.join(&request.path[1..])).map_err(|_| StatusCode::NOT_FOUND)
    });
    files
}

/// Runs a script that reads the document by itself, and makes cases for its tools.
fn make_cases(command: &mut Command, document: &Path, tools: &[Value]) -> Value {
    let listed = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&listed, serde_json::to_vec(tools).unwrap()).unwrap();
    let output = command.arg(document).arg(listed.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}
