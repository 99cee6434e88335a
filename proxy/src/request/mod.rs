//! The checks that a module's request passes before it can be given a credential.

mod body_kind;
mod file_body;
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
    Connection, ConnectionId, Digest, Effect, EffectRule, Failure, LOGGED_BYTES, Methods, PersonId, PlannedWrite,
    Reason, RequestLine, Setup, takes_body,
};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, Method, StatusCode};
use url::Url;

use self::body_kind::BodyKind;
pub use self::file_body::FileBody;
pub(crate) use self::headers::is_transport_header;
pub(crate) use self::target::reaches;
use crate::effect::{self, Subject};
use crate::event_stream::Awaited;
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
    /// Each request has at least this effect, unless one of the connection's own rules names it.
    pub(crate) least_effect: Effect,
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
    /// A body that holds files, in place of `body`.
    pub files: FileBody,
    /// A redirect is to be returned, not followed.
    pub manual_redirect: bool,
}

impl Reach {
    /// What the run that holds this permit may reach.
    pub fn of_run(permit: &Permit, proxy_key: String) -> Self {
        let version = &permit.tool().current;
        let least_effect = version.least_effect();
        Self { methods: version.methods.clone(), least_effect, proxy_key, ..Self::for_reads(permit.connection()) }
    }

    /// Reads of a connection, which need no permit.
    pub fn for_reads(connection: &Connection) -> Self {
        Self {
            person: connection.person_id,
            connection: connection.id,
            setup: connection.setup.clone(),
            // A POST can be a read too. Whatever is not cannot be sent without a permit.
            methods: Methods { any: true, ..Methods::default() },
            least_effect: Effect::Read,
            proxy_key: String::new(),
        }
    }

    /// Holds a request to the connection's hosts and the version's methods, strips what the module may not set, and
    /// gives it its effect.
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
        if !takes_body(method.as_str()) && (!request.body.is_empty() || request.files.is_streamed()) {
            return Err(Failure::new(Reason::MethodNotAllowed, format!("A {method} request cannot have a body.")));
        }
        let mut headers = headers::forwarded(&request.headers, &self.setup.scheme, &self.proxy_key)?;
        let mut files = request.files;
        let body = match files.is_streamed() {
            true => files.prepare(&mut headers, &self.proxy_key)?,
            false => proxy_key::remove_from_body(request.body, BodyKind::of(&headers), &self.proxy_key),
        };
        let manual_redirect = request.manual_redirect;
        let effect = Effect::Destructive;
        let mut checked = VendorRequest {
            reach: self.clone(),
            method,
            url,
            headers,
            body,
            files,
            manual_redirect,
            effect,
            awaited: None,
        };
        checked.effect = checked.judge(&self.setup, self.least_effect)?;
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
                "This version is labelled {}, and {name} is not among the methods in its code. \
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

/// A checked request whose effect is a read. It may be sent more than once.
#[derive(Clone, Debug)]
pub struct CheckedRead(pub(crate) VendorRequest);

/// A checked request of any other effect. It cannot be copied, and is sent only together with a permit.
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
        // The body of a call to an MCP server is the input, which a card shows anyway, under an id that is new each time.
        let body = if request.awaited.is_some() { &[][..] } else { &request.body[..] };
        PlannedWrite {
            method: request.method.to_string(),
            effect: Some(request.effect),
            url: request.url.to_string(),
            content_type: request.content_type().map(str::to_owned),
            body: text_head(body, PREVIEW_BYTES),
            body_bytes: if request.files.is_streamed() { request.files.size() } else { body.len() },
            files: request.files.facts().to_vec(),
            read_rule: None,
        }
    }

    /// The rule by which the owner could make this request a read. A destructive one, or an upload, has none.
    pub fn read_rule(&self) -> Option<EffectRule> {
        let request = Some(&self.0).filter(|request| request.files.facts().is_empty())?;
        let mut setup = request.reach.setup.clone();
        let rule = effect::read_rule(&setup, &request.subject()).filter(|_| request.effect == Effect::Write)?;
        effect::put_rule(&mut setup, rule.clone()).ok()?;
        (request.judge(&setup, request.reach.least_effect).ok()? == Effect::Read).then_some(rule)
    }

    /// What a write has in common with its retry. `fresh_ids` are random values that the module has just made.
    pub fn identity(&self, fresh_ids: &[String]) -> Digest {
        let VendorRequest { method, url, headers, body, .. } = &self.0;
        let Some(text) = str::from_utf8(body).ok().filter(|_| !fresh_ids.is_empty()) else {
            return identity::of(method, url, headers, body);
        };
        let blanked = |text: &str| {
            fresh_ids.iter().take(8).filter(|id| id.len() == 36).fold(text.to_owned(), |text, id| text.replace(id, "0"))
        };
        identity::of(
            method,
            &blanked(url.as_str()).parse().unwrap_or_else(|_| url.clone()),
            headers,
            blanked(text).as_bytes(),
        )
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
    /// If `files` is streamed, this is that body with words in the place of each file.
    pub(crate) body: Bytes,
    pub(crate) files: FileBody,
    pub(crate) manual_redirect: bool,
    pub(crate) effect: Effect,
    /// This is set for a request to an MCP server.
    pub(crate) awaited: Option<Awaited>,
}

impl VendorRequest {
    /// Whether its effect is more than a read.
    pub(crate) fn is_write(&self) -> bool {
        self.effect > Effect::Read
    }

    /// Its line in the activity, where `url` is the one that it leaves with.
    pub(crate) fn line(&self, url: &Url, mask: &Mask) -> RequestLine {
        RequestLine {
            method: self.method.to_string(),
            effect: Some(self.effect),
            host: authority(url),
            path: mask.text(url.path()),
            query: url.query().map(|query| mask.text(query)),
            body: text_head(&mask.bytes(self.body.clone()), LOGGED_BYTES),
            body_bytes: self.body_bytes(),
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

    /// The read that follows a redirect to `url`, which the caller has found among the connection's hosts. A read keeps
    /// its method where [RFC 9110](https://www.rfc-editor.org/rfc/rfc9110#section-15.4) says so, but its body does not
    /// go to another origin.
    pub(crate) fn redirected(mut self, url: Url, status: StatusCode) -> Result<Self, Failure> {
        let becomes_get = match status {
            StatusCode::SEE_OTHER => self.method != Method::HEAD,
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => self.method == Method::POST,
            _ => false,
        };
        if self.is_write() || becomes_get {
            self.method = Method::GET;
            self.body = Bytes::new();
            self.files = FileBody::default();
            self.headers.remove(CONTENT_TYPE);
            self.headers.remove(CONTENT_ENCODING);
        }
        let takes_body_away = !self.body.is_empty() && url.origin() != self.url.origin();
        self.url = url;
        self.effect = self.judge(&self.reach.setup, Effect::Read)?;
        if self.is_write() || takes_body_away {
            let message = format!(
                "The vendor redirected this read to a {} that {}, so the redirect was not followed. Fetch with \
                 `redirect: \"manual\"` to see where it leads, and send that request itself.",
                self.method,
                if self.is_write() { "is a write" } else { "would take its body to another host" },
            );
            return Err(Failure::new(Reason::MethodNotAllowed, message));
        }
        Ok(self)
    }

    fn body_bytes(&self) -> usize {
        if self.files.is_streamed() { self.files.size() } else { self.body.len() }
    }

    fn content_type(&self) -> Option<&str> {
        self.headers.get(CONTENT_TYPE)?.to_str().ok()
    }

    /// The gravest effect of the request, by its own method and by each that it asks to be treated as.
    fn judge(&self, setup: &Setup, least: Effect) -> Result<Effect, Failure> {
        let asked_for = overrides::asked_for(&self.url, &self.headers, &self.body);
        overrides::check(&asked_for, &self.method, &self.reach.methods)?;
        let unseen = self.files.least_effect(setup, &self.subject(), !asked_for.is_empty());
        Ok(effect::judge(setup, &self.subject(), &asked_for, least).max(unseen))
    }

    fn subject(&self) -> Subject<'_> {
        Subject { method: self.method.as_str(), url: &self.url, headers: &self.headers, body: &self.body }
    }
}

/// The start of a body, unless it is empty or not text.
fn text_head(body: &[u8], bytes: usize) -> Option<String> {
    let text = str::from_utf8(body).ok().filter(|text| !text.is_empty() && !text.contains('\0'))?;
    Some(text[..text.floor_char_boundary(bytes)].to_owned())
}

const PREVIEW_BYTES: usize = 16 << 10;
