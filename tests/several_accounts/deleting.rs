//! Deleting a tool, a connection or an agent.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::*;
use crate::console::Session;

/// Three calls of `acme__order`: one whose write is at the vendor, one approved behind it, and one that still asks.
struct Calls {
    running: String,
    queued: String,
    open: String,
    reply: Arc<Semaphore>,
}

impl Calls {
    async fn start(owner: &Owner) -> Self {
        let reply = Arc::new(Semaphore::new(0));
        let gate = Arc::clone(&reply);
        owner.vendor.on_async("POST", "/orders", move |_| {
            let gate = Arc::clone(&gate);
            async move { gate.acquire().await.map(|_| "{}").unwrap() }
        });
        let ask = async |n: u32| owner.mcp.call(ORDER, json!({ "n": n })).await.awaiting().id;
        let calls = Self { running: ask(1).await, queued: ask(2).await, open: ask(3).await, reply };
        let yes = json!({ "allow": true, "once": true, "also": [calls.queued] });
        owner.server.answer_with(&calls.running, yes).await.ok();
        owner.vendor.request_to("/orders").await;
        calls
    }

    /// Lets the vendor answer, and checks what each call's record and page say.
    async fn assert_ended(&self, owner: &Owner, why: &str) {
        self.reply.add_permits(1);
        let sent = eventually("the call to end", async || {
            Some(owner.read("asks", &self.running).await["call"].take()).filter(|call| call["state"] != "running")
        })
        .await;
        assert_eq!(sent["writesSent"], 1);
        let queued = owner.read("asks", &self.queued).await["call"].take();
        assert_eq!((&queued["state"], &queued["withdrawn"]), (&json!("cancelled"), &json!(why)));
        let open = owner.read("asks", &self.open).await;
        assert_eq!((&open["state"], &open["settlement"]["note"]), (&json!("closed"), &json!(why)));
        owner.server.answer_with(&self.open, json!({ "allow": true })).await.problem(409);
        assert_eq!(owner.vendor.writes().len(), 1);

        let session = Session::of(&owner.server).await;
        let cards = [&self.running, &self.queued, &self.open].map(|ask| format!("/pending/{ask}"));
        let run = format!("/activity/{}", text(&sent["activityId"]));
        for path in cards.iter().map(String::as_str).chain([&*run, "/pending", "/activity", "/tools", "/agents"]) {
            assert_eq!(session.get(path).await.status, 200, "{path}");
        }
        let row = owner.read("activity", &text(&sent["activityId"])).await;
        assert_eq!([&row["agentName"], &row["connectionName"], &row["tool"]], ["Helper", "Home", ORDER]);
    }
}

#[tokio::test]
async fn deleting_a_tool_ends_its_calls_and_tells_the_agent_why() {
    let owner = Owner::start().await;
    let calls = Calls::start(&owner).await;
    owner.server.delete(&format!("/tools/{ORDER}")).await.ok();
    calls.assert_ended(&owner, "The tool was deleted.").await;
    owner.collect(&calls.running).await.value();
    let failure = owner.collect(&calls.queued).await.failed("approval_withdrawn");
    assert_eq!(failure["message"], "The tool was deleted. This call was not sent.");
    owner.call(ORDER).await.failed("tool_not_found");
    assert!(!owner.mcp.tool_names().await.contains(&ORDER.to_owned()));
    owner.server.delete(&format!("/tools/{ORDER}")).await.problem(404);
}

#[tokio::test]
async fn deleting_a_connection_ends_its_calls_and_leaves_its_tools_to_the_next() {
    let owner = Owner::start().await;
    let path = format!("/agents/{}", owner.agent.id);
    owner.server.patch(&path, json!({ "scope": [owner.home.id] })).await.ok();
    let calls = Calls::start(&owner).await;
    owner.server.delete(&format!("/connections/{}", owner.home.id)).await.ok();
    calls.assert_ended(&owner, "The connection was deleted.").await;
    assert!(owner.server.list("/connections").await.is_empty());
    assert_eq!(owner.server.get(&path).await.ok()["scope"], json!([]));
    owner.edit(&owner.home, json!({ "secrets": { "token": new_key() } })).await.problem(404);
    owner.call(LIST).await.failed("connection_not_in_scope");

    let next = owner.account("Next").await;
    owner.server.patch(&path, json!({ "scope": [next.id] })).await.ok();
    owner.call(LIST).await.value();
    owner.assert_last_used(&next);
    owner.say_yes(&owner.agent).await;
    owner.mcp.call(ORDER, json!({ "n": 4 })).await.value();
    let republished = owner.server.tool(&next, "list", &module("GET", "/items"), &[]).await;
    assert_eq!((&republished["version"], &republished["connectionId"]), (&json!(2), &json!(next.id)));
}

#[tokio::test]
async fn deleting_an_agent_ends_its_calls_and_its_token() {
    let owner = Owner::start().await;
    let calls = Calls::start(&owner).await;
    let path = format!("/agents/{}", owner.agent.id);
    owner.server.delete(&path).await.ok();
    calls.assert_ended(&owner, "The agent was deleted.").await;
    assert!(owner.server.list("/agents").await.is_empty());
    owner.server.post(&format!("{path}/token"), json!({})).await.problem(404);
    assert_eq!(owner.mcp.post(json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" })).await.status(), 401);

    let (revoked, _) = owner.other_agent("Revoked").await;
    owner.server.post(&format!("/agents/{}/revoke", revoked.id), json!({})).await.ok();
    owner.server.delete(&format!("/agents/{}", revoked.id)).await.ok();
    assert!(owner.server.list("/agents").await.is_empty());
}

#[tokio::test]
async fn a_new_tool_of_a_deleted_name_has_new_numbers_and_no_old_yes() {
    a_name_is_used_again(Server::builder()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn on_postgres_too_a_deleted_name_is_used_again() {
    a_name_is_used_again(Server::builder().postgres()).await;
}

async fn a_name_is_used_again(builder: ServerBuilder) {
    let mut owner = Owner::on(builder).await;
    let person = text(&owner.server.get("/me").await.ok()["id"]);
    for version in 2..=3 {
        owner.say_yes(&owner.agent).await;
        owner.server.delete(&format!("/tools/{ORDER}")).await.ok();
        let source = module("POST", "/orders");
        assert_eq!(owner.server.tool(&owner.home, "order", &source, &[&owner.agent]).await["version"], version);
        assert_eq!(owner.server.list(&format!("/tools/{ORDER}/versions")).await.len(), 1);
        owner.call(ORDER).await.awaiting();
    }
    for version in 1..=3 {
        let file = format!("toolboxes/{person}/tools/acme/order/v{version}/index.ts");
        assert!(owner.server.data_dir().join(&file).exists(), "{file}");
    }

    owner.server.delete(&format!("/connections/{}", owner.home.id)).await.ok();
    owner.server.delete(&format!("/agents/{}", owner.agent.id)).await.ok();
    owner.server.restart().await;
    assert!(owner.server.list("/connections").await.is_empty() && owner.server.list("/agents").await.is_empty());
    assert_eq!(owner.server.list("/activity?kind=ask").await[0]["connectionName"], "Home");
}

#[tokio::test]
async fn a_disabled_persons_email_gets_a_new_and_empty_account() {
    let owner = Owner::start().await;
    let email = "guest@example.com";
    for _ in 0..2 {
        let guest = owner.server.invite(email).await;
        assert!(guest.list("/connections").await.is_empty());
        account(&guest, &owner.vendor, "Theirs").await;
        owner.server.post("/invites", json!({ "email": email })).await.problem(409);
        for person in owner.server.list("/people").await.iter().filter(|person| person["email"] == email) {
            owner.server.post(&format!("/people/{}/disable", text(&person["id"])), json!({})).await.ok();
        }
        guest.get("/me").await.problem(401);
    }
}

#[tokio::test]
async fn the_command_line_moves_and_deletes() {
    let owner = Owner::start().await;
    let work = owner.account("Work").await;
    let graft = async |arguments: &str| {
        let mut command = owner.server.command();
        command.env("GRAFT_URL", &owner.server.url).env("GRAFT_TOKEN", &owner.server.token).args(arguments.split(' '));
        let output = tokio::process::Command::from(command).output().await.unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        json!(String::from_utf8(output.stdout).unwrap())
    };
    graft("tool move acme__list work").await;
    owner.call(LIST).await.value();
    owner.assert_last_used(&work);

    graft("agent create Nightly").await;
    let proposal =
        json!({ "vendor": "acme", "displayName": "Shop", "primaryHost": owner.vendor.url, "scheme": "none" });
    let ask = owner.mcp.call("request_connection", proposal).await.awaiting().id;
    assert_says(&graft(&format!("ask show {ask}")).await, &format!("--connection {}", work.id));
    graft(&format!("ask approve {ask}")).await;
    assert_says(&graft("agent show Nightly").await, "all but Shop");

    for arguments in ["tool delete acme__list", "connection delete Work", "agent delete Helper"] {
        assert_says(&graft(arguments).await, "Deleted");
    }
    assert_eq!(owner.server.list("/tools").await.len(), 1);
    assert_says(&graft("activity --kind run").await, "Helper");
}
