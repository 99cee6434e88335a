//! The named fields that a server may find in a request.

use std::fmt;

use http::HeaderMap;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use url::{Url, form_urlencoded};

/// The request that is being judged.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    /// In upper case.
    pub method: &'a str,
    pub url: &'a Url,
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
}

impl Subject<'_> {
    /// Whether the server would read other text from the body than Graft does: it is compressed, or not in UTF-8.
    pub(super) fn hides_body(&self) -> bool {
        let is_other_charset = |kind: String| {
            let mut charsets = kind.split("charset").skip(1).map(|rest| rest.trim_start_matches(['=', ' ', '"']));
            charsets.any(|name| !["utf-8", "utf8", "us-ascii", "iso-8859-1"].iter().any(|own| name.starts_with(own)))
        };
        !self.body.is_empty()
            && (self.headers.get_all(CONTENT_ENCODING).iter().any(|encoding| encoding != "identity")
                || content_types(self.headers).any(is_other_charset)
                || (self.body.iter().take(4).any(|byte| *byte == 0) && has_type(self.headers, "json")))
    }
}

/// Some servers also split a query at `;`.
pub(crate) fn query_fields(query: &[u8]) -> Vec<(String, String)> {
    let mut fields: Vec<_> = form_urlencoded::parse(query).into_owned().collect();
    if query.contains(&b';') {
        fields.extend(query.split(|byte| *byte == b';').flat_map(|part| form_urlencoded::parse(part).into_owned()));
    }
    fields
}

/// The body's top-level text fields, as JSON whatever its type says, and as each kind of form that it may be taken for.
pub(crate) fn body_fields(headers: &HeaderMap, body: &[u8]) -> Vec<(String, String)> {
    let json = serde_json::from_slice::<JsonFields>(without_bom(body)).map(|fields| fields.0).unwrap_or_default();
    let mut fields: Vec<_> =
        json.into_iter().filter_map(|(name, value)| Some((name, serde_json::from_str(value.get()).ok()?))).collect();
    if may_be_form(headers) {
        fields.extend(query_fields(body));
    }
    if has_type(headers, "multipart") {
        fields.extend(multipart_fields(&String::from_utf8_lossy(body)));
    }
    fields
}

/// Servers that are built on Ruby's Rack read a body without a type as a form.
pub(super) fn may_be_form(headers: &HeaderMap) -> bool {
    content_types(headers).all(|kind| kind.is_empty()) || has_type(headers, "x-www-form-urlencoded")
}

/// The type is searched and not parsed, because servers also accept malformed types.
pub(super) fn has_type(headers: &HeaderMap, part: &str) -> bool {
    content_types(headers).any(|kind| kind.contains(part))
}

pub(super) fn without_bom(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)
}

fn content_types(headers: &HeaderMap) -> impl Iterator<Item = String> {
    headers.get_all(CONTENT_TYPE).iter().map(|kind| String::from_utf8_lossy(kind.as_bytes()).to_ascii_lowercase())
}

/// Each part's name with the first line of its value. The boundary is not looked at, since servers disagree on it.
fn multipart_fields(body: &str) -> Vec<(String, String)> {
    let mut fields = Vec::new();
    let mut name = None;
    let mut lines = body.lines();
    while let Some(line) = lines.next() {
        if line.is_empty() {
            fields.extend(name.take().map(|name| (name, lines.next().unwrap_or_default().to_owned())));
        } else if line.trim_start().get(..19).is_some_and(|start| start.eq_ignore_ascii_case("content-disposition")) {
            let mut parameters = line.split(';').filter_map(|parameter| parameter.split_once('='));
            let found = parameters.rfind(|(key, _)| key.trim().eq_ignore_ascii_case("name"));
            name = found.map(|(_, name)| name.trim().trim_matches(['"', '\'']).to_owned());
        }
    }
    fields
}

/// Every field of a JSON object. A repeated name is kept each time, since servers differ in which one they take.
pub(super) struct JsonFields<'a>(pub Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for JsonFields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(JsonFields(Vec::new()))
    }
}

impl<'de> Visitor<'de> for JsonFields<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(field) = map.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}
