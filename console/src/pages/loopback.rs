//! The warning that Graft's links will not open on another device.

use askama::Template;
use url::{Host, Url};

use super::PageError;
use super::ui::Html;
use crate::App;

#[derive(Template)]
#[template(path = "loopback.html")]
struct Warning {
    url: String,
}

/// Returns the warning if links point at this machine only, and otherwise empty markup.
pub(super) fn warning(app: &App) -> Result<Html, PageError> {
    let url = app.graft.url("");
    let is_local = Url::parse(&url).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        None => false,
    });
    Ok(if is_local { Html::of(&Warning { url })? } else { Html::default() })
}
