//! One HTTP exchange, to an address that the rules allow.
//!
//! Addresses are judged inside the client's resolver, so those that were judged are those that are dialled. A resolver
//! is not told the port, so each zone has a client, and a pool, of its own.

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

use crate::hosts::{HostRules, Refusal, Why, Zone, authority};

pub(crate) struct Dialer {
    rules: HostRules,
    upstream: Option<reqwest::Proxy>,
    lookup: Lookup,
    /// By zone and by TLS, each made on first use.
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

    /// Judges a URL and its addresses without dialling. A name that does not resolve in time passes.
    pub async fn vet(&self, url: &Url) -> Result<Zone, Refusal> {
        let zone = self.rules.admit(url)?;
        let Some(name) = url.domain() else { return Ok(zone) };
        if let Ok(Ok(found)) = tokio::time::timeout(VET_TIMEOUT, (self.lookup)(name.to_owned())).await {
            allowed(&self.rules, zone, found).map_err(|why| Refusal { host: authority(url), why })?;
        }
        Ok(zone)
    }

    /// Sends once, and follows nothing.
    pub async fn exchange(&self, request: Outgoing) -> Result<Incoming, DialError> {
        // An upstream proxy does its own lookup, so the best that can be done is to look first.
        let zone = if self.upstream.is_some() { self.vet(&request.url).await } else { self.rules.admit(&request.url) };
        self.exchange_in(zone.map_err(DialError::Refused)?, request).await
    }

    /// As `exchange`, to a URL from the operator's own settings, which may be private.
    pub async fn exchange_configured(&self, request: Outgoing) -> Result<Incoming, DialError> {
        self.exchange_in(Zone { named: true, listener_port: false }, request).await
    }

    async fn exchange_in(&self, zone: Zone, mut request: Outgoing) -> Result<Incoming, DialError> {
        let host = authority(&request.url);
        let client = self.client(zone, request.url.scheme() == "https").await;
        let client = client.map_err(|cause| DialError::NotSent { host: host.clone(), cause })?;
        // Google's front ends answer 411 to a bodiless write that does not say so.
        if request.body.is_empty() && matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            request.headers.insert(CONTENT_LENGTH, HeaderValue::from(0));
        }
        let sending = client.request(request.method, request.url).headers(request.headers).body(request.body);
        let response = sending.timeout(request.timeout).send().await.map_err(|error| DialError::of(&host, error))?;
        read(response, request.max_bytes, &host).await
    }

    async fn client(&self, zone: Zone, tls: bool) -> Result<&Client, String> {
        let slot = usize::from(zone.named) << 2 | usize::from(zone.listener_port) << 1 | usize::from(tls);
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
                None if tls => builder.dns_resolver(self.resolver(zone)),
                None => builder.dns_resolver(self.resolver(zone)).tls_certs_only([]),
            };
            // Loading the system's roots reads a few hundred files.
            let built = tokio::task::spawn_blocking(|| builder.build()).await.map_err(|error| error.to_string())?;
            built.map_err(|error| root_cause(&error).to_string())
        };
        self.clients[slot].get_or_try_init(build).await
    }

    fn resolver(&self, zone: Zone) -> Guarded {
        Guarded { rules: self.rules.clone(), zone, lookup: self.lookup.clone() }
    }
}

#[derive(Clone)]
pub(crate) struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// For the whole exchange.
    pub timeout: Duration,
    /// Of the reply's body, once decoded.
    pub max_bytes: usize,
}

impl Outgoing {
    /// A request with the limits that suit Graft's own small exchanges.
    pub fn new(method: Method, url: Url) -> Self {
        let (timeout, max_bytes) = (Duration::from_secs(20), 1 << 20);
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
    /// Where it redirects a request for `from`.
    pub fn redirect(&self, from: &Url) -> Option<Url> {
        let location = self.headers.get(LOCATION).filter(|_| matches!(self.status.as_u16(), 301..=303 | 307 | 308))?;
        let mut url = from.join(str::from_utf8(location.as_bytes()).ok()?).ok()?;
        url.set_fragment(None);
        Some(url)
    }
}

/// Its text names a host but never a URL, whose query may hold a key.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DialError {
    #[error(transparent)]
    Refused(Refusal),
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
        let (host, error) = (host.to_owned(), error.without_url());
        let cause = root_cause(&error);
        if let Some(why) = cause.downcast_ref::<Why>() {
            Self::Refused(Refusal { host, why: *why })
        } else if error.is_connect() || error.is_builder() {
            Self::NotSent { host, cause: cause.to_string() }
        } else if error.is_timeout() {
            Self::TimedOut { host }
        } else {
            Self::CutOff { host, cause: cause.to_string() }
        }
    }

    pub fn into_failure(self, is_write: bool) -> Failure {
        let (reason, advice) = match self {
            Self::Refused(_) => (Reason::HostNotAllowed, ""),
            Self::CutOff { .. } | Self::TimedOut { .. } if is_write => (Reason::OutcomeUnknown, MAY_HAVE_ACTED),
            Self::TooLarge { .. } if is_write => (Reason::TooLarge, WAS_SENT),
            Self::Unreadable { .. } if is_write => (Reason::VendorError, WAS_SENT),
            Self::TooLarge { .. } => (Reason::TooLarge, ""),
            Self::TimedOut { .. } => (Reason::Timeout, ""),
            Self::NotSent { .. } | Self::CutOff { .. } | Self::Unreadable { .. } => (Reason::VendorError, ""),
        };
        Failure::new(reason, format!("{self}{advice}"))
    }
}

/// Finds the addresses of a name.
pub(crate) type Lookup = Arc<dyn Fn(String) -> Found + Send + Sync>;
pub(crate) type Found = Pin<Box<dyn Future<Output = io::Result<Vec<IpAddr>>> + Send>>;

pub(crate) fn system_lookup(name: String) -> Found {
    Box::pin(async move { Ok(tokio::net::lookup_host((name, 0)).await?.map(|address| address.ip()).collect()) })
}

struct Guarded {
    rules: HostRules,
    zone: Zone,
    lookup: Lookup,
}

impl Resolve for Guarded {
    fn resolve(&self, name: Name) -> Resolving {
        let (rules, zone, found) = (self.rules.clone(), self.zone, (self.lookup)(name.as_str().to_owned()));
        Box::pin(async move {
            let addresses = allowed(&rules, zone, found.await?)?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

/// A machine on a home network often has a link-local address beside its real one, so those alone are skipped. Any
/// other address that is not allowed refuses the name.
fn allowed(rules: &HostRules, zone: Zone, mut found: Vec<IpAddr>) -> Result<Vec<IpAddr>, Why> {
    let is_skipped = |address: &IpAddr| zone.named && rules.admit_address(zone, *address) == Err(Why::Forbidden);
    if !found.iter().all(is_skipped) {
        found.retain(|address| !is_skipped(address));
    }
    found.iter().try_for_each(|address| rules.admit_address(zone, *address))?;
    Ok(found)
}

async fn read(mut response: reqwest::Response, limit: usize, host: &str) -> Result<Incoming, DialError> {
    let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| DialError::of(host, error))? {
        if body.len() + chunk.len() > limit {
            return Err(DialError::TooLarge { host: host.to_owned(), status: status.as_u16(), limit });
        }
        body.extend_from_slice(&chunk);
    }
    // The client takes the header off what it decoded. A body that is still compressed could not be masked.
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

pub(crate) const MAY_HAVE_ACTED: &str = " The write may or may not have happened: check before sending it again.";
const WAS_SENT: &str = " The write was sent: do not send it again.";
const VET_TIMEOUT: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Under the minute after which load balancers commonly drop an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);
