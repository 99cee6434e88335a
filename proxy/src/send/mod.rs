//! Requests to vendors, docs pages and webhooks.

mod addresses;
mod download;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use graft_domain::rule::WritePermit;
use graft_domain::{Credential, Effect, Failure, LONGEST_TRANSFER, Reason, RequestLine, Scheme, Setup};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use url::Url;

pub use self::addresses::{Certificate, Proposer};
use crate::dial::{DialError, Incoming, Outgoing};
use crate::effect::{Subject, judge};
use crate::hosts::{authority, is_download, origin, parse_url};
use crate::mask::{Mask, holds_mark};
use crate::reply_body::{holding, off_runtime};
use crate::request::{VendorRequest, headers, is_transport_header, reaches};
use crate::request_log::{RequestEnd, RequestLog, SendError};
use crate::{BodyPart, CheckedRead, CheckedWrite, MAX_BODY_BYTES, Proxy, Reply, auth};

impl Proxy {
    /// Adds the credential to a read, and sends it.
    pub async fn send_read(
        &self,
        read: CheckedRead,
        credential: &Credential,
        mask: &Mask,
        log: &mut dyn RequestLog,
    ) -> Result<Reply, Failure> {
        self.send(read.0, credential, mask, log).await
    }

    /// Adds the credential to a write, and sends it once at most. One that is cut off fails as `OutcomeUnknown`.
    pub async fn send_write(
        &self,
        write: CheckedWrite,
        permit: WritePermit,
        credential: &Credential,
        mask: &Mask,
        log: &mut dyn RequestLog,
    ) -> Result<Reply, Failure> {
        if permit.connection() != write.0.reach.connection {
            return Err(Failure::internal("a write came with another connection's permit"));
        }
        self.send(write.0, credential, mask, log).await
    }

    async fn send(
        &self,
        mut request: VendorRequest,
        credential: &Credential,
        mask: &Mask,
        log: &mut dyn RequestLog,
    ) -> Result<Reply, Failure> {
        let mut after_write = None;
        // Once a redirect has left the first origin, the credential stays behind, even if a later one leads back.
        let mut credential = Some(credential);
        for redirects in 0..=MAX_REDIRECTS {
            let Answered { mut incoming, url, mask } = match self.send_logged(&request, credential, mask, log).await {
                Ok(answered) => answered,
                // If a write came before this redirect, its reply is returned. A failure would make the agent send the
                // write again.
                Err(failure) => return after_write.ok_or(failure),
            };
            let status = incoming.status;
            let next = incoming.redirect(&url);
            let unread = incoming.file.take();
            let length = incoming.body.len();
            let masking = (request.url.clone(), mask.clone());
            let (mut reply, is_changed) = off_runtime(length, move || masked(incoming, &masking.0, &masking.1)).await;
            log.masked(&mask, is_changed);
            if let Some(unread) = unread {
                match Box::pin(download::store(unread, &reply, request.is_write(), &mask, log)).await {
                    Ok(file) => reply.file = Some(file),
                    Err(failure) => return after_write.ok_or(failure),
                }
            }
            reply.redirected = redirects > 0;
            reply.without_credential = credential.is_none();
            let setup = &request.reach.setup;
            let may_download = !request.is_write() && after_write.is_none();
            match next {
                Some(next) if !(reaches(setup, &next) || (may_download && is_download(setup, &next))) => {
                    let lacking = if next.scheme() == "https" { authority(&next) } else { origin(&next) };
                    reply.foreign_redirect = Some(mask.text(&lacking));
                    return Ok(reply);
                }
                Some(next) if !request.manual_redirect && continues_as_read(&request, status) => {
                    after_write = after_write.or_else(|| request.is_write().then_some(reply));
                    (request, credential) = match follow(request, credential, &mask, &url, next, status) {
                        Ok(followed) => followed,
                        Err(failure) => return after_write.ok_or(failure),
                    };
                }
                _ => return Ok(after_write.filter(|_| !status.is_success()).unwrap_or(reply)),
            }
        }
        after_write.ok_or_else(too_many_redirects)
    }

    /// Gets a docs page or an OpenAPI document, with no credential, under the address rules at every redirect.
    /// The private hosts and the pins of the connection that it is for hold here too.
    pub async fn fetch_page(&self, setup: &Setup, url: &str, max_bytes: usize) -> Result<Reply, Failure> {
        let mut url = typed_url(url)?;
        for _ in 0..=MAX_REDIRECTS {
            let mut request = Outgoing { timeout: PAGE_TIMEOUT, max_bytes, ..Outgoing::new(Method::GET, url.clone()) };
            request.headers.insert(ACCEPT, HeaderValue::from_static("*/*"));
            // A keyless vendor acts on a request without a credential too.
            let subject = Subject { method: "GET", url: &url, headers: &request.headers, body: &[] };
            if reaches(setup, &url) && judge(setup, &subject, &BTreeSet::new(), Effect::Read) > Effect::Read {
                let message = "On this connection a GET of that URL does more than read, so it was not fetched.";
                return Err(Failure::new(Reason::MethodNotAllowed, message));
            }
            let incoming = self.read(setup, request).await.map_err(|error| error.into_failure(false))?;
            match incoming.redirect(&url) {
                Some(next) => url = next,
                None => return Ok(masked(incoming, &url, &Mask::default()).0),
            }
        }
        Err(too_many_redirects())
    }

    /// Posts to a webhook under the address rules, which let `private_hosts` pass, and follows no redirect.
    pub async fn post_notice(
        &self,
        url: &str,
        private_hosts: &[String],
        headers: Vec<(String, String)>,
        body: Bytes,
    ) -> Result<Reply, Failure> {
        let mut request = Outgoing { body, ..Outgoing::new(Method::POST, typed_url(url)?) };
        for (name, value) in &headers {
            let (name, value) = headers::parse(name, value)?;
            request.headers.append(name, value);
        }
        let allowed = Setup { private_hosts: private_hosts.to_vec(), ..Setup::default() };
        let url = request.url.clone();
        match self.0.dialer.exchange_for(&allowed, request).await {
            Ok(incoming) => Ok(masked(incoming, &url, &Mask::default()).0),
            Err(DialError::TooLarge { status, .. } | DialError::Unreadable { status, .. }) => {
                Ok(Reply { status, ..Reply::default() })
            }
            Err(error) => Err(error.into_failure(false)),
        }
    }

    /// A pooled connection can be closed by the vendor just as it is used, so a read that is cut off gets a second try.
    async fn send_logged(
        &self,
        request: &VendorRequest,
        credential: Option<&Credential>,
        mask: &Mask,
        log: &mut dyn RequestLog,
    ) -> Result<Answered, Failure> {
        let mut may_try_again = !request.is_write();
        loop {
            let sent = self.send_once(request, credential, mask, log).await;
            log.ended(sent.as_ref().map_or_else(
                |error| error.end.clone(),
                |answered| RequestEnd::Status(answered.incoming.status.as_u16()),
            ));
            let was_cut_off =
                |error: &SendError| error.end == RequestEnd::NoReply && error.failure.reason == Reason::VendorError;
            if !(std::mem::take(&mut may_try_again) && sent.as_ref().is_err_and(was_cut_off)) {
                return Ok(sent?);
            }
        }
    }

    async fn send_once(
        &self,
        request: &VendorRequest,
        credential: Option<&Credential>,
        mask: &Mask,
        log: &mut dyn RequestLog,
    ) -> Result<Answered, SendError> {
        let (body, rest) = request.files.to_send().unwrap_or_else(|| (request.body.clone(), Vec::new()));
        let mut outgoing = Outgoing {
            method: request.method.clone(),
            url: request.url.clone(),
            headers: request.headers.clone(),
            body,
            rest,
            body_sha256: None,
            transfers: log.transfers(),
            timeout: VENDOR_TIMEOUT,
            max_bytes: MAX_BODY_BYTES,
            room: log.reply_room(),
            awaited: request.awaited.clone(),
        };
        let setup = &request.reach.setup;
        log.leaving(if credential.is_some() { logged_line(request, mask) } else { request.line(&request.url, mask) });
        if matches!(setup.scheme, Scheme::AwsSigv4 { .. }) && request.files.is_streamed() {
            outgoing.body_sha256 = Some(BodyPart::sha256(request.files.parts()).await?);
        }
        if let Some(credential) = credential {
            auth::apply(setup, credential, &mut outgoing, (self.0.clock)())?;
        }
        let url = outgoing.url.clone();
        if let (Scheme::Pipedream { .. }, Some(credential)) = (&setup.scheme, credential) {
            let (incoming, mask) = self.relay(request.reach.person, outgoing, request.is_write(), credential).await?;
            return Ok(Answered { incoming, url, mask });
        }
        let sent = self.0.dialer.exchange_for(setup, outgoing).await;
        let incoming = sent.map_err(|error| error.into_send_error(request.is_write()))?;
        Ok(Answered { incoming, url, mask: mask.clone() })
    }

    /// Reads a page, with a second try if it is cut off.
    async fn read(&self, setup: &Setup, request: Outgoing) -> Result<Incoming, DialError> {
        match self.0.dialer.exchange_for(setup, request.clone()).await {
            Err(DialError::CutOff { .. }) => self.0.dialer.exchange_for(setup, request).await,
            outcome => outcome,
        }
    }
}

/// A vendor's reply to one request.
struct Answered {
    incoming: Incoming,
    /// The URL as it was sent, which may hold a key.
    url: Url,
    mask: Mask,
}

impl CheckedWrite {
    /// The line to store before it is sent.
    pub fn masked_line(&self, mask: &Mask) -> RequestLine {
        logged_line(&self.0, mask)
    }

    /// Whether it would send the vendor the mark that stands for a masked secret.
    pub fn holds_mark(&self) -> bool {
        let VendorRequest { reach, url, headers, body, files, .. } = &self.0;
        // The scheme's own parameter does not count, since the key takes its place.
        holds_mark(auth::logged_url(&reach.setup.scheme, url).as_str().as_bytes())
            || headers.values().any(|value| holds_mark(value.as_bytes()))
            || holds_mark(body)
            || files.facts().iter().any(|file| file.is_masked)
    }
}

fn logged_line(request: &VendorRequest, mask: &Mask) -> RequestLine {
    request.line(&auth::logged_url(&request.reach.setup.scheme, &request.url), mask)
}

/// The request that follows a redirect from `sent` to `next`, and the credential if it may go along.
fn follow<'a>(
    request: VendorRequest,
    credential: Option<&'a Credential>,
    mask: &Mask,
    sent: &Url,
    next: Url,
    status: StatusCode,
) -> Result<(VendorRequest, Option<&'a Credential>), Failure> {
    let setup = &request.reach.setup;
    let Some(url) = credential.and_then(|credential| auth::redirect::with_credential(setup, credential, sent, &next))
    else {
        let url = auth::redirect::without_credential(&setup.scheme, mask, next)?;
        return Ok((request.redirected(url, status)?, None));
    };
    let request = request.redirected(url, status)?;
    let has_room = auth::redirect::has_room(&request.reach.setup.scheme, &request.method);
    Ok((request, credential.filter(|_| has_room)))
}

/// Whether to follow a redirect. After a write, only a redirect to the write's result is followed
/// ([RFC 9110](https://www.rfc-editor.org/rfc/rfc9110#section-15.4.4)).
/// Any other means that the write did not happen, and a GET in its place would look like success.
fn continues_as_read(request: &VendorRequest, status: StatusCode) -> bool {
    !request.is_write()
        || status == StatusCode::SEE_OTHER
        || (status == StatusCode::FOUND && request.method == Method::POST)
}

/// The reply with its secrets masked, and whether it had any. `Set-Cookie` is dropped, because a cookie is a credential
/// that the mask does not know.
fn masked(incoming: Incoming, url: &Url, mask: &Mask) -> (Reply, bool) {
    let is_kept = |name: &str| {
        !name.starts_with("set-cookie")
            && (!is_transport_header(name) || (name == "content-length" && incoming.body.is_empty()))
            && mask.changed_text(name).is_none()
    };
    let content_type = incoming.headers.get(CONTENT_TYPE).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let body = mask.changed_body(&incoming.body, &content_type.unwrap_or_default());
    let mut is_changed = body.is_some();
    let mut text =
        |text: &str| mask.changed_text(text).inspect(|_| is_changed = true).unwrap_or_else(|| text.to_owned());
    let headers = incoming.headers.iter().filter(|(name, _)| is_kept(name.as_str()));
    // A header is masked with its name, because that shows whether a weak secret in it is a credential.
    let headers = headers.map(|(name, value)| {
        let line = text(&format!("{name}: {}", header_text(value)));
        (name.to_string(), line.split_once(": ").unwrap_or_default().1.to_owned())
    });
    let reply = Reply {
        status: incoming.status.as_u16(),
        headers: headers.collect(),
        // The body as it came holds the room in the budget.
        body: body.map_or(incoming.body.clone(), |masked| holding(masked.into(), incoming.body)),
        url: text(url.as_str()),
        ..Reply::default()
    };
    (reply, is_changed)
}

/// A header's value as UTF-8, or else as Latin-1, which keeps every byte
/// ([RFC 9110](https://www.rfc-editor.org/rfc/rfc9110#section-5.5)).
fn header_text(value: &HeaderValue) -> String {
    let bytes = value.as_bytes();
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), str::to_owned)
}

fn typed_url(typed: &str) -> Result<Url, Failure> {
    parse_url(typed).map_err(|fault| Failure::new(Reason::InputInvalid, format!("The URL {fault}.")))
}

fn too_many_redirects() -> Failure {
    Failure::new(Reason::VendorError, format!("The request was redirected more than {MAX_REDIRECTS} times."))
}

const MAX_REDIRECTS: usize = 10;
const PAGE_TIMEOUT: Duration = Duration::from_secs(60);
/// The run's own deadline normally ends a request long before this.
const VENDOR_TIMEOUT: Duration = LONGEST_TRANSFER.saturating_add(Duration::from_secs(600));
