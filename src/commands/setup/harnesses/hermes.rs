//! Hermes. Its own commands rewrite `config.yaml` without its comments, so the file is edited.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::facts::{Facts, Harness, WakeOptions, Waking, path_from, secret_at};
use crate::commands::client::is_loopback;
use crate::commands::setup::config::{Config, Setting};
use crate::commands::setup::formats::Format;
use crate::error::Result;

pub(in crate::commands::setup) struct Hermes;

impl Harness for Hermes {
    fn facts(&self) -> &'static Facts {
        &Facts {
            title: "Hermes",
            kind: "hermes",
            format: Format::Yaml,
            entry: &["mcp_servers", "graft"],
            headers: "headers",
            program: "hermes",
            probe: &["mcp", "test", "graft"],
            probe_prints: "Tools discovered",
            next_step: "Restart Hermes. To be woken, its gateway needs the Python package aiohttp.",
        }
    }

    fn file(&self) -> Result<PathBuf> {
        let home = path_from("HERMES_HOME", ".hermes")?;
        let profile = std::fs::read_to_string(home.join("active_profile")).unwrap_or_default();
        Ok(match profile.trim() {
            "" | "default" => home.join("config.yaml"),
            profile => home.join("profiles").join(profile).join("config.yaml"),
        })
    }

    /// A keep-alive that fires while a card is open can lose the answer.
    fn own_settings(&self, _: &Value) -> Value {
        json!({ "keepalive_interval": 86400 })
    }

    fn waking(&self, config: &Config, options: &WakeOptions) -> Option<Result<Waking>> {
        Some(waking(config, options))
    }
}

fn waking(config: &Config, options: &WakeOptions) -> Result<Waking> {
    let webhook = config.get(&WEBHOOK);
    let extra = |key| config.expanded(&[&WEBHOOK[..], &["extra", key]].concat());
    let is_on_by_variable = config.variable("WEBHOOK_ENABLED").is_some_and(|on| !matches!(&*on, "false" | "0"));
    let is_on = is_on_by_variable || webhook["enabled"] == true;
    let port = config.variable("WEBHOOK_PORT").filter(|_| is_on_by_variable).or(extra("port"));
    let host = extra("host").filter(|host| !matches!(&**host, "" | "0.0.0.0" | "::"));
    let host = host.map_or("127.0.0.1".to_owned(), |host| if host.contains(':') { format!("[{host}]") } else { host });
    let usual_url = format!("http://{host}:{}/webhooks/graft", port.as_deref().unwrap_or("8644"));

    // Hermes would listen on every interface. A listener that others use already is left where it is.
    let is_new_and_local = !is_on && options.wake_url.as_ref().is_none_or(is_loopback);
    let new_host = (is_new_and_local && extra("host").is_none()).then_some("127.0.0.1");
    let new_port = options.wake_url.as_ref().and_then(|url| url.port()).filter(|_| !is_on && port.is_none());

    let route = &webhook["extra"]["routes"]["graft"];
    let secret = secret_at(config, &[&WEBHOOK[..], &["extra", "routes", "graft", "secret"]].concat())?;
    let deliver = options.deliver.as_deref().or(route["deliver"].as_str()).unwrap_or_else(|| chat_service(config));
    let prompt = route["prompt"].is_null().then_some("{data.text}");
    let route = json!({ "secret": secret, "prompt": prompt, "deliver": deliver });
    let wanted =
        json!({ "enabled": true, "extra": { "host": new_host, "port": new_port, "routes": { "graft": route } } });
    let url = options.wake_url.as_ref().map_or(usual_url, ToString::to_string);
    Ok(Waking { url, secret, settings: Setting::all_of(&WEBHOOK, &wanted) })
}

/// The service that has a home channel, which is where a route's reply goes, or else the first that is set up.
fn chat_service(config: &Config) -> &'static str {
    let has = |service: &str, ending: &str| {
        let name = format!("{}_{ending}", service.to_uppercase());
        config.variable(&name).is_some() || !config.get(&[&name]).is_null()
    };
    let with_home = SERVICES.into_iter().find(|service| has(service, "HOME_CHANNEL"));
    let is_set_up =
        |service: &&str| has(service, "BOT_TOKEN") || *config.get(&["platforms", *service, "enabled"]) == true;
    with_home.or(SERVICES.into_iter().find(is_set_up)).unwrap_or(SERVICES[0])
}

const WEBHOOK: [&str; 2] = ["platforms", "webhook"];
const SERVICES: [&str; 7] = ["telegram", "discord", "slack", "whatsapp", "signal", "matrix", "mattermost"];
