//! Each stand-in answers in the shapes that its vendor documents.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::response::IntoResponse;
use graft_domain::CodeFlow;
use http::StatusCode;
use serde_json::{Value, json};

use super::*;
use crate::testing::{Peer, Seen, credential, proxy, setup};

const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const SECRET: &str = "Qx8~client+secret/=";

fn code_setup(authorize_url: &str, token_url: &str) -> Setup {
    setup(json!({
        "vendor": "v", "primaryHost": "api.example.com", "scheme": "oauth_authorization_code",
        "authorizeUrl": authorize_url, "tokenUrl": token_url, "scopes": ["read", "write"],
    }))
}

fn flow(setup: Setup) -> CodeFlow {
    let Scheme::AuthorizationCode(flow) = setup.scheme else { panic!("not a code flow") };
    flow
}

fn client() -> Credential {
    let issued_at = graft_domain::Timestamp::from_millis(0);
    let tokens =
        Tokens { access: "old-access".into(), refresh: Some("old-refresh".into()), issued_at, expires_at: None };
    Credential { tokens: Some(tokens), ..credential(&[("clientId", "id"), ("clientSecret", SECRET)]) }
}

type Summary = (String, Option<String>, Option<u64>);

fn summary(tokens: Tokens) -> Summary {
    let lifetime = tokens.expires_at.map(|at| at.since(tokens.issued_at).as_secs());
    (tokens.access.expose_secret().into(), tokens.refresh.map(|token| token.expose_secret().into()), lifetime)
}

fn granted(access: &str, refresh: Option<&str>, lifetime: Option<u64>) -> Result<Summary, RenewError> {
    Ok((access.to_owned(), refresh.map(str::to_owned), lifetime))
}

async fn answering(status: u16, body: impl ToString) -> Peer {
    let body = body.to_string();
    Peer::start(move |_| (StatusCode::from_u16(status).unwrap(), body.clone())).await
}

async fn refresh_at(proxy: Proxy, endpoint: &Peer) -> Result<Summary, RenewError> {
    let setup = code_setup("example.com/a", &endpoint.url());
    tokio::spawn(async move { proxy.renew(&setup, &client()).await.map(summary) }).await.unwrap()
}

async fn refresh(status: u16, body: impl ToString) -> Result<Summary, RenewError> {
    refresh_at(proxy(), &answering(status, body).await).await
}

async fn redeem(body: impl ToString) -> Result<Summary, RenewError> {
    let endpoint = answering(200, body).await;
    let setup = code_setup("example.com/a", &endpoint.url());
    let back = "https://g.example/cb".parse().unwrap();
    let outcome = proxy().redeem(&setup, &client(), "the-code", VERIFIER, &back).await.map(summary);
    let sent = &endpoint.seen()[0];
    assert_eq!(sent.header("accept"), Some("application/json"));
    let fields = ["grant_type", "code", "code_verifier", "redirect_uri"].map(|name| sent.form(name).unwrap());
    assert_eq!(fields, ["authorization_code", "the-code", VERIFIER, "https://g.example/cb"]);
    outcome
}

fn is_refused(outcome: Result<Summary, RenewError>) -> bool {
    matches!(outcome.unwrap_err(), RenewError::Refused(_))
}

fn consent_params(authorize_url: &str) -> BTreeMap<String, String> {
    let flow = flow(code_setup(authorize_url, "example.com/t"));
    let back = "https://g.example/cb".parse().unwrap();
    consent_url(&flow, "id", &back, "the-state", VERIFIER).unwrap().query_pairs().into_owned().collect()
}

#[tokio::test]
async fn github_answers_in_a_form_with_comma_scopes_and_fails_with_status_200() {
    assert_eq!(redeem("access_token=gho_1&scope=repo%2Cgist&token_type=bearer").await, granted("gho_1", None, None));
    let app = json!({ "access_token": "ghu_1", "expires_in": 28800, "refresh_token": "ghr_1", "scope": "", "token_type": "bearer" });
    assert_eq!(refresh(200, app).await, granted("ghu_1", Some("ghr_1"), Some(28800)));
    assert!(is_refused(redeem(json!({ "error": "bad_verification_code" })).await));
    assert!(is_refused(refresh(200, "error=bad_refresh_token&error_description=It+expired.").await));
    assert!(is_refused(refresh(200, json!({ "error": "incorrect_client_credentials" })).await));
}

#[tokio::test]
async fn google_must_be_asked_for_a_refresh_token_and_sends_it_once() {
    let params = consent_params("https://accounts.google.com/o/oauth2/v2/auth?prompt=none&hl=en");
    assert_eq!(["access_type", "prompt", "hl"].map(|name| &params[name]), ["offline", "consent", "en"]);
    let renewed = json!({ "access_token": "ya29.a", "expires_in": 3599, "token_type": "Bearer", "id_token": "x.y.z" });
    assert_eq!(refresh(200, renewed).await, granted("ya29.a", Some("old-refresh"), Some(3599)));
    assert!(is_refused(refresh(400, json!({ "error": "invalid_grant", "error_subtype": "invalid_rapt" })).await));
}

#[tokio::test]
async fn slack_has_its_own_token_types_nesting_and_errors() {
    let user = json!({ "id": "U1", "access_token": "xoxp-1", "token_type": "user", "refresh_token": "xoxe-1", "expires_in": 43200 });
    let bot = json!({ "ok": true, "access_token": "xoxb-1", "token_type": "bot", "scope": "a,b", "authed_user": user });
    assert_eq!(redeem(bot).await, granted("xoxb-1", None, None));
    assert_eq!(
        redeem(json!({ "ok": true, "authed_user": user })).await,
        granted("xoxp-1", Some("xoxe-1"), Some(43200))
    );
    assert!(is_refused(refresh(200, json!({ "ok": false, "error": "invalid_refresh_token" })).await));
    assert!(!is_refused(refresh(200, json!({ "ok": false, "error": "internal_error" })).await));
}

#[tokio::test]
async fn microsoft_needs_offline_access_and_may_send_numbers_as_text() {
    assert_eq!(
        consent_params("login.microsoftonline.com/common/oauth2/v2.0/authorize")["scope"],
        "read write offline_access"
    );
    let first = json!({ "token_type": "Bearer", "expires_in": "3599", "expires_on": "1", "access_token": "eyJ", "refresh_token": "0.A" });
    assert_eq!(refresh(200, first).await, granted("eyJ", Some("0.A"), Some(3599)));
    let mfa = json!({ "error": "interaction_required", "error_description": "AADSTS50076: Use MFA.\r\nTrace ID: 1", "error_codes": [50076] });
    let message = "The token endpoint said: interaction_required: AADSTS50076: Use MFA.";
    assert_eq!(refresh(400, mfa).await, Err(RenewError::Refused(message.to_owned())));
    assert!(!is_refused(refresh(400, json!({ "error": "temporarily_unavailable" })).await));
}

#[test]
fn the_consent_url_carries_the_challenge_of_rfc_7636() {
    let params = consent_params("example.com/authorize");
    let values = ["code_challenge", "code_challenge_method", "state", "scope"].map(|name| &params[name]);
    assert_eq!(values, ["E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM", "S256", "the-state", "read write"]);
}

#[tokio::test]
async fn an_endpoint_that_is_down_is_never_taken_for_a_refusal() {
    for (status, body) in
        [(503, "<html>"), (500, r#"{"error":"invalid_grant"}"#), (429, ""), (200, ""), (401, "<html>"), (404, "")]
    {
        assert!(!is_refused(refresh(status, body).await), "{status} {body}");
    }
    let unreachable = proxy().renew(&code_setup("example.com/a", "unresolved.example/t"), &client()).await;
    assert!(!is_refused(unreachable.map(summary)));
}

#[tokio::test]
async fn an_endpoint_that_wants_the_secret_in_the_body_is_learned() {
    let endpoint = Peer::start(|seen: &Seen| match seen.form("client_secret").as_deref() {
        Some(SECRET) => (StatusCode::OK, r#"{"access_token":"new"}"#),
        _ => (StatusCode::BAD_REQUEST, r#"{"error":"invalid_request"}"#),
    })
    .await;
    let proxy = proxy();
    for _ in 0..2 {
        assert_eq!(refresh_at(proxy.clone(), &endpoint).await, granted("new", Some("old-refresh"), None));
    }
    assert_eq!(
        endpoint.seen().iter().map(|seen| seen.header("authorization").is_some()).collect::<Vec<_>>(),
        [true, false, false]
    );
}

#[tokio::test]
async fn the_secret_follows_no_redirect_and_returns_in_no_error() {
    let elsewhere = answering(200, r#"{"access_token":"new"}"#).await;
    let location = elsewhere.url();
    let moved =
        Peer::start(move |_| (StatusCode::TEMPORARY_REDIRECT, [("location", location.clone())]).into_response()).await;
    assert!(refresh_at(proxy(), &moved).await.is_err() && elsewhere.seen().is_empty());
    let echo = json!({ "error": "invalid_grant", "error_description": format!("old-refresh for {SECRET}") });
    assert!(refresh(400, echo).await.unwrap_err().to_string().ends_with("[redacted] for [redacted]"));
}

#[tokio::test]
async fn client_credentials_send_their_scopes() {
    let endpoint =
        answering(201, json!({ "access_token": "cc", "expires_in": 59.5, "refresh_token": Value::Null })).await;
    let setup = setup(json!({
        "vendor": "v", "primaryHost": "a.example", "scheme": "oauth2_client_credentials", "tokenUrl": endpoint.url(), "scopes": "b a",
    }));
    let tokens = proxy().renew(&setup, &client()).await.unwrap();
    assert_eq!(tokens.expires_at, Some(tokens.issued_at + Duration::from_secs(59)));
    assert_eq!(endpoint.seen()[0].body, "grant_type=client_credentials&scope=b+a");
}

#[tokio::test]
async fn a_refusal_counts_by_any_name_unless_it_asks_to_wait() {
    let strava = json!({ "message": "Bad Request", "errors": [{ "resource": "RefreshToken", "code": "invalid" }] });
    for (status, body, is_final) in [
        (400, json!({ "error": "invalid_request", "error_description": "The token is invalid." }), true),
        (400, strava, true),
        (400, json!({ "status": "BAD_REFRESH_TOKEN" }), true),
        (401, json!({ "message": "Invalid refresh token" }), true),
        (200, json!({ "error": "a_name_of_its_own" }), true),
        (400, json!({ "error": "Access Denied", "error_description": "You have made too many requests." }), false),
        (403, json!({ "message": "API rate limit exceeded", "documentation_url": "https://d.example" }), false),
        (403, json!({ "message": "Forbidden" }), false),
        (404, json!({ "error": "Not Found" }), false),
    ] {
        assert_eq!(is_refused(refresh(status, &body).await), is_final, "{status} {body}");
    }
}
