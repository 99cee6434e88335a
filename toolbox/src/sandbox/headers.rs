//! Picks the headers that an agent needs in order to go on: the next page, a total, a location, a time to wait.

use serde_json::{Map, Value};

use super::Fetched;
use crate::text::shorten;

/// The reply's useful headers by their lower-case names.
pub fn needed(reply: &Fetched) -> Map<String, Value> {
    let headers = || reply.headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.trim()));
    let is_limited = reply.status == 429
        || headers().any(|(name, value)| is_rate_limit(&name) && name.contains("remaining") && value == "0");
    let mut needed = Map::new();
    let links: Vec<_> = headers().filter(|(name, _)| name == "link").flat_map(|(_, value)| links(value)).collect();
    let link = |relation: &str| {
        let (target, _) = links.iter().find(|(_, parameters)| has_relation(parameters, relation))?;
        Some(format!("<{}>; rel=\"{relation}\"", shorten(target, MAX_VALUE)))
    };
    if let Some(next) = link("next") {
        needed.insert("link".into(), [next].into_iter().chain(link("last")).collect::<Vec<_>>().join(", ").into());
    }
    for (name, value) in headers().filter(|(name, value)| !value.is_empty() && name.len() <= MAX_NAME) {
        let is_needed = match name.as_str() {
            "content-location" => matches!(reply.status, 201 | 202),
            _ if name.contains("retry-after") => true,
            _ if is_rate_limit(&name) => is_limited,
            _ => NAMES.contains(&name.as_str()) || is_paging(&name),
        };
        if is_needed && needed.len() < MAX_HEADERS {
            needed.insert(name, shorten(value, MAX_VALUE).into());
        }
    }
    needed
}

/// Each link's target and parameters ([RFC 8288](https://www.rfc-editor.org/rfc/rfc8288#section-3)).
fn links(header: &str) -> impl Iterator<Item = (&str, &str)> {
    header.split('<').filter_map(|link| link.split_once('>'))
}

fn has_relation(parameters: &str, relation: &str) -> bool {
    let mut pairs = parameters.split(';').filter_map(|parameter| parameter.split_once('='));
    let relations = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case("rel"));
    relations.is_some_and(|(_, all)| all.split([' ', '"', '\'', ',']).any(|it| it.eq_ignore_ascii_case(relation)))
}

fn is_rate_limit(name: &str) -> bool {
    name.contains("ratelimit") || name.contains("rate-limit")
}

/// Paging headers have no standard, so they are known by the words in their names.
fn is_paging(name: &str) -> bool {
    let has = |words: &str| name.split(['-', '_']).any(|word| words.split(' ').any(|known| known == word));
    has(PAGING_WORDS) && !has(OTHER_WORDS)
}

const NAMES: [&str; 9] = [
    "location",
    "operation-location",
    "azure-asyncoperation",
    "odata-entityid",
    "content-range",
    "x-count",
    "x-item-count",
    "x-result-count",
    "x-results-count",
];
const PAGING_WORDS: &str = "total totalcount totalpages totalresults records next nextpage nextpagetoken nexttoken nextlink \
    page pages pagecount perpage paging pagination cursor continuation continuationtoken more hasmore offset";
/// These mark a header that describes the vendor's servers instead.
const OTHER_WORDS: &str = "time duration latency speed cache timezone utc";
const MAX_HEADERS: usize = 12;
const MAX_NAME: usize = 64;
const MAX_VALUE: usize = 2000;
