//! What every operation of the OpenAPI document has in common.

use serde_json::{Value, json};
use utoipa::PartialSchema as _;
use utoipa::openapi::OpenApi;

use super::Problem;

/// Adds the title, the token, each path's parameters and the problem replies to the routes' document.
pub(super) fn complete(routes: &OpenApi) -> Value {
    let mut document = json!(routes);
    document["info"] = json!({ "title": "Graft operator API", "version": env!("CARGO_PKG_VERSION") });
    document["security"] = json!([{ "operatorToken": [] }]);
    document["components"]["securitySchemes"] = json!({ "operatorToken": { "type": "http", "scheme": "bearer" } });
    document["components"]["schemas"]["Problem"] = json!(Problem::schema());
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        for operation in item.as_object_mut().into_iter().flat_map(|item| item.values_mut()) {
            operation["responses"]["default"] = json!({
                "description": "A problem, as in RFC 9457.",
                "content": { "application/problem+json": { "schema": { "$ref": "#/components/schemas/Problem" } } },
            });
            for response in operation["responses"].as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
                if response["description"] == "" {
                    response["description"] = json!("Success.");
                }
            }
        }
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        item["parameters"] = names.map(path_parameter).collect();
    }
    document
}

fn path_parameter(name: &str) -> Value {
    let schema = match name {
        "tool" => json!({ "type": "string", "minLength": 1, "description": "A tool's id, or `<vendor>__<name>`." }),
        "version" => json!({ "type": "integer", "minimum": 1 }),
        _ => json!({ "type": "string", "pattern": "^[0-9a-f]{32}$" }),
    };
    json!({ "name": name, "in": "path", "required": true, "schema": schema })
}
