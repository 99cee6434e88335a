//! A key in the path. It goes after the base path, or at the root of a URL that is not under the base path.

use graft_domain::Setup;
use percent_encoding::{AsciiSet, percent_decode_str, utf8_percent_encode};
use url::Url;

use super::query::COMPONENT;
use crate::hosts::origin;

pub(super) fn insert_key(setup: &Setup, prefix: &str, key: &str, url: &mut Url) {
    let (base, rest) = split_base(setup, url);
    let rest = if base.is_empty() && rest == "/" { "" } else { rest };
    let path = format!("{base}{prefix}{}{rest}", utf8_percent_encode(key, IN_PATH));
    url.set_path(&path);
}

/// Returns the URL without its prefix and key, if it has them where [`insert_key`] puts them.
pub(super) fn without_key(setup: &Setup, prefix: &str, key: &str, url: &Url) -> Option<Url> {
    let (base, rest) = split_base(setup, url);
    let rest = rest.strip_prefix(prefix)?;
    // The vendor may escape the key in another way than Graft did.
    let mut ends = rest.match_indices('/').map(|(at, _)| at).chain([rest.len()]);
    let end = ends.find(|end| percent_decode_str(&rest[..*end]).eq(key.bytes()))?;
    let mut plain = url.clone();
    plain.set_path(&format!("{base}{}", &rest[end..]));
    Some(plain)
}

fn split_base<'a>(setup: &Setup, url: &'a Url) -> (&'a str, &'a str) {
    let path = url.path();
    let is_start = |base: &&str| {
        base.starts_with('/') && path.strip_prefix(base).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    path.split_at(setup.primary_host.strip_prefix(&origin(url)).filter(is_start).map_or(0, str::len))
}

/// Telegram's keys hold a colon, and the keys of incoming webhooks span several segments.
const IN_PATH: &AsciiSet = &COMPONENT.remove(b':').remove(b'/').remove(b'=').remove(b'@');
