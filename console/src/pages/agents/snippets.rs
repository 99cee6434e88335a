//! What to put in a harness so that it reaches Graft.

use graft_storage::Harness;

pub(super) struct Snippet {
    pub id: &'static str,
    pub name: &'static str,
    /// The file or terminal that the snippet is pasted into.
    pub place: &'static str,
    pub text: String,
    pub advice: &'static str,
}

/// The snippets, the agent's own harness first. `url` is the MCP endpoint.
pub(super) fn all(harness: Harness, url: &str, token: &str) -> [Snippet; 4] {
    let hermes = hermes(url, token);
    let openclaw = openclaw(url, token);
    let claude_code = claude_code(url, token);
    let codex = codex(url, token);
    match harness {
        Harness::Hermes => [hermes, openclaw, claude_code, codex],
        Harness::OpenClaw => [openclaw, hermes, claude_code, codex],
        Harness::Other => [claude_code, codex, hermes, openclaw],
    }
}

fn hermes(url: &str, token: &str) -> Snippet {
    Snippet {
        id: "hermes",
        name: "Hermes",
        place: "Add to ~/.hermes/config.yaml",
        text: format!(
            r#"mcp_servers:
  graft:
    url: "{url}"
    headers:
      Authorization: "Bearer {token}"
    keepalive_interval: 86400
"#
        ),
        advice: "Then restart Hermes. Keep the last line: a keep-alive sent while a card is open can lose your answer.",
    }
}

fn openclaw(url: &str, token: &str) -> Snippet {
    Snippet {
        id: "openclaw",
        name: "OpenClaw",
        place: "Merge into ~/.openclaw/openclaw.json",
        text: format!(
            r#"{{
  "mcp": {{
    "servers": {{
      "graft": {{
        "url": "{url}",
        "transport": "streamable-http",
        "requestTimeoutMs": 120000,
        "headers": {{ "Authorization": "Bearer {token}" }}
      }}
    }}
  }}
}}
"#
        ),
        advice: "Then restart the gateway. OpenClaw has no buttons, so each ask arrives in the chat as a link.",
    }
}

fn claude_code(url: &str, token: &str) -> Snippet {
    Snippet {
        id: "claude-code",
        name: "Claude Code",
        place: "Run in a terminal",
        text: format!(
            r#"claude mcp add --transport http --scope user graft "{url}" --header "Authorization: Bearer {token}""#
        ),
        advice: "“claude mcp list” then shows graft as connected.",
    }
}

fn codex(url: &str, token: &str) -> Snippet {
    Snippet {
        id: "codex",
        name: "Codex",
        place: "Add to ~/.codex/config.toml",
        text: format!(
            r#"[mcp_servers.graft]
url = "{url}"
http_headers = {{ Authorization = "Bearer {token}" }}
tool_timeout_sec = 120
"#
        ),
        advice: "Then restart Codex. “/mcp” lists Graft’s tools.",
    }
}
