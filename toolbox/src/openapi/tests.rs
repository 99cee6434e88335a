use graft_domain::{Methods, Scheme, Setup};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::check::analyse;
use crate::draft::Draft;

fn connection(primary_host: &str) -> Setup {
    Setup {
        vendor: "acme".into(),
        display_name: "Acme".into(),
        primary_host: primary_host.into(),
        hosts: vec!["https://files.acme.test".into()],
        scheme: Scheme::ApiKeyQuery { query_param: "key".into() },
        ..Setup::default()
    }
}

fn parse(document: &Value) -> Document {
    Document::parse(document.to_string().as_bytes()).unwrap()
}

/// The first operation's tool, which must pass the check with the operation's method and nothing to advise.
fn checked(document: &Document, primary_host: &str) -> Result<Draft, Inexpressible> {
    let operation = &document.operations()[0];
    let draft = document.draft(operation, &connection(primary_host))?;
    let report = analyse(&draft.files, Some(&draft.input_schema)).report;
    assert_eq!((report.refusals, report.advice), (vec![], vec![]), "{}", draft.files[0].content);
    assert_eq!(report.methods, Methods::of([operation.method]));
    Ok(draft)
}

fn tool(method: &str, path: &str, operation: Value, schemas: Value) -> Result<Draft, Inexpressible> {
    let document =
        json!({"openapi": "3.0.3", "paths": {path: {method: operation}}, "components": {"schemas": schemas}});
    checked(&parse(&document), "https://api.acme.test")
}

fn posting(schema: Value, schemas: Value) -> Value {
    let operation = json!({"requestBody": {"content": {"application/json": {"schema": schema}}}});
    tool("post", "/things", operation, schemas).unwrap().input_schema
}

fn error_of(text: &str) -> DocumentError {
    Document::parse(text.as_bytes()).err().unwrap()
}

const TASKS: &str = "\
swagger: 2.0
basePath: /v1
x-shared:
  project: &project {name: project, in: path, required: true, type: string}
paths:
  /projects/{project}/tasks:
    post:
      operationId: createTask
      summary: Create a task
      parameters:
        - <<: *project
          description: See [the keys](https://acme.test/keys).
        - {name: task, in: body, schema: {$ref: '#/definitions/Task'}}
      responses:
        201: {description: Made}
    get:
      summary: List a project's tasks
      parameters:
        - *project
        - {name: state, in: query, type: string, enum: [on, off, 1]}
        - {name: page, in: query, type: integer}
        - {name: limit, in: query, type: integer}
        - {name: key, in: query, type: string, required: true}
definitions:
  Task:
    required: [id, title]
    properties:
      id: {type: integer, readOnly: true}
      title: {type: string}
";

#[test]
fn an_operation_becomes_a_short_module() {
    let document = Document::parse(TASKS.as_bytes()).unwrap();
    let draft = document.draft(document.find("createTask").unwrap(), &connection("https://api.acme.test/v1")).unwrap();
    assert_eq!((&*draft.name, &*draft.description), ("create_task", "Create a task. (POST /projects/{project}/tasks)"));
    let project = json!({"type": "string", "description": "See the keys.", "pattern": "[^.]"});
    assert_eq!(draft.input_schema["properties"], json!({"project": project, "title": {"type": "string"}}));
    assert_eq!(draft.input_schema["required"], json!(["project", "title"]));
    let expected = r#"export default async function (input: Input, ctx: Context) {
  const { project, ...body } = input;
  return ctx.fetch(`/projects/${encodeURIComponent(project)}/tasks`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });
}
"#;
    assert_eq!(draft.files[0].content, expected);
}

#[test]
fn an_operation_without_an_id_is_named_by_its_route_and_takes_no_credential() {
    let draft = checked(&Document::parse(TASKS.as_bytes()).unwrap(), "https://api.acme.test").unwrap();
    assert_eq!(draft.name, "get_projects_by_project_tasks");
    assert_eq!(draft.input_schema["properties"]["state"]["enum"], json!(["on", "off", "1"]));
    let expected = r#"export default async function (input: Input, ctx: Context) {
  const query = new URLSearchParams();
  for (const name of ["state", "page", "limit"] as const) {
    if (input[name] != null) query.set(name, String(input[name]));
  }
  return ctx.fetch(`/v1/projects/${encodeURIComponent(input.project)}/tasks?${query}`);
}
"#;
    assert_eq!(draft.files[0].content, expected);
}

#[test]
fn a_document_reads_the_same_however_it_was_saved() {
    let windows = format!("\u{feff}{}", TASKS.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let json = "\u{feff} {\"openapi\": \"3.1.0\", \"paths\": {\"/a\": {\"get\": {}, \"put\": {},}}}";
    for bytes in [windows.as_bytes(), &utf16, json.as_bytes()] {
        assert_eq!(Document::parse(bytes).unwrap().operations().len(), 2);
    }
}

#[test]
fn yaml_that_goes_on_with_too_little_indentation_is_read() {
    let operation =
        "      summary: 'é it''s\n  two'\n      description: \"a \\\"\r\n      b\"\n      tags: [\n      x,\n  y]\n";
    let document = Document::parse(format!("openapi: 3.0.0\npaths:\n  /a:\n    get:\n{operation}").as_bytes()).unwrap();
    assert_eq!(document.search("y")[0].description(), "é it's two. a \" b. (GET /a)");
    assert!(error_of("a:\n  b: 'never closed\nc: 1").to_string().contains("line 2"));
}

#[test]
fn what_is_no_document_is_named() {
    assert_eq!(error_of("<!doctype html><p>Docs"), DocumentError::WebPage);
    assert_eq!(error_of(""), DocumentError::NotOpenApi);
    assert_eq!(error_of(r#"{"message": "Not Found"}"#), DocumentError::NotOpenApi);
    assert!(error_of("{\n\"openapi\": ").to_string().contains("line 2"));
    assert_eq!(Document::parse(&vec![0; MAX_DOCUMENT_BYTES + 1]).err(), Some(DocumentError::TooLarge));
}

#[test]
fn deep_nesting_and_alias_bombs_are_refused() {
    for nested in ["[".repeat(100_000), format!("a: {}", "[".repeat(100_000)), "- ".repeat(100_000)] {
        assert_eq!(error_of(&nested), DocumentError::TooDeep);
    }
    let chain = |width: usize, length: usize, first: &str| {
        let link = |at: usize| format!("a{at}: &a{at} [{}]\n", format!("*a{},", at - 1).repeat(width));
        format!("openapi: 3.0.0\na0: &a0 {first}\n{}", (1..length).map(link).collect::<String>())
    };
    assert_eq!(error_of(&chain(9, 30, "x")), DocumentError::TooManyValues);
    assert_eq!(error_of(&chain(9, 5, &"x".repeat(20_000))), DocumentError::TooManyValues);
    assert_eq!(error_of(&chain(1, 1_000, "x")), DocumentError::TooDeep);
    assert!(matches!(error_of("a: &a [*a]"), DocumentError::Syntax(_)));
}

#[test]
fn a_schema_that_refers_to_itself_is_cut_where_it_recurs() {
    let node = json!({"$ref": "#/components/schemas/Node"});
    let schemas = json!({
        "Node": {"properties": {"children": {"type": "array", "items": node}, "odd": {"$ref": "#/components/schemas/A"}}},
        "A": {"$ref": "#/components/schemas/B"},
        "B": {"allOf": [{"$ref": "#/components/schemas/A"}]},
    });
    let expected = json!({"children": {"type": "array", "items": {"type": "object"}}, "odd": {}});
    assert_eq!(posting(node, schemas)["properties"], expected);
}

#[test]
fn references_that_multiply_end_within_the_budget() {
    let level = |keyword: &str, at: usize| {
        let next = json!({"$ref": format!("#/components/schemas/S{}", at + 1)});
        let properties: serde_json::Map<_, _> = (0..9).map(|name| (format!("p{name}"), next.clone())).collect();
        let members = if keyword == "properties" { properties.into() } else { Value::from(vec![next; 9]) };
        (format!("S{at}"), json!({keyword: members}))
    };
    let body = json!({"content": {"application/json": {"schema": {"$ref": "#/components/schemas/S0"}}}});
    let import =
        |keyword| tool("post", "/a", json!({"requestBody": body}), (0..40).map(|at| level(keyword, at)).collect());
    assert!(import("properties").unwrap().input_schema.to_string().len() < 12_000);
    for keyword in ["allOf", "oneOf"] {
        assert!(import(keyword).unwrap_err().to_string().contains("too large"));
    }
}

#[test]
fn all_of_is_merged_and_one_of_is_offered_side_by_side() {
    let schema = posting(
        json!({"allOf": [
            {"required": ["name"], "properties": {"name": {"type": "string", "nullable": true, "enum": ["a"]}}},
            {"oneOf": [
                {"required": ["kind", "card"], "properties": {"kind": {"const": "card"}, "card": {"type": "string"}}},
                {"required": ["kind"], "properties": {"kind": {"const": "cash"}}},
            ]},
            {"properties": {"size": {"type": "number", "minimum": 0, "exclusiveMinimum": true}}},
        ]}),
        json!({}),
    );
    assert_eq!(schema["required"], json!(["name", "kind"]));
    let expected = json!({
        "name": {"type": ["string", "null"], "enum": ["a", null]},
        "size": {"type": "number", "exclusiveMinimum": 0},
        "kind": {"anyOf": [{"enum": ["card"]}, {"enum": ["cash"]}]},
        "card": {"type": "string"},
    });
    assert_eq!(schema["properties"], expected);
}

#[test]
fn a_parameter_gives_way_to_a_body_field_of_its_name() {
    let body = json!({"content": {"application/json": {"schema": {"properties": {"name": {"type": "string"}}}}}});
    let parameters = json!([{"name": "default", "in": "query"}, {"name": "constructor", "in": "query"}]);
    let draft = tool("patch", "/a/{name}", json!({"requestBody": body, "parameters": parameters}), json!({})).unwrap();
    let fields: Vec<_> = draft.input_schema["properties"].as_object().unwrap().keys().collect();
    assert_eq!(fields, ["name_in_path", "default", "constructor_in_query", "name"]);
}

#[test]
fn a_path_parameter_cannot_reach_another_operation() {
    let schema = tool("delete", "/repos/{repo}/labels/{id}", json!({}), json!({})).unwrap().input_schema;
    let takes = |id: Value| jsonschema::is_valid(&schema, &json!({"repo": "a", "id": id}));
    assert!(takes(json!("v1.2")) && takes(json!(7)));
    assert!(![json!(""), json!("."), json!(".."), json!([".."]), json!(null)].into_iter().any(takes));
}

#[test]
fn the_base_path_is_sent_once_whatever_the_connection_holds() {
    let call = |servers: Value, own: Value, primary_host: &str| {
        let document = json!({"openapi": "3.1.0", "servers": servers, "paths": {"/a": {"get": {"servers": own}}}});
        let draft = checked(&parse(&document), primary_host).map_err(|reason| reason.to_string())?;
        Ok::<_, String>(draft.files[0].content.lines().nth(1).unwrap().trim().replace("return ctx.fetch", ""))
    };
    let usual = json!([{"url": "https://api.acme.test/api/{v}/", "variables": {"v": {"default": "v2"}}}]);
    for (primary_host, expected) in [
        ("https://api.acme.test", r#"("/api/v2/a");"#),
        ("https://api.acme.test/api", r#"("/v2/a");"#),
        ("https://api.acme.test/api/v2", r#"("/a");"#),
        ("https://own.test/tools/api/v2", r#"("/a");"#),
    ] {
        assert_eq!(call(usual.clone(), json!(null), primary_host).unwrap(), expected);
    }
    let on = |url: &str| call(usual.clone(), json!([{"url": url}]), "https://api.acme.test/api/v2");
    assert_eq!(on("https://FILES.acme.test/up").unwrap(), r#"("/up/a", { host: "files.acme.test" });"#);
    assert!(on("https://other.test").unwrap_err().contains("other.test"));
    assert_eq!(call(json!([{"url": "/v3"}]), json!(null), "https://api.acme.test").unwrap(), r#"("/v3/a");"#);
}

#[test]
fn an_operation_beside_the_base_path_is_sent_from_the_root() {
    let upload = json!({"get": {"servers": [{"url": "https://api.acme.test/upload"}]}});
    let paths = json!({"/v1/a": {"get": {}}, "/v2/a": {"get": {}}, "/a": upload});
    let document = parse(&json!({"openapi": "3.1.0", "servers": [{"url": "https://api.acme.test"}], "paths": paths}));
    for (operation, expected) in [
        ("GET /v1/a", r#"ctx.fetch("/a");"#),
        ("GET /v2/a", r#"ctx.fetch("/v2/a", { host: "api.acme.test" });"#),
        ("GET /a", r#"ctx.fetch("/upload/a", { host: "api.acme.test" });"#),
    ] {
        let draft = document.draft(document.find(operation).unwrap(), &connection("https://api.acme.test/v1")).unwrap();
        assert!(draft.files[0].content.contains(expected), "{}", draft.files[0].content);
    }
}

#[test]
fn a_list_of_objects_in_a_query_or_a_form_goes_as_json() {
    let list = json!({"type": "array", "items": {"type": "object"}});
    let form = json!({"content": {"application/x-www-form-urlencoded": {"schema": {"properties": {"blocks": list}}}}});
    let operation = json!({"parameters": [{"name": "sort", "in": "query", "schema": list}], "requestBody": form});
    let source = tool("post", "/a", operation, json!({})).unwrap().files.remove(0).content;
    assert!(source.contains(r#"query.set("sort", JSON.stringify(input.sort));"#), "{source}");
    assert!(source.contains(r#"form.set("blocks", JSON.stringify(input.blocks));"#), "{source}");
}

#[test]
fn what_cannot_be_expressed_has_its_reason() {
    let xml = json!({"content": {"application/xml": {"schema": {"type": "object"}}}});
    for (method, path, operation, reason) in [
        ("post", "/a", json!({"requestBody": xml}), "application/xml"),
        ("get", "/a", json!({"requestBody": {"required": true, "content": {"text/plain": {}}}}), "a body on a GET"),
        ("get", "/a", json!({"parameters": [{"name": "id", "in": "cookie", "required": true}]}), "cookie"),
        ("get", "/a", json!({"parameters": [{"$ref": "common.yaml#/id"}]}), "common.yaml#/id"),
        ("get", "/a", json!({"parameters": [{"$ref": "#/paths/~1a/get/parameters/0"}]}), "circle"),
        ("get", "/a/%2E%2e/b", json!({}), "segment"),
        ("trace", "/a", json!({}), "TRACE"),
    ] {
        let found = tool(method, path, operation, json!({})).unwrap_err().to_string();
        assert!(found.contains(reason), "{found}");
    }
}

#[test]
fn long_and_repeated_ids_give_distinct_names_that_fit() {
    let long = "list selected repositories that are enabled for actions in an organization";
    let ids = [format!("{long} one"), format!("{long} two"), "getA".into(), "get-a".into(), "日本".into()];
    let paths: Value =
        ids.iter().enumerate().map(|(at, id)| (format!("/{at}"), json!({"get": {"operationId": id}}))).collect();
    let document = parse(&json!({"openapi": "3.0.0", "paths": paths}));
    let names: std::collections::BTreeSet<_> =
        document.operations().iter().map(|found| found.tool_name("acme")).collect();
    assert_eq!(names.len(), ids.len());
    for name in names {
        assert_eq!(crate::check::check_names("acme", &name, ""), []);
    }
    for operation in document.operations() {
        assert!(std::ptr::eq(document.find(operation.key()).unwrap(), operation));
    }
}

#[test]
fn a_search_puts_the_plainest_match_first() {
    let operation = |id: &str, summary: &str| json!({"operationId": id, "summary": summary});
    let document = parse(&json!({"openapi": "3.0.0", "paths": {
        "/issues/{id}/comments": {"post": operation("createComment", "Create an issue comment")},
        "/issues": {"get": operation("listIssues", "List issues"), "post": operation("createIssue", "Create an issue")},
        "/issues/{id}": {"patch": operation("editIssue", "Edit the fields of an issue")},
        "/repos/{id}": {"delete": operation("repoDelete", "Delete a repository")},
    }}));
    let first = |query: &str| document.search(query).first().map(|found| found.key().to_owned());
    for (query, expected) in [
        ("create issue", "createIssue"),
        ("Open a new issue", "createIssue"),
        ("add comments to an issue", "createComment"),
        ("close an issue", "editIssue"),
        ("show ISSUES", "listIssues"),
        ("remove repositories", "repoDelete"),
        (" post  /issues ", "createIssue"),
    ] {
        assert_eq!(first(query).as_deref(), Some(expected), "{query}");
    }
    assert_eq!((first("zebra"), document.search(" ").len()), (None, 5));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: prop::test_runner::RngSeed::Fixed(5), ..Default::default() })]

    /// If the text became code, the check would see its DELETE or a syntax error.
    #[test]
    fn a_documents_text_never_becomes_code(
        text in r#"(["'`\\\n\u{2028}é$\{\} ,;)]|\$\{|\*/|ctx\.fetch\("/x",\{method:"DELETE"\}\)|input|__proto__|a){1,8}"#,
        media_type in "application/json|multipart/form-data|application/x-www-form-urlencoded|text/",
        style in "form|deepObject|matrix|label",
    ) {
        let parameter = |place: &str| json!({
            "name": text, "in": place, "required": place != "header", "style": style,
            "description": text, "schema": {"type": "string", "default": text},
        });
        let (media_type, schema) = match &*media_type {
            "text/" => (format!("text/{text}"), json!({})),
            _ => (media_type, json!({"properties": {&text: {"enum": [text]}}})),
        };
        let operation = json!({
            "operationId": text, "summary": text, "parameters": (["path", "query", "header"].map(parameter)),
            "requestBody": {"content": {media_type: {"schema": schema}}},
        });
        let draft = tool("put", &format!("/a{text}/{{{text}}}"), operation, json!({})).unwrap();
        prop_assert!(draft.files[0].content.is_ascii());
    }
}

#[test]
fn what_another_file_describes_is_never_lost_in_silence() {
    let skipped = tool("post", "/servers", json!({"$ref": "make.yml"}), json!({})).unwrap_err();
    assert!(skipped.to_string().contains("make.yml"));
    let partly = json!({"allOf": [{"$ref": "base.yml"}, {"properties": {"name": {"type": "string"}}}]});
    assert_eq!(posting(partly, json!({}))["properties"]["body"]["additionalProperties"], true);
}

#[test]
fn the_credential_is_not_asked_for_and_a_required_accept_header_is_sent() {
    let parameter = |name, place, description| json!({"name": name, "in": place, "required": true, "description": description, "schema": {"type": "string", "default": "application/vnd.acme+json;version=2"}});
    let parameters = [
        parameter("token", "header", "Authentication token. Requires scope: `chat:write`"),
        parameter("token", "query", "The token of the invitation."),
        parameter("Accept", "header", ""),
    ];
    let draft = tool("get", "/invitations", json!({"parameters": parameters}), json!({})).unwrap();
    assert_eq!(draft.input_schema["properties"].as_object().unwrap().len(), 1);
    let module = &draft.files[0].content;
    assert!(module.contains(r#"accept: "application/vnd.acme+json;version=2""#), "{module}");
    assert!(module.contains(r#"query.set("token""#) && module.contains(r#"replaceAll("+", "%20")"#), "{module}");
}

#[test]
fn a_base_type_takes_the_fields_of_its_subtypes_and_a_subtype_only_its_own() {
    let named = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let subtype = |field: &str| json!({"allOf": [named("Pet"), {"required": [field], "properties": {field: {"type": "string"}}}]});
    let mapping = json!({"dog": "#/components/schemas/Dog", "cat": "#/components/schemas/Cat"});
    let pet = json!({"required": ["kind"], "properties": {"kind": {"type": "string"}}, "discriminator": {"propertyName": "kind", "mapping": mapping}});
    let schemas = json!({"Pet": pet, "Dog": subtype("breed"), "Cat": subtype("lives")});
    let fields =
        |schema: &Value| schema["properties"].as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
    let any_pet = posting(named("Pet"), schemas.clone());
    assert_eq!((fields(&any_pet).as_str(), &any_pet["required"]), ("kind breed lives", &json!(["kind"])));
    assert_eq!(fields(&posting(named("Dog"), schemas)), "kind breed");
}

#[test]
fn a_form_with_a_file_is_taken_where_it_loses_nothing_of_the_json() {
    let takes_file = |text: Value| {
        let with_file = json!({"properties": {"text": text, "file": {"type": "string", "format": "binary"}}});
        let content = json!({
            "application/json": {"schema": {"properties": {"text": text}}},
            "multipart/form-data": {"schema": with_file},
        });
        let draft = tool("post", "/notes", json!({"requestBody": {"content": content}}), json!({})).unwrap();
        draft.input_schema["properties"].get("file").is_some()
    };
    assert_eq!([takes_file(json!({"type": "string"})), takes_file(json!({"type": "object"}))], [true, false]);
}

#[test]
fn a_list_of_values_with_an_empty_text_is_put_in_words() {
    let schema = posting(json!({"properties": {"sort": {"type": "string", "enum": ["", "name"]}}}), json!({}));
    assert_eq!(schema["properties"]["sort"], json!({"type": "string", "description": r#"One of ["","name"]."#}));
}

#[test]
fn a_schema_takes_the_documents_own_examples_and_no_more() {
    let size = json!({"oneOf": [{"type": "string"}, {"type": "integer", "maximum": 9}]});
    let properties =
        json!({"name": {"type": "string"}, "kind": {"enum": ["a"]}, "size": size, "id": {"readOnly": true}});
    let media = json!({
        "schema": {"required": ["name", "kind"], "properties": properties},
        "examples": {"one": {"value": {"kind": "b", "size": 10, "id": "x"}}, "two": {"value": r#"{"kind": "a", "name": 7}"#}},
    });
    let schema = tool("post", "/a", json!({"requestBody": {"content": {"application/json": media}}}), json!({}))
        .unwrap()
        .input_schema;
    let takes = |input: Value| jsonschema::is_valid(&schema, &input);
    assert!(takes(json!({"kind": "b", "size": 10, "id": "x"})) && takes(json!({"kind": "a", "name": 7})));
    assert!(
        ![json!({}), json!({"kind": "c"}), json!({"kind": "a", "size": true}), json!({"kind": "a", "x": 1})]
            .into_iter()
            .any(takes)
    );

    let patch = json!({"schema": {"properties": {"op": {"type": "string"}}}, "example": r#"[{"op": "add"}]"#});
    let draft =
        tool("patch", "/a", json!({"requestBody": {"content": {"application/json": patch}}}), json!({})).unwrap();
    assert!(jsonschema::is_valid(&draft.input_schema, &json!({"body": [{"op": "add"}]})));
}

#[test]
fn filters_that_differ_in_a_sign_have_names_and_descriptions_of_their_own() {
    let parameters =
        ["Sent", "Sent<", "Sent>="].map(|name| json!({"name": name, "in": "query", "description": "A date."}));
    let schema = tool("get", "/a", json!({"parameters": parameters}), json!({})).unwrap().input_schema;
    let expected = json!({
        "Sent": {"description": "A date."},
        "Sent_lt": {"description": "The query parameter `Sent<`. A date."},
        "Sent_gte": {"description": "The query parameter `Sent>=`. A date."},
    });
    assert_eq!(schema["properties"], expected);
}

#[test]
fn a_version_header_and_a_required_content_type_are_sent() {
    let header = |name, required, default| json!({"name": name, "in": "header", "required": required, "schema": {"type": "string", "default": default}});
    let parameters = [header("Acme-Version", false, "2025"), header("Content-Type", true, "application/json")];
    let module = tool("get", "/a", json!({"parameters": parameters}), json!({})).unwrap().files.remove(0).content;
    assert!(module.contains(r#"headers.set("Acme-Version", input.Acme_Version ?? "2025");"#), "{module}");
    assert!(module.contains(r#""content-type": "application/json""#), "{module}");
}

#[test]
fn a_key_that_the_connection_puts_in_the_body_is_not_asked_for() {
    let schema = json!({"required": ["secret", "item"], "properties": {"secret": {}, "item": {}}});
    let operation = json!({"requestBody": {"content": {"application/json": {"schema": schema}}}});
    let document = parse(&json!({"openapi": "3.0.3", "paths": {"/a": {"post": operation}}}));
    let keys = serde_json::from_value(json!([{"in": "body", "name": "secret"}])).unwrap();
    let keyed = Setup { scheme: Scheme::ApiKeys { keys }, ..connection("https://api.acme.test") };
    let schema = document.draft(&document.operations()[0], &keyed).unwrap().input_schema;
    assert_eq!((&schema["properties"], &schema["required"]), (&json!({"item": {}}), &json!(["item"])));
}

#[test]
fn a_graphql_schemas_text_never_becomes_code_and_its_depth_is_bounded() {
    let field = json!({"name": "a`; ctx.fetch", "type": {"kind": "SCALAR", "name": "Int"}});
    let types = json!([{"kind": "OBJECT", "name": "Query", "fields": [field]}]);
    let introspection = json!({"data": {"__schema": {"queryType": {"name": "Query"}, "types": types}}});
    for text in
        [introspection.to_string(), format!("type Query {{ a: {}", "[".repeat(100_000)), "type A { a: Int }".into()]
    {
        assert!(matches!(error_of(&text), DocumentError::Graphql(_)), "{text:.80}");
    }
}
