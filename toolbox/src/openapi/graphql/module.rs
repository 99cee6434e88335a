//! Writes a field as a module. Of the schema's text only names get in, and the input leaves only as variables and as
//! the paths of a query's `fields`.

use serde_json::Value;

use super::input::{Variable, input_schema, selection_schema, variables};
use super::operations::{is_group, steps};
use super::selection::usual_paths;
use super::types::{Field, Types};
use crate::openapi::operation::MUTATION;
use crate::openapi::route::Route;
use crate::openapi::{Document, Inexpressible, Operation};
use crate::text::quoted;

/// Many servers refuse to list a connection unless they are told how many items to give.
const PAGE_SIZE: usize = 20;

const REPLY: &str = r#"  if (!response.ok || response.headers.has("x-graft-dry-run")) return response;
  const { data, errors } = await response.json();
  if (errors?.length || data == null) {
    const said = JSON.stringify(errors ?? "no data").slice(0, 1500);
    const partly = data == null ? "" : ` It also returned ${JSON.stringify(data).slice(0, 500)}`;
    throw new Error(`The vendor's GraphQL reply is an error: ${said}.${partly}`);
  }
"#;

const GIVEN: &str = r#"
/** Lists those of the parts whose variable has a value. */
function given(variables: object, parts: Record<string, string>) {
  const names = Object.keys(parts).filter((name) => Object.hasOwn(variables, name));
  return names.length ? `(${names.map((name) => parts[name]).join(", ")})` : "";
}
"#;

const SELECT: &str = r#"
/** A wanted path that is the start of usual ones stands for them. */
function select(wanted: string[] = []) {
  const paths = wanted.flatMap((path) => {
    const usual = USUAL.filter((own) => `${own.replace(/on \w+\./g, "")}.`.startsWith(`${path}.`));
    return usual.length ? usual : [path];
  });
  const step = /(?:on )?\w+(?:\((?:"[^"]*"|[^")])*\))?/g;
  return nest((paths.length ? paths : USUAL).map((path) => path.match(step) ?? []));
}
"#;

const NEST: &str = r#"
function nest(paths: string[][]): string {
  const steps = [...new Set(paths.map((path) => path[0]))].map((step) => {
    const inner = paths.filter((path) => path[0] === step && path.length > 1).map((path) => path.slice(1));
    return `${step.replace(/^on /, "... on ")}${inner.length ? ` ${nest(inner)}` : ""}`;
  });
  return `{ ${steps.join(" ")} }`;
}
"#;

/// The tool's input schema, and the source of its `index.ts`.
pub fn write_tool(
    document: &Document,
    types: &Types,
    operation: &Operation,
    route: &Route,
) -> Result<(Value, String), Inexpressible> {
    let steps = steps(types, operation);
    let field = steps.last().filter(|_| steps.len() == operation.path.split('.').count());
    let field = field.ok_or_else(|| Inexpressible("Its field is defined twice.".into()))?;
    let result = field.type_name();
    let is_mutation = operation.method == MUTATION;
    let variables = variables(&steps)?;
    let usual = match is_mutation && is_group(types, field, MUTATION) {
        // To select a group's fields would run each of them.
        true => Some(vec!["__typename".to_owned()]),
        false => (!types.is_leaf(result)).then(|| usual_paths(types, result, is_mutation)),
    };
    // Any field below a mutation may itself act, and a yes covers only the mutation that the tool names. So the caller
    // has no say in what a mutation selects.
    let selection = usual.as_ref().filter(|_| !is_mutation).map(|usual| selection_schema(types, result, usual));
    let schema = input_schema(document, types, &variables, is_mutation, selection.as_ref())?;

    let mut source = String::from("export default async function (input: Input, ctx: Context) {\n");
    source += if selection.is_some() {
        "  const { fields, ...variables } = input;\n"
    } else {
        "  const variables = input;\n"
    };
    if types.is_connection(result) && !is_mutation {
        source += &page_size(&variables);
    }
    source += &query(&steps, &variables, is_mutation, usual.is_some());
    source += &format!("  const response = await ctx.fetch({}, {{\n    method: \"POST\",\n", quoted(&route.template()));
    source.extend(route.host.iter().map(|host| format!("    host: {},\n", quoted(host))));
    source += "    headers: { accept: \"application/json\", \"content-type\": \"application/json\" },\n";
    source += "    body: JSON.stringify({ query, variables }),\n  });\n";
    source += REPLY;
    source += &format!("  return data.{} ?? null;\n}}\n", operation.path.replace('.', "?."));
    if !variables.is_empty() {
        source += GIVEN;
    }
    if let Some(usual) = usual {
        let paths: String = usual.iter().map(|path| format!("  {},\n", quoted(path))).collect();
        let select = if is_mutation { "" } else { SELECT };
        source += &format!("\nconst USUAL = [\n{paths}];\n{select}{NEST}");
    }
    Ok((schema, source))
}

fn page_size(variables: &[Variable]) -> String {
    let find = |name: &str| variables.iter().find(|variable| variable.name == name).map(|variable| variable.argument);
    match (find("first").filter(|first| first.type_text == "Int" && first.default.is_none()), find("last")) {
        (None, _) => String::new(),
        (Some(_), None) => format!("  variables.first ??= {PAGE_SIZE};\n"),
        (Some(_), Some(_)) => format!("  if (variables.last == null) variables.first ??= {PAGE_SIZE};\n"),
    }
}

/// The statements that build `query`. An argument without a value is left out of it, so that its default holds.
fn query(steps: &[&Field], variables: &[Variable], is_mutation: bool, selects: bool) -> String {
    let mut statements = String::new();
    let mut list = |name: &str, parts: Vec<(&str, String)>| {
        if parts.is_empty() {
            return String::new();
        }
        let parts: String =
            parts.iter().map(|(variable, part)| format!("    {variable}: {},\n", quoted(part))).collect();
        statements += &format!("  const {name} = given(variables, {{\n{parts}  }});\n");
        format!("${{{name}}}")
    };
    let declared = variables.iter().map(|it| (&*it.name, format!("${}: {}", it.name, it.argument.type_text)));
    let mut text =
        format!("{}{}", if is_mutation { "mutation" } else { "query" }, list("declared", declared.collect()));
    for (step, field) in steps.iter().enumerate() {
        let own = variables.iter().filter(|variable| variable.step == step);
        let passed = own.map(|it| (&*it.name, format!("{}: ${}", it.argument.name, it.name))).collect();
        let name = if step + 1 == steps.len() { "passed".to_owned() } else { format!("passedToGroup{}", step + 1) };
        text += &format!(" {{ {}{}", field.name, list(&name, passed));
    }
    let selection = match (selects, is_mutation) {
        (false, _) => "",
        (true, false) => " ${select(fields)}",
        (true, true) => r#" ${nest(USUAL.map((path) => path.split(".")))}"#,
    };
    format!("{statements}  const query = `{text}{selection}{}`;\n", " }".repeat(steps.len()))
}
