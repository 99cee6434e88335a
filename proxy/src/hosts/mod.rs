//! Which hosts may be named, and which addresses may be dialled.

mod address;
mod shown;
mod spelling;
#[cfg(test)]
mod tests;

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::Arc;

use url::{Host, Url};

use self::address::{AddressClass, classify};
pub use self::shown::{HostRole, ShownHost, shown_hosts};
pub(crate) use self::spelling::{authority, has_scheme, origin, parse_url};

/// The operator's exceptions to "public addresses over HTTPS only", and Graft's own address, which is never reached.
#[derive(Clone, Debug)]
pub struct HostRules(Arc<Rules>);

#[derive(Debug)]
struct Rules {
    /// The hosts that may be private, each with its port, or with `None` for any port.
    private: Vec<(Host, Option<u16>)>,
    listener: SocketAddr,
    public_url: Url,
}

impl HostRules {
    /// `private_hosts` is the text of `GRAFT_PRIVATE_HOSTS`; the error names that setting.
    pub fn new(private_hosts: &str, listener: SocketAddr, public_url: &Url) -> Result<Self, String> {
        let entries = private_hosts.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty());
        let private = entries.enumerate().map(|(at, entry)| {
            private_entry(entry).map_err(|fault| format!("GRAFT_PRIVATE_HOSTS: entry {} {fault}", at + 1))
        });
        let private = private.collect::<Result<_, _>>()?;
        Ok(Self(Arc::new(Rules { private, listener, public_url: public_url.clone() })))
    }

    /// Checks all that a URL shows without a lookup. It returns the policy by which to check the name's addresses.
    pub(crate) fn check_url(&self, url: &Url) -> Result<AddressPolicy, BlockedHost> {
        let refuse = |reason| BlockedHost { host: authority(url), reason };
        let (Some(host), Some(port), "http" | "https") = (url.host(), url.port_or_known_default(), url.scheme()) else {
            return Err(refuse(BlockReason::NotHttp));
        };
        let host = without_root_dot(host);
        let own = &self.0.public_url;
        if own.host().map(without_root_dot).as_ref() == Some(&host) && own.port_or_known_default() == Some(port) {
            return Err(refuse(BlockReason::GraftItself));
        }
        let may_be_private =
            self.0.private.iter().any(|(name, only)| *name == host && only.is_none_or(|only| only == port));
        let policy = AddressPolicy { may_be_private, is_listener_port: port == self.0.listener.port() };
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

    fn listens_on(&self, address: IpAddr) -> bool {
        let listener = self.0.listener.ip().to_canonical();
        // Only an address of this machine can be bound. Binding sends nothing.
        let is_local = || address.is_loopback() || UdpSocket::bind((address, 0)).is_ok();
        listener == address || (listener.is_unspecified() && is_local())
    }
}

/// What the rules need to know of a URL in order to check its addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AddressPolicy {
    /// The operator listed the host in `GRAFT_PRIVATE_HOSTS`, or gave its URL in a setting.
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
    fn explain(&self) -> String {
        let host = &self.host;
        match self.reason {
            BlockReason::NotHttp => "Graft reaches only http(s) addresses.".to_owned(),
            BlockReason::GraftItself => format!("{host} is Graft itself, which is never reached."),
            BlockReason::Forbidden => format!("{host} is a link-local or reserved address, which is never reached."),
            BlockReason::Private => format!(
                "{host} is a private address. To allow it, the person who runs Graft adds {host} to \
                 GRAFT_PRIVATE_HOSTS and restarts it."
            ),
            BlockReason::PlainHttp => {
                format!(
                    "{host} must be reached by https://. Only hosts named in GRAFT_PRIVATE_HOSTS may use plain HTTP."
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
