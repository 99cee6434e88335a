//! What an imported module puts on the wire, for each style of parameter and each kind of body.

use super::{Scene, run_approved};
use crate::support::*;

impl Scene {
    /// Imports a POST operation and runs it.
    async fn send(&self, version: &str, path: &str, operation: Value, input: Value) -> Recorded {
        let document = json!({ version: "x", "paths": { path: { "post": operation } } });
        self.vendor.reply("GET", "/openapi.json", 200, document);
        let tool = text(&self.import(json!([format!("POST {path}")])).await.value()["tools"][0]["tool"]);
        run_approved(&self.server, &self.mcp, &tool, input).await.value();
        self.vendor.writes().pop().unwrap()
    }
}

fn pairs(encoded: &[u8]) -> Vec<String> {
    url::form_urlencoded::parse(encoded).map(|(name, value)| format!("{name}={value}")).collect()
}

#[tokio::test]
async fn each_style_of_parameter_is_written_as_openapi_3_defines_it() {
    let scene = Scene::new(Server::builder()).await;
    let list = json!(["a", "b"]);
    let object = json!({ "r": 1, "g": 2 });
    let styled = [
        ("text", "path", "simple", false, json!("x/y z?")),
        ("p1", "path", "simple", false, list.clone()),
        ("p2", "path", "simple", true, object.clone()),
        ("p3", "path", "label", true, list.clone()),
        ("p4", "path", "matrix", true, list.clone()),
        ("p5", "path", "matrix", false, object.clone()),
        ("q0", "query", "form", true, json!("a&b=c é")),
        ("q1", "query", "form", true, list.clone()),
        ("q2", "query", "form", false, list.clone()),
        ("q3", "query", "spaceDelimited", false, list.clone()),
        ("q4", "query", "pipeDelimited", false, list.clone()),
        ("q5", "query", "form", true, object.clone()),
        ("q6", "query", "deepObject", true, json!({ "by": { "id": [7] } })),
        ("q7", "query", "form", true, json!({ "size": { "min": 1 }, "unset": null })),
        ("h1", "header", "simple", false, list),
        ("h2", "header", "simple", true, object),
    ];
    let mut parameters = vec![
        json!({ "name": "absent", "in": "query", "schema": { "type": "array" } }),
        json!({ "name": "$where", "in": "query", "content": { "application/json": { "schema": { "type": "object" } } } }),
        json!({ "name": "X-Version", "in": "header", "required": true, "schema": { "type": "string", "enum": ["2"] } }),
    ];
    let mut input = json!({ "where": { "a": false }, "absent": null });
    for (name, place, style, explode, value) in styled {
        let kind = if value.is_array() {
            "array"
        } else if value.is_object() {
            "object"
        } else {
            "string"
        };
        parameters
            .push(json!({ "name": name, "in": place, "style": style, "explode": explode, "schema": { "type": kind } }));
        input[name] = value;
    }
    let operation = json!({ "operationId": "styles", "parameters": parameters });
    let sent = scene.send("openapi", "/{text}/{p1}/{p2}/{p3}/{p4}/{p5}", operation, input).await;
    assert_eq!(sent.path, "/v1/x%2Fy%20z%3F/a,b/r=1,g=2/.a.b/;p4=a;p4=b/;p5=r,1,g,2");
    let query = [r#"$where={"a":false}"#, "q0=a&b=c é", "q1=a", "q1=b", "q2=a,b", "q3=a b", "q4=a|b", "r=1", "g=2"];
    assert_eq!(pairs(sent.query.as_bytes()), [&query[..], &["q6[by][id][0]=7", "size[min]=1"]].concat());
    assert_eq!(["h1", "h2", "x-version"].map(|name| sent.header(name).unwrap()), ["a,b", "r=1,g=2", "2"]);
}

#[tokio::test]
async fn openapi_2_lists_and_forms_follow_their_collection_format() {
    let scene = Scene::new(Server::builder()).await;
    let list = |name: &str, place: &str, format: Value| json!({ "name": name, "in": place, "type": "array", "items": { "type": "integer" }, "collectionFormat": format });
    let parameters = [
        list("csv", "query", json!(null)),
        list("tsv", "query", json!("tsv")),
        list("multi", "formData", json!("multi")),
    ];
    let input = json!({ "csv": [1, 2], "tsv": [1, 2], "multi": [0, 2] });
    let sent = scene.send("swagger", "/a", json!({ "parameters": parameters }), input).await;
    assert_eq!([pairs(sent.query.as_bytes()), pairs(&sent.body)], [["csv=1,2", "tsv=1\t2"], ["multi=0", "multi=2"]]);
    assert!(sent.header("content-type").unwrap().starts_with("application/x-www-form-urlencoded"));
}

#[tokio::test]
async fn each_kind_of_body_arrives_in_its_format() {
    let scene = Scene::new(Server::builder()).await;
    let send = async |media_type: &str, media: Value, input: Value| {
        let sent =
            scene.send("openapi", "/a", json!({ "requestBody": { "content": { media_type: media } } }), input).await;
        assert!(sent.header("content-type").unwrap().starts_with(media_type), "{sent:?}");
        sent.body
    };
    let binary = json!({ "type": "string", "format": "binary" });
    let object = json!({ "type": "object" });

    let patch =
        send("application/json-patch+json", json!({ "schema": { "type": "array" } }), json!({ "body": [1] })).await;
    assert_eq!(patch, "[1]");
    assert_eq!(send("text/markdown", json!({}), json!({ "body": "# é" })).await, "# é");
    let raw =
        send("application/octet-stream", json!({ "schema": binary }), json!({ "body": { "base64": "AP+A" } })).await;
    assert_eq!(raw[..], [0, 255, 128]);

    let form = json!({
        "schema": { "properties": { "amount": { "type": "integer" }, "metadata": object } },
        "encoding": { "metadata": { "style": "deepObject", "explode": true } },
    });
    let form = send("application/x-www-form-urlencoded", form, json!({ "amount": 0, "metadata": { "a": "b" } })).await;
    assert_eq!(pairs(&form), ["amount=0", "metadata[a]=b"]);

    let parts =
        json!({ "schema": { "properties": { "meta": object, "files": { "type": "array", "items": binary } } } });
    let files = json!([{ "filename": "a.txt", "text": "one", "contentType": "text/plain" }, { "filename": "b", "base64": "dHdv" }]);
    let parts = send("multipart/form-data", parts, json!({ "meta": { "a": 1 }, "files": files })).await;
    let parts = String::from_utf8_lossy(&parts).to_lowercase();
    for part in [
        "name=\"meta\"\r\n\r\n{\"a\":1}\r\n",
        "filename=\"a.txt\"\r\ncontent-type: text/plain\r\n\r\none\r\n",
        "\r\n\r\ntwo\r\n",
    ] {
        assert!(parts.contains(part), "{parts}");
    }
}
