//! One HTTP exchange, to an address that the rules allow.
//!
//! Addresses are checked inside the client's resolver, so the addresses that were checked are the ones that are
//! dialled. A resolver is not told the port, so each [`AddressPolicy`] has its own client and pool.

use std::error::Error;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use graft_domain::{Failure, Reason};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, LOCATION};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reqwest::Client;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::OnceCell;
use url::Url;

use crate::hosts::{AddressPolicy, BlockReason, BlockedHost, HostRules, authority};
use crate::request_log::{RequestEnd, SendError};

pub(crate) struct Dialer {
    rules: HostRules,
    upstream: Option<reqwest::Proxy>,
    lookup: Lookup,
    /// There is one client for each address policy, with and without TLS. Each is made on first use.
    clients: [OnceCell<Client>; 8],
}

impl Dialer {
    pub fn new(rules: HostRules, upstream: Option<Url>, lookup: Lookup) -> Result<Self, String> {
        let proxy = |url: Url| {
            let proxy = matches!(url.scheme(), "http" | "https").then(|| reqwest::Proxy::all(url).ok()).flatten();
            proxy.ok_or_else(|| "GRAFT_UPSTREAM_PROXY must be an http:// or https:// URL".to_owned())
        };
        Ok(Self { rules, upstream: upstream.map(proxy).transpose()?, lookup, clients: Default::default() })
    }

    pub fn rules(&self) -> &HostRules {
        &self.rules
    }

    /// Checks a URL and its addresses without dialling. A name that does not resolve in time passes.
    pub async fn check_addresses(&self, url: &Url) -> Result<AddressPolicy, BlockedHost> {
        let policy = self.rules.check_url(url)?;
        let Some(name) = url.domain() else { return Ok(policy) };
        if let Ok(Ok(found)) = tokio::time::timeout(LOOKUP_TIMEOUT, (self.lookup)(name.to_owned())).await {
            allowed(&self.rules, policy, found).map_err(|reason| BlockedHost { host: authority(url), reason })?;
        }
        Ok(policy)
    }

    /// Sends the request once, and follows no redirect.
    pub async fn exchange(&self, request: Outgoing) -> Result<Incoming, DialError> {
        // An upstream proxy does its own lookup, which Graft cannot check, so the name is checked beforehand.
        let policy = if self.upstream.is_some() {
            self.check_addresses(&request.url).await
        } else {
            self.rules.check_url(&request.url)
        };
        self.exchange_under(policy.map_err(DialError::Refused)?, request).await
    }

    /// Does as [`Self::exchange`], for a URL from the operator's own settings, which may be private.
    pub async fn exchange_configured(&self, request: Outgoing) -> Result<Incoming, DialError> {
        self.exchange_under(AddressPolicy { may_be_private: true, is_listener_port: false }, request).await
    }

    async fn exchange_under(&self, policy: AddressPolicy, mut request: Outgoing) -> Result<Incoming, DialError> {
        let host = authority(&request.url);
        let client = self.client(policy, request.url.scheme() == "https").await;
        let client = client.map_err(|cause| DialError::NotSent { host: host.clone(), cause })?;
        // Google's front ends answer 411 to a write that has no body and no `Content-Length`.
        if request.body.is_empty() && matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            request.headers.insert(CONTENT_LENGTH, HeaderValue::from(0));
        }
        let sending = client.request(request.method, request.url).headers(request.headers).body(request.body);
        let response = sending.timeout(request.timeout).send().await.map_err(|error| DialError::of(&host, error))?;
        read(response, request.max_bytes, &host).await
    }

    async fn client(&self, policy: AddressPolicy, tls: bool) -> Result<&Client, String> {
        let slot =
            usize::from(policy.may_be_private) << 2 | usize::from(policy.is_listener_port) << 1 | usize::from(tls);
        let build = || async {
            let mut builder = Client::builder()
                .user_agent(concat!("graft/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .retry(reqwest::retry::never())
                .connect_timeout(CONNECT_TIMEOUT)
                .pool_idle_timeout(IDLE_TIMEOUT)
                .pool_max_idle_per_host(32)
                .no_proxy();
            builder = match &self.upstream {
                Some(upstream) => builder.proxy(upstream.clone()),
                None if tls => builder.dns_resolver(self.resolver(policy)),
                None => builder.dns_resolver(self.resolver(policy)).tls_certs_only([]),
            };
            // Building a client blocks, because it reads a few hundred files of root certificates.
            let built = tokio::task::spawn_blocking(|| builder.build()).await.map_err(|error| error.to_string())?;
            built.map_err(|error| root_cause(&error).to_string())
        };
        self.clients[slot].get_or_try_init(build).await
    }

    fn resolver(&self, policy: AddressPolicy) -> CheckingResolver {
        CheckingResolver { rules: self.rules.clone(), policy, lookup: self.lookup.clone() }
    }
}

#[derive(Clone)]
pub(crate) struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The time limit for the whole exchange.
    pub timeout: Duration,
    /// The size limit for the reply's body, once it is decoded.
    pub max_bytes: usize,
}

impl Outgoing {
    /// A request with the limits that suit Graft's own small exchanges.
    pub fn new(method: Method, url: Url) -> Self {
        let timeout = Duration::from_secs(20);
        let max_bytes = 1 << 20;
        Self { method, url, headers: HeaderMap::new(), body: Bytes::new(), timeout, max_bytes }
    }
}

/// A reply, decoded but not yet masked.
pub(crate) struct Incoming {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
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
            Self::NotSent { host, cause: cause.to_string() }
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

async fn read(mut response: reqwest::Response, limit: usize, host: &str) -> Result<Incoming, DialError> {
    let status = response.status();
    let headers = std::mem::take(response.headers_mut());
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| DialError::of(host, error))? {
        if body.len() + chunk.len() > limit {
            return Err(DialError::TooLarge { host: host.to_owned(), status: status.as_u16(), limit });
        }
        body.extend_from_slice(&chunk);
    }
    // The client removes `Content-Encoding` from a reply that it decoded. If the header is still there, the body is
    // still compressed, and secrets in it could not be masked.
    let is_compressed = |coding: &HeaderValue| {
        let coding = String::from_utf8_lossy(coding.as_bytes()).to_ascii_lowercase();
        ["gzip", "deflate", "br", "zstd", "compress"].iter().any(|name| coding.contains(name))
    };
    if !body.is_empty() && headers.get_all(CONTENT_ENCODING).iter().any(is_compressed) {
        return Err(DialError::Unreadable { host: host.to_owned(), status: status.as_u16() });
    }
    Ok(Incoming { status, headers, body: body.into() })
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}

fn size(bytes: usize) -> String {
    if bytes >= 1 << 20 { format!("{} MiB", bytes >> 20) } else { format!("{bytes} bytes") }
}

pub(crate) const OUTCOME_UNKNOWN_ADVICE: &str =
    " The write may or may not have happened: check before sending it again.";
const ALREADY_SENT_ADVICE: &str = " The write was sent: do not send it again.";
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// This is less than the minute after which load balancers commonly drop an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);
