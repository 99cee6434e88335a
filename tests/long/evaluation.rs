//! How well a real model acquires tools: ten goals against a real Gitea, scored by what Gitea then holds.
//!
//! Set the `GRAFT_MODEL_*` variables as for a server, then run `.ci/long evaluation`.
//! `GRAFT_TEST_GOAL_SECONDS` (600) bounds each goal.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::acquire::run_approved;
use crate::support::*;

/// Each goal: its words, the input beyond `owner` and `repo`, a JSON pointer and the value there, and the path
/// under the repository where Gitea must hold it. Without a path, the tool's result must contain the value.
const GOALS: &str = r##"[
    ["List the issues of a repository", {}, "", "Seeded issue"],
    ["Create an issue in a repository", {"title": "New"}, "/0/title", "New", "/issues"],
    ["Add a comment to an issue", {"index": 1, "body": "Hello"}, "/0/body", "Hello", "/issues/1/comments"],
    ["Close an issue", {"index": 1}, "/state", "closed", "/issues/1"],
    ["Create a label in a repository", {"name": "bug", "color": "#ff0000"}, "/0/name", "bug", "/labels"],
    ["Create a milestone", {"title": "v1"}, "/0/title", "v1", "/milestones"],
    ["Star a repository", {}, "/stars_count", 1, ""],
    ["Create a branch", {"new_branch_name": "topic"}, "/1/name", "topic", "/branches"],
    ["Create a file in a repository from plain text", {"filepath": "a.txt", "text": "hi"}, "/1/size", 2, "/contents"],
    ["Delete an issue", {"index": 1}, "", [], "/issues?state=all"]
]"##;

#[tokio::test]
#[ignore = "needs Gitea, and a model in GRAFT_MODEL_*"]
async fn a_real_model_is_scored_on_ten_gitea_goals() {
    let settings =
        std::env::vars().filter(|(name, _)| name.starts_with("GRAFT_MODEL_") || name == "GRAFT_UPSTREAM_PROXY");
    let builder = settings.fold(Server::builder(), |builder, (name, value)| builder.env(&name, value));
    let limit = Duration::from_secs(std::env::var("GRAFT_TEST_GOAL_SECONDS").map_or(600, |text| text.parse().unwrap()));
    score(builder, limit).await;
}

/// Shows that each goal can be met, so that a miss is the model's.
#[tokio::test]
#[ignore = "needs Gitea"]
async fn right_answers_meet_every_goal() {
    let answers = [
        ("GET", "repos/$/issues", "undefined"),
        ("POST", "repos/$/issues", "{ title: input.title }"),
        ("POST", "repos/$/issues/${input.index}/comments", "{ body: input.body }"),
        ("PATCH", "repos/$/issues/${input.index}", "{ state: 'closed' }"),
        ("POST", "repos/$/labels", "{ name: input.name, color: input.color }"),
        ("POST", "repos/$/milestones", "{ title: input.title }"),
        ("PUT", "user/starred/$/", "undefined"),
        ("POST", "repos/$/branches", "{ new_branch_name: input.new_branch_name }"),
        ("POST", "repos/$/contents/${input.filepath}", "{ content: btoa(input.text) }"),
        ("DELETE", "repos/$/issues/${input.index}", "undefined"),
    ];
    let model = Vendor::start().await;
    let asked = AtomicUsize::new(0);
    model.on("POST", "/v1/chat/completions", move |_| {
        let number = asked.fetch_add(1, Ordering::SeqCst);
        let (method, path, body) = answers[number];
        let path = path.replace("$/", "${input.owner}/${input.repo}/");
        let init = format!(
            "method: '{method}', headers: {{ 'content-type': 'application/json' }}, body: JSON.stringify({body})"
        );
        let source = format!(
            "export default (input: Input, ctx: Context) => ctx.fetch(`/{}`, {{ {init} }});",
            path.trim_end_matches('/')
        );
        let header = json!({
            "name": format!("goal_{number}"), "description": "Meets a goal.", "inputSchema": { "type": "object" },
            "testInput": { "owner": Gitea::USER, "repo": "goal0", "index": 1, "filepath": "a", "text": "a" },
        });
        let message =
            json!({ "role": "assistant", "content": format!("```json\n{header}\n```\n```ts\n{source}\n```") });
        axum::Json(json!({ "model": "scripted", "choices": [{ "message": message, "finish_reason": "stop" }] }))
    });
    let builder = Server::builder()
        .env("GRAFT_MODEL_PROVIDER", "openai")
        .env("GRAFT_MODEL_AUTHORING", "scripted")
        .env("GRAFT_MODEL_BASE_URL", format!("{}/v1", model.url));
    assert_eq!(score(builder, PATIENCE).await, answers.len());
}

/// Prints the table, and gives the number of goals met.
async fn score(builder: ServerBuilder, limit: Duration) -> usize {
    let (server, gitea) = tokio::join!(builder.start(), Gitea::start());
    let agent = server.agent("other").await;
    let connection = gitea.connect(&server).await;
    server.approve_build(&agent, &connection).await;
    let mcp = agent.connect().await;

    let goals: Vec<Value> = serde_json::from_str(GOALS).unwrap();
    let mut met = 0;
    let mut tokens = 0;
    println!("| goal | outcome | attempts | tokens | seconds |\n|---|---|---|---|---|");
    for (number, goal) in goals.iter().enumerate() {
        let repo = format!("goal{number}");
        let started = Instant::now();
        let repository = format!("/repos/{}/{repo}", Gitea::USER);
        gitea.post("/user/repos", json!({ "name": repo, "auto_init": true, "default_branch": "main" })).await;
        gitea.post(&format!("{repository}/issues"), json!({ "title": "Seeded issue" })).await;
        let mut input = json!({ "owner": Gitea::USER, "repo": repo });
        input.as_object_mut().unwrap().extend(goal[1].as_object().unwrap().clone());
        let holds = async |result: &Value| match goal[4].as_str() {
            Some(path) => gitea.get(&format!("{repository}{path}")).await.pointer(&text(&goal[2])) == Some(&goal[3]),
            None => result.to_string().contains(&text(&goal[3])),
        };

        let job = acquire(&server, &mcp, &connection, &text(&goal[0]), &input, limit).await;
        assert!(!holds(&Value::Null).await, "a write reached Gitea during the job");
        let outcome = match job["tool"].as_str() {
            Some(tool) => match run_approved(&server, &mcp, tool, input).await {
                run if holds(&run.json).await && !run.is_error => "met".to_owned(),
                run => format!("published, but not met: {:.160}", run.json.to_string()),
            },
            None if job["state"] == "cancelled" => "out of time".to_owned(),
            None => format!("{:.200}", text(&job["report"]).replace('\n', " ")),
        };
        let used = ["input", "output"].iter().map(|kind| job["tokens"][kind].as_u64().unwrap()).sum::<u64>();
        (met, tokens) = (met + usize::from(outcome == "met"), tokens + used);
        println!("| {} | {outcome} | {} | {used} | {} |", text(&goal[0]), job["attempts"], started.elapsed().as_secs());
    }
    println!("\n{met} of {} goals met, with {tokens} tokens", goals.len());
    assert!(tokens > 0, "the model never answered");
    met
}

/// The job once it has ended, or was cancelled at the limit.
async fn acquire(
    owner: &Operator,
    mcp: &Mcp,
    connection: &Connection,
    goal: &str,
    input: &Value,
    limit: Duration,
) -> Value {
    let arguments = json!({
        "connectionId": connection.id,
        "goal": goal,
        "hints": format!("The tool must take exactly this input, which is also fit to test with: {input}"),
        "docsUrl": "/swagger.v1.json",
        "ignoreExisting": true,
    });
    let id = mcp.call("acquire", arguments).await.value()["jobId"].take();
    let path = format!("/jobs/{}", id.as_str().expect("set GRAFT_MODEL_PROVIDER and GRAFT_MODEL_AUTHORING"));
    let ended = async { while mcp.call("acquire_status", json!({ "jobId": id })).await.json["status"] == "running" {} };
    if tokio::time::timeout(limit, ended).await.is_err() {
        owner.post(&format!("{path}/cancel"), json!({})).await;
    }
    owner.get(&path).await.ok()
}
