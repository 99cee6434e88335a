//! Settings files as people save them.

use super::*;

/// The file after a set-up that began with `before`, with `URL` and `TOKEN` in place of those two.
fn after(server: &Server, arguments: &str, file: &str, before: impl AsRef<[u8]>) -> String {
    let home = Home::new();
    home.write(file, before);
    home.setup(server, arguments).unwrap();
    let text = home.read(file);
    let token: String = text[text.find("graft_agent_").unwrap()..].chars().take_while(|c| *c != '"').collect();
    text.replace(&token, "TOKEN").replace(&format!("{}/mcp", server.url), "URL")
}

/// Graft's entry in Hermes's file, with this many spaces before it.
fn entry(indent: usize) -> String {
    let lines = [
        "graft:",
        "  url: \"URL\"",
        "  headers:",
        "    Authorization: \"Bearer TOKEN\"",
        "  keepalive_interval: 86400",
    ];
    lines.map(|line| format!("{}{line}\n", " ".repeat(indent))).concat()
}

#[tokio::test]
async fn yaml_keeps_its_comments_its_layout_and_its_other_servers() {
    let server = Server::start().await;
    let edited = |before: &str| after(&server, "hermes --no-wake", HERMES, before);
    let graft = entry(2);
    for (before, expected) in [
        ("", format!("mcp_servers:\n{graft}")),
        ("# Nothing yet", format!("# Nothing yet\nmcp_servers:\n{graft}")),
        ("---\n", format!("---\nmcp_servers:\n{graft}")),
        (
            "name: Zoë 助手 # é\nsoul: |\n  # kept\n  text",
            format!("name: Zoë 助手 # é\nsoul: |\n  # kept\n  text\nmcp_servers:\n{graft}"),
        ),
        ("mcp_servers:\n# Later\nmodel: x\n", format!("mcp_servers:\n{graft}# Later\nmodel: x\n")),
        ("mcp_servers: {}  # none\nmodel: x\n", format!("mcp_servers:  # none\n{graft}model: x\n")),
        ("mcp_servers: null\n", format!("mcp_servers:\n{graft}")),
        (
            "mcp_servers:\n    git: # mine\n        args:\n        - a\n\n# The model\nmodel: x\n",
            format!("mcp_servers:\n    git: # mine\n        args:\n        - a\n{}\n# The model\nmodel: x\n", entry(4)),
        ),
        ("\u{feff}# Mine\r\nmodel: x\r\n", format!("# Mine\nmodel: x\nmcp_servers:\n{graft}").replace('\n', "\r\n")),
    ] {
        assert_eq!(edited(before), expected, "from {before:?}");
    }
    assert_eq!(
        edited(
            "mcp_servers:\n  graft:\n    url: 'é'  # old\n    enabled: no\n    headers: {authorization: \"x\"} # h\n"
        ),
        "mcp_servers:\n  graft:\n    url: \"URL\"  # old\n    enabled: true\n    headers: {authorization: \"Bearer TOKEN\"} # h\n    \
         keepalive_interval: 86400\n"
    );
    let json: Value = serde_json::from_str(&edited("{\n \"model\": \"x\",\n \"mcp_servers\": {}\n}")).unwrap();
    assert_eq!((&json["model"], &json["mcp_servers"]["graft"]["url"]), (&json!("x"), &json!("URL")));
    let utf16: Vec<u8> = "\u{feff}model: é\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(after(&server, "hermes --no-wake", HERMES, utf16), format!("model: é\nmcp_servers:\n{graft}"));
}

#[tokio::test]
async fn json5_and_toml_keep_their_comments_and_their_other_servers() {
    let server = Server::start().await;
    let before = "// Mine\r\n{\r\n  mcp: {\r\n    servers: {\r\n      git: { command: 'git' }, /* old */\r\n    },\r\n  },\r\n}\r\n";
    let edited = after(&server, "openclaw --no-wake", OPENCLAW, before);
    let mut lines = edited.split_inclusive('\n');
    assert!(before.split_inclusive('\n').all(|kept| lines.any(|line| line == kept)), "{edited}");
    assert!(edited.contains("\"Authorization\": \"Bearer TOKEN\""), "{edited}");

    let before = "# Mine\nmodel = 'x' # fast\n\n[mcp_servers.git]\ncommand = \"git\"\n";
    let graft = "\n[mcp_servers.graft]\nurl = \"URL\"\ntool_timeout_sec = 120\n\n\
                 [mcp_servers.graft.http_headers]\nAuthorization = \"Bearer TOKEN\"\n";
    assert_eq!(after(&server, "codex", CODEX, before), format!("{before}{graft}"));
    let before =
        "[mcp_servers.graft]\nurl = 'x' # old\nhttp_headers = { Authorization = \"y\" }\ntool_timeout_sec = 300.0\n";
    let expected = before.replace("'x'", "\"URL\"").replace("\"y\"", "\"Bearer TOKEN\"");
    assert_eq!(after(&server, "codex", CODEX, before), expected);
}

#[tokio::test]
async fn a_file_that_cannot_be_edited_safely_is_named_with_the_cause_and_nothing_is_made() {
    let server = Server::start().await;
    for (harness, file, content, cause) in [
        ("hermes", HERMES, "model: x\n  bad: [\n", "line 2"),
        ("hermes", HERMES, "base: &base\n  git: {url: x}\nmcp_servers: *base\n", "mcp_servers"),
        ("hermes", HERMES, "mcp_servers: &all\n  git: {url: x}\ncopy: *all\n", "anchor"),
        ("hermes", HERMES, "mcp_servers:\n  - git\n", "mcp_servers"),
        ("hermes", HERMES, "mcp_servers:\n  graft:\n    command: other\n", "`command`"),
        ("openclaw", OPENCLAW, "{ mcp: ", "openclaw.json"),
        ("openclaw", OPENCLAW, "[]", "named settings"),
        ("codex", CODEX, "model = 'x'\nkey = \"whsec_unfinished\n", "line 2"),
    ] {
        let home = Home::new();
        home.write(file, content);
        let printed = home.setup(&server, harness).unwrap_err();
        assert!(printed.contains(file) && printed.contains(cause), "{content}: {printed}");
        assert_eq!(home.read(file), content);
    }
    let home = Home::new();
    std::os::unix::fs::symlink(home.path("unmounted/claude.json"), home.path(CLAUDE)).unwrap();
    assert!(home.setup(&server, "claude").unwrap_err().contains("a link to a file that does not exist"));
    assert!(home.path(CLAUDE).is_symlink());
    assert!(agent_names(&server).await.is_empty());
}

#[tokio::test]
async fn hooks_that_are_there_are_used_as_they_are_and_a_linked_file_stays_linked() {
    let server = Server::start().await;
    let gateway = Vendor::start().await;
    let port = gateway.url.rsplit(':').next().unwrap();
    let home = Home::new();
    let hooks = "hooks: { enabled: true, path: '/in/', token: '${HOOK_TOKEN}' }";
    home.write("dotfiles/claw.json5", format!("{{ gateway: {{ port: {port} }}, {hooks} }}"));
    home.write(".openclaw/.env", "# Keys\nexport HOOK_TOKEN=\"the-hooks-own-token\" # mine\n");
    std::os::unix::fs::symlink(home.path("dotfiles/claw.json5"), home.path(OPENCLAW)).unwrap();
    home.setup(&server, "openclaw").unwrap();
    assert!(home.path(OPENCLAW).is_symlink() && home.read(OPENCLAW).contains(hooks));

    let before = format!("platforms:\n  webhook:\n    enabled: yes\n    extra:\n      port: {port}\n");
    home.write(HERMES, &before);
    home.write(".hermes/.env", "SLACK_HOME_CHANNEL=C1\n");
    home.setup(&server, "hermes").unwrap();
    let edited = home.read(HERMES);
    assert!(
        edited.starts_with(&before) && edited.contains("deliver: \"slack\"") && !edited.contains("host:"),
        "{edited}"
    );

    for agent in server.list("/agents").await {
        let path = format!("/agents/{}", text(&agent["id"]));
        assert_eq!(server.get(&path).await.ok()["wake"]["origin"], gateway.url);
        server.post(&format!("{path}/wake/test"), json!({})).await.ok();
    }
    assert_eq!(gateway.first_request_to("/in/wake").header("authorization"), Some("Bearer the-hooks-own-token"));
    assert!(gateway.first_request_to("/webhooks/graft").header("svix-signature").is_some());
}
