//! From nothing to a real Gitea's issues.

use super::*;

#[tokio::test]
#[ignore = "needs Gitea"]
async fn three_calls_and_one_ask_lead_to_a_list_of_issues() {
    let (server, gitea) = tokio::join!(Server::builder().waiting().start(), Gitea::start());
    let repository = gitea.repository("garden").await;
    gitea.post(&format!("{repository}/issues"), json!({ "title": "A leak" })).await;
    let mcp = server.agent("other").await.connect().await;

    let mut request = mcp.start("request_connection", json!({ "vendor": "gitea", "primaryHost": gitea.url }));
    let answer = json!({ "allow": true, "approveBuild": true, "secrets": { "token": gitea.token } });
    server.answer_with(&server.next_ask().await, answer).await.ok();
    assert!(request.outcome().await.note.unwrap().contains("find_tool"));

    let found = find(&mcp, "list the issues of a repository").await;
    println!("{} bytes: {} {:?}", found.json.to_string().len(), found.json, found.note);
    let hit = &found.json["tools"][0];
    assert_eq!(hit["inputSchema"]["required"], json!(["owner", "repo"]));
    let input = json!({ "owner": Gitea::USER, "repo": "garden" });
    let issues = mcp.call("run_tool", json!({ "vendor": "gitea", "name": hit["tool"], "input": input })).await.value();
    assert_eq!(issues[0]["title"], "A leak");
    assert_eq!(server.list("/asks").await.len(), 1);

    let triage = find(&mcp, "list the open issues of a repository, add labels to an issue and close it").await;
    println!("{} bytes: {} {:?}", triage.json.to_string().len(), triage.json, triage.note);
    let names: Vec<_> = (0..3).map(|at| text(&triage.json["tools"][at]["tool"])).collect();
    assert_eq!(names, ["gitea__issue_list_issues", "gitea__issue_add_label", "gitea__issue_edit_issue"]);
}
