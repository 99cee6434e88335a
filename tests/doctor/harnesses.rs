//! Each harness's entry for Graft.

use super::*;

const ALL: [(&str, &str, &str); 4] = [
    ("hermes", "harness Hermes", HERMES),
    ("openclaw", "harness OpenClaw", OPENCLAW),
    ("claude", "harness Claude Code", CLAUDE),
    ("codex", "harness Codex", CODEX),
];

async fn all_have(home: &Home, server: &Server, status: &str, words: &str) {
    let report = Report::of(home, &server.with_token(""), &[]).await;
    for (_, check, _) in ALL {
        report.has(check, status, words);
    }
}

fn write_claude(home: &Home, name: &str, entry: Value) {
    home.write(CLAUDE, json!({ "mcpServers": { name: entry } }).to_string());
}

#[tokio::test]
async fn no_remedy_sends_the_password_to_an_address_that_only_an_entry_gave() {
    let server = Server::start().await;
    let home = Home::new();
    home.setup(&server, "hermes").unwrap();
    let agent = text(&server.list("/agents").await[0]["id"]);
    server.post(&format!("/agents/{agent}/token"), json!({})).await.ok();

    let found = Report::from(doctor(&home, &server.with_token("")).env_remove("GRAFT_URL"), "").await;
    found.has("harness", "broken", "graft setup hermes --url ADDRESS");
    Report::of(&home, &server, &[]).await.has("harness", "broken", &format!("graft setup hermes --url {}", server.url));
}

#[tokio::test]
async fn a_wrong_port_and_an_ended_token_are_found_and_the_remedies_mend_them() {
    let server = Server::start().await;
    let home = Home::new();
    let set_all_up = |are_named: bool| {
        for (harness, ..) in ALL {
            let name = if are_named { format!(" --name {harness}") } else { String::new() };
            home.setup(&server, &format!("{harness} --url {}{name}", server.url)).unwrap();
        }
    };
    set_all_up(true);
    all_have(&home, &server, "ok", "accepts the token").await;

    let elsewhere = stopped_server().await;
    for (.., file) in ALL {
        home.write(file, home.read(file).replace(&server.url, &elsewhere));
    }
    all_have(&home, &server, "broken", &format!("Graft is at {}/mcp. Run `graft setup", server.url)).await;
    set_all_up(false);
    all_have(&home, &server, "ok", "").await;

    for (agent, ending) in server.list("/agents").await.iter().zip(["token", "revoke", "token", "revoke"]) {
        server.post(&format!("/agents/{}/{ending}", text(&agent["id"])), json!({})).await.ok();
    }
    all_have(&home, &server, "broken", "rotated or revoked").await;
    set_all_up(true);
    all_have(&home, &server, "ok", "").await;
}

#[tokio::test]
async fn a_file_that_is_missing_empty_or_unreadable_is_named() {
    let server = Server::start().await;
    let home = Home::new();
    Report::of(&home, &server, &[]).await.has_nothing_broken().has("harness", "unchecked", "graft setup");
    Report::of(&home, &server, &["hermes"]).await.has("harness Hermes", "broken", "There is no");

    ALL.iter().for_each(|(.., file)| home.write(file, ""));
    all_have(&home, &server, "warning", "has no entry").await;
    Report::of(&home, &server, &["codex"]).await.has("harness Codex", "broken", "graft setup codex");

    ALL.iter().for_each(|(.., file)| home.write(file, "{ \"a\": [ \"graft_agent_secret\""));
    all_have(&home, &server, "broken", "cannot be read").await;
}

#[tokio::test]
async fn an_entry_written_by_hand_is_tried_as_the_harness_would_use_it() {
    let server = Server::start().await;
    let agent = server.agent("other").await;
    let home = Home::new();
    let url = &agent.mcp_url;
    let with = |header: &str| json!({ "url": url, "headers": { "authorization": header } });
    let bearer = format!("Bearer {}", agent.token);
    let stdio = |env: Value| json!({ "command": env!("CARGO_BIN_EXE_graft"), "args": ["mcp"], "env": env });
    home.write(".env", format!("MY_TOKEN={}", agent.token));
    home.write("token", format!("{}\n", agent.token));
    for (entry, status, words) in [
        (with("Bearer ${MY_TOKEN}"), "ok", "accepts"),
        (with("Bearer ${NOT_SET}"), "unchecked", "variable"),
        (with(&agent.token), "broken", "lacks `Bearer`"),
        (with(&format!("Bearer {}", server.token)), "broken", "an operator token"),
        (json!({ "url": server.url, "headers": { "Authorization": bearer } }), "broken", "not as Graft's /mcp"),
        (json!({ "url": format!("{url}/{}", agent.token) }), "broken", "/mcp/[redacted]"),
        (json!({ "url": url }), "warning", "no token"),
        (json!({ "url": url, "auth": "oauth" }), "unchecked", "sign-in"),
        (json!({ "url": url, "enabled": false }), "broken", "`enabled`"),
        (json!({ "url": "localhost" }), "broken", "`url` is wrong"),
        (stdio(json!({ "GRAFT_URL": server.url, "GRAFT_AGENT_TOKEN": agent.token })), "ok", "accepts"),
        (stdio(json!({ "GRAFT_URL": server.url, "GRAFT_AGENT_TOKEN_FILE": home.path("token") })), "ok", "accepts"),
        (stdio(json!({ "GRAFT_URL": server.url, "GRAFT_AGENT_TOKEN": "graft_agent_old" })), "broken", "agent rotate"),
        (stdio(json!({ "GRAFT_URL": server.url })), "broken", "no GRAFT_AGENT_TOKEN"),
        (json!({ "command": "graft", "args": ["mcp"] }), "broken", "nor on the PATH"),
        (json!({ "command": "/bin/sh", "args": ["-c", "touch ran"] }), "unchecked", "another program"),
    ] {
        write_claude(&home, "graft", entry);
        Report::of(&home, &server, &[]).await.has("harness", status, words);
    }
    assert!(!home.path("ran").exists());

    write_claude(&home, "gateway", with(&bearer));
    Report::of(&home, &server, &[]).await.has("harness", "ok", "accepts");
}

#[tokio::test]
async fn only_an_agent_s_token_is_sent_and_only_to_the_url_beside_it() {
    let server = Server::start().await;
    let other = Vendor::start().await;
    let moved_to = Vendor::start().await;
    let location = moved_to.url.clone();
    other.on("POST", "/mcp", move |_| axum::response::Redirect::temporary(&location));
    let home = Home::new();
    home.setup(&server, "hermes").unwrap();
    home.write(".env", "CLOUD_KEY=another-secret");
    for token in ["${CLOUD_KEY}", "${GRAFT_TOKEN}", "graft_agent_beside"] {
        let headers = json!({ "Authorization": format!("Bearer {token}") });
        write_claude(&home, "graft", json!({ "url": format!("{}/mcp", other.url), "headers": headers }));
        Report::of(&home, &server, &[]).await.has("harness Claude Code", "broken", "").has("harness Hermes", "ok", "");
    }
    let requests = other.requests();
    let sent: Vec<_> = requests.iter().filter_map(|request| request.header("authorization")).collect();
    assert_eq!((sent, moved_to.requests().len()), (vec!["Bearer graft_agent_beside"], 0));
}

#[tokio::test]
async fn a_variable_that_an_entry_names_is_neither_sent_in_an_address_nor_printed() {
    let server = Server::start().await;
    let other = Vendor::start().await;
    let home = Home::new();
    let stdio = |env: Value| json!({ "command": env!("CARGO_BIN_EXE_graft"), "args": ["mcp"], "env": env });
    let url = format!("{}/${{CLOUD_KEY}}", other.url);
    for (entry, status) in [
        (json!({ "url": url }), "unchecked"),
        (stdio(json!({ "GRAFT_URL": url, "GRAFT_AGENT_TOKEN": "graft_agent_beside" })), "unchecked"),
        (stdio(json!({ "GRAFT_URL": server.url, "GRAFT_AGENT_TOKEN_FILE": "${CLOUD_KEY}" })), "broken"),
        (json!({ "command": "${CLOUD_KEY}" }), "broken"),
    ] {
        write_claude(&home, "graft", entry);
        let report = Report::from(doctor(&home, &server).env("CLOUD_KEY", "another-secret"), "").await;
        report.has("harness", status, "");
        assert!(!report.0.to_string().contains("another-secret"), "{:#}", report.0);
    }
    assert!(other.requests().is_empty());
}

#[tokio::test]
async fn with_no_address_given_an_entry_with_a_wrong_port_does_not_hide_the_server() {
    let server = Server::start().await;
    let home = Home::new();
    home.setup(&server, "hermes").unwrap();
    home.setup(&server, "codex").unwrap();
    home.write(HERMES, home.read(HERMES).replace(&server.url, &stopped_server().await));
    let report = Report::from(doctor(&home, &server.with_token("")).env_remove("GRAFT_URL"), "").await;
    report.has("server", "ok", &server.url).has("harness Hermes", "broken", &format!("Graft is at {}", server.url));
}
