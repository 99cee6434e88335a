//! One HTTP exchange, to an address that the rules allow.
//!
//! Addresses are checked inside the client's resolver, so the addresses that were checked are the ones that are
//! dialled. A resolver is not told the port, so each [`AddressPolicy`] has its own client and pool.

mod tls;

use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use graft_domain::{Failure, Reason, Setup};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reqwest::Client;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::OnceCell;
use url::Url;

use self::tls::{Roots, Trust};
use crate::event_stream::{Awaited, is_event_stream};
use crate::hosts::{AddressPolicy, BlockReason, BlockedHost, HostRules, authority, origin};
use crate::reply_body::{self, Read, ReplyRoom};
use crate::request_log::{RequestEnd, SendError};
use crate::transfer::{BodyPart, ByteStream, Transfers, reported};

pub(crate) struct Dialer {
    rules: HostRules,
    upstream: Option<reqwest::Proxy>,
    lookup: Lookup,
    /// There is one client for each address policy, with and without TLS. Each is made on first use.
    clients: [OnceCell<Client>; 8],
    /// Each pin has clients of its own, so that no other connection's request uses what was opened under it.
    pinned_clients: Mutex<HashMap<(usize, String), Client>>,
    roots: OnceCell<Arc<Roots>>,
}

impl Dialer {
    pub fn new(rules: HostRules, upstream: Option<Url>, lookup: Lookup) -> Result<Self, String> {
        let proxy = |url: Url| {
            let proxy = matches!(url.scheme(), "http" | "https").then(|| reqwest::Proxy::all(url).ok()).flatten();
            proxy.ok_or_else(|| "GRAFT_UPSTREAM_PROXY must be an http:// or https:// URL".to_owned())
        };
        Ok(Self {
            rules,
            upstream: upstream.map(proxy).transpose()?,
            lookup,
            clients: Default::default(),
            pinned_clients: Mutex::default(),
            roots: OnceCell::new(),
        })
    }

    pub fn rules(&self) -> &HostRules {
        &self.rules
    }

    /// Checks a URL and its addresses without dialling. A name that does not resolve in time passes.
    pub async fn check_addresses(&self, rules: &HostRules, url: &Url) -> Result<AddressPolicy, BlockedHost> {
        let policy = rules.check_url(url)?;
        allowed(rules, policy, self.resolve(url).await)
            .map_err(|reason| BlockedHost { host: authority(url), reason })?;
        Ok(policy)
    }

    /// Whether the URL's name has addresses, and none of them is public.
    pub async fn resolves_privately(&self, url: &Url) -> bool {
        let public = AddressPolicy { may_be_private: false, is_listener_port: false };
        let found = self.resolve(url).await;
        !found.is_empty() && found.iter().all(|address| self.rules.check_address(public, *address).is_err())
    }

    /// Sends a request that belongs to no connection once, and follows no redirect.
    pub async fn exchange(&self, request: Outgoing) -> Result<Incoming, DialError> {
        self.exchange_for(&Setup::default(), request).await
    }

    /// Does as [`Self::exchange`], with the private hosts and the pins that the admin has accepted for a connection.
    pub async fn exchange_for(&self, setup: &Setup, request: Outgoing) -> Result<Incoming, DialError> {
        let policy = self.policy(&self.rules.for_setup(setup), &request.url).await?;
        let pin = setup.pinned_certificates.get(&origin(&request.url));
        self.exchange_under(policy, pin.map(String::as_str), request).await
    }

    /// Does as [`Self::exchange`], for a URL from the operator's own settings, which may be private.
    pub async fn exchange_configured(&self, request: Outgoing) -> Result<Incoming, DialError> {
        self.exchange_under(AddressPolicy { may_be_private: true, is_listener_port: false }, None, request).await
    }

    /// Returns the fingerprint of an HTTPS host's certificate, and whether the system trusts it. The handshake is
    /// broken off there, so no request is sent.
    pub async fn inspect_certificate(&self, url: &Url) -> Result<(String, bool), DialError> {
        let host = authority(url);
        let not_sent = |cause| DialError::NotSent { host: host.clone(), cause };
        let policy = self.policy(&self.rules.proposing(), url).await?;
        let noted = Arc::new(OnceLock::new());
        let trust = Trust::Inspect(self.roots().await.ok(), noted.clone());
        let sent = self.build_client(policy, Some(trust)).map_err(not_sent)?.head(url.clone()).send().await;
        noted.get().cloned().ok_or_else(|| match sent {
            Ok(_) => not_sent("it showed no certificate".to_owned()),
            Err(error) => DialError::of(&host, error),
        })
    }

    async fn resolve(&self, url: &Url) -> Vec<IpAddr> {
        let Some(name) = url.domain() else { return Vec::new() };
        let found = tokio::time::timeout(LOOKUP_TIMEOUT, (self.lookup)(name.to_owned())).await;
        found.ok().and_then(Result::ok).unwrap_or_default()
    }

    async fn policy(&self, rules: &HostRules, url: &Url) -> Result<AddressPolicy, DialError> {
        // An upstream proxy does its own lookup, which Graft cannot check, so the name is checked beforehand.
        let policy =
            if self.upstream.is_some() { self.check_addresses(rules, url).await } else { rules.check_url(url) };
        policy.map_err(DialError::Refused)
    }

    async fn exchange_under(
        &self,
        policy: AddressPolicy,
        pin: Option<&str>,
        mut request: Outgoing,
    ) -> Result<Incoming, DialError> {
        let host = authority(&request.url);
        let client = match pin {
            Some(pin) => self.pinned_client(policy, pin),
            None => self.client(policy, request.url.scheme() == "https").await,
        };
        let client = client.map_err(|cause| DialError::NotSent { host: host.clone(), cause })?;
        // Google's front ends answer 411 to a write that has no body and no `Content-Length`.
        if request.body.is_empty() && matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            request.headers.insert(CONTENT_LENGTH, HeaderValue::from(0));
        }
        let body = if request.rest.is_empty() {
            reqwest::Body::from(request.body)
        } else {
            let parts = [vec![BodyPart::Bytes(request.body)], request.rest].concat();
            // Many servers, S3 among them, refuse an upload of unknown length.
            request.headers.insert(CONTENT_LENGTH, BodyPart::size(&parts).into());
            reqwest::Body::wrap_stream(reported(BodyPart::stream(parts), request.transfers.clone()))
        };
        let sending = client.request(request.method, request.url).headers(request.headers).body(body);
        let response = sending.timeout(request.timeout).send().await.map_err(|error| DialError::of(&host, error))?;
        read(response, request.max_bytes, request.transfers.is_some(), request.room.as_deref(), request.awaited, &host)
            .await
    }

    async fn client(&self, policy: AddressPolicy, tls: bool) -> Result<Client, String> {
        let build = || async {
            // An upstream proxy may itself be reached by HTTPS.
            let trust = if tls || self.upstream.is_some() { Some(Trust::Roots(self.roots().await?)) } else { None };
            self.build_client(policy, trust)
        };
        self.clients[slot(policy, tls)].get_or_try_init(build).await.cloned()
    }

    fn pinned_client(&self, policy: AddressPolicy, pin: &str) -> Result<Client, String> {
        let key = (slot(policy, true), pin.to_owned());
        let mut clients = self.pinned_clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        if clients.len() >= MAX_PINNED_CLIENTS {
            clients.clear();
        }
        let client = self.build_client(policy, Some(Trust::Pinned(pin.to_owned())))?;
        clients.insert(key, client.clone());
        Ok(client)
    }

    fn build_client(&self, policy: AddressPolicy, trust: Option<Trust>) -> Result<Client, String> {
        let builder = Client::builder()
            .user_agent(concat!("graft/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(32)
            .no_proxy();
        let builder = match &self.upstream {
            Some(upstream) => builder.proxy(upstream.clone()),
            None => builder.dns_resolver(self.resolver(policy)),
        };
        let builder = match trust {
            Some(trust) => builder.tls_backend_preconfigured(trust.into_config().map_err(|error| error.to_string())?),
            None => builder.tls_certs_only([]),
        };
        builder.build().map_err(|error| root_cause(&error).to_string())
    }

    async fn roots(&self) -> Result<Arc<Roots>, String> {
        let load = || async {
            let loaded = tokio::task::spawn_blocking(Roots::load).await.map_err(|error| error.to_string())?;
            loaded.map(Arc::new).map_err(|error| error.to_string())
        };
        self.roots.get_or_try_init(load).await.cloned()
    }

    fn resolver(&self, policy: AddressPolicy) -> CheckingResolver {
        CheckingResolver { rules: self.rules.clone(), policy, lookup: self.lookup.clone() }
    }
}

fn slot(policy: AddressPolicy, tls: bool) -> usize {
    usize::from(policy.may_be_private) << 2 | usize::from(policy.is_listener_port) << 1 | usize::from(tls)
}

#[derive(Clone)]
pub(crate) struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// What follows `body`, from its first file on.
    pub rest: Vec<BodyPart>,
    /// The SHA-256 of all of a body with files, if its scheme signs that.
    pub body_sha256: Option<String>,
    /// If this is set, a successful reply that is a file is left unread.
    pub transfers: Option<Arc<dyn Transfers>>,
    /// The time limit for the whole exchange.
    pub timeout: Duration,
    /// The size limit for the reply's body, once it is decoded.
    pub max_bytes: usize,
    pub room: Option<Arc<dyn ReplyRoom>>,
    /// An event stream is read only as far as this JSON-RPC response.
    pub awaited: Option<Awaited>,
}

impl Outgoing {
    /// A request with the limits that suit Graft's own small exchanges.
    pub fn new(method: Method, url: Url) -> Self {
        let timeout = Duration::from_secs(20);
        let max_bytes = 1 << 20;
        Self {
            method,
            url,
            headers: HeaderMap::new(),
            body: Bytes::new(),
            rest: Vec::new(),
            body_sha256: None,
            transfers: None,
            timeout,
            max_bytes,
            room: None,
            awaited: None,
        }
    }
}

/// A reply, decoded but not yet masked.
pub(crate) struct Incoming {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The body of a reply that is a file. `body` is then empty.
    pub file: Option<Unread>,
}

/// A body that is still arriving.
pub(crate) struct Unread {
    start: Bytes,
    rest: reqwest::Response,
    host: String,
    pub declared_size: Option<u64>,
}

impl Unread {
    pub fn chunks(self) -> ByteStream {
        let Self { start, rest, host, .. } = self;
        let rest = rest.bytes_stream().map_err(move |error| DialError::of(&host, error).into_failure(false));
        stream::iter([Ok(start)]).chain(rest).boxed()
    }
}

impl Incoming {
    /// The URL that this reply redirects to, resolved against the request's URL `from`.
    pub fn redirect(&self, from: &Url) -> Option<Url> {
        let location = self.headers.get(LOCATION).filter(|_| matches!(self.status.as_u16(), 301..=303 | 307 | 308))?;
        let mut url = from.join(str::from_utf8(location.as_bytes()).ok()?).ok()?;
        url.set_fragment(None);
        Some(url)
    }
}

/// Why an exchange failed. Its text names a host but never a URL, whose query may hold a key.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DialError {
    #[error(transparent)]
    Refused(BlockedHost),
    #[error("Could not connect to {host}: {cause}.")]
    NotSent { host: String, cause: String },
    #[error("The exchange with {host} was cut off: {cause}.")]
    CutOff { host: String, cause: String },
    #[error("{host} did not answer in time.")]
    TimedOut { host: String },
    #[error("{host} answered {status} with a body over the limit of {}.", size(*.limit))]
    TooLarge { host: String, status: u16, limit: usize },
    #[error("{host} answered {status} in an encoding that Graft cannot read.")]
    Unreadable { host: String, status: u16 },
}

impl DialError {
    fn of(host: &str, error: reqwest::Error) -> Self {
        let host = host.to_owned();
        let error = error.without_url();
        let cause = root_cause(&error);
        if let Some(reason) = cause.downcast_ref::<BlockReason>() {
            Self::Refused(BlockedHost { host, reason: *reason })
        } else if error.is_connect() || error.is_builder() {
            Self::NotSent { host, cause: tls::explain(cause).unwrap_or_else(|| cause.to_string()) }
        } else if error.is_timeout() {
            Self::TimedOut { host }
        } else {
            Self::CutOff { host, cause: cause.to_string() }
        }
    }

    pub fn into_send_error(self, is_write: bool) -> SendError {
        let end = match self {
            Self::Refused(_) | Self::NotSent { .. } => RequestEnd::NotSent(self.to_string()),
            Self::CutOff { .. } | Self::TimedOut { .. } => RequestEnd::NoReply,
            Self::TooLarge { status, .. } | Self::Unreadable { status, .. } => RequestEnd::Status(status),
        };
        SendError { failure: self.into_failure(is_write), end }
    }

    pub fn into_failure(self, is_write: bool) -> Failure {
        let (reason, advice) = match self {
            Self::Refused(_) => (Reason::HostNotAllowed, ""),
            Self::CutOff { .. } | Self::TimedOut { .. } if is_write => (Reason::OutcomeUnknown, OUTCOME_UNKNOWN_ADVICE),
            Self::TooLarge { .. } if is_write => (Reason::TooLarge, ALREADY_SENT_ADVICE),
            Self::Unreadable { .. } if is_write => (Reason::VendorError, ALREADY_SENT_ADVICE),
            Self::TooLarge { .. } => (Reason::TooLarge, ""),
            Self::TimedOut { .. } => (Reason::Timeout, ""),
            Self::NotSent { .. } | Self::CutOff { .. } | Self::Unreadable { .. } => (Reason::VendorError, ""),
        };
        Failure::new(reason, format!("{self}{advice}"))
    }
}

/// Finds the addresses of a name.
pub(crate) type Lookup = Arc<dyn Fn(String) -> LookupFuture + Send + Sync>;
pub(crate) type LookupFuture = Pin<Box<dyn Future<Output = io::Result<Vec<IpAddr>>> + Send>>;

pub(crate) fn system_lookup(name: String) -> LookupFuture {
    Box::pin(async move { Ok(tokio::net::lookup_host((name, 0)).await?.map(|address| address.ip()).collect()) })
}

struct CheckingResolver {
    rules: HostRules,
    policy: AddressPolicy,
    lookup: Lookup,
}

impl Resolve for CheckingResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let rules = self.rules.clone();
        let policy = self.policy;
        let found = (self.lookup)(name.as_str().to_owned());
        Box::pin(async move {
            let addresses = allowed(&rules, policy, found.await?)?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

/// A machine on a home network often has a link-local address beside its real one, so those alone are skipped. Any
/// other address that is not allowed refuses the name.
fn allowed(rules: &HostRules, policy: AddressPolicy, mut found: Vec<IpAddr>) -> Result<Vec<IpAddr>, BlockReason> {
    let is_skipped = |address: &IpAddr| {
        policy.may_be_private && rules.check_address(policy, *address) == Err(BlockReason::Forbidden)
    };
    if !found.iter().all(is_skipped) {
        found.retain(|address| !is_skipped(address));
    }
    found.iter().try_for_each(|address| rules.check_address(policy, *address))?;
    Ok(found)
}

async fn read(
    mut response: reqwest::Response,
    limit: usize,
    takes_files: bool,
    room: Option<&dyn ReplyRoom>,
    awaited: Option<Awaited>,
    host: &str,
) -> Result<Incoming, DialError> {
    let status = response.status();
    let headers = std::mem::take(response.headers_mut());
    let is_stream = headers.get(CONTENT_TYPE).is_some_and(|kind| is_event_stream(kind.as_bytes()));
    let takes_files = takes_files && status.is_success() && awaited.is_none();
    let declared_size = response.content_length();
    let mut watcher = awaited.filter(|_| is_stream).map(|awaited| awaited.watcher());
    let is_complete = |body: &[u8]| watcher.as_mut().is_some_and(|has_response| has_response(body));
    let body = reply_body::read(&mut response, limit, takes_files && !declares_text(&headers), room, is_complete).await;
    let (body, file) = match body.map_err(|error| DialError::of(host, error))? {
        Read::Whole(body) if watcher.is_some() => {
            // The connection is used again only if the stream's end is read, which mostly follows at once.
            tokio::spawn(async move { tokio::time::timeout(STREAM_END_TIMEOUT, response.chunk()).await.is_ok() });
            (body, None)
        }
        Read::Whole(body) => (body, None),
        Read::Start(start) if takes_files => {
            (Bytes::new(), Some(Unread { start, rest: response, host: host.to_owned(), declared_size }))
        }
        Read::Start(_) => return Err(DialError::TooLarge { host: host.to_owned(), status: status.as_u16(), limit }),
    };
    // The client removes `Content-Encoding` from a reply that it decoded. If the header is still there, the body is
    // still compressed, and secrets in it could not be masked.
    let is_compressed = |coding: &HeaderValue| {
        let coding = String::from_utf8_lossy(coding.as_bytes()).to_ascii_lowercase();
        ["gzip", "deflate", "br", "zstd", "compress"].iter().any(|name| coding.contains(name))
    };
    if (file.is_some() || !body.is_empty()) && headers.get_all(CONTENT_ENCODING).iter().any(is_compressed) {
        return Err(DialError::Unreadable { host: host.to_owned(), status: status.as_u16() });
    }
    Ok(Incoming { status, headers, body, file })
}

/// Such a body may be text in a charset other than UTF-8.
fn declares_text(headers: &HeaderMap) -> bool {
    let declared = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let essence = declared.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let is_text =
        |word: &str| ["text", "json", "ndjson", "jsonl", "xml", "yaml", "csv", "javascript", "sql"].contains(&word);
    essence.split(['/', '+', '.', '-']).any(is_text) && !essence.contains("opendocument")
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}

fn size(bytes: usize) -> String {
    if bytes >= 1 << 20 { format!("{} MiB", bytes >> 20) } else { format!("{bytes} bytes") }
}

pub(crate) const OUTCOME_UNKNOWN_ADVICE: &str =
    " The write may or may not have happened: check before sending it again.";
pub(crate) const ALREADY_SENT_ADVICE: &str = " The write was sent: do not send it again.";
const MAX_PINNED_CLIENTS: usize = 256;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);
const STREAM_END_TIMEOUT: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// This is less than the minute after which load balancers commonly drop an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);
