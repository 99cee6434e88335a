//! Stores that releases made. Each folder of `tests/fixtures` has to open, and its backup to restore, for good.

use std::fs::{self, File};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::*;

#[tokio::test]
async fn every_releases_store_opens_and_runs_its_tools() {
    for fixture in fixtures() {
        let builder = keyed();
        let mut store = tar::Archive::new(GzDecoder::new(File::open(fixture.join("data.tar.gz")).unwrap()));
        store.unpack(builder.home()).unwrap();
        assert_works(&fixture, builder).await;
    }
}

/// The store has a tool for each way in which 0.1.0 could leave a run ask, and `answers.json` has those asks' ids.
#[tokio::test]
async fn the_answers_of_0_1_0_hold_and_nothing_that_it_had_approved_starts_by_itself() {
    let fixture = Path::new(FIXTURES).join("0.1.0");
    let facts: Value = serde_json::from_slice(&fs::read(fixture.join("answers.json")).unwrap()).unwrap();
    let vendor = Vendor::start().await;
    let builder = keyed().env("GRAFT_UPSTREAM_PROXY", &vendor.url).env("GRAFT_ACTIVITY_RETENTION_DAYS", "forever");
    tar::Archive::new(GzDecoder::new(File::open(fixture.join("answers.tar.gz")).unwrap()))
        .unpack(builder.home())
        .unwrap();
    let mut server = builder.start().await;
    server.restart().await;
    let mut agent = server.agent("other").await;
    agent.token = text(&facts["agentToken"]);
    let mcp = agent.connect().await;
    let repeat =
        async |name: &str| mcp.call(&format!("acme__{name}"), json!({ "words": format!("the input of {name}") })).await;
    let by_id = async |name: &str| mcp.call("run_tool", json!({ "pendingActionId": facts[name] })).await;
    let sent = || vendor.writes().into_iter().map(|write| write.path).collect::<Vec<_>>();

    // Approved calls run in order, so any older one that had been queued would have gone before this one.
    assert_eq!(repeat("open").await.awaiting().id, facts["open"]);
    let signed_in =
        http().post(format!("{}/login", server.url)).form(&[("email", ADMIN_EMAIL), ("password", PASSWORD)]);
    let signed_in = signed_in.send().await.unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let link = http().get(format!("{}{}", server.url, text(&facts["link"]))).header("cookie", cookie);
    assert_eq!(link.send().await.unwrap().headers()["location"], format!("/pending/{}", text(&facts["open"])));
    server.answer(&text(&facts["open"]), true).await;
    by_id("open").await.value();
    assert_eq!(sent(), ["/open"]);
    assert_eq!(vendor.writes()[0].json(), json!({ "words": "the input of open" }));

    by_id("ran").await.failed("already_ran");
    by_id("withdrawn").await.failed("approval_withdrawn");
    repeat("withdrawn").await.awaiting();
    assert_eq!(by_id("refused").await.declined()["note"], "Not this one.");
    let bulk = mcp.call("run_tool", json!({ "pendingActionId": facts["bulk"] })).await;
    assert!(text(&bulk.json["message"]).contains("30 writes"), "{}", bulk.json);
    assert_eq!(sent(), ["/open"]);

    by_id("standing").await.value();
    repeat("once").await.value();
    repeat("once").await.awaiting();
    repeat("ran").await.value();
    assert_eq!(sent(), ["/open", "/standing", "/once", "/ran"]);
}

#[tokio::test]
async fn every_releases_backup_restores() {
    restores(keyed).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_releases_backup_restores_into_postgres() {
    restores(keyed_postgres).await;
}

async fn restores(new_store: fn() -> ServerBuilder) {
    for fixture in fixtures() {
        let builder = new_store();
        succeed(&mut restore(&builder, &fixture.join("backup.tar.gz"))).await;
        assert_works(&fixture, builder).await;
    }
}

async fn assert_works(fixture: &Path, builder: ServerBuilder) {
    let facts: Value = serde_json::from_slice(&fs::read(fixture.join("facts.json")).unwrap()).unwrap();
    // The vendor of that day had another port, so today's stands in as the upstream proxy.
    let vendor = Vendor::start().await;
    let builder = builder.env("GRAFT_UPSTREAM_PROXY", &vendor.url).env("GRAFT_ACTIVITY_RETENTION_DAYS", "forever");
    let server = builder.start().await;
    let ids = |rows: Vec<Value>| rows.iter().map(|row| row["id"].clone()).collect::<Value>();
    assert_eq!(ids(server.with_token(&text(&facts["operatorToken"])).list("/activity").await), facts["activity"]);
    assert_eq!(server.sign_in(SECOND_PERSON, PASSWORD).await.list("/connections").await.len(), 1);
    let test = server.post(&format!("/webhooks/{}/test", text(&facts["webhook"])), json!({})).await;
    assert_eq!(test.ok()["delivered"], true);

    let mut agent = server.agent("other").await;
    agent.token = text(&facts["agentToken"]);
    let mcp = agent.connect().await;
    let run = async |name: &str| mcp.call("run_tool", json!({ "vendor": "acme", "name": name, "input": {} })).await;
    run("list").await.value();
    run("create").await.value();
    run("refund").await.declined();
    server.answer(&text(&facts["openAsk"]), true).await;
    mcp.call("run_tool", json!({ "pendingActionId": facts["openAsk"] })).await.value();

    let orders: Vec<_> = vendor.requests().into_iter().filter(|request| request.path == "/orders").collect();
    assert_eq!(orders.iter().map(|request| &*request.method).collect::<Vec<_>>(), ["GET", "POST", "DELETE"]);
    let key = format!("Bearer {}", text(&facts["vendorKey"]));
    assert!(orders.iter().all(|request| request.header("authorization") == Some(&key)));
}

fn fixtures() -> Vec<PathBuf> {
    let entries = fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = entries.filter(|path| path.join("facts.json").exists()).collect();
    assert!(!releases.is_empty());
    releases
}

mod long {
    use super::*;

    #[tokio::test]
    #[ignore = "writes this release's fixture, unless it exists"]
    async fn make_this_releases_fixture() {
        let fixture = Path::new(FIXTURES).join(env!("CARGO_PKG_VERSION"));
        if fixture.exists() {
            return;
        }
        let mut shop = Shop::start(keyed().env("GRAFT_PENDING_ACTION_TTL_HOURS", 87_600)).await;
        let Shop { server, vendor, agent, connection, open } = &shop;
        server.tool(connection, "refund", &module("POST", "/refunds"), &[agent]).await;
        server.answer(&agent.connect().await.call("acme__refund", json!({})).await.awaiting().id, false).await;
        server.invite(SECOND_PERSON).await.connection("other", &vendor.url).await;
        let webhook = server.post("/webhooks", json!({ "url": format!("{}/hook", vendor.url) })).await.ok();
        let facts = json!({
            "webhook": webhook["id"],
            "operatorToken": server.token,
            "agentToken": agent.token,
            "vendorKey": connection.key,
            "openAsk": open.id,
            "activity": server.list("/activity").await.iter().map(|row| &row["id"]).collect::<Vec<_>>(),
        });
        shop.server.stop().await;

        let backup = shop.backup().await;
        let mut data = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::best()));
        data.append_dir_all("data", shop.server.data_dir()).unwrap();
        fs::create_dir_all(&fixture).unwrap();
        fs::write(fixture.join("data.tar.gz"), data.into_inner().unwrap().finish().unwrap()).unwrap();
        fs::write(fixture.join("backup.tar.gz"), fs::read(backup).unwrap()).unwrap();
        fs::write(fixture.join("facts.json"), format!("{facts:#}\n")).unwrap();
    }
}

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
const SECOND_PERSON: &str = "second@example.com";
