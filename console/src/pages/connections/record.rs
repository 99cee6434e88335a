//! Reads and changes the connection that a page is about.

use axum::response::{IntoResponse, Redirect, Response};
use graft_actors::Error;
use graft_storage::{Connection, ConnectionId, Health, Secrets};

use crate::pages::ui::Html;
use crate::pages::{PageError, Viewer};

pub(super) async fn find(viewer: &Viewer, id: ConnectionId) -> Result<Connection, PageError> {
    viewer.read().connection(viewer.id, id).await?.ok_or(PageError::NotFound)
}

pub(super) async fn to_sign_in(viewer: &Viewer, id: ConnectionId, secrets: Secrets) -> Result<Response, Error> {
    let consent = viewer.app.graft.reconnect(viewer.id, id, secrets).await?;
    Ok(Redirect::to(&viewer.app.graft.consent_link(&consent)).into_response())
}

/// The badge of a connection's health.
pub(super) fn health(connection: &Connection) -> Html {
    let mut html = Html::default();
    html.markup(match connection.health {
        Health::Working => r#"<span class="badge good">Working</span>"#,
        Health::NotTried => r#"<span class="badge">Not yet tried</span>"#,
        Health::Rejected => r#"<span class="badge warn">Rejected</span>"#,
        Health::NeedsReconnect if connection.setup.scheme.signs_in() => {
            r#"<span class="badge warn">Needs Reconnect</span>"#
        }
        Health::NeedsReconnect => r#"<span class="badge warn">Needs a credential</span>"#,
        Health::Revoked => r#"<span class="badge bad">Revoked</span>"#,
    });
    html
}
