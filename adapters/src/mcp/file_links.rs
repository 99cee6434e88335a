//! Serves the urls that `file_url` gives out.

use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use futures_util::TryStreamExt as _;
use graft_actors::{AgentDoor, OpenedLink, Reservation, Upload};
use graft_domain::{Failure, Reason};
use graft_storage::StoredFile;
use http::header::{self, HeaderName};
use http::{HeaderValue, Method, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::json;

use crate::hosts::AllowedHosts;

pub(super) fn router(door: AgentDoor, allowed_hosts: AllowedHosts) -> Router {
    Router::new()
        .route("/files/{link}", any(serve))
        .route("/files/{link}/", any(serve))
        .route("/files/{link}/{name}", any(serve))
        .with_state((door, allowed_hosts))
}

#[derive(Deserialize)]
struct Place {
    link: String,
    name: Option<String>,
}

async fn serve(
    State((door, allowed_hosts)): State<(AgentDoor, AllowedHosts)>,
    Path(place): Path<Place>,
    request: Request,
) -> Response {
    let answer = async {
        allowed_hosts.check(request.headers()).map_err(|cause| Failure::new(Reason::HostNotAllowed, cause))?;
        let wrong_method = |message| Err(Failure::new(Reason::MethodNotAllowed, message));
        match (door.open_file_link(&place.link).await?, request.method().clone()) {
            (OpenedLink::Download(file, room), Method::GET | Method::HEAD) => Ok(download(&file, room)),
            (OpenedLink::Upload(upload), Method::PUT) => {
                receive(upload, &place.name.unwrap_or_default(), request).await
            }
            (OpenedLink::Download(..), _) => wrong_method("This url is for GET."),
            (OpenedLink::Upload(_), _) => wrong_method("This url is for PUT, as in `curl -T FILE URL`."),
        }
    };
    let mut response = answer.await.unwrap_or_else(refusal);
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// A file shares the console's origin, so it is never given a type that a browser would run, show as a page or take
/// for a script or a style.
fn download(file: &StoredFile, room: Reservation) -> Response {
    let facts = file.facts();
    let is_inert = facts.is_picture || matches!(facts.content_type.as_str(), "application/pdf" | "application/zip");
    let content_type = if is_inert { facts.content_type.as_str() } else { "application/octet-stream" };
    let name = facts.shown_name();
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && !" .-_".contains(c), "_");
    let disposition =
        format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{}", utf8_percent_encode(name, NON_ALPHANUMERIC));
    let headers = [
        (header::CONTENT_TYPE, content_type.to_owned()),
        (header::CONTENT_LENGTH, facts.size.to_string()),
        (header::CONTENT_DISPOSITION, disposition),
    ];
    let chunks = file.read(0..facts.size).inspect_ok(move |_| {
        let _held = &room;
    });
    (headers, Body::from_stream(chunks)).into_response()
}

async fn receive(upload: Upload, name: &str, request: Request) -> Result<Response, Failure> {
    let (head, body) = request.into_parts();
    let header = |name| head.headers.get(name).and_then(|value: &HeaderValue| value.to_str().ok());
    // Without being told a type, curl and Python call a body a form.
    let declared = header(header::CONTENT_TYPE).filter(|kind| !kind.starts_with("application/x-www-form-urlencoded"));
    let is_form = declared.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("multipart/form-data"));
    if is_form || header(header::CONTENT_ENCODING).is_some_and(|coding| coding != "identity") {
        return Err(Failure::new(Reason::InputInvalid, "Send the file's own bytes, as in `curl -T FILE URL`."));
    }
    let content_type =
        declared.or_else(|| mime_guess::from_path(name).first_raw()).unwrap_or("application/octet-stream");
    let mut writer = upload.begin().await?;
    writer.check_room(header(header::CONTENT_LENGTH).and_then(|length| length.parse().ok()).unwrap_or(0))?;
    let mut chunks = body.into_data_stream();
    let cut_off = |_| Failure::new(Reason::InputInvalid, "The upload was cut off or too slow. No part of it was kept.");
    while let Some(chunk) = chunks.try_next().await.map_err(cut_off)? {
        writer.write(&chunk).await?;
    }
    let facts = upload.finish(writer, name, content_type).await?;
    Ok((StatusCode::CREATED, Json(facts.described())).into_response())
}

fn refusal(Failure { reason, message, .. }: Failure) -> Response {
    let status = match reason {
        Reason::InputInvalid => StatusCode::BAD_REQUEST,
        Reason::HostNotAllowed => StatusCode::FORBIDDEN,
        Reason::NotFound => StatusCode::NOT_FOUND,
        Reason::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Reason::AlreadyRan => StatusCode::CONFLICT,
        Reason::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Reason::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    (status, Json(json!({"status": "failed", "reason": reason, "message": message}))).into_response()
}

const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];
