//! What a day's task costs an agent and its owner: reading 200 issues of a real Gitea, labelling 50 and closing 56.
//!
//! The calls are those of a model that knows each server well. Each server starts empty.

use super::*;
use crate::console::Session;

/// An agent that counts its calls and the text that they return.
struct Meter {
    mcp: Mcp,
    calls: usize,
    bytes: usize,
    presses: usize,
    /// How many writes the owner had been shown when the first was sent.
    writes_seen: usize,
}

#[tokio::test]
#[ignore = "a benchmark, which needs Gitea and Executor"]
async fn two_hundred_issues() {
    let gitea = Gitea::start().await;
    let server = Server::start().await;
    let agent = server.agent("openclaw").await;
    let ours = with_graft(&gitea, &server, &agent).await;
    let theirs = with_executor(&gitea, agent).await;
    println!("\n| | calls | results, bytes | the owner's presses | writes seen before the first is sent |");
    println!("|---|---|---|---|---|");
    for (name, Meter { calls, bytes, presses, writes_seen, .. }) in [("Graft", &ours), ("Executor", &theirs)] {
        println!("| {name} | {calls} | {bytes} | {presses} | {writes_seen} |");
    }
    assert!(ours.calls <= 8 && ours.bytes <= 25_000 && ours.presses <= 3 && ours.writes_seen == 106);
}

async fn with_graft(gitea: &Gitea, server: &Server, agent: &Agent) -> Meter {
    let repository = fill(gitea, "first").await;
    let mut meter = Meter::of(agent).await;
    let request = json!({ "vendor": "gitea", "primaryHost": gitea.api_url() });
    let ask = meter.json("request_connection", request.clone()).await;
    // The card has the build approval ticked.
    let answer = json!({ "allow": true, "approveBuild": true, "secrets": { "token": gitea.token } });
    server.answer_with(&text(&ask["pendingActionId"]), answer).await.ok();
    meter.presses += 1;
    meter.json("request_connection", request).await;

    let query = "list a repository's issues; add a label to an issue; edit an issue's state";
    let found = meter.json("find_tool", json!({ "query": query })).await.to_string();
    let tools = ["gitea__issue_list_issues", "gitea__issue_add_label", "gitea__issue_edit_issue"];
    assert!(tools.iter().all(|tool| found.contains(tool)), "{found}");
    let [list, label, edit] = tools;
    let scripts = scripts(
        "first",
        &format!("await call('{list}', {{ ...repo, page, limit: 50 }})"),
        &format!("call('{label}', {{ ...repo, index, labels: ['bug'] }})"),
        &format!("call('{edit}', {{ ...repo, index, state: 'closed' }})"),
    );
    let titles = meter.json("run_script", json!({ "code": scripts[0] })).await;
    assert_eq!(titles.as_array().map(Vec::len), Some(200), "{titles}");
    let waiting = meter.json("run_script", json!({ "code": scripts[1] })).await;

    let owner = Session::of(server).await;
    let card = owner.get(&text(&waiting["url"])).await.header("location").to_owned();
    let page = owner.get(&card).await;
    assert_eq!(page.says(200, &["106 calls would send: 106 writes"]).card_count(), 1);
    let is_shown = |n: &usize| {
        let writes =
            [format!("POST /api/v1{repository}/issues/{n}/labels "), format!("PATCH /api/v1{repository}/issues/{n} ")];
        writes.iter().any(|write| page.words().contains(write))
    };
    meter.writes_seen = (1..=200).filter(is_shown).count();
    assert_eq!(triaged(gitea, &repository).await, [0, 0]);
    let ticks = page.values("also");
    let form: Vec<_> =
        ticks.iter().map(|id| ("also", id.as_str())).chain([("showsTicks", "true"), ("allowOnce", "true")]).collect();
    assert_eq!(owner.post(&format!("{card}/answer"), &form).await.status, 303);
    meter.presses += 1;

    let collect = json!({ "pendingActionId": waiting["pendingActionId"] });
    while meter.json("run_tool", collect.clone()).await["status"] != "done" {
        assert!(meter.calls < 20, "the calls did not all succeed");
    }
    assert_eq!(triaged(gitea, &repository).await, [50, 56]);
    meter
}

async fn with_executor(gitea: &Gitea, mut agent: Agent) -> Meter {
    let repository = fill(gitea, "second").await;
    let home = tempfile::tempdir().unwrap();
    let mut subject = executor::empty(home.path());
    let _running = subject.launch();
    executor::connect(&subject, "gitea", &document(gitea).await, &gitea.token).await;
    agent.mcp_url = format!("{}/mcp", subject.url);
    let mut meter = Meter { presses: 2, writes_seen: 1, ..Meter::of(&agent).await };

    let tool = |name| format!("tools.gitea.org.main.issue.{name}");
    let describe = "return Promise.all(['issueListIssues', 'issueAddLabel', 'issueEditIssue'].map(async (query) => {
        const { path } = (await tools.search({ namespace: 'gitea', query, limit: 1 })).items[0];
        return [path, (await tools.describe.tool({ path })).inputTypeScript];
    }))";
    meter.text("execute", json!({ "code": describe })).await;
    let scripts = scripts(
        "second",
        &format!("(await {}({{ ...repo, page, limit: 50 }})).data", tool("issueListIssues")),
        &format!("{}({{ ...repo, index, body: {{ labels: ['bug'] }} }})", tool("issueAddLabel")),
        &format!("{}({{ ...repo, index, body: {{ state: 'closed' }} }})", tool("issueEditIssue")),
    );
    meter.text("execute", json!({ "code": scripts[0] })).await;
    // It pauses at each write, until the owner has said yes to that one.
    let mut reply = meter.text("execute", json!({ "code": scripts[1] })).await;
    while let Some(id) = reply.lines().find_map(|line| line.strip_prefix("executionId: ")).map(str::to_owned) {
        meter.presses += 1;
        reply = meter.text("resume", json!({ "executionId": id, "action": "accept" })).await;
    }
    assert_eq!(triaged(gitea, &repository).await, [50, 56], "{reply}");
    meter
}

/// Executor reads no Swagger 2, so it gets the three operations of Gitea's document in OpenAPI 3.
async fn document(gitea: &Gitea) -> Value {
    let swagger = http().get(format!("{}/swagger.v1.json", gitea.url)).send().await.unwrap().text().await.unwrap();
    let swagger: Value = serde_json::from_str(&swagger.replace("#/definitions/", "#/components/schemas/")).unwrap();
    let mut paths = json!({});
    for (path, method) in [("", "get"), ("/{index}/labels", "post"), ("/{index}", "patch")] {
        let path = format!("/repos/{{owner}}/{{repo}}/issues{path}");
        let old = &swagger["paths"][&path][method];
        let mut new = json!({ "operationId": old["operationId"], "summary": old["summary"], "tags": old["tags"] });
        new["responses"] = json!({ "200": { "description": "Done." } });
        let mut parameters = Vec::new();
        for it in old["parameters"].as_array().unwrap() {
            match it["in"] == "body" {
                true => new["requestBody"] = json!({ "content": { "application/json": { "schema": it["schema"] } } }),
                false => parameters.push(json!({
                    "name": it["name"], "in": it["in"], "required": it["required"] == true, "schema": { "type": it["type"] },
                })),
            }
        }
        new["parameters"] = parameters.into();
        paths[path][method] = new;
    }
    let servers = json!([{ "url": gitea.api_url() }]);
    let components = json!({ "schemas": swagger["definitions"] });
    json!({ "openapi": "3.0.3", "info": swagger["info"], "servers": servers, "paths": paths, "components": components })
}

/// One script gives the model every title to read, and the other makes the writes that the model chose.
fn scripts(repo: &str, list: &str, label: &str, close: &str) -> [String; 2] {
    let start = format!("const repo = {{ owner: '{}', repo: '{repo}' }};", Gitea::USER);
    let chosen = |word| json!((1..=200).filter(|n| title(*n).starts_with(word)).collect::<Vec<_>>());
    [
        format!(
            "{start} const all = [];
            for (let page = 1; page <= 4; page++) all.push(...{list});
            return all.map((issue) => `${{issue.number}} ${{issue.title}}`);"
        ),
        format!(
            "{start} for (const index of {}) await {label};
            for (const index of {}) await {close};",
            chosen("Crash"),
            chosen("Question")
        ),
    ]
}

fn title(number: usize) -> String {
    match number % 4 {
        0 => format!("Crash on saving a file with {number} pages"),
        _ if number % 4 == 1 || (number % 4 == 2 && number < 24) => {
            format!("Question about the setting number {number}")
        }
        _ => format!("Add an export to the format number {number}"),
    }
}

async fn fill(gitea: &Gitea, name: &str) -> String {
    let repository = gitea.repository(name).await;
    gitea.post(&format!("{repository}/labels"), json!({ "name": "bug", "color": "#ee0701" })).await;
    for number in 1..=200 {
        let issue = json!({ "title": title(number), "body": "It would help a lot to have this looked at. ".repeat(5) });
        gitea.post(&format!("{repository}/issues"), issue).await;
    }
    repository
}

/// How many issues have the label, and how many are closed.
async fn triaged(gitea: &Gitea, repository: &str) -> [usize; 2] {
    let mut counts = [0; 2];
    for (count, filter) in counts.iter_mut().zip(["labels=bug", "state=closed"]) {
        for page in 1..=3 {
            let issues = gitea.get(&format!("{repository}/issues?{filter}&limit=50&page={page}")).await;
            *count += issues.as_array().unwrap().len();
        }
    }
    counts
}

impl Meter {
    async fn of(agent: &Agent) -> Self {
        Self { mcp: agent.connect().await, calls: 0, bytes: 0, presses: 0, writes_seen: 0 }
    }

    /// Counts every text block of a call's result, and gives the first.
    async fn text(&mut self, tool: &str, arguments: Value) -> String {
        let response = self.mcp.start(tool, arguments).response().await;
        assert_ne!(response["result"]["isError"], true, "{response}");
        let blocks: Vec<_> =
            response["result"]["content"].as_array().unwrap().iter().map(|it| text(&it["text"])).collect();
        self.calls += 1;
        self.bytes += blocks.concat().len();
        blocks[0].clone()
    }

    async fn json(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.text(tool, arguments).await).unwrap()
    }
}
