//! Fetches docs pages and the files of documents.

use std::time::Duration;

use graft_domain::{Connection, Failure, Reason, Scheme, Setup};
use graft_proxy::{CheckedRead, CheckedRequest, MAX_BODY_BYTES, Reach, Reply, Request};
use graft_toolbox::author::Page;
use graft_toolbox::openapi::{File, MAX_DOCUMENT_BYTES};
use url::{Position, Url};

use super::log::DocumentLog;
use crate::connection::access::send_read_unjudged;
use crate::services::publish::approval::BuildApproval;
use crate::system::System;

const TIMEOUT: Duration = Duration::from_secs(60);

/// Fetches a docs page, under the host rules and without a credential.
pub(crate) async fn fetch_docs(system: &System, setup: &Setup, url: &str) -> Result<Page, Failure> {
    let reply = system.proxy.fetch_page(setup, url, MAX_DOCUMENT_BYTES).await?;
    if !is_success(&reply) {
        return Err(Failure::new(Reason::VendorError, refusal(&reply, " It is fetched without a credential.")));
    }
    let content_type = reply.header("content-type").map(str::to_owned);
    Ok(Page { url: reply.url.parse().map_err(Failure::internal)?, content_type, body: reply.body })
}

/// Completes a URL that is only a path.
pub(crate) fn on_primary_host(url: &str, setup: &Setup) -> String {
    let url = url.trim();
    match setup.origins().next() {
        Some(origin) if url.starts_with('/') && !url.starts_with("//") => format!("{origin}{url}"),
        _ => url.to_owned(),
    }
}

/// Fetches a file under the host rules. On one of the connection's own hosts it is a read like a tool's, with the
/// credential. If that fails, the file may still be public. The inner error is the server's refusal.
pub(super) async fn document(
    approval: &BuildApproval,
    url: &str,
    max_bytes: usize,
) -> Result<Result<File, String>, Failure> {
    let connection = approval.connection();
    let own = Url::parse(url).ok().filter(|_| connection.setup.scheme != Scheme::None);
    let own = own.and_then(|url| Some((checked_read(connection, request("GET", &url))?, url)));
    let mut refused = None;
    if let Some((read, url)) = own {
        match send(approval, read).await {
            // The reply's URL is masked, so the one that was asked for is the better base for references.
            Ok(reply) if is_success(&reply) => {
                let redirected = reply.url.parse().ok().filter(|_| reply.redirected);
                return Ok(Ok(File { url: redirected.unwrap_or(url), bytes: reply.body }));
            }
            Ok(reply) if reply.status == 404 => return Ok(Err(refusal(&reply, ""))),
            Ok(reply) if reply.foreign_redirect.is_some() => {}
            Ok(reply) => refused = Some(refusal(&reply, " It was sent the connection's credential.")),
            Err(failure) => refused = Some(failure.message),
        }
    }
    let file = public_file(approval, url, max_bytes).await?;
    Ok(file.map_err(|keyless| refused.unwrap_or(keyless)))
}

/// Fetches a file under the host rules and without a credential. The inner error is the server's refusal.
async fn public_file(approval: &BuildApproval, url: &str, max_bytes: usize) -> Result<Result<File, String>, Failure> {
    let reply = approval.system.proxy.fetch_page(&approval.connection().setup, url, max_bytes).await?;
    if !is_success(&reply) {
        let advice =
            " Only the connection's own hosts are sent a credential, for a document and the files in its folder.";
        return Ok(Err(refusal(&reply, advice)));
    }
    Ok(Ok(File { url: reply.url.parse().map_err(Failure::internal)?, bytes: reply.body }))
}

/// Fetches a file that the document found at `first` refers to. The error is the reason why it could not.
///
/// Only a file in that document's folder may get the credential. Otherwise a stranger's document could name any of the
/// account's data, and have it put into the descriptions of tools.
pub(super) async fn other_file(approval: BuildApproval, first: Option<Url>, url: Url) -> (Url, Result<File, String>) {
    let file = match first.is_some_and(|first| is_in_folder_of(&first, &url)) {
        true => document(&approval, url.as_str(), MAX_BODY_BYTES).await,
        false => public_file(&approval, url.as_str(), MAX_BODY_BYTES).await,
    };
    (url, file.unwrap_or_else(|failure| Err(failure.message)))
}

fn is_in_folder_of(first: &Url, url: &Url) -> bool {
    let folder = first.path().trim_end_matches(|c| c != '/');
    // Some servers read these as part of a step out of the folder, as in `..%2F` and `..;/`.
    let may_leave = |rest: &str| ["%2f", "%5c", "%25", ";"].iter().any(|it| rest.to_ascii_lowercase().contains(it));
    first.origin() == url.origin() && url.path().strip_prefix(folder).is_some_and(|rest| !may_leave(rest))
}

pub(super) fn request(method: &str, url: &Url) -> Request {
    Request {
        method: method.to_owned(),
        host: Some(url.origin().ascii_serialization()),
        path: url[Position::BeforePath..Position::AfterQuery].to_owned(),
        ..Request::default()
    }
}

/// The request, if it goes to one of the connection's hosts and is a read there.
pub(super) fn checked_read(connection: &Connection, request: Request) -> Option<CheckedRead> {
    match Reach::for_reads(connection).check(request) {
        Ok(CheckedRequest::Read(read)) => Some(read),
        Ok(CheckedRequest::Write(_)) | Err(_) => None,
    }
}

/// A document is often public, so its reply says nothing of the credential's health.
pub(super) async fn send(approval: &BuildApproval, read: CheckedRead) -> Result<Reply, Failure> {
    let mut log = DocumentLog::new(approval);
    let sent = send_read_unjudged(&approval.system, approval.connection(), read, &mut log);
    let sent = tokio::time::timeout(TIMEOUT, sent).await;
    Ok(sent.map_err(|_| Failure::new(Reason::VendorError, "The vendor did not answer within a minute."))??.0)
}

pub(super) fn is_success(reply: &Reply) -> bool {
    (200..300).contains(&reply.status)
}

fn refusal(reply: &Reply, about_credential: &str) -> String {
    let advice = if matches!(reply.status, 401 | 403) { about_credential } else { "" };
    format!("That URL answered {}.{advice}", reply.status)
}
