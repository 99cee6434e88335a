use reqwest::RequestBuilder;
use serde_json::{Value, json};
use url::Url;

use super::{Agent, Operator, PASSWORD, Reply, http, text};

/// A bare OAuth client of `/mcp`, with the owner's side of the consent page. Nothing dials its redirect URI.
#[derive(Clone)]
pub struct OAuthClient {
    /// The server. Change it to carry on at another node.
    pub url: String,
    pub id: String,
    pub secret: Option<String>,
    pub redirect_uri: String,
}

/// A client's tokens.
#[derive(Clone)]
pub struct Tokens {
    /// The agent, with the access token in place of its own.
    pub agent: Agent,
    pub refresh: String,
}

impl OAuthClient {
    pub const REDIRECT_URI: &str = "http://localhost:7777/callback";

    /// Registers a public client.
    pub async fn named(url: &str, name: &str) -> Self {
        Self::of(url, json!({ "client_name": name, "redirect_uris": [Self::REDIRECT_URI] })).await
    }

    pub async fn of(url: &str, metadata: Value) -> Self {
        let made = Self::register(url, metadata).await.ok();
        let secret = made["client_secret"].as_str().map(str::to_owned);
        Self {
            url: url.to_owned(),
            id: text(&made["client_id"]),
            secret,
            redirect_uri: text(&made["redirect_uris"][0]),
        }
    }

    pub async fn register(url: &str, metadata: Value) -> Reply {
        Self::reply_to(http().post(format!("{url}/oauth/register")).json(&metadata)).await
    }

    pub async fn reply_to(request: RequestBuilder) -> Reply {
        let response = request.send().await.unwrap();
        let status = response.status().as_u16();
        Reply { status, headers: response.headers().clone(), json: response.json().await.unwrap_or_default() }
    }

    /// The consent page's address. A change to `""` leaves a parameter without a value.
    pub fn consent_url(&self, changes: &[(&str, &str)]) -> Url {
        let sound = json!({
            "response_type": "code", "client_id": self.id, "redirect_uri": self.redirect_uri, "state": "a b&c=é",
            "code_challenge": CHALLENGE, "code_challenge_method": "S256", "resource": format!("{}/mcp", self.url),
        });
        Url::parse_with_params(&format!("{}/oauth/authorize", self.url), changed(&sound, changes)).unwrap()
    }

    /// Signs the owner in and allows the client as this agent, and gives the code.
    pub async fn code(&self, owner: &Operator, agent: &Agent) -> String {
        let sign_in = [("email", owner.email.as_str()), ("password", PASSWORD)];
        let signed_in = http().post(format!("{}/login", self.url)).form(&sign_in).send().await.unwrap();
        let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        let form = json!({ "request": self.consent_url(&[]).query(), "allow": "true", "agent": agent.id });
        let consent = http().post(format!("{}/oauth/authorize", self.url)).header("cookie", cookie).form(&form);
        let allowed = consent.send().await.unwrap();
        assert_eq!(allowed.status(), 303, "{}", allowed.text().await.unwrap());
        let back = Url::parse(allowed.headers()["location"].to_str().unwrap()).unwrap();
        let code = back.query_pairs().find(|(name, _)| name == "code").unwrap().1.into_owned();
        agent.secrets.add(&code);
        code
    }

    pub async fn exchange(&self, code: &str, changes: &[(&str, &str)]) -> Reply {
        let sound = json!({
            "grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER,
            "redirect_uri": self.redirect_uri, "resource": format!("{}/mcp", self.url),
        });
        self.post("/oauth/token", sound, changes).await
    }

    pub async fn refresh(&self, tokens: &Tokens) -> Reply {
        self.post("/oauth/token", json!({ "grant_type": "refresh_token", "refresh_token": tokens.refresh }), &[]).await
    }

    /// The whole flow.
    pub async fn sign_in(&self, owner: &Operator, agent: &Agent) -> Tokens {
        Tokens::of(self.exchange(&self.code(owner, agent).await, &[]).await, agent)
    }

    /// Posts a form with the client's id and secret.
    pub async fn post(&self, path: &str, mut form: Value, changes: &[(&str, &str)]) -> Reply {
        form["client_id"] = json!(self.id);
        form["client_secret"] = json!(self.secret.clone().unwrap_or_default());
        Self::reply_to(http().post(format!("{}{path}", self.url)).form(&changed(&form, changes))).await
    }
}

impl Tokens {
    /// Reads a reply that has to be a success. From now on its tokens may be in no log, page or file.
    #[track_caller]
    pub fn of(reply: Reply, agent: &Agent) -> Self {
        let tokens = reply.ok();
        let agent = Agent { token: text(&tokens["access_token"]), ..agent.clone() };
        let refresh = text(&tokens["refresh_token"]);
        agent.secrets.add(&agent.token);
        refresh.split('_').skip(2).for_each(|part| agent.secrets.add(part));
        Self { agent, refresh }
    }

    /// The status of a ping at this server.
    pub async fn status_at(&self, url: &str) -> u16 {
        let ping = json!({ "jsonrpc": "2.0", "id": 0, "method": "ping" });
        let request = http().post(format!("{url}/mcp")).bearer_auth(&self.agent.token).json(&ping);
        request.send().await.unwrap().status().as_u16()
    }
}

fn changed(sound: &Value, changes: &[(&str, &str)]) -> Vec<(String, String)> {
    let kept = sound.as_object().unwrap().iter().filter(|(name, _)| changes.iter().all(|(own, _)| own != name));
    let changes = changes.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    kept.map(|(name, value)| (name.clone(), text(value))).chain(changes).collect()
}

/// The example pair of RFC 7636, appendix B.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
