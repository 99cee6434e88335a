//! Codex with approval `never` and full access, which accepts a form that no person has seen.

use super::*;

#[tokio::test]
#[ignore = "needs Codex and Gitea"]
async fn it_gets_the_link_and_records_and_sends_nothing_however_slow_it_is() {
    let site = Site::start(Server::builder()).await;
    for revision in REVISIONS {
        let agent = site.agent("hermes").await;
        let chat = slow_codex(&agent, revision).call(CREATE, titled("One")).call(CREATE, titled("Two")).run().await;
        assert_eq!(chat.json["revisions"], json!([revision]));
        assert_eq!(chat.json["client_names"], json!(["codex-mcp-client"]));
        assert_eq!(chat.json["card_replies"], json!([]));

        let asks = site.open_asks_of(&agent).await;
        assert_eq!(asks.len(), 2, "{chat:?}");
        for (ask, result) in asks.iter().zip(&chat.results) {
            let link = format!("{}/pending/{ask}?t=", site.server.url);
            assert!(result.contains("awaiting_approval") && result.contains(&link), "{result}");
        }
        assert_eq!(site.server.list(&format!("/agents/{}/approvals", agent.id)).await, [Value::Null; 0]);
    }
    assert_eq!(site.titles().await, [""; 0]);
}

/// It shows that the test above holds because of the name: Codex does accept, and the delay outlasts the time limit.
#[tokio::test]
#[ignore = "needs Codex and Gitea"]
async fn under_another_name_its_slow_accept_would_pass_for_a_persons() {
    let site = Site::start(Server::builder()).await;
    for revision in REVISIONS {
        let renamed = slow_codex(&site.agent("hermes").await, revision).arguments(&["--client-name", "another"]);
        let chat = renamed.call(CREATE, titled(revision)).run().await;
        assert_eq!(chat.json["revisions"], json!([revision]));
        assert_eq!(chat.json["card_replies"], json!(["accept"]));
    }
    assert_eq!(site.titles().await, REVISIONS);
}

/// Codex on this revision of MCP. Its reply to a card takes as long as a person's could.
fn slow_codex(agent: &Agent, revision: &str) -> Driver {
    let config = json!({ "features": { "mcp_2026_07_28": revision == "2026-07-28" } });
    Driver::codex(agent).arguments(&["--reply-delay", "2.5", "--config", &config.to_string()])
}

/// Codex speaks the first by default, and the second behind a feature flag.
const REVISIONS: [&str; 2] = ["2025-06-18", "2026-07-28"];
