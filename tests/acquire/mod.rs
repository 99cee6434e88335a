//! `acquire`, its jobs, and imports from the descriptions of APIs.

mod discovery;
mod graphql;
mod hermes;
mod import;
mod jobs;
mod model;
mod other_files;
mod pages;
mod repair;
mod styles;

use self::model::{Provider, ScriptedModel};
use crate::support::*;

/// A server with one agent and one connection, whose primary host is the vendor's `/v1`.
struct Scene {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    connection: Connection,
    mcp: Mcp,
}

impl Scene {
    /// The agent lacks the build approval.
    async fn unapproved(builder: ServerBuilder) -> Self {
        let server = builder.start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent("other").await;
        let connection = server.connection("acme", &format!("{}/v1", vendor.url)).await;
        vendor.reply("GET", "/openapi.json", 200, tasks_document());
        Self { mcp: agent.connect().await, server, vendor, agent, connection }
    }

    async fn new(builder: ServerBuilder) -> Self {
        let scene = Self::unapproved(builder).await;
        scene.server.approve_build(&scene.agent, &scene.connection).await;
        scene
    }

    async fn with_model(provider: Provider) -> (Self, ScriptedModel) {
        let model = ScriptedModel::start(provider).await;
        (Self::new(model.settings()).await, model)
    }

    fn document_url(&self) -> String {
        format!("{}/openapi.json", self.vendor.url)
    }

    /// Calls a meta-tool on the connection.
    async fn call(&self, tool: &str, mut arguments: Value) -> Outcome {
        arguments["connectionId"] = json!(self.connection.id);
        self.mcp.call(tool, arguments).await
    }

    async fn import(&self, operations: Value) -> Outcome {
        self.call("import_openapi", json!({ "url": self.document_url(), "operations": operations })).await
    }

    /// Starts a job, and gives its id.
    async fn acquire(&self, goal: &str) -> String {
        text(&self.call("acquire", json!({ "goal": goal, "docsUrl": "/docs" })).await.value()["jobId"])
    }

    async fn end_of(&self, job: &str) -> Outcome {
        end_of(&self.mcp, job).await
    }
}

/// The last `acquire_status` of a job.
async fn end_of(mcp: &Mcp, job: &str) -> Outcome {
    eventually("the job to end", async || {
        Some(mcp.call("acquire_status", json!({ "jobId": job })).await).filter(|last| last.json["status"] != "running")
    })
    .await
}

/// Runs a tool, and says yes if it asks.
pub(crate) async fn run_approved(owner: &Operator, mcp: &Mcp, tool: &str, input: Value) -> Outcome {
    let outcome = mcp.call("run_tool", json!({ "name": tool, "input": input })).await;
    if outcome.json["status"] != "awaiting_approval" {
        return outcome;
    }
    let ask = outcome.awaiting();
    owner.answer(&ask.id, true).await;
    mcp.call("run_tool", json!({ "pendingActionId": ask.id })).await
}

fn tasks_document() -> Value {
    let task =
        json!({ "required": ["title"], "properties": { "title": { "type": "string" }, "ref": { "type": "integer" } } });
    let body = |media_type: &str| json!({ "required": true, "content": { media_type: { "schema": task } } });
    json!({
        "openapi": "3.0.3",
        "servers": [{ "url": "https://api.acme.example/v1" }],
        "paths": {
            "/tasks": {
                "get": { "operationId": "listTasks", "summary": "List tasks" },
                "post": { "operationId": "createTask", "summary": "Create a <b>task</b>", "requestBody": body("application/json") },
            },
            "/tasks/{id}": {
                "delete": { "summary": "Delete a task" },
                "put": { "operationId": "replaceTask", "summary": "Replace a task", "requestBody": body("application/xml") },
            },
        },
    })
}
