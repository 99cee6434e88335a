use super::*;

#[tokio::test]
#[ignore = "needs Hermes and Gitea"]
async fn a_read_asks_nobody_and_each_allow_button_holds() {
    let site = Site::start(Server::builder()).await;
    site.gitea.post(&site.issues, titled("Already there")).await;
    for button in ["once", "session", "always"] {
        let chat = Driver::hermes(&site.agent("hermes").await, button)
            .call("gitea__list_issues", json!({}))
            .call(CREATE, titled(&format!("{button} 1")))
            .call(CREATE, titled(&format!("{button} 2")))
            .arguments(&["--press-after", "1.2"])
            .run()
            .await;
        assert!(chat.results[0].contains("Already there"), "{chat:?}");
        assert_eq!(chat.cards.len(), 1, "only the first write asks: {chat:?}");
        assert!(chat.cards[0].contains(CREATE) && chat.cards[0].contains(&format!("{button} 1")), "{}", chat.cards[0]);
        assert!(chat.results[2].contains(&format!("{button} 2")), "{chat:?}");
    }
    let all = ["Already there", "always 1", "always 2", "once 1", "once 2", "session 1", "session 2"];
    assert_eq!(site.titles().await, all);
}

#[tokio::test]
#[ignore = "needs Hermes and Gitea"]
async fn deny_holds_until_it_is_withdrawn() {
    let site = Site::start(Server::builder()).await;
    let agent = site.agent("hermes").await;
    let chat = Driver::hermes(&agent, "deny").call(CREATE, titled("One")).call(CREATE, titled("Two")).run().await;
    assert_eq!(chat.cards.len(), 1, "{chat:?}");
    assert!(chat.results.iter().all(|result| result.contains("declined")), "{chat:?}");
    assert_eq!(site.titles().await, [""; 0]);

    site.server.delete(&format!("/agents/{}/approvals/{CREATE}", agent.id)).await.ok();
    let chat = Driver::hermes(&agent, "once").call(CREATE, titled("Three")).run().await;
    assert_eq!(chat.cards.len(), 1, "{chat:?}");
    assert_eq!(site.titles().await, ["Three"]);
}

#[tokio::test]
#[ignore = "needs Hermes and Gitea"]
async fn a_late_allow_sends_what_its_own_card_showed() {
    let site = Site::start(Server::builder().env("GRAFT_CARD_WAIT_SECONDS", 2)).await;
    let agent = site.agent("hermes").await;
    let without_cards = agent.connect().await;
    let earlier = without_cards.call(CREATE, titled("Earlier")).await.awaiting();

    let hermes = Driver::hermes(&agent, "once").call(CREATE, titled("On the card")).arguments(&["--press-after", "6"]);
    let call_while_the_card_is_up = async {
        eventually("the card's ask", async || site.open_asks_of(&agent).await.get(1).cloned()).await;
        without_cards.call(CREATE, titled("Later")).await.awaiting()
    };
    let (chat, later) = tokio::join!(hermes.run(), call_while_the_card_is_up);
    assert!(chat.cards.len() == 1 && chat.cards[0].contains("On the card"), "{chat:?}");
    assert!(chat.results[0].contains("awaiting_approval"), "the wait ended before the press: {chat:?}");

    assert_eq!(site.first_titles().await, ["On the card"]);
    assert_eq!(site.open_asks_of(&agent).await, [earlier.id, later.id]);
}

#[tokio::test]
#[ignore = "needs Hermes and Gitea"]
async fn a_destructive_tool_asks_once() {
    let site = Site::start(Server::builder()).await;
    for title in ["One", "Two", "Three"] {
        site.gitea.post(&site.issues, titled(title)).await;
    }
    let chat = Driver::hermes(&site.agent("hermes").await, "once")
        .call("gitea__delete_issue", json!({ "number": 1 }))
        .call("gitea__delete_issue", json!({ "number": 2 }))
        .run()
        .await;
    assert_eq!(chat.cards.len(), 1, "{chat:?}");
    assert!(chat.cards[0].to_lowercase().contains("destructive"), "{}", chat.cards[0]);
    assert_eq!(site.titles().await, ["Three"]);
}

#[tokio::test]
#[ignore = "needs Hermes and Gitea"]
async fn with_nobody_there_the_call_ends_with_a_link_and_records_nothing() {
    let site = Site::start(Server::builder()).await;
    for (press, cards) in [("noninteractive", 0), ("timeout", 1)] {
        let agent = site.agent("hermes").await;
        let chat =
            Driver::hermes(&agent, press).call(CREATE, titled("One")).arguments(&["--card-timeout", "4"]).run().await;
        assert_eq!(chat.cards.len(), cards, "{chat:?}");
        assert!(chat.results[0].contains("awaiting_approval"), "{chat:?}");

        let ask = site.server.next_ask().await;
        assert!(chat.link().starts_with(&format!("{}/pending/{ask}?t=", site.server.url)), "{chat:?}");
        assert_eq!(
            agent.connect().await.call(CREATE, titled("One")).await.awaiting().id,
            ask,
            "neither a yes nor a no"
        );
    }
    assert_eq!(site.titles().await, [""; 0]);
}
