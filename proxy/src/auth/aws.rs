//! Signs a request with
//! [AWS Signature Version 4](https://docs.aws.amazon.com/IAM/latest/UserGuide/reference_sigv.html).

use std::time::UNIX_EPOCH;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, UriPathNormalizationMode,
};
use aws_sigv4::sign::v4::SigningParams;
use graft_domain::{Credential, Failure, Reason, Timestamp};
use http::HeaderValue;
use percent_encoding::{percent_decode_str, percent_encode};
use url::Url;

use super::query::COMPONENT;
use crate::dial::Outgoing;

/// Returns the headers that sign the request, after giving its URL the spelling that is signed.
pub(super) fn sign(
    request: &mut Outgoing,
    region: &str,
    service: &str,
    credential: &Credential,
    now: Timestamp,
) -> Result<Vec<(&'static str, String)>, Failure> {
    let secret = |name| credential.secret(name).unwrap_or_default();
    let session_token = credential.secret("sessionToken").map(str::to_owned);
    let identity = Credentials::new(secret("accessKeyId"), secret("secretAccessKey"), session_token, None, "graft");
    let identity = identity.into();

    let mut settings = SigningSettings::default();
    if matches!(service, "s3" | "s3-object-lambda" | "s3-outposts" | "s3express") {
        // An object's name may hold `//`, and S3 signs the name as it is, escaped once.
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        let path = request.url.path().split('/').map(escaped).collect::<Vec<_>>().join("/");
        request.url.set_path(&path);
    }
    escape_query(&mut request.url);

    let params = SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name(service)
        .time(UNIX_EPOCH + now.since(Timestamp::from_millis(0)))
        .settings(settings)
        .build()
        .map_err(Failure::internal)?;
    let headers = request.headers.iter().map(|(name, value)| Some((name.as_str(), header_text(value)?)));
    let headers: Vec<_> = headers.collect::<Option<_>>().ok_or_else(unsignable)?;
    let body = request.body_sha256.clone().map_or(SignableBody::Bytes(&request.body), SignableBody::Precomputed);
    let signable = SignableRequest::new(request.method.as_str(), request.url.as_str(), headers.into_iter(), body);
    let signed = aws_sigv4::http_request::sign(signable.map_err(|_| unsignable())?, &params.into());
    let (instructions, _) = signed.map_err(|_| unsignable())?.into_parts();
    let (headers, _) = instructions.into_parts();
    Ok(headers.iter().map(|header| (header.name(), header.value().to_owned())).collect())
}

/// Servers differ on how they read a `+` or a raw reserved character, so the query is sent as it is signed.
fn escape_query(url: &mut Url) {
    let Some(query) = url.query().map(|query| query.replace('+', "%20")) else { return };
    let pair = |pair: &str| pair.splitn(2, '=').map(escaped).collect::<Vec<_>>().join("=");
    let query = query.split('&').filter(|pair| !pair.is_empty()).map(pair).collect::<Vec<_>>().join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
}

fn escaped(part: &str) -> String {
    percent_encode(&percent_decode_str(part).collect::<Vec<_>>(), COMPONENT).to_string()
}

fn header_text(value: &HeaderValue) -> Option<&str> {
    str::from_utf8(value.as_bytes()).ok()
}

fn unsignable() -> Failure {
    Failure::new(
        Reason::InputInvalid,
        "The request cannot be signed: its path or a header has a character that AWS does not take.",
    )
}
