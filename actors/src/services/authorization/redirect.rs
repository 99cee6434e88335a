//! Where a browser may be sent with a code.

use graft_proxy::is_loopback;
use url::Url;

/// An address on HTTPS or on the browser's own machine, with no fragment and no user name.
#[derive(Clone, Debug)]
pub struct RedirectUri {
    /// The address as the client wrote it, by which it is compared.
    text: String,
    url: Url,
}

impl RedirectUri {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok()?;
        let is_safe = url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url));
        (is_safe && is_plain(&url)).then(|| Self { text: text.to_owned(), url })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.url)
    }

    /// Whether a request may name `asked`. The match is exact, but for the port of a loopback address, which a native
    /// client picks anew each time ([RFC 8252](https://www.rfc-editor.org/rfc/rfc8252#section-7.3)).
    pub(super) fn admits(&self, asked: &Self) -> bool {
        let without_port = |uri: &Self| {
            let mut url = uri.url.clone();
            url.set_port(None).ok();
            url
        };
        self.text == asked.text || (self.is_loopback() && without_port(self) == without_port(asked))
    }
}

/// Whether the URL has no fragment, and nothing before its host that could be taken for the host.
pub(super) fn is_plain(url: &Url) -> bool {
    url.fragment().is_none() && url.username().is_empty() && url.password().is_none()
}
