//! `graft login` and `graft logout`, and where the other commands find their server and token.

use std::fs;
use std::path::PathBuf;

use clap::Args;
use secrecy::ExposeSecret as _;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::client::is_loopback;
use super::{Client, prompt};
use crate::error::{About, Result};
use crate::output::{cell, remark, say};
use crate::settings::client::{CONFIG_DIR, TOKEN, URL};
use crate::settings::web_url;
use crate::text;

#[derive(Args, Default)]
pub struct Login {
    /// The server [default: GRAFT_URL, the last one, or http://127.0.0.1:3000]
    #[arg(long)]
    url: Option<String>,
    /// Sign in as this account. Its password is asked for, or read from stdin
    #[arg(long)]
    email: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct SavedLogin {
    url: Url,
    token: String,
}

impl Login {
    /// The server that was asked for, and the token for it from `GRAFT_TOKEN` or the last login, if there is one.
    pub(super) fn server_and_token(&self) -> Result<(Url, Option<String>)> {
        let saved = SavedLogin::read()?;
        let url = self.server(saved.as_ref())?;
        // A saved token goes only to the server that gave it.
        let token = TOKEN.in_environment()?.or(saved.filter(|saved| saved.url == url).map(|saved| saved.token));
        Ok((url, token))
    }

    /// Asks for the password, and returns the email and a new operator token of this name.
    pub(super) async fn new_token(&self, url: &Url, name: &str) -> Result<(String, String)> {
        if url.scheme() == "http" && !is_loopback(url) {
            remark(&format!("{url} is plain HTTP: the password and the token cross the network in clear."));
        }
        let email = self.email.clone().map_or_else(|| prompt::line("Email", "--email"), Ok)?;
        let password = prompt::password("Password")?;
        let body = json!({ "email": email, "password": password.expose_secret(), "name": name });
        let issued = Client::new(url.clone(), None, false)?.post(&["tokens"], body).await?;
        Ok((email, cell(&issued["token"])))
    }

    pub(super) fn has_email(&self) -> bool {
        self.email.is_some()
    }

    /// Whether `--url` or `GRAFT_URL` is given.
    pub(super) fn names_server(&self) -> Result<bool> {
        Ok(self.url.is_some() || URL.in_environment()?.is_some())
    }

    /// The server that was asked for. A damaged login file counts as none.
    pub(super) fn server_despite_damage(&self) -> Result<Url> {
        self.server(SavedLogin::read().ok().flatten().as_ref())
    }

    fn server(&self, saved: Option<&SavedLogin>) -> Result<Url> {
        match (&self.url, URL.in_environment()?, saved) {
            (Some(text), ..) => server_url(text).about("--url"),
            (None, Some(text), _) => server_url(&text).about(URL.variable),
            (None, None, Some(saved)) => Ok(saved.url.clone()),
            (None, None, None) => usual_server(),
        }
    }
}

pub async fn login(login: Login) -> Result {
    // A damaged login file is ignored here, because signing in replaces it.
    let url = login.server_despite_damage()?;
    let (email, token) = login.new_token(&url, "Command line").await?;
    let path = SavedLogin { url: url.clone(), token }.write()?;
    say(&format!("Signed in to {url} as {}. The token is in {}.", email.trim(), path.display()));
    Ok(())
}

pub async fn logout() -> Result {
    let SavedLogin { url, token } = SavedLogin::read()?.ok_or("not signed in")?;
    let revoked = revoke(&Client::new(url.clone(), Some(token.into()), false)?).await;
    let path = folder()?.join(FILE);
    fs::remove_file(&path).about(path.display())?;
    revoked.about("the token is gone from here, but this could not revoke it")?;
    say(&format!("Signed out of {url}."));
    Ok(())
}

/// Revokes the client's own token.
pub(super) async fn revoke(client: &Client) -> Result {
    client.delete(&["tokens", &cell(&client.get(&["me"]).await?["tokenId"])]).await.map(drop)
}

/// The client for `GRAFT_URL` and `GRAFT_TOKEN`, or else for the last login.
pub fn client(json: bool) -> Result<Client> {
    let (url, token) = Login::default().server_and_token()?;
    let token = token.ok_or_else(|| format!("not signed in to {url}: run `graft login`, or set GRAFT_TOKEN"))?;
    Client::new(url, Some(token.into()), json)
}

/// The server of `GRAFT_URL`, or the usual one, whatever the last login was.
pub(super) fn server_in_environment() -> Result<Url> {
    Login::default().server(None)
}

/// Where a server listens unless it is told otherwise.
pub(super) fn usual_server() -> Result<Url> {
    Ok(Url::parse("http://127.0.0.1:3000")?)
}

/// The file of the last login, if there is one.
pub(super) fn saved_file() -> Option<PathBuf> {
    folder().ok().map(|folder| folder.join(FILE)).filter(|path| path.exists())
}

impl SavedLogin {
    fn read() -> Result<Option<Self>> {
        let Some(path) = saved_file() else { return Ok(None) };
        let saved = serde_json::from_str(&text::read(&path)?);
        saved.map_err(|_| format!("{} is damaged: run `graft login`", path.display()).into())
    }

    fn write(&self) -> Result<PathBuf> {
        let path = folder()?.join(FILE);
        text::write_private(&path, &format!("{:#}\n", json!(self)))?;
        Ok(path)
    }
}

/// The origin of whatever address of the server was pasted. Without a scheme, only loopback is plain HTTP.
pub(super) fn server_url(text: &str) -> Result<Url> {
    let text = text.trim();
    let url = match web_url(&format!("http://{text}")) {
        _ if text.contains("://") => web_url(text)?,
        Ok(url) if is_loopback(&url) => url,
        _ => web_url(&format!("https://{text}"))?,
    };
    Ok(Url::parse(&url.origin().ascii_serialization())?)
}

fn folder() -> Result<PathBuf> {
    let folder = CONFIG_DIR.in_environment()?.map(PathBuf::from).or_else(|| Some(dirs::config_dir()?.join("graft")));
    Ok(folder.ok_or("this user has no home folder: set GRAFT_CONFIG_DIR")?)
}

const FILE: &str = "login.json";
