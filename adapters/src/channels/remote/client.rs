//! A client of the remote protocol.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use graft_domain::AskId;
use http::header::AUTHORIZATION;
use http::{HeaderValue, StatusCode};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async, tungstenite};
use url::Url;

use super::frames::{PATH, ToAdapter, ToGraft, VERSION};

/// One connection. When it is lost, connect again: Graft then sends every open ask.
pub struct Client(WebSocketStream<MaybeTlsStream<TcpStream>>);

/// Why a connection could not be made or kept.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// Trying again will not help.
    #[error("Graft refused the connection: {0}")]
    Refused(String),
    #[error("the connection to Graft was lost: {0}")]
    Lost(String),
}

impl Client {
    /// Connects to the Graft at `server`, its public URL, with a remote adapter's token.
    pub async fn connect(server: &Url, token: &str) -> Result<Self, ClientError> {
        let mut request = socket_url(server).into_client_request()?;
        let bearer = HeaderValue::try_from(format!("Bearer {}", token.trim()));
        let bearer =
            bearer.map_err(|_| ClientError::Refused("the token holds a character that no token has".into()))?;
        request.headers_mut().insert(AUTHORIZATION, bearer);
        let mut client = Self(timeout(SILENCE, connect_async(request)).await.map_err(lost)??.0);
        client.send(&ToGraft::Hello { version: VERSION }).await?;
        match client.next().await? {
            ToAdapter::Hello { .. } => Ok(client),
            ToAdapter::Error { message } => Err(ClientError::Refused(message)),
            _ => Err(ClientError::Refused("it did not say hello".into())),
        }
    }

    /// The next frame. It is safe to cancel.
    pub async fn next(&mut self) -> Result<ToAdapter, ClientError> {
        loop {
            let message = timeout(SILENCE, self.0.next()).await.map_err(lost)?;
            if let Message::Text(text) = message.ok_or_else(|| lost("it was closed"))?? {
                return serde_json::from_str(&text).map_err(lost);
            }
        }
    }

    /// Sends an answer. Its `ack` comes through [`Self::next`].
    pub async fn answer(&mut self, id: AskId, allow: bool, note: Option<String>) -> Result<(), ClientError> {
        self.send(&ToGraft::Answer { id, allow, note, once: None }).await
    }

    /// Sends an answer that is for the call shown, and holds for no later one.
    pub async fn answer_once(&mut self, id: AskId, allow: bool, note: Option<String>) -> Result<(), ClientError> {
        self.send(&ToGraft::Answer { id, allow, note, once: Some(true) }).await
    }

    async fn send(&mut self, frame: &ToGraft) -> Result<(), ClientError> {
        Ok(self.0.send(Message::text(serde_json::to_string(frame).map_err(lost)?)).await?)
    }
}

/// The WebSocket's URL at the Graft whose public URL is `server`. The WebSocket's own URL stays as it is.
pub fn socket_url(server: &Url) -> String {
    let base = server.as_str().trim_end_matches('/').trim_end_matches(PATH);
    base.strip_prefix("http").map_or_else(|| format!("{base}{PATH}"), |rest| format!("ws{rest}{PATH}"))
}

impl From<tungstenite::Error> for ClientError {
    fn from(error: tungstenite::Error) -> Self {
        match error {
            tungstenite::Error::Http(response) if matches!(response.status(), StatusCode::UNAUTHORIZED) => {
                Self::Refused("the token is wrong or was removed".into())
            }
            tungstenite::Error::Http(response) if response.status().is_client_error() => {
                let body = String::from_utf8_lossy(response.body().as_deref().unwrap_or_default());
                Self::Refused(format!("{} {}", response.status(), graft_domain::text::one_line(&body, 300)))
            }
            error => lost(error),
        }
    }
}

fn lost(cause: impl ToString) -> ClientError {
    ClientError::Lost(cause.to_string())
}

/// Graft pings every 15 s.
const SILENCE: Duration = Duration::from_secs(50);
