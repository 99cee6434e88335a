//! Starting and stopping the server, and its settings.

use std::os::unix::fs::PermissionsExt as _;
use std::sync::Arc;

use crate::support::*;

#[tokio::test]
async fn a_bad_setting_stops_the_start_is_named_and_makes_no_store() {
    for (name, value) in [
        ("GRAFT_LISTEN", "anywhere"),
        ("GRAFT_PUBLIC_URL", "graft.example"),
        ("GRAFT_PUBLIC_URL", "https://graft.example/below"),
        ("GRAFT_ALLOWED_HOSTS", "*.example"),
        ("GRAFT_TRUSTED_PROXIES", "nginx"),
        ("GRAFT_PRIVATE_HOSTS", "nas:port"),
        ("GRAFT_UPSTREAM_PROXY", "ftp://127.0.0.1"),
        ("GRAFT_DATABASE_URL", "mysql://127.0.0.1/graft"),
        ("GRAFT_ADMIN_EMAIL", "admin"),
        ("GRAFT_ADMIN_PASSWORD", "short"),
        ("GRAFT_APPROVAL_WAIT_SECONDS", "-1"),
        ("GRAFT_CARD_WAIT_SECONDS", "0"),
        ("GRAFT_PENDING_ACTION_TTL_HOURS", "NaN"),
        ("GRAFT_RUN_TIMEOUT_SECONDS", "30s"),
        ("GRAFT_RUN_MEMORY_MIB", "1e30"),
        ("GRAFT_KEYRING_SECRET_FILE", "missing"),
        ("GRAFT_LOG", "loud"),
    ] {
        let builder = Server::builder().env(name, value);
        let refusal = builder.clone().refusal().await;
        assert!(refusal.contains(name), "{name}={value}: {refusal}");
        assert!(!builder.home().join("data").exists());
    }
}

#[tokio::test]
async fn a_half_set_group_names_what_it_lacks() {
    let builder = Server::builder;
    for (builder, lacking) in [
        (builder().unset("GRAFT_ADMIN_EMAIL"), "GRAFT_ADMIN_EMAIL"),
        (builder().unset("GRAFT_ADMIN_PASSWORD"), "GRAFT_ADMIN_PASSWORD"),
        (builder().env("GRAFT_PIPEDREAM_CLIENT_SECRET", "the client's secret"), "GRAFT_PIPEDREAM_PROJECT_ID"),
        (builder().env("GRAFT_DATABASE_URL", "postgres://127.0.0.1:1/graft"), "GRAFT_KEYRING_SECRET"),
        (builder().env("GRAFT_ADMIN_PASSWORD_FILE", "password"), "both set"),
    ] {
        let refusal = builder.refusal().await;
        assert!(refusal.contains(lacking), "{refusal}");
    }
}

#[tokio::test]
async fn a_secret_is_read_from_a_file_as_windows_saves_it() {
    let utf16 = format!("\u{feff}{PASSWORD}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{PASSWORD}\r\n").into_bytes(), utf16] {
        let builder = Server::builder().unset("GRAFT_ADMIN_PASSWORD").env("GRAFT_ADMIN_PASSWORD_FILE", "password");
        std::fs::write(builder.home().join("password"), bytes).unwrap();
        let server = builder.start().await;
        assert_eq!(server.sign_in(ADMIN_EMAIL, PASSWORD).await.get("/me").await.ok()["admin"], true);
    }
}

#[tokio::test]
async fn graft_alone_serves_a_flag_wins_and_an_empty_variable_is_unset() {
    let builder = Server::builder().without_admin().env("GRAFT_PUBLIC_URL", "https://variable.example");
    let builder = builder.env("GRAFT_DATABASE_URL", "").env("GRAFT_PUBLIK_URL", "a slip");
    let mut process = Process::spawn(builder.command().args(["--public-url", " https://Flag.example/ "]));
    assert!(process.line_after("https://flag.example/join?t=").await.is_some());
    assert!(process.log().contains("GRAFT_PUBLIK_URL is not a setting"));
}

#[test]
fn a_secret_has_no_flag_and_the_manual_has_every_setting() {
    let help = Server::builder().command().args(["serve", "--help"]).output().unwrap();
    let help = String::from_utf8(help.stdout).unwrap();
    let manual = include_str!("../docs/settings.md");
    let words = help.split_whitespace().map(|word| word.trim_end_matches(['.', ',', ']']));
    let flags: Vec<_> =
        words.clone().filter_map(|word| word.strip_prefix("--")).filter(|&flag| flag != "help").collect();
    assert!(flags.contains(&"listen"));
    assert!(!flags.iter().any(|flag| ["secret", "password", "key", "token"].iter().any(|end| flag.ends_with(end))));

    let variables = flags.iter().map(|flag| format!("GRAFT_{}", flag.to_uppercase().replace('-', "_")));
    for variable in variables.chain(words.filter(|word| word.starts_with("GRAFT_")).map(str::to_owned)) {
        assert!(manual.contains(&format!("`{variable}`")), "docs/settings.md lacks {variable}");
    }
}

#[tokio::test]
async fn an_empty_store_prints_a_link_that_makes_the_admin_once() {
    let mut server = Server::builder().without_admin().start().await;
    let link = server.log().split_whitespace().find(|word| word.contains("/join?t=")).unwrap().to_owned();
    assert!(link.starts_with(&server.url));

    let account = |email| json!({ "link": link, "email": email, "password": PASSWORD });
    assert_eq!(server.post("/people", account(ADMIN_EMAIL)).await.ok()["admin"], true);
    server.post("/people", account("second@example.com")).await.problem(403);
    server.restart().await;
    assert_eq!(server.log().matches("/join?t=").count(), 1);
}

#[tokio::test]
async fn the_admin_settings_change_nothing_in_a_store_with_an_account() {
    let mut server = Server::start().await;
    server.set("GRAFT_ADMIN_PASSWORD", "a later password");
    server.restart().await;
    server.post("/tokens", json!({ "email": ADMIN_EMAIL, "password": "a later password" })).await.problem(401);
    assert_eq!(server.list("/people").await.len(), 1);
}

#[tokio::test]
async fn a_second_server_a_taken_port_and_a_wrong_key_are_refused() {
    let mut server = Server::start().await;
    assert!(server.sibling().refusal().await.contains("another Graft"));
    let taken = Server::builder().env("GRAFT_LISTEN", server.url.trim_start_matches("http://"));
    assert!(taken.refusal().await.contains("GRAFT_LISTEN"));
    server.kill();
    let refusal = server.sibling().env("GRAFT_KEYRING_SECRET", "another secret").refusal().await;
    assert!(refusal.contains("GRAFT_KEYRING_SECRET"), "{refusal}");
}

#[tokio::test]
async fn the_data_is_for_its_owner_alone() {
    let server = Server::start().await;
    for path in ["", "graft.db", "keyring.key", "toolboxes"] {
        assert_eq!(server.data_dir().join(path).metadata().unwrap().permissions().mode() & 0o077, 0, "{path}");
    }
}

#[tokio::test]
async fn health_needs_no_token_and_names_the_confinement() {
    let server = Server::start().await;
    let request = http().get(format!("{}/api/health", server.url)).header("host", "node-7.internal");
    let health: Value = request.send().await.unwrap().error_for_status().unwrap().json().await.unwrap();
    assert_eq!((&health["status"], &health["database"], &health["parked"]), (&json!("ok"), &json!("ok"), &json!([])));
    assert_eq!(health["confinement"][0], "process");
}

#[tokio::test]
async fn sigterm_lets_a_running_call_finish_and_hands_a_waiting_one_its_link() {
    let mut server = Server::builder().waiting().start().await;
    let vendor = Vendor::start().await;
    let release = Arc::new(tokio::sync::Notify::new());
    let released = Arc::clone(&release);
    vendor.on_async("GET", "/slow", move |_| {
        let released = Arc::clone(&released);
        async move {
            released.notified().await;
            axum::Json("done")
        }
    });
    let agent = server.agent("other").await;
    let connection = server.connection("acme", &vendor.url).await;
    server.tool(&connection, "slow", &module("GET", "/slow"), &[&agent]).await;
    server.tool(&connection, "create", &module("POST", "/orders"), &[&agent]).await;
    let mcp = agent.connect().await;
    let _stream = mcp.listen().await;
    let mut running = mcp.start("acme__slow", json!({}));
    let mut waiting = mcp.start("acme__create", json!({}));
    let ask = server.next_ask().await;
    let _ = vendor.request_to("/slow").await;

    let (status, ()) = tokio::join!(server.stop(), async {
        assert_eq!(waiting.outcome().await.awaiting().id, ask);
        release.notify_one();
        assert_eq!(running.outcome().await.value(), "done");
    });
    assert!(status.success());
    server.restart().await;
    assert_eq!(server.open_asks().await[0]["id"], ask);
    assert!(server.list("/activity?kind=run").await.iter().any(|row| row["tool"] == "acme__slow"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn two_nodes_on_postgres_share_accounts_and_tokens() {
    let first = Server::builder().postgres().start().await;
    let second = first.sibling().start().await;
    first.connection("acme", &Vendor::start().await.url).await;
    assert_eq!(second.with_token(&first.token).list("/connections").await.len(), 1);

    let guest = second.invite("guest@example.com").await;
    let id = text(&guest.get("/me").await.ok()["id"]);
    first.post(&format!("/people/{id}/disable"), json!({})).await.ok();
    guest.get("/me").await.problem(401);
}
