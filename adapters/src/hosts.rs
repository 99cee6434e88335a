//! The guard against DNS rebinding: a request must name this server, and come from one of its pages or from none.

use std::sync::Arc;

use http::HeaderMap;
use http::header::{HOST, ORIGIN};
use url::{Host, Url};

/// The names that this server answers to: loopback, the public URL's and those of `GRAFT_ALLOWED_HOSTS`.
#[derive(Clone, Debug)]
pub struct AllowedHosts(Arc<[Name]>);

impl AllowedHosts {
    /// Makes the list. `listed` holds comma-separated entries: `host` for any port, `host:port`, or a URL for its host.
    pub fn new(public_url: &Url, listed: &str) -> Result<Self, String> {
        // The public host is allowed on any port, since a reverse proxy often passes the host on without its port.
        let public = public_url.host().map(|host| Ok(Name::new(host.to_owned(), None)));
        let listed = listed.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty());
        let listed = listed.map(|entry| {
            Name::parse(entry).ok_or_else(|| {
                format!("GRAFT_ALLOWED_HOSTS: {entry:?} is not a host or a host:port (there are no wildcards)")
            })
        });
        public.into_iter().chain(listed).collect::<Result<_, _>>().map(Self)
    }

    /// Checks `Host`, and `Origin` if there is one. The refusal names the setting that would allow the request.
    pub fn check(&self, headers: &HeaderMap) -> Result<(), String> {
        if !headers.contains_key(HOST) {
            return Err("The request has no Host header to check against GRAFT_ALLOWED_HOSTS.".to_owned());
        }
        for (header, label) in [(HOST, "Host"), (ORIGIN, "Origin")] {
            for value in headers.get_all(header) {
                let text = String::from_utf8_lossy(value.as_bytes());
                if !Name::parse(&text).is_some_and(|name| self.allow(&name)) {
                    return Err(format!(
                        "The {label} {text:?} is not allowed. If it is yours, add it to GRAFT_ALLOWED_HOSTS."
                    ));
                }
            }
        }
        Ok(())
    }

    fn allow(&self, name: &Name) -> bool {
        name.is_loopback() || self.0.iter().any(|allowed| allowed.covers(name))
    }
}

#[derive(Debug)]
struct Name {
    host: Host,
    port: Option<u16>,
}

impl Name {
    fn new(mut host: Host, port: Option<u16>) -> Self {
        if let Host::Domain(domain) = &mut host {
            domain.truncate(domain.trim_end_matches('.').len());
        }
        Self { host, port }
    }

    fn parse(text: &str) -> Option<Self> {
        let authority = text.split_once("://").map_or(text, |(_, rest)| rest).trim_end_matches('/');
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, Some(port.parse().ok()?)),
            _ => (authority, None),
        };
        Host::parse(host).ok().filter(|_| !host.contains('*')).map(|host| Self::new(host, port))
    }

    fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Domain(domain) => domain == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        }
    }

    fn covers(&self, other: &Self) -> bool {
        self.host == other.host
            && match (self.port, other.port) {
                (None, _) | (Some(80 | 443), None) => true,
                (port, other) => port == other,
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(listed: &str, host: &str, origin: Option<&str>) -> Result<(), String> {
        let mut headers = HeaderMap::from_iter([(HOST, host.parse().unwrap())]);
        headers.extend(origin.map(|origin| (ORIGIN, origin.parse().unwrap())));
        AllowedHosts::new(&"https://graft.example:8443".parse().unwrap(), listed)?.check(&headers)
    }

    #[test]
    fn loopback_the_public_host_and_listed_hosts_pass() {
        let listed = " HTTPS://Box.lan/ , nas:3000,,proxy.lan:443";
        for host in
            ["localhost:1", "127.0.0.1", "[::1]", "[::1]:9", "GRAFT.example.", "box.lan:7", "nas:3000", "proxy.lan"]
        {
            assert_eq!(check(listed, host, Some(&format!("http://{host}"))), Ok(()), "{host}");
        }
    }

    #[test]
    fn any_other_host_or_origin_is_refused_with_the_setting() {
        for other in ["other.example", "localhost.other.example", "nas:3001", "nas", "localhost@other.example", "null"]
        {
            assert!(check("nas:3000", other, None).unwrap_err().contains("GRAFT_ALLOWED_HOSTS"), "{other}");
            assert!(check("nas:3000", "localhost", Some(other)).unwrap_err().contains("Origin"), "{other}");
        }
    }

    #[test]
    fn a_bad_entry_is_named() {
        for entry in ["*.example", "nas:port", "a/b"] {
            assert!(check(entry, "localhost", None).unwrap_err().contains(entry));
        }
    }
}
