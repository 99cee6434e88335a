//! Imported operations of every method, against a real Gitea.

use std::collections::{BTreeMap, BTreeSet};

use crate::acquire::run_approved;
use crate::support::*;

/// Each step: an operation, its input beyond `owner` and `repo`, a JSON pointer and the value there. That is looked
/// for in the tool's result, or, if a path follows, in what Gitea answers there. `~` is the repository's path.
const STEPS: &str = r##"[
    ["userGetCurrent", {}, "/login", "owner"],
    ["createCurrentUserRepo", {"name": "notes", "auto_init": true, "default_branch": "main"}, "/empty", false, "~"],
    ["repoGet", {}, "/full_name", "owner/notes"],
    ["repoEdit", {"description": "Ünïcode & more"}, "/description", "Ünïcode & more", "~"],
    ["repoSearch", {"q": "notes", "limit": 1, "private": true}, "/data/0/name", "notes"],
    ["repoUpdateTopics", {"topics": ["one"]}, "/topics", ["one"], "~/topics"],
    ["repoAddTopic", {"topic": "two"}, "/topics", ["one", "two"], "~/topics"],
    ["repoDeleteTopic", {"topic": "one"}, "/topics", ["two"], "~/topics"],
    ["issueCreateLabel", {"name": "needs review", "color": "#ff0000"}, "/0/color", "ff0000", "~/labels"],
    ["issueEditLabel", {"id": 1, "color": "#00ff00"}, "/0/color", "00ff00", "~/labels"],
    ["issueCreateMilestone", {"title": "v1"}, "/0/title", "v1", "~/milestones"],
    ["issueEditMilestone", {"id": "v1", "description": "First"}, "/0/description", "First", "~/milestones"],
    ["issueCreateIssue", {"title": "A bug", "body": "Text", "milestone": 1}, "/milestone/title", "v1", "~/issues/1"],
    ["issueAddLabel", {"index": 1, "labels": [1]}, "/0/name", "needs review", "~/issues/1/labels"],
    ["issueListIssues", {"labels": "needs review", "state": "open"}, "/0/title", "A bug"],
    ["issueClearLabels", {"index": 1}, "", [], "~/issues/1/labels"],
    ["issueReplaceLabels", {"index": 1, "labels": ["needs review"]}, "/0/id", 1, "~/issues/1/labels"],
    ["issueDeleteLabel", {"id": 1}, "", [], "~/labels"],
    ["issueCreateComment", {"index": 1, "body": "Hello"}, "/0/body", "Hello", "~/issues/1/comments"],
    ["issueGetComments", {"index": 1, "since": "2020-01-01T00:00:00+02:00"}, "/0/body", "Hello"],
    ["issuePostIssueReaction", {"index": 1, "content": "+1"}, "/0/content", "+1", "~/issues/1/reactions"],
    ["issueDeleteIssueReaction", {"index": 1, "content": "+1"}, "", null, "~/issues/1/reactions"],
    ["issueCreateIssueAttachment", {"index": 1, "attachment": {"filename": "a.txt", "text": "12345"}}, "/0/size", 5, "~/issues/1/assets"],
    ["issueEditIssue", {"index": 1, "state": "closed"}, "/state", "closed", "~/issues/1"],
    ["issueDelete", {"index": 1}, "", [], "~/issues?state=all"],
    ["repoCreateBranch", {"new_branch_name": "topic/a"}, "/name", "topic/a", "~/branches/topic/a"],
    ["repoGetBranch", {"branch": "topic/a"}, "/name", "topic/a"],
    ["repoCreateFile", {"filepath": "docs/a b.txt", "content": "aGk=", "branch": "topic/a"}, "/size", 2, "~/contents/docs/a b.txt?ref=topic/a"],
    ["repoGetRawFile", {"filepath": "docs/a b.txt", "ref": "topic/a"}, "", "hi"],
    ["repoCreatePullRequest", {"title": "Add a", "head": "topic/a", "base": "main"}, "/0/title", "Add a", "~/pulls"],
    ["repoEditPullRequest", {"index": 2, "title": "Add b"}, "/0/title", "Add b", "~/pulls"],
    ["repoCreateRelease", {"tag_name": "v1.0", "target_commitish": "main"}, "/0/tag_name", "v1.0", "~/releases"],
    ["repoCreateReleaseAttachment", {"id": 1, "attachment": {"filename": "b.zip", "base64": "AP+A"}}, "/0/assets/0/size", 3, "~/releases"],
    ["repoDeleteReleaseByTag", {"tag": "v1.0"}, "", [], "~/releases"],
    ["userCurrentPutStar", {}, "/stars_count", 1, "~"],
    ["userCurrentDeleteStar", {}, "/stars_count", 0, "~"],
    ["renderMarkdownRaw", {"body": "*a*"}, "", "<p dir=\"auto\"><em>a</em></p>\n"],
    ["notifyGetList", {"status_types": ["unread", "pinned"]}, "", []],
    ["orgCreate", {"username": "team"}, "/0/name", "team", "/orgs"],
    ["repoDelete", {}, "", [], "/user/repos"]
]"##;

#[tokio::test]
#[ignore = "needs Gitea"]
async fn imported_operations_of_every_method_work_against_gitea() {
    let (server, gitea) = tokio::join!(Server::start(), Gitea::start());
    let mcp = server.agent("other").await.connect().await;
    let connection = gitea.connect(&server).await;
    let steps: Vec<Value> = serde_json::from_str(STEPS).unwrap();
    let operations: Vec<_> = steps.iter().map(|step| &step[0]).collect();
    let import = json!({ "connectionId": connection.id, "url": "/swagger.v1.json", "operations": operations });
    let imported = server.post("/imports", import).await.ok();
    assert_eq!(imported["skipped"], json!([]));

    for (step, tool) in steps.iter().zip(imported["tools"].as_array().unwrap()) {
        let mut input = step[1].clone();
        if tool["inputSchema"]["properties"].get("repo").is_some() {
            (input["owner"], input["repo"]) = (json!(Gitea::USER), json!("notes"));
        }
        let result = run_approved(&server, &mcp, &text(&tool["tool"]), input).await.value();
        let held = match step[4].as_str() {
            Some(path) => gitea.get(&path.replace('~', "/repos/owner/notes")).await,
            None => result,
        };
        assert_eq!(held.pointer(&text(&step[2])), Some(&step[3]), "{} left {held}", step[0]);
    }

    let mut tools_by_method: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for run in server.list("/activity?kind=run&limit=1000").await.iter().filter(|run| run["dryRun"] == false) {
        tools_by_method.entry(text(&run["requests"][0]["method"])).or_default().insert(text(&run["tool"]));
    }
    let counts: Vec<_> = tools_by_method.iter().map(|(method, tools)| (method.as_str(), tools.len())).collect();
    println!("{} operations: {counts:?}", steps.len());
    assert_eq!(tools_by_method.keys().collect::<Vec<_>>(), ["DELETE", "GET", "PATCH", "POST", "PUT"]);
    assert!(counts.iter().map(|(_, count)| count).sum::<usize>() >= 30);
}
