//! `file_url`, and whose files an agent can reach.

use super::*;

#[tokio::test]
async fn a_shell_uploads_a_file_once_and_downloads_it() {
    let fixture = Fixture::start(Server::builder()).await;
    let link = fixture.mcp.call("file_url", json!({})).await.value();
    let url = text(&link["url"]);
    let digits = url.strip_prefix(&format!("{}/files/", fixture.server.url)).unwrap().strip_suffix('/').unwrap();
    assert!(digits.bytes().all(|digit| digit.is_ascii_hexdigit()), "a harness may mask {url}");
    let put = async |bytes: Vec<u8>| http().put(format!("{url}my%20plan.pdf")).body(bytes).send().await.unwrap();
    assert_eq!(put(Vec::new()).await.status(), 400);
    assert_eq!(http().get(&url).send().await.unwrap().status(), 405);

    let stored: Value = put(noise(300_000)).await.json().await.unwrap();
    let id = &link["fileId"];
    assert_eq!(
        stored,
        json!({ "fileId": id, "contentType": "application/pdf", "size": 300_000, "filename": "my plan.pdf" })
    );
    assert_eq!(put(noise(9)).await.status(), 409);
    assert_eq!(http().put(url_of(&fixture.mcp, id).await).body("a").send().await.unwrap().status(), 405);
    assert!(download(&fixture.mcp, id).await == noise(300_000));
}

#[tokio::test]
async fn an_agent_moves_sixteen_files_at_a_time_and_a_broken_upload_leaves_nothing() {
    let fixture = Fixture::start(Server::builder()).await;
    let new_url = async || text(&fixture.mcp.call("file_url", json!({})).await.value()["url"]);
    let mut uploads = tokio::task::JoinSet::new();
    for _ in 0..16 {
        let slow = in_pieces(&noise(1 << 20), 10_000, std::time::Duration::from_secs(1)).into_data_stream();
        uploads.spawn(http().put(new_url().await).body(reqwest::Body::wrap_stream(slow)).send());
    }
    eventually("the uploads to begin", async || (fixture.on_disk().len() == 16).then_some(())).await;
    assert_eq!(http().put(new_url().await).body("a").send().await.unwrap().status(), 429);
    uploads.shutdown().await;
    eventually("their removal", async || fixture.on_disk().is_empty().then_some(())).await;
    assert_eq!(http().put(new_url().await).body("a").send().await.unwrap().status(), 201);
}

#[tokio::test]
async fn no_file_is_served_as_a_page_or_a_script() {
    let fixture = Fixture::start(Server::builder()).await;
    for kind in ["text/html", "image/svg+xml", "text/javascript", "image/png"] {
        let link = fixture.mcp.call("file_url", json!({})).await.value();
        http().put(text(&link["url"])).header("content-type", kind).body("<p>a</p>").send().await.unwrap();
        let served = http().get(url_of(&fixture.mcp, &link["fileId"]).await).send().await.unwrap();
        let header = |name: &str| served.headers()[name].to_str().unwrap();
        assert_eq!((header("content-type"), header("x-content-type-options")), ("application/octet-stream", "nosniff"));
        assert!(
            header("content-disposition").starts_with("attachment")
                && header("content-security-policy").starts_with("sandbox")
        );
    }
}

#[tokio::test]
async fn a_link_is_for_one_file_and_ends_with_the_agents_token() {
    let fixture = Fixture::start(Server::builder()).await;
    let first = fixture.fetched("application/zip", &noise(1)).await;
    let second = fixture.fetched("application/zip", &noise(2)).await;
    let url = url_of(&fixture.mcp, &first).await;
    let status = async |url: &str| http().get(url).send().await.unwrap().status();
    assert_eq!(status(&url).await, 200);
    assert_eq!(status(&url.replace(&text(&first), &text(&second))).await, 404);
    assert_eq!(status(&url[..url.len() - 1]).await, 404);
    fixture.server.post(&format!("/agents/{}/token", fixture.agent.id), json!({})).await.ok();
    assert_eq!(status(&url).await, 404);
}

#[tokio::test]
async fn no_agent_reads_anothers_file_and_no_tool_one_that_it_was_not_given() {
    let fixture = Fixture::start(Server::builder()).await;
    let id = fixture.fetched("image/png", &picture()).await;
    let other = fixture.server.agent("openclaw").await.connect().await;
    other.call("file_url", json!({ "fileId": id })).await.failed("not_found");
    let run = |tool: &str, input: Value| other.start("run_tool", json!({ "tool": tool, "input": input }));
    run("acme__put", json!({ "body": { "fileId": id } })).outcome().await.failed("not_found");

    let size = fixture.run("return ctx.file(input.id).size;", json!({ "id": id })).await.value();
    assert_eq!(size, picture().len());
    run("acme__tool", json!({ "id": id })).outcome().await.failed("tool_threw");
    fixture.run(&format!("return ctx.file({id}).size;"), json!({})).await.failed("tool_threw");

    fixture.publish(&format!("return {{ fileId: {id}, contentType: 'image/png' }};")).await;
    assert!(images(&run("acme__tool", json!({})).response().await).is_empty());
    assert_ne!(run("acme__get", json!({})).outcome().await.value()["fileId"], id);
}
