//! Private hosts and self-signed certificates, on a server whose settings allow neither.

use super::*;

async fn strict_bench() -> Bench {
    Bench::on(Server::builder().unset("GRAFT_PRIVATE_HOSTS")).await
}

/// A vendor on TLS with the certificate that `openssl req -x509` makes, which is `cert.pem` in the folder.
pub(super) struct HomeServer {
    pub url: String,
    /// As OpenSSL prints it.
    pub fingerprint: String,
    folder: tempfile::TempDir,
    _process: Process,
}

impl HomeServer {
    pub async fn start(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let make =
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=nas -keyout key.pem -out cert.pem -addext subjectAltName=";
        openssl(folder.path(), &format!("{make}{name}")).await;
        let fingerprint = openssl(folder.path(), "x509 -in cert.pem -noout -fingerprint -sha256").await;
        let mut node = Command::new("node");
        node.arg(script("connections/https-vendor.mjs")).args(["key.pem", "cert.pem"]).current_dir(&folder);
        let mut process = Process::spawn(&mut node);
        let url = process.line_after("listening ").await.expect("the vendor did not start");
        Self { url, fingerprint, folder, _process: process }
    }

    pub fn hex(&self) -> String {
        self.fingerprint.split_once('=').unwrap().1.trim().replace(':', "").to_lowercase()
    }
}

#[tokio::test]
async fn the_admin_allows_an_agents_private_host_on_its_card_and_for_that_connection_alone() {
    let bench = strict_bench().await;
    let url = &bench.vendor.url;
    for own in [json!({ "privateHosts": [url] }), json!({ "pinnedCertificates": { url: "ab".repeat(32) } })] {
        assert!(bench.mcp.call("request_connection", bench.fields(own)).await.is_error);
    }
    assert!(bench.server.open_asks().await.is_empty());

    let ask = bench.mcp.call("request_connection", bench.fields(json!({}))).await.awaiting();
    let mut answer = json!({ "allow": true, "secrets": { "token": bench.secret() } });
    assert!(bench.server.answer_with(&ask.id, answer.clone()).await.problem(422).contains("private address"));
    assert!(bench.vendor.requests().is_empty());
    answer["proposal"] = json!({ "privateHosts": [url] });
    bench.server.answer_with(&ask.id, answer).await.ok();
    let id = text(&bench.mcp.call("request_connection", bench.fields(json!({}))).await.value()["connectionId"]);
    bench.publish(&Connection { id, vendor: "acme".to_owned(), key: String::new() }).await;
    assert_eq!(bench.get("/items").await.value()["path"], "/items");

    let second = bench.fields(json!({ "vendor": "second", "scheme": "none" }));
    assert!(bench.server.post("/connections", second).await.problem(422).contains("private address"));
}

#[tokio::test]
async fn nobody_but_the_admin_allows_a_private_host_and_nobody_allows_graft_itself() {
    let bench = strict_bench().await;
    let url = &bench.vendor.url;
    let member = bench.server.invite("member@example.com").await;
    let allowed = bench.fields(json!({ "scheme": "none", "privateHosts": [url] }));
    assert!(member.post("/connections", allowed).await.json.to_string().contains("admin"));
    assert!(member.list("/connections").await.is_empty());
    member.post("/certificates", json!({ "host": url })).await.problem(403);
    let agent = member.agent("other").await.connect().await;
    agent.call("request_connection", bench.fields(json!({}))).await.failed("host_not_allowed");

    for own in [bench.server.url.clone(), bench.server.url.replace("127.0.0.1", "localhost")] {
        let fields = bench.fields(json!({ "scheme": "none", "primaryHost": own, "privateHosts": [own] }));
        assert!(bench.server.post("/connections", fields).await.problem(422).contains("Graft itself"));
        let host = json!({ "host": own.replace("http:", "https:") });
        assert!(bench.server.post("/certificates", host).await.problem(422).contains("Graft itself"));
    }
    assert!(bench.vendor.requests().is_empty());
}

#[tokio::test]
#[ignore = "needs Node and openssl"]
async fn a_pin_accepts_one_certificate_for_one_connection_with_no_restart() {
    let bench = strict_bench().await;
    let nas = HomeServer::start("DNS:nas.example").await;
    let fields = json!({ "primaryHost": nas.url, "privateHosts": [nas.url], "secrets": { "token": bench.secret() } });
    let connection = bench.connect(fields.clone()).await;
    assert!(text(&bench.get("/").await.failed("vendor_error")["message"]).contains("the admin can pin it"));

    let shown = bench.server.post("/certificates", json!({ "host": nas.url })).await.ok();
    assert_eq!(shown, json!({ "origin": nas.url, "fingerprint": nas.hex(), "isTrusted": false }));
    let pin = async |fingerprint: &str| {
        let pins = json!({ "pinnedCertificates": { &nas.url: fingerprint } });
        bench.server.patch(&format!("/connections/{}", connection.id), pins).await.ok()
    };
    pin(&nas.fingerprint).await;
    assert_eq!(bench.get("/").await.value()["requests"], 1);

    // Neither another connection nor another pin may use the socket that is now open.
    let mut unpinned = bench.fields(fields);
    unpinned["vendor"] = json!("second");
    let test = format!("/connections/{}/test", bench.server.connection_with(unpinned).await.id);
    assert!(text(&bench.server.post(&test, json!({})).await.ok()["message"]).contains("not trusted"));
    pin(&"ab".repeat(32)).await;
    assert!(text(&bench.get("/").await.failed("vendor_error")["message"]).contains("not the pinned one"));
    pin(&nas.hex()).await;
    assert_eq!(bench.get("/").await.value()["requests"], 2);
}

#[tokio::test]
#[ignore = "needs Node and openssl"]
async fn a_self_signed_certificate_in_ssl_cert_file_is_trusted_for_its_own_names_alone() {
    let listed = HomeServer::start("IP:127.0.0.1").await;
    let misnamed = HomeServer::start("DNS:nas.example").await;
    let unlisted = HomeServer::start("IP:127.0.0.1").await;
    let builder = Server::builder();
    let roots = builder.home().join("roots.pem");
    let pems = [&listed, &misnamed].map(|nas| std::fs::read(nas.folder.path().join("cert.pem")).unwrap());
    std::fs::write(&roots, pems.concat()).unwrap();
    let server = builder.env("SSL_CERT_FILE", roots.display()).start().await;

    for (nas, is_trusted) in [(&listed, true), (&misnamed, false), (&unlisted, false)] {
        let test = format!("/connections/{}/test", server.connection("nas", &nas.url).await.id);
        let tested = server.post(&test, json!({})).await.ok();
        assert_eq!(tested["ok"], is_trusted, "{tested}");
        assert_eq!(server.post("/certificates", json!({ "host": nas.url })).await.ok()["isTrusted"], is_trusted);
    }
}

#[tokio::test]
async fn an_agent_cannot_widen_a_connection_to_a_private_host_or_bring_effect_rules() {
    let bench = strict_bench().await;
    let other = Vendor::start().await;
    bench.connect(json!({ "scheme": "none", "privateHosts": [bench.vendor.url] })).await;
    let wider = bench.fields(json!({ "scheme": "none", "hosts": [other.url] }));
    assert_eq!(bench.mcp.call("request_connection", wider).await.awaiting().kind, "connect");

    let effects = json!({ "vendor": "second", "effects": [{ "method": "POST", "path": "/search", "effect": "read" }] });
    bench.mcp.call("request_connection", bench.fields(effects)).await.failed("input_invalid");
}

#[tokio::test]
async fn an_api_document_is_fetched_from_the_connections_own_private_host_and_no_other() {
    let bench = strict_bench().await;
    let other = Vendor::start().await;
    let paths = json!({ "/items": { "get": { "operationId": "listItems", "responses": {} } } });
    bench.vendor.reply("GET", "/api.json", 200, json!({ "openapi": "3.0.0", "info": {}, "paths": paths }));
    let connection = bench.connect(json!({ "scheme": "none", "privateHosts": [bench.vendor.url] })).await;
    bench.server.approve_build(&bench.agent, &connection).await;
    let search = async |host: &str| {
        let arguments = json!({ "connectionId": connection.id, "url": format!("{host}/api.json"), "query": "items" });
        bench.mcp.call("import_openapi", arguments).await
    };
    assert!(search(&bench.vendor.url).await.value().to_string().contains("/items"));
    search(&other.url).await.failed("host_not_allowed");
}

#[tokio::test]
#[ignore = "needs Chromium, Node and openssl"]
async fn the_admin_allows_a_home_server_and_pins_its_certificate_on_the_card() {
    let bench = strict_bench().await;
    let nas = HomeServer::start("DNS:nas.example").await;
    let proposal = bench.fields(json!({ "primaryHost": nas.url }));
    let ask = bench.mcp.call("request_connection", proposal.clone()).await.awaiting();
    let browser = Browser::start().await;
    browser.sign_in(&bench.server).await;
    browser.goto(&ask.url).await;
    browser.fill("[name='secrets.token']", &bench.secret()).await;
    browser.press("Connect").await;
    browser.see("tick Allow beside it").await;

    browser.click("[name=privateHosts]").await;
    browser.click("[name=selfSigned]").await;
    browser.see(nas.fingerprint.split_once('=').unwrap().1.trim()).await;
    browser.click("[name=pinnedCertificates]").await;
    browser.look("card-home-server").await;
    browser.press("Connect").await;
    browser.see("Approved").await;
    let id = text(&bench.mcp.call("request_connection", proposal).await.value()["connectionId"]);
    bench.publish(&Connection { id: id.clone(), vendor: "acme".to_owned(), key: String::new() }).await;
    assert_eq!(bench.get("/").await.value()["requests"], 1);

    browser.goto(&format!("{}/connections/{id}/edit", bench.server.url)).await;
    browser.fill("[name=displayName]", "The NAS").await;
    browser.press("Save").await;
    browser.see("Saved.").await;
    assert_eq!(bench.get("/").await.value()["requests"], 2);
    assert_eq!(browser.errors().await, [""; 0]);
}
