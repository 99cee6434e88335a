//! The certificate that a host shows, for the admin to pin.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{JsonBody, Operator};
use super::handler::{Reply, Routes};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(read_certificate))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct CertificateHost {
    #[schema(example = "https://nas.home.example:5001")]
    host: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Certificate {
    origin: String,
    /// Its SHA-256 in hex, as `pinnedCertificates` takes it.
    fingerprint: String,
    /// The system trusts it for this host, so it needs no pin.
    is_trusted: bool,
}

/// Read a host's certificate (admin)
///
/// For the admin only. Graft begins a TLS handshake, sends no request and stores nothing.
#[utoipa::path(post, path = "/certificates", tag = "connections", request_body = CertificateHost,
    responses((status = 200, body = Certificate)))]
async fn read_certificate(me: Operator, JsonBody(asked): JsonBody<CertificateHost>) -> Reply<Certificate> {
    me.caller.admin()?;
    let shown = me.app.graft.certificate_of(me.person(), &asked.host).await?;
    Ok(Json(Certificate { origin: shown.origin, fingerprint: shown.fingerprint, is_trusted: shown.is_trusted }))
}
