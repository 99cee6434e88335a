//! Revision 2026-07-28, where a card is an input request and its state is sealed.

use super::*;

async fn send(agent: &Agent, params: &Value) -> Value {
    let request = stateless(&agent.mcp_url, &agent.token, "tools/call", params.clone(), true);
    request.send().await.unwrap().json().await.unwrap()
}

/// Makes a call that has to get a card, and gives the retry that brings `action`.
async fn card(agent: &Agent, mut params: Value, action: &str) -> Value {
    let result = send(agent, &params).await["result"].take();
    assert_eq!(result["resultType"], "input_required", "{result}");
    let (key, request) = result["inputRequests"].as_object().unwrap().iter().next().unwrap();
    assert!(request["method"] == "elicitation/create" && text(&request["params"]["message"]).contains(" asks to "));
    if action == "accept" {
        tokio::time::sleep(std::time::Duration::from_millis(1010)).await;
    }
    params["requestState"] = result["requestState"].clone();
    params["inputResponses"] = json!({ key: { "action": action, "content": {} } });
    params
}

fn create() -> Value {
    json!({ "name": "acme__create", "arguments": { "item": "tea" } })
}

#[tokio::test]
async fn an_accept_runs_the_call_also_after_a_restart() {
    let mut shop = Shop::open().await;
    let retry = card(&shop.agent, create(), "accept").await;
    shop.server.restart().await;
    assert_eq!(first_block(&send(&shop.agent, &retry).await)["method"], "POST");
    let settlement = shop.server.list("/asks").await[0]["settlement"].clone();
    assert_eq!((&settlement["channel"], &settlement["callWaiting"]), (&json!("hermes"), &json!(true)));
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
async fn no_answer_gives_the_link_at_once_and_a_considered_decline_is_a_no() {
    let shop = Shop::on(Server::builder().waiting()).await;
    let cancelled = send(&shop.agent, &card(&shop.agent, create(), "cancel").await).await;
    assert_eq!(first_block(&cancelled)["status"], "awaiting_approval");

    let dry_run = json!({ "name": "run_tool", "arguments": { "name": "acme__delete", "dryRun": true } });
    let retries = [card(&shop.agent, create(), "decline").await, card(&shop.agent, dry_run, "decline").await];
    think().await;
    for retry in retries {
        assert_eq!(first_block(&send(&shop.agent, &retry).await)["status"], "declined");
    }
    assert!(shop.server.open_asks().await.is_empty() && shop.vendor.writes().is_empty());
}

#[tokio::test]
async fn state_is_good_only_for_its_own_agent_and_call() {
    let shop = Shop::open().await;
    let retry = card(&shop.agent, create(), "accept").await;
    let changed = |field: &str, value: Value| {
        let mut changed = retry.clone();
        changed[field] = value;
        changed
    };
    let other = shop.server.agent("hermes").await;
    for (agent, params) in [
        (&other, retry.clone()),
        (&shop.agent, changed("name", json!("acme__delete"))),
        (&shop.agent, changed("arguments", json!({ "item": "gold" }))),
        (&shop.agent, changed("requestState", json!(format!("AAAA{}", text(&retry["requestState"]))))),
    ] {
        assert_eq!(send(agent, &params).await["error"]["code"], -32602);
    }
    let mut stateless_reply = retry.clone();
    stateless_reply.as_object_mut().unwrap().remove("requestState");
    for unanswered in [stateless_reply, changed("inputResponses", json!({}))] {
        assert_eq!(send(&shop.agent, &unanswered).await["result"]["resultType"], "input_required");
    }
    shop.set_cards("off").await;
    assert_eq!(first_block(&send(&shop.agent, &retry).await)["status"], "awaiting_approval");
    assert!(shop.vendor.writes().is_empty());
}

#[tokio::test]
async fn a_replayed_accept_buys_no_second_call_under_ask_every_time() {
    let shop = Shop::open().await;
    let switch = format!("/agents/{}/approvals/acme__create/ask-every-time", shop.agent.id);
    shop.server.put(&switch, json!({ "on": true })).await.ok();
    let retry = card(&shop.agent, create(), "accept").await;
    assert_eq!(first_block(&send(&shop.agent, &retry).await)["method"], "POST");
    assert_eq!(first_block(&send(&shop.agent, &retry).await)["method"], "POST");
    let again = send(&shop.agent, &create()).await;
    assert!(again["result"]["inputRequests"].to_string().contains("for this call only"), "{again}");
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
async fn a_subscription_hears_of_a_changed_working_set() {
    let shop = Shop::open().await;
    let params = json!({ "notifications": { "toolsListChanged": true } });
    let listen = stateless(&shop.agent.mcp_url, &shop.agent.token, "subscriptions/listen", params, false);
    let mut events = Events::of(listen.send().await.unwrap());
    assert_eq!(events.next().await.unwrap().1["method"], "notifications/subscriptions/acknowledged");
    send(&shop.agent, &json!({ "name": "demote", "arguments": { "name": "acme__list" } })).await;
    assert_eq!(events.next().await.unwrap().1["method"], "notifications/tools/list_changed");
}
