//! Pipedream Connect, against a stand-in. The live service is never called.

mod stand_in;

use std::process::Command;

use graft_proxy::{HostRules, PipedreamConfig, Proposal, Proxy, ProxyConfig};
use graft_storage::Clock;

use self::stand_in::{ACCESS_TOKEN, CLIENT_ID, CLIENT_SECRET, PROJECT, StandIn};
use super::*;

async fn desk_with(pipedream: &StandIn, builder: ServerBuilder) -> (Desk, Value) {
    let builder = builder
        .env("GRAFT_PIPEDREAM_CLIENT_ID", CLIENT_ID)
        .env("GRAFT_PIPEDREAM_CLIENT_SECRET", CLIENT_SECRET)
        .env("GRAFT_PIPEDREAM_PROJECT_ID", PROJECT)
        .env("GRAFT_PIPEDREAM_ENVIRONMENT", "development")
        .env("GRAFT_PIPEDREAM_API_URL", pipedream.url());
    let desk = Desk::on(builder).await;
    desk.server.secret(ACCESS_TOKEN);
    let proposal = desk.proposal(json!({ "primaryHost": format!("https://{}/v1", pipedream.host) }));
    (desk, proposal)
}

/// Presses the card's button and follows it through Pipedream and back. `outcome` is `allow`, `deny`, or `pretend`
/// for a return that claims success with no account made.
async fn sign_in(desk: &Desk, ask: &str, outcome: &str) {
    let link = desk.post(&format!("/pending/{ask}/connect"), &[]).await;
    let finish = desk.page(link.header("location")).await.header("location").replace("connect.html", "finish");
    let back = Page::of(http().get(format!("{finish}&outcome={outcome}"))).await;
    assert_eq!(desk.page(back.header("location")).await.header("location"), format!("/pending/{ask}"));
}

fn account_ids(pipedream: &StandIn) -> Vec<Value> {
    pipedream.records().accounts.iter().map(|account| account["id"].clone()).collect()
}

#[tokio::test]
async fn an_account_is_confirmed_relayed_through_replaced_and_deleted() {
    let pipedream = StandIn::start().await;
    let (desk, proposal) = desk_with(&pipedream, Server::builder()).await;
    let ask = desk.request(proposal.clone()).await.awaiting().id;
    let card = format!("/pending/{ask}");
    sign_in(&desk, &ask, "deny").await;
    desk.page(&card).await.says(200, &["via pipedream", "failed or was cancelled"]);
    sign_in(&desk, &ask, "pretend").await;
    desk.page(&card).await.says(200, &["no newly connected account"]);
    sign_in(&desk, &ask, "allow").await;
    let id = connected(desk.request(proposal.clone()).await);

    let source = r#"export default async (_: Input, ctx: Context) => ctx.fetch("/notes?q=a%2Fb~", {
        method: "POST", body: "{}", headers: { "content-type": "application/json", "x-trace": "7", date: "today" } });"#;
    let connection = Connection { id: id.clone(), vendor: "acme".to_owned(), key: String::new() };
    desk.server.tool(&connection, "note", source, &[&desk.agent]).await;
    let run = desk.call("acme__note").await.awaiting();
    assert!(pipedream.records().relayed.is_empty(), "the card's dry run sent the write");
    desk.server.answer(&run.id, true).await;
    let sent = desk.call("acme__note").await.value();
    assert_eq!(sent["url"], format!("https://{}/v1/notes?q=a%2Fb~", pipedream.host));
    assert_eq!((&sent["headers"]["x-trace"], &sent["body"]), (&json!("7"), &json!("{}")));

    desk.tool(&id, "slow", "POST", "/slow").await;
    desk.server.answer(&desk.call("acme__slow").await.awaiting().id, true).await;
    desk.call("acme__slow").await.failed("outcome_unknown");
    assert_eq!(pipedream.records().relayed.len(), 2);

    let first = account_ids(&pipedream);
    let ask = desk.mcp.call("request_credential", json!({ "connectionId": id })).await.awaiting().id;
    sign_in(&desk, &ask, "allow").await;
    assert_eq!(desk.ask(&ask).await["state"], "approved");
    let second = account_ids(&pipedream);
    assert!(second.len() == 1 && second != first, "{second:?}");
    desk.call("acme__note").await.value();

    desk.revoke(&id).await;
    eventually("the account to be deleted", async || account_ids(&pipedream).is_empty().then_some(())).await;
}

#[tokio::test]
async fn changing_to_ones_own_key_deletes_the_account() {
    let pipedream = StandIn::start().await;
    let (desk, proposal) = desk_with(&pipedream, Server::builder()).await;
    sign_in(&desk, &desk.request(proposal.clone()).await.awaiting().id, "allow").await;
    let path = format!("/connections/{}", connected(desk.request(proposal).await));
    assert_eq!(account_ids(&pipedream).len(), 1);

    desk.server.patch(&path, json!({ "scheme": "bearer", "secrets": { "token": desk.secret() } })).await.ok();
    eventually("the account to be deleted", async || account_ids(&pipedream).is_empty().then_some(())).await;
}

#[tokio::test]
async fn only_an_app_that_covers_every_host_is_offered() {
    let pipedream = StandIn::start().await;
    let rules =
        HostRules::new("127.0.0.1", "127.0.0.1:1".parse().unwrap(), &"http://127.0.0.1:1".parse().unwrap()).unwrap();
    let config = PipedreamConfig {
        client_id: CLIENT_ID.to_owned(),
        client_secret: CLIENT_SECRET.into(),
        project_id: PROJECT.to_owned(),
        environment: "development".to_owned(),
        api_url: pipedream.url().parse().ok(),
    };
    let proxy =
        Proxy::new(ProxyConfig { rules, upstream: None, pipedream: Some(config), clock: Clock::system().into() })
            .unwrap();
    // These hosts are compared with the app's list, and never looked up.
    let own = format!("https://{}", pipedream.host);
    for (vendor, host, other, scheme, app) in [
        ("acme", own.as_str(), "", "bearer", Some("acme")),
        ("google", "gmail.googleapis.com", "www.googleapis.com", "bearer", Some("gmail")),
        ("gmail", "gmail.googleapis.com", "mail.example", "bearer", None),
        ("acme", &own, "", "none", None),
        ("shop", &own, "", "bearer", None),
        ("bare", &own, "", "bearer", None),
        ("unknown", &own, "", "bearer", None),
    ] {
        let proposal = json!({ "vendor": vendor, "primaryHost": host, "hosts": other, "scheme": scheme });
        let setup = Proposal::from_json(&proposal).unwrap().check(proxy.rules()).unwrap();
        assert_eq!(proxy.pipedream_app(&setup).await.as_deref(), app, "{proposal}");
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_closed_popup_leaves_the_card_open_with_the_reason_and_a_finished_one_settles_it() {
    let pipedream = StandIn::start().await;
    let (desk, proposal) = desk_with(&pipedream, Server::builder().waiting()).await;
    let browser = desk.browser().await;
    let mut call = desk.show_card(&browser, "request_connection", proposal).await;
    browser.click("text=Use your own credential instead").await;
    browser.fill(&input("secrets.token"), "").await;
    browser.run("await page.goBack()").await;

    into_popup(&browser, "Connect through pipedream").await;
    browser.run("await page.close(); state.page = state.console").await;
    browser.run("await page.locator('.answers + *').getByText('window was closed').waitFor()").await;
    browser.look("card-pipedream").await;
    assert_eq!(desk.server.open_asks().await.len(), 1);

    into_popup(&browser, "Connect through pipedream").await;
    leave_popup(&browser, "#deny").await;
    browser.see("failed or was cancelled").await;
    into_popup(&browser, "Connect through pipedream").await;
    leave_popup(&browser, "#allow").await;
    let id = connected(call.outcome().await);
    browser.see("Approved").await;
    assert_eq!(desk.connection(&id).await["scheme"], "pipedream");
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Node and @pipedream/sdk"]
async fn the_official_sdk_works_against_the_stand_in() {
    let pipedream = StandIn::start().await;
    let mut node = Command::new("node");
    node.arg(script("connections/pipedream-sdk.mjs")).arg(peer("npm/connections"));
    let mut sdk = Process::spawn(node.args([&pipedream.url(), PROJECT, CLIENT_ID, CLIENT_SECRET]));
    assert!(sdk.ended().await.success());
    let seen: Value = serde_json::from_str(&sdk.log()).unwrap();
    assert_eq!(seen["app"], "acme");
    assert_eq!((seen["before"].as_array().unwrap().len(), &seen["after"]), (2, &json!([seen["before"][1]])));
    assert_eq!(seen["relayed"], pipedream.records().relayed[0]);
    assert_eq!(seen["relayed"]["url"], format!("https://{}/v1/notes?draft=1", pipedream.host));
    assert_eq!(seen["relayed"]["headers"]["x-trace"], "7");
}
