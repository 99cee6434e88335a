//! Loosens a schema until it takes the document's own examples of a request. Where the two contradict each other, only
//! the vendor knows which is right, so the request must be able to reach it.

use serde_json::{Value, json};

use super::Document;
use super::schema::{Schema, push_new, with_items};
use super::tree::Node;

const MAX_EXAMPLES: usize = 30;
/// The values of one example that are looked at, counted again for each alternative that is tried.
const STEPS: usize = 5_000;
/// Of several alternatives, the one that needs the least change is loosened. A change of type counts as many.
const COST_OF_A_TYPE: usize = 10;

/// The examples of a parameter or of a media type.
pub(super) fn of(document: &Document, owner: &Node) -> Vec<Node> {
    let named = owner.get("examples").entries().iter().take(MAX_EXAMPLES);
    let named = named.filter_map(|(_, example)| Some(document.resolve(example).ok()?.get("value")));
    let all = [owner.get("example"), owner.get("schema").get("example")].into_iter().chain(named);
    all.filter(|example| !example.is_null()).cloned().collect()
}

/// The examples of a body that are objects or lists, and not empty. Some documents write theirs as JSON in a text.
pub(super) fn structures(examples: &[Node]) -> impl Iterator<Item = Node> {
    let opened = |example: &Node| {
        let json = example.text().filter(|text| text.len() <= 100_000).and_then(|text| Node::from_json(text).ok());
        json.unwrap_or_else(|| example.clone())
    };
    examples.iter().map(opened).filter(|example| !example.entries().is_empty() || !example.items().is_empty())
}

/// Makes the schema take the example.
pub(super) fn admit(schema: &mut Schema, example: &Node) {
    loosen(schema, example, &mut { STEPS });
}

/// Whether the schema has no type, or the example's.
pub(super) fn has_type_of(schema: &Schema, example: &Node) -> bool {
    let own = type_of(example);
    let fits = |name: &Value| name == own || (name == "number" && own == "integer");
    match schema.get("type") {
        Some(Value::Array(names)) => names.iter().any(fits),
        Some(name) => fits(name),
        None => true,
    }
}

/// A schema for a field that only an example has.
pub(super) fn undeclared(example: &Node) -> Schema {
    let mut schema =
        Schema::from_iter([("description".into(), "In the vendor's example, but not in its schema.".into())]);
    if !example.is_null() {
        schema.insert("type".into(), type_of(example).replace("integer", "number").into());
    }
    with_items(schema)
}

/// Gives the cost of what it changed.
fn loosen(schema: &mut Schema, example: &Node, steps: &mut usize) -> usize {
    let Some(left) = steps.checked_sub(1) else { return 0 };
    *steps = left;
    let mut cost = add_type(schema, example) + add_value(schema, example) + drop_bounds(schema, example);
    if let Some(Value::Object(items)) = schema.get_mut("items") {
        cost += example.items().iter().take(*steps).map(|item| loosen(items, item, steps)).sum::<usize>();
    }
    if example.is_map() {
        cost += loosen_members(schema, example, steps);
    }
    if let Some(Value::Array(alternatives)) = schema.get_mut("anyOf") {
        let mut best: Option<(usize, usize, Schema)> = None;
        for (at, alternative) in alternatives.iter().enumerate() {
            let Some(mut changed) = alternative.as_object().filter(|_| *steps > 0).cloned() else { continue };
            let its_cost = loosen(&mut changed, example, steps);
            if its_cost == 0 {
                return cost;
            } else if best.as_ref().is_none_or(|(least, ..)| its_cost < *least) {
                best = Some((its_cost, at, changed));
            }
        }
        if let Some((its_cost, at, changed)) = best {
            alternatives[at] = changed.into();
            cost += its_cost;
        }
    }
    cost
}

fn loosen_members(schema: &mut Schema, example: &Node, steps: &mut usize) -> usize {
    let mut cost = 0;
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        let before = required.len();
        required.retain(|name| name.as_str().is_some_and(|name| example.has(name)));
        cost += before - required.len();
        if required.is_empty() {
            schema.shift_remove("required");
        }
    }
    for (name, value) in example.entries().iter().take(*steps) {
        let is_named = schema.get("properties").is_some_and(|properties| properties.get(&**name).is_some());
        let member = match is_named {
            true => schema.get_mut("properties").and_then(|properties| properties.get_mut(&**name)),
            false => schema.get_mut("additionalProperties"),
        };
        if let Some(Value::Object(member)) = member {
            cost += loosen(member, value, steps);
        }
    }
    cost
}

fn add_type(schema: &mut Schema, example: &Node) -> usize {
    if has_type_of(schema, example) {
        return 0;
    }
    match schema.get_mut("type") {
        Some(Value::Array(names)) => names.push(type_of(example).into()),
        Some(name) => *name = json!([name.take(), type_of(example)]),
        None => {}
    }
    *schema = with_items(std::mem::take(schema));
    COST_OF_A_TYPE
}

fn add_value(schema: &mut Schema, example: &Node) -> usize {
    let Some(Value::Array(values)) = schema.get_mut("enum") else { return 0 };
    match example.scalar() {
        Some(value) if values.contains(&value) => return 0,
        // Some model APIs refuse a list of values that has an empty text.
        Some(value) if value != "" => push_new(values, value),
        _ => _ = schema.shift_remove("enum"),
    }
    COST_OF_A_TYPE / 2
}

fn drop_bounds(schema: &mut Schema, example: &Node) -> usize {
    let (size, [least, most]) = match example {
        Node::Number(number) => (number.as_f64().unwrap_or_default(), ["minimum", "maximum"]),
        Node::Text(text) => (text.chars().take(1_000_000).count() as f64, ["minLength", "maxLength"]),
        Node::List(items) => (items.len() as f64, ["minItems", "maxItems"]),
        _ => return 0,
    };
    let before = schema.len();
    schema.retain(|keyword, bound| match (keyword.as_str(), bound.as_f64()) {
        ("exclusiveMinimum", Some(bound)) if least == "minimum" => size > bound,
        ("exclusiveMaximum", Some(bound)) if most == "maximum" => size < bound,
        (keyword, Some(bound)) if keyword == least => size >= bound,
        (keyword, Some(bound)) if keyword == most => size <= bound,
        _ => true,
    });
    before - schema.len()
}

fn type_of(example: &Node) -> &'static str {
    match example {
        Node::Null => "null",
        Node::Bool(_) => "boolean",
        Node::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => "integer",
        Node::Number(_) => "number",
        Node::Text(_) => "string",
        Node::List(_) => "array",
        Node::Map(_) => "object",
    }
}
