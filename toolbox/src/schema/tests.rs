use graft_domain::Reason;
use serde_json::json;

use super::*;
use crate::diagnostic::Rule;

fn listed(schema: Value) -> Value {
    prepare(&schema).unwrap().0.listed
}

fn refused(schema: Value) -> String {
    let Err(refusal) = prepare(&schema) else { panic!("{schema} passed") };
    assert_eq!(refusal.rule, Rule::SchemaInvalid);
    refusal.message
}

fn validator(schema: Value) -> Validator {
    Validator::new(prepare(&schema).unwrap().0.enforced).unwrap()
}

fn with_field(field: Value) -> Value {
    json!({ "type": "object", "properties": { "a": field } })
}

#[test]
fn a_plain_schema_is_listed_as_it_was_written() {
    let schema = json!({
        "type": "object",
        "properties": {
            "title": { "type": "string", "description": "Überschrift 日本", "maxLength": 9 },
            "$ref": { "enum": [{ "$ref": "data" }] },
        },
        "required": ["title"],
        "additionalProperties": false,
    });
    let mut plain = schema.clone();
    plain["properties"].as_object_mut().unwrap().remove("$ref");
    assert_eq!(listed(plain.clone()), plain);
    assert_eq!(listed(json!(format!("\u{feff}{plain:#}").replace('\n', "\r\n"))), plain);
    assert_eq!(listed(with_field(schema.clone()))["properties"]["a"], schema);
}

#[test]
fn what_model_apis_demand_is_filled_in() {
    for empty in [json!({}), json!(null), json!({ "type": "OBJECT", "required": null })] {
        assert_eq!(listed(empty), json!({ "type": "object", "properties": {} }));
    }
    assert_eq!(listed(with_field(json!({ "type": "array" }))), with_field(json!({ "type": "array", "items": {} })));
    assert_eq!(listed(with_field(json!(true))), with_field(json!({})));
    assert_eq!(listed(json!({ "required": ["a"] }))["properties"], json!({ "a": {} }));
}

#[test]
fn references_of_both_drafts_are_written_out() {
    let id = json!({ "type": "integer" });
    let old = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$ref": "#/definitions/In%20put",
        "definitions": { "In put": with_field(json!({ "$ref": "#/definitions/a~1b" })), "a/b": id },
    });
    let new = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": "https://example.com/input",
        "properties": { "a": { "$ref": "https://example.com/input#id" } },
        "$defs": { "id": { "$anchor": "id", "type": "integer" } },
    });
    for schema in [old, new] {
        assert_eq!(listed(schema.clone()), with_field(id.clone()));
        assert!(validator(schema.clone()).validate(&json!({ "a": 1 })).is_ok());
        assert!(validator(schema).validate(&json!({ "a": "1" })).is_err());
    }
}

#[test]
fn older_keywords_keep_their_meaning() {
    let validator = validator(json!({
        "properties": {
            "pair": { "type": "array", "items": [{ "type": "string" }], "additionalItems": false },
            "price": { "type": "number", "minimum": 0, "exclusiveMinimum": true, "nullable": true },
        },
        "dependencies": { "pair": ["price"] },
    }));
    for good in [json!({ "pair": ["a"], "price": 1 }), json!({ "price": null })] {
        assert_eq!(validator.validate(&good), Ok(()));
    }
    for bad in [json!({ "pair": ["a"] }), json!({ "pair": ["a", "b"], "price": 1 }), json!({ "price": 0 })] {
        assert!(validator.validate(&bad).is_err(), "{bad}");
    }
}

#[test]
fn alternatives_at_the_root_are_enforced_but_not_listed() {
    let branch = |name: &str| json!({ "properties": { name: { "type": "string" } }, "required": [name] });
    let schema = json!({ "allOf": [branch("repo")], "oneOf": [branch("id"), branch("title")] });
    let text = json!({ "type": "string" });
    let fields = json!({ "repo": text, "id": text, "title": text });
    assert_eq!(listed(schema.clone()), json!({ "type": "object", "properties": fields, "required": ["repo"] }));
    assert!(validator(schema.clone()).validate(&json!({ "repo": "r", "id": "1" })).is_ok());
    assert!(validator(schema).validate(&json!({ "repo": "r" })).is_err());
}

#[test]
fn a_field_with_a_name_that_apis_refuse_still_works() {
    let schema = json!({ "properties": { "größe[]": { "type": "integer" } }, "required": ["größe[]"] });
    let listing = listed(schema.clone());
    assert_eq!(listing["properties"], json!({}));
    assert_eq!(listing["description"], "Also takes the required field \"größe[]\".");
    assert!(!jsonschema::is_valid(&listing, &json!({ "größe[]": "1" })));
    assert!(validator(schema.clone()).validate(&json!({ "größe[]": 1 })).is_ok());
    assert!(validator(schema).validate(&json!({})).is_err());
}

#[test]
fn a_recursive_schema_is_listed_cut_and_enforced_whole() {
    let schema = json!({ "type": "object", "properties": { "n": { "type": "integer" }, "next": { "$ref": "#" } } });
    assert!(!listed(schema.clone()).to_string().contains("$ref"));
    let nested = |n: Value| (0..20).fold(json!({ "n": n }), |inner, _| json!({ "next": inner }));
    assert!(validator(schema.clone()).validate(&nested(json!(1))).is_ok());
    assert_eq!(validator(schema).validate(&nested(json!("1"))).unwrap_err().reason, Reason::InputInvalid);
}

#[test]
fn a_schema_that_cannot_be_listed_is_refused() {
    for root in [json!({ "type": "array" }), json!({ "anyOf": [{ "type": "string" }] }), json!([]), json!(true)] {
        assert!(refused(root).contains("object"));
    }
    for outside in ["https://example.com/a.json", "file:///a.json", "other.json#/a", "#/$defs/none", "#/type"] {
        assert!(refused(with_field(json!({ "$ref": outside }))).contains("does not lead"), "{outside}");
    }
    assert!(refused(with_field(json!({ "type": "text" }))).starts_with("At #/properties/a/type"));
    assert!(refused(with_field(json!({ "required": true }))).starts_with("At #/properties/a/required"));
    assert!(refused(with_field(json!({ "pattern": "(" }))).contains("regex"));
    assert!(refused(with_field(json!({ "pattern": "((a{99}){99}){99}" }))).contains("too large"));
    assert!(refused(json!({ "$ref": "#" })).contains("back to itself"));
    assert!(refused(with_field(json!({ "anyOf": [{ "not": { "$ref": "#/properties/a" } }] }))).contains("itself"));
}

#[test]
fn references_that_multiply_or_chain_are_refused() {
    let reference = |n: usize| json!({ "$ref": format!("#/$defs/{n}") });
    let schema = |count: usize, link: &dyn Fn(Value) -> Value| {
        let mut definitions: Map<_, _> = (0..count).map(|n| (n.to_string(), link(reference(n + 1)))).collect();
        definitions.insert(count.to_string(), json!({}));
        json!({ "properties": { "a": reference(0) }, "$defs": definitions })
    };
    assert!(refused(schema(15, &|next| json!({ "allOf": [next, next, next] }))).contains("128 KiB"));
    assert!(refused(schema(5000, &|next| next)).contains("too deeply"));
}

#[test]
fn an_input_that_would_take_ages_is_refused_at_once() {
    let branch = with_field(json!({ "$ref": "#" }));
    let deep = (0..50).fold(json!(1), |inner, _| json!({ "a": inner }));
    let exponential = validator(json!({ "anyOf": [branch, branch] }));
    assert_eq!(exponential.validate(&deep).unwrap_err().reason, Reason::TooLarge);

    for pattern in ["^(a+)+$", r"^(?=a)(a|aa)+\1$"] {
        let failure =
            validator(with_field(json!({ "pattern": pattern }))).validate(&json!({ "a": "a".repeat(60) + "!" }));
        assert_eq!(failure.unwrap_err().reason, Reason::InputInvalid);
    }
}

#[test]
fn a_large_ordinary_input_passes() {
    let row = json!({ "type": "object", "properties": { "id": { "type": "string", "pattern": "^[0-9a-f]{8}$" } } });
    let file = json!({ "type": "string", "pattern": "^[A-Za-z0-9+/]*={0,2}$" });
    let validator = validator(json!({ "properties": { "rows": { "items": row }, "file": file } }));
    let input = json!({ "rows": vec![json!({ "id": "0123abcd" }); 50_000], "file": "A".repeat(3 << 20) });
    assert_eq!(validator.validate(&input), Ok(()));
}

#[test]
fn a_failure_names_each_field_and_repeats_no_value() {
    let validator = validator(json!({
        "properties": { "tags": { "items": { "type": "string" } }, "state": { "enum": ["open"] } },
        "required": ["title"],
        "additionalProperties": false,
    }));
    let message =
        validator.validate(&json!({ "tags": ["a", 4711], "state": "shut", "titel": "x" })).unwrap_err().message;
    for part in ["`title` is required", "`tags.1` is not of type \"string\"", "`state`", "\"open\"", "titel"] {
        assert!(message.contains(part), "{message}");
    }
    assert!(!message.contains("4711") && !message.contains("shut"), "{message}");
}

#[test]
fn null_is_dropped_only_for_an_optional_field_that_has_no_place_for_it() {
    let text = json!({ "type": "string" });
    let validator = validator(json!({
        "properties": { "a": text, "due": { "type": ["string", "null"] }, "id": text, "rows": { "items": with_field(text.clone()) } },
        "required": ["id"],
    }));
    let input = validator.read(&json!({ "a": null, "due": null, "id": "1", "rows": [{ "a": null }] })).unwrap();
    assert_eq!(input.value, json!({ "due": null, "id": "1", "rows": [{}] }));
    assert!(input.note.unwrap().contains("without `a`, `rows.0.a`,"));
    assert!(validator.read(&json!({ "id": null })).unwrap_err().message.contains("`id` is not of type"));
}

#[test]
fn null_is_dropped_under_references_parts_and_alternatives_too() {
    let text = json!({ "type": "string" });
    let needs = |name: &str| json!({ "properties": { name: { "type": "string" } }, "required": [name] });
    let mut only_b = needs("b");
    only_b["additionalProperties"] = json!(false);
    let cases = [
        (json!({ "allOf": [with_field(text.clone())] }), json!({ "a": null }), json!({})),
        (json!({ "oneOf": [needs("a"), only_b] }), json!({ "a": null, "b": "x" }), json!({ "b": "x" })),
        (
            with_field(json!({ "anyOf": [with_field(text.clone()), { "type": "null" }] })),
            json!({ "a": { "a": null } }),
            json!({ "a": {} }),
        ),
        (with_field(json!({ "const": "x" })), json!({ "a": null }), json!({})),
        (
            json!({ "properties": { "a": { "allOf": [{ "$ref": "#/$defs/text" }] } }, "$defs": { "text": text } }),
            json!({ "a": null }),
            json!({}),
        ),
        // One alternative has a place for it.
        (json!({ "anyOf": [needs("a"), { "required": ["a"] }] }), json!({ "a": null }), json!({ "a": null })),
    ];
    for (schema, input, expected) in cases {
        assert_eq!(validator(schema.clone()).read(&input).unwrap().value, expected, "{schema}");
    }
}

#[test]
fn a_hyphen_after_a_set_in_a_pattern_is_a_hyphen() {
    let validator = validator(with_field(json!({ "pattern": r"^[\w-\.]+@([\w-]+\.)+[a-z]{2,4}$" })));
    assert_eq!(validator.validate(&json!({ "a": "first-name.last@my-host.example.com" })), Ok(()));
    assert!(validator.validate(&json!({ "a": "a,b@example.com" })).is_err());
    let plain = with_field(json!({ "pattern": r"^\d-[a-z\d-]\[\w-x$" }));
    assert_eq!(listed(plain.clone()), plain);
}

#[test]
fn a_list_of_types_may_be_in_capitals() {
    let kinds = |kinds: [&str; 2]| with_field(json!({ "type": kinds }));
    assert_eq!(listed(kinds(["STRING", "NULL"])), kinds(["string", "null"]));
}

#[test]
fn the_types_follow_the_schema_and_its_text_stays_in_comments() {
    let schema = json!({
        "properties": {
            "id": { "type": "integer", "description": "ends */ here\nand on" },
            "x-y": { "type": "array", "items": { "enum": ["a", 1] } },
        },
        "required": ["id"],
    });
    let expected =
        "type Input = {\n    /** ends *\\/ here and on */\n    id: number;\n    \"x-y\"?: Array<(\"a\" | 1)>;\n  };";
    let types = prepare(&schema).unwrap().0.types;
    assert!(types.contains(expected), "{types}");
}
