//! The place in a tool's input that takes a file.

use serde_json::{Map, Value, json};

/// Whether this is the schema that an import gives a file.
pub fn describes_file(schema: &Value) -> bool {
    schema["additionalProperties"] == false
        && ["text", "base64", "contentType"].iter().all(|name| schema["properties"].get(name).is_some())
}

/// Whether this is a file's schema whose `fileId` was added by [`add_file_ids`], so that its tool knows nothing of it.
pub fn has_added_file_id(schema: &Value) -> bool {
    schema["properties"]["fileId"]["description"] == DESCRIPTION
}

/// Lets each file in a schema be given as a `fileId`, which also brings its name. A published schema never changes, so
/// this is done whenever one is enforced or shown.
pub fn add_file_ids(schema: &mut Value) {
    if describes_file(schema) && schema["properties"].get("fileId").is_none() {
        let mut properties = Map::from_iter([("fileId".into(), json!({"type": "string", "description": DESCRIPTION}))]);
        properties.extend(schema["properties"].as_object().cloned().unwrap_or_default());
        schema["properties"] = properties.into();
        if let Some(required) = schema.get_mut("required").and_then(Value::as_array_mut) {
            let count = required.len();
            required.retain(|name| name != "filename");
            if required.len() < count {
                schema["properties"]["filename"] = json!({"type": "string", "description": NEEDS_NAME});
            }
        }
        return;
    }
    match schema {
        Value::Array(items) => items.iter_mut().for_each(add_file_ids),
        Value::Object(fields) => fields.values_mut().for_each(add_file_ids),
        _ => {}
    }
}

/// Whether a file that is given by its content needs a `filename`.
pub fn needs_filename(schema: &Value) -> bool {
    schema["properties"]["filename"]["description"] == NEEDS_NAME
}

const DESCRIPTION: &str = "From a result or file_url. Give it alone, in place of the content.";
const NEEDS_NAME: &str = "Required without a fileId.";
