//! Files between a real Gitea and S3, which is moto with checked signatures.

use std::time::{Duration, Instant};

use super::*;
use crate::schemes::s3::moto;

/// A Gitea with one issue and one release, and an agent that can download from it and attach to an issue.
pub struct Scene {
    pub server: Server,
    gitea: Gitea,
    agent: Agent,
    mcp: Mcp,
    repository: String,
    attach: String,
}

impl Scene {
    pub async fn start(settings: ServerBuilder) -> Self {
        let (server, gitea) = tokio::join!(settings.start(), Gitea::start());
        let agent = server.agent("other").await;
        let by_recipe =
            json!({ "vendor": "gitea", "primaryHost": gitea.api_url(), "secrets": { "token": gitea.token } });
        let connection = server.connection_with(by_recipe).await;
        gitea.post("/user/repos", json!({ "name": "app", "auto_init": true, "private": true })).await;
        let repository = format!("/repos/{}/app", Gitea::USER);
        gitea.post(&format!("{repository}/issues"), json!({ "title": "A bug" })).await;
        gitea.post(&format!("{repository}/releases"), json!({ "tag_name": "v1" })).await;

        let document = http().get(format!("{}/swagger.v1.json", gitea.url)).send().await.unwrap().text().await.unwrap();
        let attach = import(&server, &connection, &agent, &document, &["issueCreateIssueAttachment"]).await.remove(0);
        Self { mcp: agent.connect().await, server, gitea, agent, repository, attach }
    }

    /// The arguments of `run_tool` that fetch a release's file, with the tool that comes with Gitea's recipe.
    fn download(&self, name: &str) -> Value {
        let url = format!("{}/{}/app/releases/download/v1/{name}", self.gitea.url, Gitea::USER);
        json!({ "name": "gitea__download_attachment", "input": { "url": url } })
    }

    async fn release(&self, name: &str, bytes: &[u8]) {
        let url = format!("{}{}/releases/1/assets?name={name}", self.gitea.api_url(), self.repository);
        let head =
            format!("--graft\r\nContent-Disposition: form-data; name=\"attachment\"; filename=\"{name}\"\r\n\r\n");
        let upload = http()
            .post(url)
            .bearer_auth(&self.gitea.token)
            .header("content-type", "multipart/form-data; boundary=graft");
        upload
            .body([head.as_bytes(), bytes, b"\r\n--graft--\r\n"].concat())
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
    }

    /// Has the agent copy a release's file to S3, and checks what arrived. Gives the bytes of text that the agent sent
    /// and got, and how long the copy took. `before_copy` is called once all is set up.
    pub async fn copy_to_s3(&self, bytes: &[u8], before_copy: impl FnOnce()) -> (usize, Duration) {
        let (_moto, url, secrets) = moto().await;
        let config = json!({ "region": "us-east-1", "service": "s3" });
        let s3 = json!({ "vendor": "s3", "primaryHost": url, "scheme": "aws_sigv4", "schemeConfig": config, "secrets": secrets });
        let s3 = self.server.connection_with(s3).await;
        import_uploads(&self.server, &s3, &self.agent).await;
        self.server.tool(&s3, "get", &module("GET", "/store/archive"), &[&self.agent]).await;
        self.server
            .tool(&s3, "make_bucket", &module("PUT", "/store").replace("JSON.stringify(input)", "null"), &[&self.agent])
            .await;
        self.mcp.approved(&self.server, &self.mcp.call("s3__make_bucket", json!({})).await.awaiting()).await.value();
        self.release("app.zip", bytes).await;

        before_copy();
        let started = Instant::now();
        let file = self.mcp.call("run_tool", self.download("app.zip")).await;
        let input = json!({ "body": { "fileId": file.json["fileId"] } });
        let asked = self.mcp.call("s3__put", input.clone()).await;
        let mut context = input.to_string().len() + text_bytes(&file) + text_bytes(&asked);
        let sent = self.mcp.approved(&self.server, &asked.awaiting()).await;
        let took = started.elapsed();
        context += text_bytes(&sent);
        sent.value();

        let arrived = self.mcp.call("s3__get", json!({})).await.value();
        assert!(download(&self.mcp, &arrived["fileId"]).await == bytes);
        (context, took)
    }
}

fn text_bytes(outcome: &Outcome) -> usize {
    outcome.json.to_string().len() + outcome.note.as_ref().map_or(0, String::len)
}

#[tokio::test]
#[ignore = "needs Gitea, moto and Chromium"]
async fn a_picture_goes_from_a_release_to_an_issue_and_an_archive_to_s3() {
    let scene = Scene::start(Server::builder()).await;
    let Scene { server, gitea, mcp, .. } = &scene;
    scene.release("screen.png", &picture()).await;
    let response = mcp.start("run_tool", scene.download("screen.png")).response().await;
    assert!(images(&response) == [("image/png".to_owned(), picture())]);
    let described = text(&response["result"]["content"][0]["text"]);
    let id = serde_json::from_str::<Value>(&described).unwrap()["fileId"].clone();
    let input = json!({ "owner": Gitea::USER, "repo": "app", "index": 1, "attachment": { "fileId": id } });
    let asked = mcp.call(&scene.attach, input.clone()).await;
    let mut context = described.len() + input.to_string().len() + text_bytes(&asked);
    let ask = asked.awaiting();

    let browser = Browser::start().await;
    browser.sign_in(server).await;
    browser.goto(&format!("{}/pending/{}", server.url, ask.id)).await;
    browser.see("screen.png").await;
    let width = "return page.$eval('.stored-files img', async (image) => (await image.decode(), image.naturalWidth))";
    assert_eq!(browser.run(width).await, u32::from_be_bytes(picture()[16..20].try_into().unwrap()));
    browser.look("card-with-a-picture").await;
    assert_eq!(browser.errors().await, [""; 0]);

    let attached = mcp.approved(server, &ask).await;
    context += text_bytes(&attached);
    let attached = attached.value();
    assert_eq!(attached["name"], "screen.png");
    let stored = http().get(text(&attached["browser_download_url"])).bearer_auth(&gitea.token).send().await.unwrap();
    assert!(stored.bytes().await.unwrap() == picture());

    let (archive_context, _) = scene.copy_to_s3(&noise(3 << 20), || ()).await;
    println!("the agent's text: {context} bytes for the picture, {archive_context} for the archive");
    assert!(context < 2000 && archive_context < 2000);
}
