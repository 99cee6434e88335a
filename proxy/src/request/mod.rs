//! The checks that a module's request passes before it can be given a credential.

mod body_kind;
pub(crate) mod headers;
mod identity;
mod overrides;
mod proxy_key;
mod target;
#[cfg(test)]
mod tests;

use bytes::Bytes;
use graft_domain::rule::Permit;
use graft_domain::{
    Connection, ConnectionId, Digest, Failure, LOGGED_BYTES, Methods, PersonId, PlannedWrite, Reason, RequestLine,
    Setup, is_write,
};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, Method};
use url::Url;

use self::body_kind::BodyKind;
pub(crate) use self::headers::is_transport_header;
pub(crate) use self::target::reaches;
use crate::hosts::authority;
use crate::mask::Mask;
use crate::{MAX_BODY_BYTES, Reply};

/// The hosts and methods that a sender may use.
#[derive(Clone, Debug)]
pub struct Reach {
    pub(crate) person: PersonId,
    pub(crate) connection: ConnectionId,
    pub(crate) setup: Setup,
    pub(crate) methods: Methods,
    /// The placeholder that a module uses as its API key, in letters, digits, `-` and `_`. It is removed from every
    /// request.
    pub(crate) proxy_key: String,
}

/// A request as a module makes it.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    /// `None` is the primary host with its base path. A `host[:port]` or an origin is that host from its root.
    pub host: Option<String>,
    /// With the query.
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
    /// A redirect is to be returned, not followed.
    pub manual_redirect: bool,
}

impl Reach {
    /// What the run that holds this permit may reach.
    pub fn of_run(permit: &Permit, proxy_key: String) -> Self {
        Self { methods: permit.tool().current.methods.clone(), proxy_key, ..Self::for_reads(permit.connection()) }
    }

    /// Reads of a connection, which need no permit.
    pub fn for_reads(connection: &Connection) -> Self {
        Self {
            person: connection.person_id,
            connection: connection.id,
            setup: connection.setup.clone(),
            methods: Methods::default(),
            proxy_key: String::new(),
        }
    }

    /// Holds a request to the connection's hosts and the version's methods, and strips what the module may not set.
    pub fn check(&self, request: Request) -> Result<CheckedRequest, Failure> {
        let request = self.normalise(request)?;
        Ok(match request.is_write() {
            true => CheckedRequest::Write(CheckedWrite(request)),
            false => CheckedRequest::Read(CheckedRead(request)),
        })
    }

    pub(crate) fn normalise(&self, request: Request) -> Result<VendorRequest, Failure> {
        let method = self.method(&request.method)?;
        let path = proxy_key::remove_from_path(&request.path, &self.proxy_key);
        let url = target::resolve(&self.setup, request.host.as_deref(), &path)?;
        if request.body.len() > MAX_BODY_BYTES {
            return Err(Failure::new(Reason::TooLarge, "A request's body is limited to 10 MiB."));
        }
        if !is_write(method.as_str()) && !request.body.is_empty() {
            return Err(Failure::new(Reason::MethodNotAllowed, format!("A {method} request cannot have a body.")));
        }
        let headers = headers::forwarded(&request.headers, &self.setup.scheme, &self.proxy_key)?;
        let body = proxy_key::remove_from_body(request.body, BodyKind::of(&headers), &self.proxy_key);
        let manual_redirect = request.manual_redirect;
        let checked = VendorRequest { reach: self.clone(), method, url, headers, body, manual_redirect };
        checked.check_overrides()?;
        Ok(checked)
    }

    fn method(&self, typed: &str) -> Result<Method, Failure> {
        let name = typed.trim().to_ascii_uppercase();
        let refuse = |message: String| Failure::new(Reason::MethodNotAllowed, message);
        // TRACE echoes the credential, and CONNECT opens a tunnel to another host.
        let method = name.parse().ok().filter(|_| !matches!(name.as_str(), "CONNECT" | "TRACE" | "TRACK"));
        let method = method.ok_or_else(|| refuse(format!("`{name:.20}` is not a method that Graft sends.")))?;
        if !self.methods.allow(&name) {
            return Err(refuse(format!(
                "This version is labelled {} from the methods in its code, and {name} is not among them. \
                 Write the method as a literal and publish it again.",
                self.methods.label()
            )));
        }
        Ok(method)
    }
}

/// A request that [`Reach::check`] let through. Nothing else can be sent with a credential.
#[derive(Debug)]
pub enum CheckedRequest {
    Read(CheckedRead),
    Write(CheckedWrite),
}

/// A checked GET or HEAD. It may be sent more than once.
#[derive(Clone, Debug)]
pub struct CheckedRead(pub(crate) VendorRequest);

/// A checked request of any other method. It cannot be copied, and is sent only together with a permit.
#[derive(Debug)]
pub struct CheckedWrite(pub(crate) VendorRequest);

impl CheckedRequest {
    /// The request's line in the activity, without a status yet.
    pub fn line(&self) -> RequestLine {
        let (Self::Read(CheckedRead(request)) | Self::Write(CheckedWrite(request))) = self;
        request.line(&request.url, &Mask::default())
    }
}

impl CheckedWrite {
    /// The write as a card shows it.
    pub fn planned(&self) -> PlannedWrite {
        let request = &self.0;
        PlannedWrite {
            method: request.method.to_string(),
            url: request.url.to_string(),
            content_type: request.content_type().map(str::to_owned),
            body: text_head(&request.body, PREVIEW_BYTES),
            body_bytes: request.body.len(),
        }
    }

    /// What a write has in common with its retry.
    pub fn identity(&self) -> Digest {
        let request = &self.0;
        identity::of(&request.method, &request.url, &request.headers, &request.body)
    }

    /// The marked reply that a dry run's module gets in the vendor's place.
    pub fn stand_in(self) -> Reply {
        self.0.stand_in()
    }
}

/// A request as it will be sent, before the credential is added.
#[derive(Clone, Debug)]
pub(crate) struct VendorRequest {
    pub(crate) reach: Reach,
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    pub(crate) manual_redirect: bool,
}

impl VendorRequest {
    /// Whether its method is anything but GET or HEAD.
    pub(crate) fn is_write(&self) -> bool {
        is_write(self.method.as_str())
    }

    /// Its line in the activity, where `url` is the one that it leaves with.
    pub(crate) fn line(&self, url: &Url, mask: &Mask) -> RequestLine {
        RequestLine {
            method: self.method.to_string(),
            host: authority(url),
            path: mask.text(url.path()),
            query: url.query().map(|query| mask.text(query)),
            body: text_head(&mask.bytes(self.body.clone()), LOGGED_BYTES),
            body_bytes: self.body.len(),
            ..RequestLine::default()
        }
    }

    fn stand_in(self) -> Reply {
        let headers = [("content-type", "application/json"), ("x-graft-dry-run", "true")];
        Reply {
            status: 200,
            headers: headers.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            body: Bytes::from_static(br#"{"ok":true,"dryRun":true,"note":"A dry run: this write was not sent."}"#),
            url: self.url.into(),
            ..Reply::default()
        }
    }

    /// The read that follows a redirect to `url`, which the caller has found among the connection's hosts.
    pub(crate) fn redirected(mut self, url: Url) -> Result<Self, Failure> {
        if self.is_write() {
            self.method = Method::GET;
            self.body = Bytes::new();
            self.headers.remove(CONTENT_TYPE);
            self.headers.remove(CONTENT_ENCODING);
        }
        self.url = url;
        self.check_overrides()?;
        Ok(self)
    }

    fn content_type(&self) -> Option<&str> {
        self.headers.get(CONTENT_TYPE)?.to_str().ok()
    }

    fn check_overrides(&self) -> Result<(), Failure> {
        let asked_for = overrides::asked_for(&self.url, &self.headers, &self.body);
        overrides::check(&asked_for, &self.method, &self.reach.methods)
    }
}

/// The start of a body, unless it is empty or not text.
fn text_head(body: &[u8], bytes: usize) -> Option<String> {
    let text = str::from_utf8(body).ok().filter(|text| !text.is_empty() && !text.contains('\0'))?;
    Some(text[..text.floor_char_boundary(bytes)].to_owned())
}

const PREVIEW_BYTES: usize = 16 << 10;
