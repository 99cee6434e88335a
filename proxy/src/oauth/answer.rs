//! Converts what token endpoints really answer to the form of
//! [RFC 6749](https://www.rfc-editor.org/rfc/rfc6749#section-5).

use encoding_rs::UTF_8;
use graft_domain::Timestamp;
use http::StatusCode;
use http::header::RETRY_AFTER;
use serde_json::{Map, Value, json};

use crate::dial::Incoming;

/// Why no tokens came.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct TokenError {
    pub cause: Cause,
    /// This may quote the endpoint, so it must be masked before it is shown.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// The code or the refresh token is no longer valid.
    Grant,
    /// The client was refused, perhaps only for the way its secret was sent.
    Client,
    /// The endpoint turned the request down in words of its own, which do not say which of those two it is.
    Refusal,
    /// The endpoint answered, but with nothing that is known to be final.
    Unclear,
    /// The endpoint could not be reached or read, or it asked for a later try.
    Unavailable,
}

/// A well-formed token response, whatever the status, format and types that it came in.
pub(super) fn normalise(incoming: &Incoming, now: Timestamp) -> Result<Value, TokenError> {
    let fields = fields(&incoming.body);
    // Slack puts a user's token, when no bot's was asked for, one level down.
    let holders = [Some(&fields), fields.get("authed_user").and_then(Value::as_object)];
    let named = |name| holders.into_iter().flatten().find_map(|holder| Some((holder, text(holder, name)?)));
    // A GitHub App's installation gets a `token`.
    let granted = named("access_token").or_else(|| named("token"));
    match granted {
        Some((holder, access)) if incoming.status.is_success() && access.bytes().all(|b| b.is_ascii_graphic()) => {
            // `token_type` is `bot` at Slack and missing elsewhere; all of them are sent as bearer tokens.
            Ok(json!({
                "access_token": access,
                "token_type": "bearer",
                "refresh_token": text(holder, "refresh_token"),
                "expires_in": lifetime(holder, now),
            }))
        }
        _ => Err(failure(incoming, &fields)),
    }
}

/// Reads the body as JSON, or as the form that GitHub sends by default. The content type is too often wrong to go by.
fn fields(body: &[u8]) -> Map<String, Value> {
    let (text, _) = UTF_8.decode_with_bom_removal(body);
    let body = text.as_bytes().trim_ascii();
    serde_json::from_slice(body).unwrap_or_else(|_| {
        url::form_urlencoded::parse(body).map(|(name, value)| (name.into(), value.into())).collect()
    })
}

fn text<'a>(fields: &'a Map<String, Value>, name: &str) -> Option<&'a str> {
    fields.get(name)?.as_str().map(str::trim).filter(|text| !text.is_empty())
}

/// The access token's lifetime in seconds. Microsoft's first endpoint sends numbers as strings; some vendors send only
/// the time of expiry.
fn lifetime(fields: &Map<String, Value>, now: Timestamp) -> Option<u64> {
    let number = |name| fields.get(name)?.as_f64().or_else(|| text(fields, name)?.parse().ok());
    let date = |name| Some(text(fields, name)?.parse::<jiff::Timestamp>().ok()?.as_second() as f64);
    let until = |name| Some(number(name).or_else(|| date(name))? - now.millis() as f64 / 1000.0);
    let seconds = number("expires_in").or_else(|| until("expires_on")).or_else(|| until("expires_at"))?;
    (seconds >= 1.0).then_some(seconds as u64)
}

/// Classifies a reply that holds no token. GitHub and Slack report errors with status 200, under names of their own.
fn failure(incoming: &Incoming, fields: &Map<String, Value>) -> TokenError {
    let status = incoming.status;
    let nested = fields.get("error").and_then(Value::as_object);
    let code = text(fields, "error").or_else(|| text(nested?, "code")).or_else(|| text(nested?, "type"));
    let detail = text(fields, "error_description").or_else(|| text(nested.unwrap_or(fields), "message"));
    let among = |list: &str| code.is_some_and(|code| list.split_whitespace().any(|own| own.eq_ignore_ascii_case(code)));
    let cause = if status.is_server_error() || matches!(status.as_u16(), 408 | 429) || among(TEMPORARY_ERRORS) {
        Cause::Unavailable
    } else if among(GRANT_ERRORS) {
        Cause::Grant
    } else if among(CLIENT_ERRORS) || (status == StatusCode::UNAUTHORIZED && code.is_some()) {
        Cause::Client
    } else if asks_to_wait(incoming) {
        Cause::Unavailable
    } else if is_refusal(incoming, code.is_some()) {
        Cause::Refusal
    } else {
        Cause::Unclear
    };
    let message = match (code, detail.and_then(|detail| detail.lines().next())) {
        (Some(code), Some(detail)) => format!("The token endpoint said: {code}: {detail}"),
        (Some(words), None) | (None, Some(words)) => format!("The token endpoint said: {words}"),
        (None, None) => format!("The token endpoint answered {} without a token.", status.as_u16()),
    };
    TokenError { cause, message }
}

/// Whether the headers or the wording speak of a rate limit or of trouble that will pass.
fn asks_to_wait(incoming: &Incoming) -> bool {
    let start = incoming.body.iter().take(4096).filter(|byte| byte.is_ascii_alphabetic());
    let letters: String = start.map(|byte| char::from(byte.to_ascii_lowercase())).collect();
    incoming.headers.contains_key(RETRY_AFTER) || WAITING_WORDS.split_whitespace().any(|word| letters.contains(word))
}

/// Vendors name a dead token in many ways, so any error that the endpoint itself wrote counts. A page, an empty reply
/// or a bare "forbidden" may come from a gateway in front of it, and does not.
fn is_refusal(incoming: &Incoming, has_code: bool) -> bool {
    let (text, _) = UTF_8.decode_with_bom_removal(&incoming.body);
    let json: Map<String, Value> = serde_json::from_str(&text).unwrap_or_default();
    // GitHub answers 403 for a suspended installation and 404 for a removed one, with a link to its manual.
    let is_from_github = json.contains_key("documentation_url");
    match incoming.status.as_u16() {
        400 | 401 | 422 => has_code || !json.is_empty(),
        200..300 | 403 => has_code || is_from_github,
        404 => is_from_github,
        _ => false,
    }
}

const WAITING_WORDS: &str = "ratelimit toomany limitexceeded throttl againlater temporar unavailable maintenance \
                             timeout timedout internalerror servererror";
const GRANT_ERRORS: &str = "invalid_grant invalid_scope access_denied invalid_token expired_token \
                          expired_refresh_token refresh_token_expired refresh_token_reused \
                          bad_refresh_token bad_verification_code \
                          invalid_refresh_token invalid_code code_already_used token_revoked token_expired account_inactive \
                          interaction_required consent_required login_required";
const CLIENT_ERRORS: &str = "invalid_client unauthorized_client unsupported_grant_type \
                          incorrect_client_credentials invalid_client_id bad_client_secret";
const TEMPORARY_ERRORS: &str = "temporarily_unavailable server_error slow_down \
                    ratelimited internal_error fatal_error service_unavailable request_timeout";
