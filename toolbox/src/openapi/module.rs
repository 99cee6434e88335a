//! Writes a request as a module. The document's text gets in only as a quoted string or a percent-encoded path.

use serde_json::Value;

use super::request::{Body, Parameter, Place, Request, Shape, Style};
use super::route::Part;
use super::schema;
use crate::text::quoted;

const WIDTH: usize = 100;
/// JavaScript's reserved words, and the names that a module or the check gives a meaning.
const RESERVED_NAMES: &str = "arguments await break case catch class const continue debugger default delete do else enum eval \
    export extends false finally for function if implements import in instanceof interface let new null package \
    private protected public return static super switch this throw true try typeof undefined var void while with \
    yield Blob FormData Headers JSON Object String URLSearchParams Uint8Array atob encodeURIComponent fetch \
    globalThis require blob body ctx flatten form headers input item pair query url";

const FLATTEN: &str = r#"
function flatten(name: string, value: unknown): [string, string][] {
  if (value == null) return [];
  if (typeof value !== "object") return [[name, String(value)]];
  return Object.entries(value).flatMap(([key, inner]) => flatten(`${name}[${key}]`, inner));
}
"#;

const BLOB: &str = r#"
function blob(file: { text?: string; base64?: string; contentType?: string }) {
  const bytes = file.base64 ? Uint8Array.from(atob(file.base64), (c) => c.charCodeAt(0)) : null;
  return new Blob([bytes ?? file.text ?? ""], { type: file.contentType });
}
"#;

/// The source of `index.ts`.
pub(super) fn write(request: &Request) -> String {
    let has_locals = matches!(request.body, Body::Fields { .. }) && !request.parameters.is_empty();
    let mut writer = Writer { request, has_locals, lines: Vec::new() };
    writer.split_input();
    writer.collect(Place::Query, "query", "new URLSearchParams()");
    writer.collect(Place::Header, "headers", &format!("new Headers({})", writer.fixed_headers().unwrap_or_default()));
    let form = if matches!(request.body, Body::Multipart) { "new FormData()" } else { "new URLSearchParams()" };
    writer.collect(Place::Form, "form", form);
    writer.call();

    let mut source = String::from("export default async function (input: Input, ctx: Context) {\n");
    source.extend(writer.lines.iter().map(|line| format!("  {line}\n")));
    source += "}\n";
    let flattens = |parameter: &Parameter| {
        parameter.style == Style::Deep || (parameter.shape == Shape::Object && repeats(parameter))
    };
    if request.parameters.iter().any(|parameter| parameter.place != Place::Path && flattens(parameter)) {
        source += FLATTEN;
    }
    let is_file = |parameter: &Parameter| matches!(parameter.shape, Shape::File | Shape::Files);
    if matches!(request.body, Body::File { .. }) || request.parameters.iter().any(is_file) {
        source += BLOB;
    }
    source
}

struct Writer<'a> {
    request: &'a Request,
    /// The parameters were taken out of the input, to leave the body.
    has_locals: bool,
    lines: Vec<String>,
}

impl<'a> Writer<'a> {
    fn at(&self, place: Place) -> impl Iterator<Item = &'a Parameter> + use<'a> {
        self.request.parameters.iter().filter(move |parameter| parameter.place == place)
    }

    /// The expression that holds a parameter's value.
    fn value(&self, parameter: &Parameter) -> String {
        let name = &parameter.field.name;
        match self.has_locals {
            false => format!("input.{name}"),
            // No field has a `$` in its name.
            true if RESERVED_NAMES.split(' ').any(|taken| taken == name) => format!("${name}"),
            true => name.clone(),
        }
    }

    fn split_input(&mut self) {
        if self.has_locals {
            let binding = |parameter: &Parameter| match (self.value(parameter), &parameter.field.name) {
                (local, name) if local == *name => local,
                (local, name) => format!("{name}: {local}"),
            };
            let bindings: Vec<String> = self.request.parameters.iter().map(binding).chain(["...body".into()]).collect();
            self.list("const { ", &bindings, " } = input;");
        }
    }

    /// Declares `target` and adds the parameters of one place to it.
    fn collect(&mut self, place: Place, target: &str, empty: &str) {
        if self.at(place).next().is_none() {
            return;
        }
        self.lines.push(format!("const {target} = {empty};"));
        let is_plain = |parameter: &&Parameter| {
            matches!(parameter.shape, Shape::Text | Shape::Scalar)
                && matches!(parameter.style, Style::Delimited(_))
                && !parameter.field.required
                && parameter.fallback.is_none()
                && parameter.field.name == parameter.name
        };
        let plain: Vec<String> = self.at(place).filter(is_plain).map(|parameter| quoted(&parameter.name)).collect();
        let in_a_loop = plain.len() > 2 && !self.has_locals;
        for parameter in self.at(place).filter(|parameter| !(in_a_loop && is_plain(parameter))) {
            self.add(target, parameter);
        }
        if in_a_loop {
            self.list("for (const name of [", &plain, "] as const) {");
            self.lines.push(format!("  if (input[name] != null) {target}.set(name, String(input[name]));"));
            self.lines.push("}".into());
        }
    }

    fn add(&mut self, target: &str, parameter: &Parameter) {
        let name = quoted(&parameter.name);
        let value = self.value(parameter);
        let or = |empty: &str| if parameter.field.required { value.clone() } else { format!("{value} ?? {empty}") };
        let repeats = repeats(parameter);
        let each = |items: String, item: &str| {
            (format!("for (const item of {items})"), format!("{target}.append({name}, {item});"))
        };
        let (head, statement) = match parameter.shape {
            Shape::Files => each(or("[]"), "blob(item), item.filename"),
            _ if parameter.style == Style::Deep => {
                (format!("for (const pair of flatten({name}, {value}))"), format!("{target}.append(...pair);"))
            }
            Shape::List if repeats => each(or("[]"), "String(item)"),
            Shape::OneOrList if repeats => each(format!("[{}].flat()", or("[]")), "String(item)"),
            Shape::Object if repeats => (
                format!("for (const pair of Object.entries({}).flatMap((item) => flatten(...item)))", or("{}")),
                format!("{target}.append(...pair);"),
            ),
            _ => match &parameter.fallback {
                Some(fallback) => {
                    let text = one_text(parameter, &format!("{value} ?? {}", literal(fallback)));
                    return self.lines.push(format!("{target}.set({name}, {text});"));
                }
                None => {
                    let statement = format!("{target}.set({name}, {});", one_text(parameter, &value));
                    if parameter.field.required {
                        return self.lines.push(statement);
                    }
                    (format!("if ({value} != null)"), statement)
                }
            },
        };
        if head.len() + statement.len() + 3 <= WIDTH {
            self.lines.push(format!("{head} {statement}"));
        } else {
            self.lines.extend([format!("{head} {{"), format!("  {statement}"), "}".into()]);
        }
    }

    fn call(&mut self) {
        let options = self.options();
        let mut path = self.path();
        if path.len() > WIDTH - 24 {
            self.lines.push(format!("const url = {path};"));
            path = "url".into();
        }
        let one_line = match options.as_slice() {
            [] => format!("return ctx.fetch({path});"),
            _ => format!("return ctx.fetch({path}, {{ {} }});", options.join(", ")),
        };
        if one_line.len() + 2 <= WIDTH {
            self.lines.push(one_line);
        } else {
            self.lines.push(format!("return ctx.fetch({path}, {{"));
            self.lines.extend(options.iter().map(|option| format!("  {option},")));
            self.lines.push("});".into());
        }
    }

    fn path(&self) -> String {
        let mut path = String::new();
        let mut has_query = false;
        for part in &self.request.route.parts {
            match part {
                Part::Fixed(text) => {
                    has_query |= text.contains('?');
                    path += text;
                }
                Part::Parameter(name) => {
                    let parameter = self.at(Place::Path).find(|parameter| parameter.name == *name);
                    path.extend(parameter.map(|parameter| path_segment(parameter, &self.value(parameter))));
                }
            }
        }
        if self.at(Place::Query).next().is_some() {
            path += if has_query { "&" } else { "?" };
            // Some servers, such as those of OData, take a `+` in a query for a plus sign.
            let has_spaces = self.at(Place::Query).any(Parameter::may_hold_space);
            path += if has_spaces { r#"${String(query).replaceAll("+", "%20")}"# } else { "${query}" };
        }
        if path.contains("${") { format!("`{path}`") } else { quoted(&path) }
    }

    fn options(&self) -> Vec<String> {
        let request = self.request;
        let method = (request.method != "GET").then(|| format!("method: {}", quoted(request.method)));
        let host = request.route.host.as_ref().map(|host| format!("host: {}", quoted(host)));
        let headers = match self.at(Place::Header).next() {
            Some(_) => Some("headers".into()),
            None => self.fixed_headers().map(|fixed| format!("headers: {fixed}")),
        };
        let body = match &request.body {
            Body::None => None,
            Body::Fields { .. } if self.has_locals => Some("JSON.stringify(body)"),
            Body::Fields { .. } => Some("JSON.stringify(input)"),
            Body::Json { .. } => Some("JSON.stringify(input.body)"),
            Body::Text { .. } => Some("input.body"),
            Body::File { .. } => Some("blob(input.body)"),
            Body::Form | Body::Multipart => self.at(Place::Form).next().map(|_| "form"),
        };
        [method, host, headers, body.map(|body| format!("body: {body}"))].into_iter().flatten().collect()
    }

    /// An object literal. A form sets its own content type.
    fn fixed_headers(&self) -> Option<String> {
        let content_type = match &self.request.body {
            Body::Fields { media_type, .. } | Body::Json { media_type, .. } | Body::Text { media_type, .. } => {
                Some(quoted(media_type))
            }
            Body::File { media_type, .. } => Some(format!("input.body.contentType ?? {}", quoted(media_type))),
            Body::None => self.request.content_type.as_deref().map(quoted),
            Body::Form | Body::Multipart => None,
        };
        let accept = self.request.accept.as_deref().map(|accept| format!("accept: {}", quoted(accept)));
        let headers: Vec<_> =
            accept.into_iter().chain(content_type.map(|value| format!(r#""content-type": {value}"#))).collect();
        (!headers.is_empty()).then(|| format!("{{ {} }}", headers.join(", ")))
    }

    /// Items between brackets: on one line if they fit, else filling several.
    fn list(&mut self, open: &str, items: &[String], close: &str) {
        let one_line = format!("{open}{}{close}", items.join(", "));
        if one_line.len() + 2 <= WIDTH {
            return self.lines.push(one_line);
        }
        self.lines.push(open.trim_end().into());
        let mut line = String::from(" ");
        for item in items {
            if line.len() + item.len() + 4 > WIDTH {
                self.lines.push(std::mem::replace(&mut line, " ".into()));
            }
            line += &format!(" {item},");
        }
        // No comma may follow a rest element.
        self.lines.extend([line.trim_end_matches(',').into(), close.trim_start().into()]);
    }
}

/// Whether each item or field of the value is a pair of its own.
fn repeats(parameter: &Parameter) -> bool {
    parameter.explode && parameter.place != Place::Header && parameter.style != Style::Json
}

/// The arguments after the name that set a parameter as one value.
fn one_text(parameter: &Parameter, value: &str) -> String {
    let separator = quoted(if let Style::Delimited(separator) = parameter.style { separator } else { "," });
    let types = schema::types(&parameter.field.schema);
    let text_or_json = format!(r#"typeof ({value}) === "string" ? {value} : JSON.stringify({value})"#);
    match parameter.shape {
        _ if parameter.style == Style::Json && parameter.place == Place::Form && types.contains(&"string") => {
            text_or_json
        }
        _ if parameter.style == Style::Json => format!("JSON.stringify({value})"),
        Shape::Text => value.into(),
        Shape::Scalar if types.contains(&"object") => text_or_json,
        Shape::Scalar => format!("String({value})"),
        Shape::List | Shape::Files => format!("{value}.join({separator})"),
        Shape::OneOrList => format!("[{value}].flat().join({separator})"),
        Shape::Object if parameter.explode => {
            format!(r#"Object.entries({value}).map((pair) => pair.join("=")).join(",")"#)
        }
        Shape::Object => format!("Object.entries({value}).flat().join({separator})"),
        Shape::File => format!("blob({value}), {value}.filename"),
    }
}

/// A parameter's place in the path's template literal.
fn path_segment(parameter: &Parameter, value: &str) -> String {
    let encode = |text: &str| percent_encoding::utf8_percent_encode(text, NAME).to_string();
    let exploded_object = parameter.explode && parameter.shape == Shape::Object;
    let prefix = match parameter.style {
        Style::Label => ".".into(),
        Style::Matrix if exploded_object => ";".into(),
        Style::Matrix => format!(";{}=", encode(&parameter.name)),
        _ => String::new(),
    };
    let separator = quoted(&match parameter.style {
        Style::Label | Style::Matrix if parameter.explode => prefix.clone(),
        Style::Delimited(separator) if separator != "," => encode(separator),
        _ => ",".into(),
    });
    let joined = |items: String| format!("{items}.map(String).map(encodeURIComponent).join({separator})");
    let expression = match parameter.shape {
        _ if parameter.style == Style::Json => format!("encodeURIComponent(JSON.stringify({value}))"),
        _ if parameter.style == Style::Reserved => format!(r#"{value}.split("/").map(encodeURIComponent).join("/")"#),
        Shape::List => joined(value.into()),
        Shape::OneOrList => joined(format!("[{value}].flat()")),
        Shape::Object if exploded_object => format!(
            r#"Object.entries({value}).map((pair) => pair.map(String).map(encodeURIComponent).join("=")).join({separator})"#
        ),
        Shape::Object => joined(format!("Object.entries({value}).flat()")),
        _ if parameter.field.schema.get("type").is_some_and(|name| name == "integer") => value.into(),
        _ => format!("encodeURIComponent({value})"),
    };
    format!("{prefix}${{{expression}}}")
}

fn literal(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), quoted)
}

const NAME: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'_').remove(b'-');
