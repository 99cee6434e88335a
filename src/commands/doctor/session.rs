//! The sign-in that some checks need.

use reqwest::StatusCode;
use serde_json::Value;
use url::Url;

use super::finding::{Check, Finding};
use super::probe;
use crate::commands::client::Client;
use crate::commands::login::{self, Login};
use crate::error::Result;
use crate::output::{cell, remark};

/// An operator token that the server has accepted.
pub(super) struct Session {
    server: Url,
    token: String,
    /// Whether it was made for this run alone.
    is_temporary: bool,
}

impl Session {
    /// No password or token is sent unless the server has answered as Graft does.
    pub(super) async fn open(login: &Login, server: &Url, is_graft: bool) -> (Option<Self>, Finding) {
        let check = Check::new("login");
        if !is_graft {
            return (None, check.needs_server());
        }
        let session = match Self::find(login, server).await {
            Ok(Some(session)) => session,
            Ok(None) => return (None, check.unchecked("You are not signed in.").with_remedy(SIGN_IN)),
            Err(error) => return (None, check.broken(format!("Signing in failed: {error}"), SIGN_IN)),
        };
        match session.get("/me").await {
            Ok(me) => (Some(session), check.ok(format!("Signed in as {}.", cell(&me["email"])))),
            Err(error) => {
                session.close().await;
                let remedy = format!("Drop a stale token with `graft logout`, or unset GRAFT_TOKEN. {SIGN_IN}");
                (None, check.broken(format!("The operator token was not accepted: {error}"), remedy))
            }
        }
    }

    async fn find(login: &Login, server: &Url) -> Result<Option<Self>> {
        let is_temporary = login.has_email();
        let token = match is_temporary {
            true => Some(login.new_token(server, "graft doctor").await?.1),
            false => login.server_and_token()?.1,
        };
        Ok(token.map(|token| Self { server: server.clone(), token, is_temporary }))
    }

    /// Reads a path below `/api/v1`.
    pub(super) async fn get(&self, path: &str) -> Result<Value> {
        Ok(self.get_optional(path).await?.ok_or_else(|| format!("the server has no {path}"))?)
    }

    /// Reads a record that may not exist.
    pub(super) async fn get_optional(&self, path: &str) -> Result<Option<Value>> {
        let reply = probe::get(&self.server, &format!("/api/v1{path}"), Some(&self.token)).await?;
        match (reply.status, reply.json["detail"].as_str()) {
            (StatusCode::OK, _) if reply.json.is_object() => Ok(Some(reply.json)),
            (StatusCode::NOT_FOUND, Some(_)) => Ok(None),
            (StatusCode::UNAUTHORIZED, _) => Err("the server does not know it.".into()),
            (status, detail) => Err(format!("the server answered {status}. {}", detail.unwrap_or_default()).into()),
        }
    }

    pub(super) async fn list(&self, path: &str) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(self.get(path).await?["items"].take())?)
    }

    /// Revokes a token that was made for this run.
    pub(super) async fn close(self) {
        let revoke = async { login::revoke(&Client::new(self.server, Some(self.token.into()), false)?).await };
        if self.is_temporary
            && let Err(error) = revoke.await
        {
            remark(&format!("The token that this run made is stored nowhere, but could not be revoked: {error}"));
        }
    }
}

/// The owner has to give the address, because a run that signs in takes none from a harness's entry.
const SIGN_IN: &str =
    "`graft doctor --url ADDRESS --email YOUR_EMAIL` asks for your password, and signs in for that run alone.";
