//! The rules that decide whether a URL, and each address behind it, may be reached.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::Arc;

use graft_domain::Setup;
use url::{Host, Url};

use super::address::{AddressClass, classify};
use super::spelling::{authority, origin, parse_url};
use super::trust::names_origin;
use crate::Invalid;

/// The operator's exceptions to "public addresses over HTTPS only", and Graft's own address, which is never reached.
#[derive(Clone, Debug)]
pub struct HostRules {
    operator: Arc<Rules>,
    allowed: Allowed,
}

/// The private hosts that are allowed beyond the operator's list.
#[derive(Clone, Debug)]
enum Allowed {
    /// The origins that the admin has allowed for one connection.
    Origins(Vec<String>),
    /// The hosts that a proposal asks to allow, as they were typed.
    Typed(Vec<String>),
    Any,
}

#[derive(Debug)]
struct Rules {
    /// The hosts that may be private, each with its port, or with `None` for any port.
    private: Vec<(Host, Option<u16>)>,
    listener: SocketAddr,
    public_url: Option<Url>,
}

impl HostRules {
    /// `private_hosts` is the text of `GRAFT_PRIVATE_HOSTS`; the error names that setting.
    pub fn new(private_hosts: &str, listener: SocketAddr, public_url: &Url) -> Result<Self, String> {
        let entries = private_hosts.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty());
        let private = entries.enumerate().map(|(at, entry)| {
            private_entry(entry).map_err(|fault| format!("GRAFT_PRIVATE_HOSTS: entry {} {fault}", at + 1))
        });
        let private = private.collect::<Result<_, _>>()?;
        let operator = Arc::new(Rules { private, listener, public_url: Some(public_url.clone()) });
        Ok(Self { operator, allowed: Allowed::Origins(Vec::new()) })
    }

    /// Returns rules for a client that reads a proposal ahead of the server, and so cannot know which hosts it allows.
    pub fn for_client() -> Self {
        let operator = Rules { private: Vec::new(), listener: SocketAddr::from(([0; 4], 0)), public_url: None };
        Self { operator: Arc::new(operator), allowed: Allowed::Any }
    }

    /// Returns the rules that let every private host pass, for settings that the admin has yet to see. Nothing that
    /// carries a credential is dialled by them.
    pub fn proposing(&self) -> Self {
        Self { operator: self.operator.clone(), allowed: Allowed::Any }
    }

    /// Returns the rules that also let a proposal's own `privateHosts` pass.
    pub fn allowing(&self, typed: &[String]) -> Result<Self, Invalid> {
        if typed.len() > MAX_ALLOWED {
            return Err(Invalid::input("privateHosts", "`privateHosts` must name at most 64 hosts."));
        }
        let allowed = if matches!(self.allowed, Allowed::Any) { Allowed::Any } else { Allowed::Typed(typed.to_vec()) };
        Ok(Self { operator: self.operator.clone(), allowed })
    }

    /// Returns the rules by which a connection's requests are dialled.
    pub(crate) fn for_setup(&self, setup: &Setup) -> Self {
        Self { operator: self.operator.clone(), allowed: Allowed::Origins(setup.private_hosts.clone()) }
    }

    /// Checks all that a URL shows without a lookup. It returns the policy by which to check the name's addresses.
    pub(crate) fn check_url(&self, url: &Url) -> Result<AddressPolicy, BlockedHost> {
        let refuse = |reason| BlockedHost { host: authority(url), reason };
        let (Some(host), Some(port), "http" | "https") = (url.host(), url.port_or_known_default(), url.scheme()) else {
            return Err(refuse(BlockReason::NotHttp));
        };
        let host = without_root_dot(host);
        let is_own = |own: &Url| {
            own.host().map(without_root_dot).as_ref() == Some(&host) && own.port_or_known_default() == Some(port)
        };
        if self.operator.public_url.as_ref().is_some_and(is_own) {
            return Err(refuse(BlockReason::GraftItself));
        }
        let may_be_private =
            self.operator.private.iter().any(|(name, only)| *name == host && only.is_none_or(|only| only == port))
                || self.allows(url);
        let policy = AddressPolicy { may_be_private, is_listener_port: port == self.operator.listener.port() };
        match host {
            Host::Ipv4(address) => self.check_address(policy, address.into()).map_err(refuse)?,
            Host::Ipv6(address) => self.check_address(policy, address.into()).map_err(refuse)?,
            Host::Domain(name) if !may_be_private && is_private_name(name) => return Err(refuse(BlockReason::Private)),
            Host::Domain(_) => {}
        }
        if url.scheme() == "http" && !may_be_private {
            return Err(refuse(BlockReason::PlainHttp));
        }
        Ok(policy)
    }

    /// Checks an address that a host with this policy resolved to.
    pub(crate) fn check_address(&self, policy: AddressPolicy, address: IpAddr) -> Result<(), BlockReason> {
        match classify(address) {
            AddressClass::Forbidden => Err(BlockReason::Forbidden),
            _ if policy.is_listener_port && self.listens_on(address.to_canonical()) => Err(BlockReason::GraftItself),
            AddressClass::Private if !policy.may_be_private => Err(BlockReason::Private),
            AddressClass::Private | AddressClass::Public => Ok(()),
        }
    }

    fn allows(&self, url: &Url) -> bool {
        match &self.allowed {
            Allowed::Origins(origins) => origins.iter().any(|allowed| *allowed == origin(url)),
            Allowed::Typed(hosts) => hosts.iter().any(|typed| names_origin(typed, url)),
            Allowed::Any => true,
        }
    }

    fn listens_on(&self, address: IpAddr) -> bool {
        let listener = self.operator.listener.ip().to_canonical();
        // Only an address of this machine can be bound. Binding sends nothing.
        let is_local = || address.is_loopback() || UdpSocket::bind((address, 0)).is_ok();
        listener == address || (listener.is_unspecified() && is_local())
    }
}

/// What the rules need to know of a URL in order to check its addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AddressPolicy {
    /// The operator listed the host in `GRAFT_PRIVATE_HOSTS`, or gave its URL in a setting, or the admin allowed it.
    pub may_be_private: bool,
    /// The URL's port is the one that Graft listens on, so an address of this machine would be Graft itself.
    pub is_listener_port: bool,
}

/// A host that Graft will not reach.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.explain())]
pub(crate) struct BlockedHost {
    pub host: String,
    pub reason: BlockReason,
}

impl BlockedHost {
    pub fn private(url: &Url) -> Self {
        Self { host: authority(url), reason: BlockReason::Private }
    }

    fn explain(&self) -> String {
        let host = &self.host;
        match self.reason {
            BlockReason::NotHttp => "Graft reaches only http(s) addresses.".to_owned(),
            BlockReason::GraftItself => format!("{host} is Graft itself, which is never reached."),
            BlockReason::Forbidden => format!("{host} is a link-local or reserved address, which is never reached."),
            BlockReason::Private => format!(
                "{host} is a private address. Graft's admin can allow it for a connection of their own, or add {host} \
                 to GRAFT_PRIVATE_HOSTS and restart Graft."
            ),
            BlockReason::PlainHttp => {
                format!(
                    "{host} must be reached by https://. Only a private host that the admin has allowed, or one in \
                     GRAFT_PRIVATE_HOSTS, may use plain HTTP."
                )
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the address is not allowed")]
pub(crate) enum BlockReason {
    NotHttp,
    GraftItself,
    Forbidden,
    Private,
    PlainHttp,
}

fn private_entry(entry: &str) -> Result<(Host, Option<u16>), &'static str> {
    if let Ok(address) = entry.parse() {
        return Ok((Host::Ipv6(address), None));
    }
    let url = parse_url(entry)?;
    if url.path() != "/" {
        return Err("must be `host` or `host:port`, without a path or a network mask");
    }
    // The URL parser drops a default port such as 443, which here limits the exception, so it is read from the text.
    let port = entry.trim_end_matches('/').rsplit_once(':').and_then(|(_, port)| port.parse().ok());
    Ok((url.host().ok_or("has no host")?.to_owned(), port))
}

fn without_root_dot(host: Host<&str>) -> Host<&str> {
    match host {
        Host::Domain(name) => Host::Domain(name.trim_end_matches('.')),
        address => address,
    }
}

/// Whether this is a name that no public resolver answers for.
fn is_private_name(name: &str) -> bool {
    !name.contains('.') || [".localhost", ".local", ".internal", ".home.arpa"].iter().any(|end| name.ends_with(end))
}

const MAX_ALLOWED: usize = 64;
