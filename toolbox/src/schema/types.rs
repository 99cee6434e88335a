//! Writes `graft.d.ts`, which lets an editor and `tsc` check a version's directory.

use serde_json::Value;

/// The declarations for a schema that has no references.
pub(super) fn declarations(inlined: &Value) -> String {
    let mut root = inlined.clone();
    root["type"] = "object".into();
    format!("{HEAD}  type Input = {};\n{CONTEXT}", type_of(&root, 1))
}

fn type_of(schema: &Value, indent: usize) -> String {
    if *schema == false {
        return "never".to_owned();
    }
    if let Some(only) = schema.get("const") {
        return only.to_string();
    }
    if let Some(choices) = schema["enum"].as_array() {
        return combine(choices.iter().map(Value::to_string).collect(), " | ", "never");
    }
    let kinds: Vec<_> = match &schema["type"] {
        Value::Null if schema.get("properties").is_some() => vec!["object"],
        Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).collect(),
        kind => kind.as_str().into_iter().collect(),
    };
    let mut parts = vec![combine(kinds.iter().map(|kind| kind_of(kind, schema, indent)).collect(), " | ", "unknown")];
    for (keyword, operator) in [("allOf", " & "), ("anyOf", " | "), ("oneOf", " | ")] {
        let branches = schema[keyword].as_array().into_iter().flatten();
        parts.push(combine(branches.map(|branch| type_of(branch, indent)).collect(), operator, "unknown"));
    }
    parts.retain(|part| part != "unknown");
    combine(parts, " & ", "unknown")
}

fn kind_of(kind: &str, schema: &Value, indent: usize) -> String {
    match (kind, schema["prefixItems"].as_array()) {
        ("object", _) => object_of(schema, indent),
        ("array", None) => format!("Array<{}>", type_of(&schema["items"], indent)),
        ("array", Some(tuple)) => {
            let least = schema["minItems"].as_u64().unwrap_or(0);
            let mark = |index| if index < least { "" } else { "?" };
            let items = (0..).zip(tuple).map(|(index, item)| format!("({}){}, ", type_of(item, indent), mark(index)));
            format!("[{}...Array<{}>]", items.collect::<String>(), type_of(&schema["items"], indent))
        }
        ("integer", _) => "number".to_owned(),
        (other, _) => other.to_owned(),
    }
}

/// An object with `properties` has no others unless the schema says so, so that a misspelt field is an error.
fn object_of(schema: &Value, indent: usize) -> String {
    let pad = "  ".repeat(indent + 1);
    let mut body = String::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(description) = field["description"].as_str() {
            let line = description.split_whitespace().collect::<Vec<_>>().join(" ").replace("*/", "*\\/");
            body += &format!("{pad}/** {line} */\n");
        }
        let is_required = schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
        let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let name = if is_word { name.clone() } else { Value::from(name.as_str()).to_string() };
        body += &format!("{pad}{name}{}: {};\n", if is_required { "" } else { "?" }, type_of(field, indent + 1));
    }
    let others = &schema["additionalProperties"];
    let is_composed = ["allOf", "anyOf", "oneOf"].iter().any(|keyword| schema.get(keyword).is_some());
    let is_open = match others {
        Value::Null => schema.get("properties").is_none() && !is_composed && indent > 1,
        others => *others != false,
    };
    if is_open || schema.get("patternProperties").is_some() {
        let kind = if body.is_empty() && *others != false { type_of(others, indent + 1) } else { "unknown".to_owned() };
        body += &format!("{pad}[field: string]: {kind};\n");
    }
    format!("{{\n{body}{}}}", "  ".repeat(indent))
}

fn combine(mut parts: Vec<String>, operator: &str, empty: &str) -> String {
    match parts.len() {
        0 => empty.to_owned(),
        1 => parts.remove(0),
        _ => format!("({})", parts.join(operator)),
    }
}

const HEAD: &str = "// Written by Graft from the tool's input schema.

declare global {
  /** The validated input. An integer past 2^53 arrives as a BigInt. */
";

const CONTEXT: &str = "
  /** A module's whole way out. */
  interface Context {
    /** Fetches a path at the vendor, with the credential added. `host` picks another of the connection's hosts. */
    fetch(path: string, init?: RequestInit & { host?: string }): Promise<Response>;
    /** A stored file whose id is in the input. It streams as a request's body, or as a part of one. */
    file(fileId: string): File;
    /** The base URL for an SDK: it stands for the primary host with its base path, or for the root of `host`. */
    proxyBase(host?: string): string;
    /** The key for an SDK. It is worthless outside this run. */
    readonly proxyKey: string;
    /** The connection's id. */
    readonly connection: string;
  }
}

type ToolInput = Input;
type ToolContext = Context;
export type { ToolContext as Context, ToolInput as Input };
";

/// The settings under which `tsc` reads a version's directory as the sandbox does.
pub(crate) const TSCONFIG: &str = r#"{
  "compilerOptions": {
    "target": "esnext",
    "module": "esnext",
    "moduleResolution": "bundler",
    "lib": ["esnext", "dom", "dom.iterable", "dom.asynciterable"],
    "types": [],
    "strict": true,
    "noImplicitAny": false,
    "useUnknownInCatchVariables": false,
    "allowJs": true,
    "allowImportingTsExtensions": true,
    "resolveJsonModule": true,
    "skipLibCheck": true,
    "noEmit": true
  }
}
"#;
