//! Whether the address in Graft's links leads to this Graft, and opens on another device.

use reqwest::StatusCode;
use url::{Host, Url};

use super::finding::{Check, Finding};
use super::probe::{self, origin};
use super::session::Session;
use crate::commands::client::is_loopback;
use crate::error::Result;
use crate::output::cell;
use crate::settings::web_url;

/// `has_working_bot` is `None` if that is not known.
pub(super) async fn check(server: &Url, session: Option<&Session>, has_working_bot: Option<bool>) -> Vec<Finding> {
    match public_url_of(server).await {
        Ok(public) => vec![leads_here(server, &public, session).await, links(server, &public, has_working_bot)],
        Err(fault) => vec![fault.finding(server), Check::new("links").unchecked("The public URL is not known.")],
    }
}

enum Fault {
    NoReply(String),
    HostRefused,
    NotGraft(StatusCode),
}

impl Fault {
    fn finding(self, url: &Url) -> Finding {
        let check = Check::new("public-url");
        let url = origin(url);
        match self {
            Self::NoReply(cause) => check.broken(format!("{url} does not answer from here: {cause}."), POINT_IT_HERE),
            Self::HostRefused => check.broken(
                format!("Graft refuses the host name of requests to {url}."),
                "Add the name to GRAFT_ALLOWED_HOSTS and restart Graft. A reverse proxy has to pass `Host` on.",
            ),
            Self::NotGraft(status) => {
                check.broken(format!("{url} answered {status}, and not as Graft does."), POINT_IT_HERE)
            }
        }
    }
}

/// Graft tells any OAuth client its public URL, in [its metadata](https://www.rfc-editor.org/rfc/rfc9728#section-2).
async fn public_url_of(server: &Url) -> std::result::Result<Url, Fault> {
    let reply = probe::get(server, "/.well-known/oauth-protected-resource", None).await;
    let reply = reply.map_err(|cause| Fault::NoReply(cause.to_string()))?;
    if reply.status == StatusCode::FORBIDDEN && reply.json.to_string().contains("GRAFT_ALLOWED_HOSTS") {
        return Err(Fault::HostRefused);
    }
    let issuer = reply.json["authorization_servers"][0].as_str().filter(|_| reply.json["resource_name"] == "Graft");
    issuer.and_then(|issuer| web_url(issuer).ok()).ok_or(Fault::NotGraft(reply.status))
}

async fn leads_here(server: &Url, public: &Url, session: Option<&Session>) -> Finding {
    let check = Check::new("public-url");
    let shown = origin(public);
    if public.origin() == server.origin() {
        return check.ok(format!("{shown} leads to this Graft."));
    }
    if is_local(public) && !is_local(server) {
        return check.unchecked(format!("{shown} can be tried only on the server's own machine."));
    }
    let is_this_graft = match (public_url_of(public).await, session) {
        (Err(fault), _) => return fault.finding(public),
        (Ok(theirs), _) if theirs.origin() != public.origin() => Ok(false),
        (Ok(_), Some(session)) => knows_proof(public, session).await,
        (Ok(_), None) => Err("that needs a sign-in".into()),
    };
    match is_this_graft {
        Ok(true) => check.ok(format!("{shown} leads to this Graft.")),
        Ok(false) => check.broken(format!("{shown} leads to another Graft."), POINT_IT_HERE),
        Err(why) => check.unchecked(format!("A Graft answers at {shown}. Whether it is this one is not known: {why}.")),
    }
}

/// The proof opens nothing, so unlike the operator token it can be shown to whatever is at the public URL.
async fn knows_proof(public: &Url, session: &Session) -> Result<bool> {
    let proof = cell(&session.get("/identity").await?["proof"]);
    match probe::get(public, "/api/v1/identity/check", Some(&proof)).await?.status {
        StatusCode::NO_CONTENT => Ok(true),
        StatusCode::UNAUTHORIZED | StatusCode::NOT_FOUND => Ok(false),
        status => Err(format!("it answered {status}").into()),
    }
}

fn links(server: &Url, public: &Url, has_working_bot: Option<bool>) -> Finding {
    let check = Check::new("links");
    let shown = origin(public);
    let only_here = format!("Links start with {shown}, which opens only on Graft's own machine.");
    match (is_local(public), has_working_bot) {
        (false, _) if public.scheme() == "https" => check.ok(format!("Links start with {shown}.")),
        (false, _) => check.warning(
            format!("{shown} is plain HTTP, so your password crosses the network in clear."),
            "Put HTTPS in front, as with `tailscale serve` or Caddy, and set GRAFT_PUBLIC_URL to that address.",
        ),
        (true, _) if !is_local(server) => {
            check.broken(only_here, format!("Set GRAFT_PUBLIC_URL={} and restart Graft.", origin(server)))
        }
        (true, Some(true)) => check.ok(format!("{only_here} Telegram brings asks to your phone.")),
        (true, _) => check.warning(
            only_here,
            "To answer on a phone, you need a working Telegram bot, which the console's Channels page shows or pairs, \
             or HTTPS in front and GRAFT_PUBLIC_URL.",
        ),
    }
}

/// Whether the URL means whichever machine opens it.
fn is_local(url: &Url) -> bool {
    is_loopback(url)
        || match url.host() {
            Some(Host::Ipv4(address)) => address.is_unspecified(),
            Some(Host::Ipv6(address)) => address.is_unspecified(),
            Some(Host::Domain(name)) => name.ends_with(".localhost"),
            None => false,
        }
}

const POINT_IT_HERE: &str =
    "Have the reverse proxy or tunnel at that address forward to this Graft, or correct GRAFT_PUBLIC_URL and restart.";
