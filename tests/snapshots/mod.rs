//! What programs rely on, and the generated reference, compared with committed files. `GRAFT_TEST_UPDATE=1` rewrites
//! the files.

mod reference;

use crate::support::*;

fn assert_matches(name: &str, served: &Value) {
    let path = format!("{}/tests/snapshots/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("GRAFT_TEST_UPDATE").is_some() {
        std::fs::write(&path, format!("{served:#}\n")).unwrap();
    }
    let committed: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert!(*served == committed, "{name} has changed. If that is meant, run this with GRAFT_TEST_UPDATE=1.");
}

#[tokio::test]
async fn the_tool_list_is_as_committed() {
    let server = Server::start().await;
    let listed = server.agent("other").await.connect().await.tools().await;
    assert_matches("tools-list.json", &json!(listed));
}

#[tokio::test]
async fn the_api_document_is_as_committed() {
    let server = Server::start().await;
    let served = http().get(format!("{}/api/openapi.json", server.url)).send().await.unwrap();
    assert_matches("openapi.json", &served.json().await.unwrap());
}
