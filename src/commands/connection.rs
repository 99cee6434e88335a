//! `graft connection`.

use clap::builder::PossibleValuesParser;
use clap::{Args, Subcommand};
use graft_domain::SCHEMES;
use graft_proxy::{HostRole, HostRules, Proposal, ShownHost, api_document, shown_hosts};
use graft_storage::{Connection, Health, Setup};
use serde_json::{Map, Value, json};
use url::Url;

use super::{Client, prompt};
use crate::error::Result;
use crate::output::{cell, facts, remark};

#[derive(Subcommand)]
pub enum Command {
    /// List your connections
    #[command(alias = "ls")]
    List,
    /// Connect an API or MCP server
    ///
    /// Its secrets come from a prompt, or a line each on stdin in their scheme's order. A key file is the whole of
    /// stdin.
    #[command(alias = "add")]
    Create {
        /// The name that its tools start with, such as github
        vendor: String,
        /// The API's address with its base path, or with --mcp the server's URL
        host: String,
        /// How it signs in [default: bearer, or with --mcp the server's own way]
        #[arg(long, value_parser = PossibleValuesParser::new(SCHEMES.map(|kind| kind.name)))]
        scheme: Option<String>,
        /// The address is a remote MCP server's
        #[arg(long)]
        mcp: bool,
        #[command(flatten)]
        details: Details,
    },
    /// Show its settings
    Show {
        /// The connection's name, vendor or id
        connection: String,
    },
    /// Change its settings
    ///
    /// A list replaces the stored one, and `--download-hosts=` or `--private-hosts=` empties it.
    Edit {
        /// The connection's name, vendor or id
        connection: String,
        /// The API's address, with its base path
        #[arg(long)]
        host: Option<String>,
        #[command(flatten)]
        details: Details,
    },
    /// List an MCP server's tools
    ///
    /// It shows which of them run unasked.
    Tools {
        /// The connection's name, vendor or id
        connection: String,
        /// Let the tools that the server now marks read-only run unasked, the added and changed ones too
        #[arg(long)]
        trust: bool,
    },
    /// Try the credential
    ///
    /// It sends one GET as a tool would, or asks an MCP server for its tools.
    Test {
        /// The connection's name, vendor or id
        connection: String,
        /// Under the API's address, such as /user
        path: Option<String>,
    },
    /// Show its API document's state
    Document {
        /// The connection's name, vendor or id
        connection: String,
        /// Read the document again first
        #[arg(long)]
        refresh: bool,
    },
    /// Replace the credential
    ///
    /// This also restores a revoked connection. The secrets are read as for `create`.
    Rotate {
        /// The connection's name, vendor or id
        connection: String,
    },
    /// Wipe the credential and its approvals
    Revoke {
        /// The connection's name, vendor or id
        connection: String,
    },
    /// Revoke and unlist it
    ///
    /// Its tools stay.
    #[command(alias = "rm")]
    Delete {
        /// The connection's name, vendor or id
        connection: String,
    },
    /// Show a host's certificate fingerprint
    ///
    /// It is for --pin, and for the admin only.
    Certificate {
        /// The host's HTTPS address
        host: String,
    },
}

#[derive(Args)]
pub struct Details {
    /// What cards call it
    #[arg(long)]
    name: Option<String>,
    /// The other hosts that the credential may go to, between commas
    #[arg(long, value_delimiter = ',')]
    hosts: Option<Vec<String>>,
    /// The hosts that a download may be redirected to without the credential, such as *.example.com, between commas
    #[arg(long, value_delimiter = ',', value_name = "HOSTS")]
    download_hosts: Option<Vec<String>>,
    /// The connection's hosts that may be on a private network, between commas (admin only)
    #[arg(long, value_delimiter = ',', value_name = "HOSTS")]
    private_hosts: Option<Vec<String>>,
    /// Accept only the certificate with this SHA-256 fingerprint from a host; HOST= removes a pin (admin only)
    #[arg(long, value_name = "HOST=FINGERPRINT", value_parser = parameter)]
    pin: Vec<(String, String)>,
    /// A parameter of the scheme, such as headerName=X-Api-Key; NAME= removes one
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter)]
    config: Vec<(String, String)>,
    /// The vendor's documentation, which is read when a tool is acquired
    #[arg(long)]
    docs_url: Option<String>,
    /// Whether the tools that an MCP server marks read-only run unasked
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    trust_hints: Option<bool>,
    /// The API's description, whose operations agents find and run: a URL, a path on its host, or none
    #[arg(long, value_name = "URL")]
    api_document: Option<String>,
}

pub async fn run(command: Command, client: &Client) -> Result {
    let reply = match command {
        Command::List => return list(client).await,
        Command::Test { connection, path } => return test(client, &connection, path).await,
        Command::Document { connection, refresh } => return document(client, &connection, refresh).await,
        Command::Certificate { host } => return certificate(client, &host).await,
        Command::Tools { connection, trust } => return server_tools(client, &connection, trust).await,
        Command::Create { vendor, host, scheme, mcp, details } => {
            let mut body = details.body(None, &Value::Null);
            body[if mcp { "mcpUrl" } else { "primaryHost" }] = host.into();
            body["vendor"] = vendor.into();
            body["scheme"] = scheme.as_deref().unwrap_or(if mcp { "mcp_oauth" } else { "bearer" }).into();
            // The settings are read first, since they name the secrets and a mistake should show before those are typed.
            let setup = Proposal::from_json(&body).and_then(|proposal| proposal.check(&HostRules::for_client()));
            body["secrets"] = prompt::scheme_secrets(&setup.map_err(|invalid| invalid.message)?.scheme)?;
            client.post(&["connections"], body).await?
        }
        Command::Show { connection } => get(client, &connection).await?,
        Command::Edit { connection, host, details } => {
            let old = get(client, &connection).await?;
            let body = details.body(host, &old);
            client.patch(&["connections", &cell(&old["id"])], body).await?
        }
        Command::Rotate { connection } => {
            let old: Connection = serde_json::from_value(get(client, &connection).await?)?;
            remark(&facts(setup_facts(&old.setup)));
            let body = json!({ "secrets": prompt::scheme_secrets(&old.setup.scheme)? });
            client.patch(&["connections", &old.id.to_string()], body).await?
        }
        Command::Delete { connection } => {
            let reply = client.delete(&["connections", &client.connection_id(&connection).await?]).await?;
            client.show(&reply, &format!("Deleted {connection}."));
            return Ok(());
        }
        Command::Revoke { connection } => {
            client.post(&["connections", &client.connection_id(&connection).await?, "revoke"], json!({})).await?
        }
    };
    let connection: Connection = serde_json::from_value(reply.clone())?;
    let health = match connection.health {
        Health::NeedsReconnect => {
            "needs a sign-in at the vendor: press Reconnect on its page in the console".to_owned()
        }
        _ => cell(&reply["health"]),
    };
    let state = [("Health", health), ("The vendor said", cell(&reply["healthNote"])), ("Id", cell(&reply["id"]))];
    client.show(&reply, &facts(setup_facts(&connection.setup).into_iter().chain(state)));
    Ok(())
}

/// What a person has to see before they enter a secret.
pub(super) fn setup_facts(setup: &Setup) -> Vec<(&'static str, String)> {
    let hosts = |keep: fn(HostRole) -> bool| {
        let spelled = |ShownHost { host, unicode, .. }| unicode.map_or(host.clone(), |own| format!("{host} ({own})"));
        cell(&shown_hosts(setup).into_iter().filter(|host| keep(host.role)).map(spelled).collect())
    };
    let pins = setup.pinned_certificates.iter().map(|(origin, fingerprint)| format!("{origin} {fingerprint}"));
    vec![
        ("Connection", cell(&json!(setup.display_name))),
        ("Vendor", setup.vendor.clone()),
        match &setup.mcp_url {
            Some(url) => ("MCP server", url.clone()),
            None => ("Address", setup.primary_host.clone()),
        },
        ("Its read-only marks", cell(&json!(setup.trust_hints.then_some("trusted")))),
        ("Scheme", setup.scheme.name().to_owned()),
        ("Parameters", cell(&json!(setup.scheme)["schemeConfig"])),
        ("Hosts", hosts(|role| role != HostRole::SignIn)),
        ("Sign-in at", hosts(|role| role == HostRole::SignIn)),
        ("Downloads from", cell(&json!(setup.download_hosts))),
        ("Private hosts", cell(&json!(setup.private_hosts))),
        ("Pinned", cell(&pins.collect())),
        ("API document", cell(&json!(api_document(setup)))),
        ("Docs", cell(&json!(setup.docs_url))),
    ]
}

impl Details {
    /// Only what was given. The parameters and pins of the connection `old` stay unless they are given too.
    fn body(self, host: Option<String>, old: &Value) -> Value {
        let kept = |field: &str| old[field].as_object().cloned().unwrap_or_default();
        let mut config = kept("schemeConfig");
        let mut given = Map::new();
        for (name, value) in &self.config {
            // A parameter that is repeated, such as `keys` or `tokenParams`, gets a line for each.
            let earlier = given.get(name).and_then(Value::as_str).map(|earlier| format!("{earlier}\n"));
            given.insert(name.clone(), (earlier.unwrap_or_default() + value).into());
        }
        config.extend(given);
        let mut pins = kept("pinnedCertificates");
        for (host, fingerprint) in &self.pin {
            let origin = if host.contains("://") { host.clone() } else { format!("https://{host}") };
            let origin = Url::parse(&origin).map_or(origin, |url| url.origin().ascii_serialization());
            pins.insert(origin, fingerprint.as_str().into());
        }
        pins.retain(|_, fingerprint| fingerprint != "");
        let fields = [
            (if old["mcpUrl"].is_string() { "mcpUrl" } else { "primaryHost" }, json!(host)),
            ("displayName", json!(self.name)),
            ("hosts", json!(self.hosts)),
            ("schemeConfig", json!((!self.config.is_empty()).then_some(config))),
            ("downloadHosts", json!(self.download_hosts)),
            ("privateHosts", json!(self.private_hosts)),
            ("pinnedCertificates", json!((!self.pin.is_empty()).then_some(pins))),
            ("apiDocument", json!(self.api_document)),
            ("docsUrl", json!(self.docs_url)),
            ("trustHints", json!(self.trust_hints)),
        ];
        fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
    }
}

async fn get(client: &Client, connection: &str) -> Result<Value> {
    client.get(&["connections", &client.connection_id(connection).await?]).await
}

async fn test(client: &Client, connection: &str, path: Option<String>) -> Result {
    let route = ["connections", &client.connection_id(connection).await?, "test"];
    let tested = client.post(&route, json!({ "path": path })).await?;
    client.show(&tested, &facts([("Result", cell(&tested["message"])), ("The vendor said", cell(&tested["excerpt"]))]));
    (tested["ok"] == true).then_some(()).ok_or_else(|| "the test failed".into())
}

async fn server_tools(client: &Client, connection: &str, trust: bool) -> Result {
    let id = client.connection_id(connection).await?;
    let listed = match trust {
        true => client.post(&["connections", &id, "trust"], json!({})).await?,
        false => client.get(&["connections", &id, "tools"]).await?,
    };
    let runs = |tool: &Value| match (tool["label"] == "read-only", tool["markedReadOnly"] == true) {
        (true, _) => "unasked",
        (false, true) => "asks; marked read-only, so --trust lets it run unasked",
        (false, false) => "asks",
    };
    client.show_list(
        listed["tools"].as_array().map_or(&[][..], Vec::as_slice),
        &[
            ("TOOL", &|it| cell(&it["tool"])),
            ("VERSION", &|it| cell(&it["version"])),
            ("RUNS", &|it| runs(it).to_owned()),
        ],
        "The server has listed no tools.",
    );
    for skipped in listed["skipped"].as_array().into_iter().flatten() {
        remark(&format!("Skipped {}: {}", cell(&skipped["name"]), cell(&skipped["reason"])));
    }
    if listed["problem"].is_string() {
        remark(&format!("Its tools could not be listed. {}", cell(&listed["problem"])));
    }
    Ok(())
}

async fn document(client: &Client, connection: &str, refresh: bool) -> Result {
    let id = client.connection_id(connection).await?;
    let status = match refresh {
        true => client.post(&["connections", &id, "document", "refresh"], json!({})).await?,
        false => client.get(&["connections", &id, "document"]).await?,
    };
    if status["url"].is_null() {
        client.show(&status, "It has no API document. `graft connection edit --api-document URL` gives it one.");
        return Ok(());
    }
    let shown = [("Document", "url"), ("Indexed", "indexedAt"), ("Operations", "operations"), ("Skipped", "skipped")];
    client.show(&status, &facts(shown.map(|(label, field)| (label, cell(&status[field])))));
    for skipped in status["firstSkipped"].as_array().into_iter().flatten() {
        remark(&format!("{}: {}", cell(&skipped["operation"]), cell(&skipped["reason"])));
    }
    if status["warning"].is_string() {
        remark(&cell(&status["warning"]));
    }
    if status["isReading"] == true {
        remark("It is still being read.");
    }
    status["error"]
        .is_null()
        .then_some(())
        .ok_or_else(|| format!("it could not be read. {}", cell(&status["error"])).into())
}

async fn certificate(client: &Client, host: &str) -> Result {
    let shown = client.post(&["certificates"], json!({ "host": host })).await?;
    let trust = if shown["isTrusted"] == true { "yes, so it needs no pin" } else { "no" };
    let rows =
        [("Host", cell(&shown["origin"])), ("SHA-256", cell(&shown["fingerprint"])), ("Trusted", trust.to_owned())];
    client.show(&shown, &facts(rows));
    Ok(())
}

async fn list(client: &Client) -> Result {
    client.show_list(
        &client.list(&["connections"]).await?,
        &[
            ("NAME", &|it| cell(&it["displayName"])),
            ("VENDOR", &|it| cell(&it["vendor"])),
            ("ADDRESS", &|it| cell(&it["primaryHost"])),
            ("SCHEME", &|it| cell(&it["scheme"])),
            ("HEALTH", &|it| cell(&it["health"])),
            ("ID", &|it| cell(&it["id"])),
        ],
        "No connections yet. Create one with `graft connection create VENDOR HOST`.",
    );
    Ok(())
}

fn parameter(text: &str) -> std::result::Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}
