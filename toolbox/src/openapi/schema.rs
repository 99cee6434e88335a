//! OpenAPI's schemas as plain JSON Schema with no references.
//!
//! Whatever is cut or cannot be carried over makes a schema looser, never stricter, since the vendor validates the
//! request too.

use serde_json::{Map, Value, json};

use super::document::Unresolved;
use super::files::mapped_reference;
use super::tree::Node;
use super::{Document, Inexpressible};
use crate::text;

pub(super) type Schema = Map<String, Value>;

/// The schemas, properties and enum values that one operation may visit.
const BUDGET: usize = 10_000;
/// Past this size a schema is spelled out less deeply, since it costs tokens in every turn of the agent.
const PREFERRED_SCHEMA_BYTES: usize = 12_000;
const MAX_SCHEMA_BYTES: usize = 48_000;
const MAX_NESTING: usize = 20;
const MAX_ENUM: usize = 300;
const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];
const FORMATS: [&str; 8] = ["date-time", "date", "time", "email", "uri", "uuid", "byte", "binary"];

/// What `plan` makes with the deepest converter under which its input's schema is small enough.
pub(super) fn fitting<'a, T>(
    document: &'a Document,
    mut plan: impl FnMut(&mut Converter<'a>) -> Result<T, Inexpressible>,
    schema_of: impl Fn(&T) -> Value,
) -> Result<T, Inexpressible> {
    for (depth, limit) in
        [6, 3, 2].map(|depth| (depth, PREFERRED_SCHEMA_BYTES)).into_iter().chain([(1, MAX_SCHEMA_BYTES)])
    {
        let mut converter = Converter { document, depth, open: Vec::new(), spent: 0, unreadable: None };
        let planned = plan(&mut converter)?;
        if !converter.is_exhausted() && schema_of(&planned).to_string().len() <= limit {
            return converter.unreadable.map_or(Ok(planned), Err);
        }
    }
    Err(Inexpressible("Its input is too large to describe in one schema.".into()))
}

/// The schema of a tool's whole input.
pub(super) fn closed_object(properties: Schema, required: &[&str]) -> Value {
    let mut schema = json!({ "type": "object", "properties": properties });
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema["additionalProperties"] = false.into();
    schema
}

/// Converts the schemas of one operation.
pub(super) struct Converter<'a> {
    document: &'a Document,
    /// How many levels of properties are spelled out.
    depth: usize,
    /// The schemas being converted, outermost first.
    open: Vec<&'a Node>,
    spent: usize,
    /// A part of the input is in a file that could not be read. The file may be back later, so no looser tool is made.
    unreadable: Option<Inexpressible>,
}

impl<'a> Converter<'a> {
    /// Whether something was left out because the budget ran out.
    fn is_exhausted(&self) -> bool {
        self.spent > BUDGET
    }

    pub fn convert(&mut self, node: &'a Node) -> Schema {
        self.at_depth(node, self.depth)
    }

    fn spend(&mut self, steps: usize) -> bool {
        self.spent += steps;
        !self.is_exhausted()
    }

    fn at_depth(&mut self, node: &'a Node, depth: usize) -> Schema {
        if !self.spend(1) || self.open.len() >= MAX_NESTING {
            return Schema::new();
        }
        let mut schema = self.plain_keywords(node);
        if self.open.iter().any(|outer| std::ptr::eq(*outer, node)) {
            return with_items(schema);
        }
        self.open.push(node);
        self.add_members(&mut schema, node, depth);
        let referred = node.get("$ref").text().and_then(|reference| self.follow(reference, &mut schema));
        for part in referred.into_iter().chain(self.affordable(node.get("allOf").items())) {
            merge(&mut schema, self.at_depth(part, depth));
        }
        self.add_alternatives(&mut schema, node, depth);
        self.add_subtypes(&mut schema, node, depth);
        self.open.pop();
        if node.get("nullable").is_true() || node.get("x-nullable").is_true() {
            allow_null(&mut schema);
        }
        with_items(schema)
    }

    /// What a reference that leads nowhere describes is unknown, and so must not be forbidden in `schema`.
    fn follow(&mut self, reference: &str, schema: &mut Schema) -> Option<&'a Node> {
        let lacking = match self.document.locate(reference) {
            Ok(target) => return Some(target),
            Err(lacking) => lacking,
        };
        if matches!(lacking, Unresolved::Unreadable(_)) {
            self.unreadable = Some(Inexpressible(lacking.reason(reference)));
        }
        schema.insert("additionalProperties".into(), true.into());
        schema.entry("description").or_insert_with(|| lacking.reason(reference).into());
        None
    }

    fn affordable<T>(&mut self, list: &'a [T]) -> &'a [T] {
        if self.spend(list.len()) { list } else { &[] }
    }

    fn plain_keywords(&mut self, node: &'a Node) -> Schema {
        let mut schema = Schema::new();
        let types = declared_types(node);
        match types.as_slice() {
            [] => {}
            [only] => _ = schema.insert("type".into(), json!(only)),
            several => _ = schema.insert("type".into(), json!(several)),
        }
        describe(&mut schema, node);
        let is_file = node.get("type").text() == Some("file") || !node.get("contentMediaType").is_null();
        let format = if is_file { Some("binary") } else { node.get("format").text() };
        if let Some(format) = format.filter(|format| FORMATS.contains(format)) {
            schema.insert("format".into(), format.into());
        }
        match self.allowed_values(node, &types) {
            // Some model APIs refuse a tool whose list of values has an empty text, so such a list is put in words.
            Some(values) if values.iter().any(|value| value == "") => {
                let described = schema.get("description").and_then(Value::as_str).unwrap_or_default();
                let words = format!("{described} One of {}.", text::line(&Value::from(values).to_string(), 300));
                schema.insert("description".into(), words.trim_start().into());
            }
            Some(values) => _ = schema.insert("enum".into(), values.into()),
            None => {}
        }
        if let Some(default) = node.get("default").scalar().and_then(|value| as_type(value, &types))
            && !default.is_null()
        {
            schema.insert("default".into(), default);
        }
        add_bounds(&mut schema, node);
        schema
    }

    fn allowed_values(&mut self, node: &'a Node, types: &[&str]) -> Option<Vec<Value>> {
        let listed = match node.get("const") {
            Node::Null => node.get("enum").items(),
            only => std::slice::from_ref(only),
        };
        if listed.is_empty() || listed.len() > MAX_ENUM || !self.spend(listed.len()) {
            return None;
        }
        let mut values = Vec::new();
        for value in listed {
            push_new(&mut values, as_type(value.scalar()?, types)?);
        }
        Some(values)
    }

    fn add_members(&mut self, schema: &mut Schema, node: &'a Node, depth: usize) {
        if node.get("items").is_map() && node.get("prefixItems").is_null() {
            schema.insert("items".into(), self.at_depth(node.get("items"), depth).into());
        }
        let Some(depth) = depth.checked_sub(1) else { return };
        let document = self.document;
        let is_read_only = |property: &Node| {
            property.get("readOnly").is_true()
                || document.resolve(property).is_ok_and(|target| target.get("readOnly").is_true())
        };
        let mut properties = Schema::new();
        for (name, property) in self.affordable(node.get("properties").entries()) {
            if name.len() <= 200 && !is_read_only(property) {
                properties.insert(name.to_string(), self.at_depth(property, depth).into());
            }
        }
        if !properties.is_empty() {
            schema.insert("properties".into(), properties.into());
        }
        let mut required = Vec::new();
        for name in self.affordable(node.get("required").items()).iter().take(MAX_ENUM).filter_map(Node::text) {
            if name.len() <= 200 && !is_read_only(node.get("properties").get(name)) {
                push_new(&mut required, name.into());
            }
        }
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
        match node.get("additionalProperties") {
            Node::Bool(true) => _ = schema.insert("additionalProperties".into(), true.into()),
            rest @ Node::Map(_) => _ = schema.insert("additionalProperties".into(), self.at_depth(rest, depth).into()),
            _ => {}
        }
    }

    /// A schema with a discriminator stands for its subtypes, whose own fields it does not list
    /// (<https://spec.openapis.org/oas/v3.0.3#discriminator-object>).
    fn add_subtypes(&mut self, schema: &mut Schema, node: &'a Node, depth: usize) {
        let discriminator = node.get("discriminator");
        let lists_them = ["oneOf", "anyOf"].iter().any(|key| !node.get(key).items().is_empty());
        let outer = self.open.iter().rev().skip(1).find(|outer| outer.get("$ref").is_null());
        let is_base_of_outer = outer.is_some_and(|outer| !outer.get("allOf").items().is_empty());
        if discriminator.is_null() || lists_them || is_base_of_outer {
            return;
        }
        let document = self.document;
        let mapped = self.affordable(discriminator.get("mapping").entries()).iter();
        let subtype = |name: &'a Node| match mapped_reference(name) {
            Some(reference) => self.follow(reference, schema),
            None => Some(document.root.get("components").get("schemas").get(name.text()?)).filter(|it| it.is_map()),
        };
        let subtypes: Vec<_> = mapped.map(|(_, name)| name).filter_map(subtype).collect();
        if subtypes.is_empty() {
            schema.insert("additionalProperties".into(), true.into());
            return;
        }
        let mut alternatives = vec![json!({ "type": "object" })];
        for subtype in subtypes {
            push_new(&mut alternatives, self.at_depth(subtype, depth).into());
        }
        schema.entry("anyOf").or_insert(alternatives.into());
    }

    /// `oneOf` becomes `anyOf`, since loosened alternatives may overlap.
    fn add_alternatives(&mut self, schema: &mut Schema, node: &'a Node, depth: usize) {
        let listed = [node.get("oneOf"), node.get("anyOf")].into_iter().map(Node::items).find(|list| !list.is_empty());
        let mut alternatives = Vec::new();
        for alternative in self.affordable(listed.unwrap_or_default()) {
            alternatives.push(self.at_depth(alternative, depth));
        }
        if alternatives.len() == 1 {
            merge(schema, alternatives.remove(0));
        } else if !alternatives.is_empty() && !alternatives.iter().any(Schema::is_empty) {
            schema.insert("anyOf".into(), alternatives.into());
        }
    }
}

/// Takes the description of `node`, if it has one.
pub(super) fn describe(schema: &mut Schema, node: &Node) {
    let description = text::line(node.get("description").text().unwrap_or_default(), 200);
    if !description.is_empty() {
        schema.insert("description".into(), description.into());
    }
}

/// The types that a schema or its alternatives name, without `null`.
pub(super) fn types(schema: &Schema) -> Vec<&str> {
    let mut types: Vec<&str> = match schema.get("type") {
        Some(Value::String(only)) => vec![only],
        Some(Value::Array(several)) => several.iter().filter_map(Value::as_str).collect(),
        _ => alternatives(schema).flat_map(types).collect(),
    };
    types.retain(|name| *name != "null");
    types.sort_unstable();
    types.dedup();
    types
}

pub(super) fn alternatives(schema: &Schema) -> impl Iterator<Item = &Schema> {
    schema.get("anyOf").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_object)
}

pub(super) fn required(schema: &Schema) -> impl Iterator<Item = &str> {
    schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

fn declared_types(node: &Node) -> Vec<&'static str> {
    let declared = node.get("type");
    let names = || std::iter::once(declared).chain(declared.items().iter().take(TYPES.len())).filter_map(Node::text);
    let known = TYPES.into_iter().filter(|known| names().any(|name| name.eq_ignore_ascii_case(known)));
    match known.collect::<Vec<_>>() {
        types if !types.is_empty() => types,
        _ if declared.text() == Some("file") => vec!["string"],
        _ if node.get("properties").is_map() => vec!["object"],
        _ if node.get("items").is_map() => vec!["array"],
        none => none,
    }
}

/// A listed or default value in the schema's own type: documents write `1` for `"1"` and the other way round.
fn as_type(value: Value, types: &[&str]) -> Option<Value> {
    let fits = |value: &Value| match value {
        Value::Null => true,
        Value::Bool(_) => types.contains(&"boolean"),
        Value::Number(_) => types.contains(&"number") || types.contains(&"integer"),
        Value::String(_) => types.contains(&"string"),
        _ => false,
    };
    match value {
        _ if types.is_empty() || fits(&value) => Some(value),
        Value::String(text) => text.parse().ok().filter(fits),
        other => Some(Value::String(other.to_string())).filter(fits),
    }
}

fn add_bounds(schema: &mut Schema, node: &Node) {
    for (inclusive, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
        if let Node::Number(bound) = node.get(inclusive) {
            let keyword = if node.get(exclusive).is_true() { exclusive } else { inclusive };
            schema.insert(keyword.into(), bound.clone().into());
        }
        if let Node::Number(bound) = node.get(exclusive) {
            schema.insert(exclusive.into(), bound.clone().into());
        }
    }
    for keyword in ["minLength", "maxLength", "minItems", "maxItems"] {
        if let Node::Number(bound) = node.get(keyword)
            && bound.is_u64()
        {
            schema.insert(keyword.into(), bound.clone().into());
        }
    }
}

/// Model APIs refuse an array that does not say what it holds.
pub(super) fn with_items(mut schema: Schema) -> Schema {
    if schema.contains_key("type") && types(&schema).contains(&"array") {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    schema
}

fn allow_null(schema: &mut Schema) {
    for (keyword, nothing) in [("type", json!("null")), ("enum", Value::Null), ("anyOf", json!({"type": "null"}))] {
        match schema.get_mut(keyword) {
            Some(Value::Array(listed)) => push_new(listed, nothing),
            Some(only) if *only != nothing => *only = json!([only.take(), nothing]),
            _ => {}
        }
    }
}

/// Adds the constraints of `other`. Where both have the same keyword, `schema` keeps its own.
fn merge(schema: &mut Schema, other: Schema) {
    for (keyword, theirs) in other {
        match (keyword.as_str(), schema.get_mut(&keyword), theirs) {
            (_, None, theirs) => _ = schema.insert(keyword, theirs),
            ("required", Some(Value::Array(ours)), Value::Array(theirs)) => {
                theirs.into_iter().for_each(|name| push_new(ours, name));
            }
            ("items", Some(Value::Object(ours)), Value::Object(theirs)) => merge(ours, theirs),
            ("properties", Some(Value::Object(ours)), Value::Object(theirs)) => {
                for (name, theirs) in theirs {
                    match (ours.get_mut(&name), theirs) {
                        (Some(Value::Object(ours)), Value::Object(theirs)) => merge(ours, theirs),
                        (_, theirs) => _ = ours.insert(name, theirs),
                    }
                }
            }
            _ => {}
        }
    }
}

pub(super) fn push_new(list: &mut Vec<Value>, value: Value) {
    if !list.contains(&value) {
        list.push(value);
    }
}
