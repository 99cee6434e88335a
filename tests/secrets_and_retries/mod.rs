//! What a run may not do, whatever its module does: repeat a write, or pass on a credential or its mask.

mod masking;
mod retries;

use crate::support::*;

struct Bench {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    connection: Connection,
    mcp: Mcp,
}

impl Bench {
    async fn open(settings: ServerBuilder) -> Self {
        let server = settings.start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent("other").await;
        let connection = server.connection("acme", &vendor.url).await;
        Self { mcp: agent.connect().await, server, vendor, agent, connection }
    }

    /// Publishes a tool with this body, and says yes to it ahead. In it, `post(path, init)` sends a write.
    async fn publish(&self, name: &str, body: &str) {
        let source = format!(
            "export default async function (input: any, ctx: Context) {{\n\
             const post = (path: string, init: any = {{}}) =>\n\
             ctx.fetch(path, {{ method: 'POST', body: init.body, headers: init.headers, signal: init.signal }});\n\
             const sleep = (ms: number) => new Promise((done) => setTimeout(done, ms));\n{body}\n}}"
        );
        self.server.tool(&self.connection, name, &source, &[&self.agent]).await;
        let approval = format!("/agents/{}/approvals/{}__{name}", self.agent.id, self.connection.vendor);
        self.server.put(&approval, json!({})).await.ok();
    }

    async fn call(&self, name: &str, input: Value) -> Outcome {
        self.mcp.call(&format!("{}__{name}", self.connection.vendor), input).await
    }

    async fn run(&self, name: &str, body: &str) -> Outcome {
        self.publish(name, body).await;
        self.call(name, json!({})).await
    }

    /// The requests in the activity row of this tool's run, once that has ended.
    async fn lines(&self, name: &str) -> Vec<Value> {
        let is_it = |row: &Value| row["tool"] == format!("acme__{name}") && row["durationMs"].is_number();
        let row =
            eventually("the run's row", async || self.server.list("/activity").await.into_iter().find(is_it)).await;
        row["requests"].as_array().unwrap().clone()
    }

    fn writes_to(&self, path: &str) -> usize {
        self.vendor.writes().iter().filter(|write| write.path == path).count()
    }
}

#[tokio::test]
async fn a_request_that_the_sandbox_refuses_is_in_the_activity_as_not_sent() {
    let bench = Bench::open(Server::builder()).await;
    let body = "await post(input.url).catch(() => {});\n\
                return post('/upload', { body: new Uint8Array((10 << 20) + 1) });";
    bench.publish("refused", body).await;
    bench.call("refused", json!({ "url": "//other.invalid/a" })).await.failed("too_large");
    let lines = bench.lines("refused").await;
    assert_eq!(lines.len(), 2, "{lines:?}");
    for (line, (path, why)) in lines.iter().zip([("//other.invalid/a", "no scheme or host"), ("/upload", "too large")])
    {
        assert_eq!((&line["method"], &line["path"]), (&json!("POST"), &json!(path)));
        assert!(text(&line["notSent"]).contains(why), "{line}");
    }
    assert!(bench.vendor.requests().is_empty());
}
