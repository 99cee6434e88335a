//! A request's body that holds stored files.
//!
//! A small one is read, and then judged like any other. A large one is streamed, so the checks see only the bytes
//! around its files, and must assume the worst wherever a server would read a file as part of the request's meaning.

use bytes::Bytes;
use futures_util::TryStreamExt as _;
use graft_domain::{Effect, Failure, FileFacts, MAX_FILE_BYTES, Reason, RuleEffect, Setup, random_token};
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use url::Position;

use super::body_kind::BodyKind;
use super::{headers, identity, proxy_key};
use crate::effect::{Subject, ruled_effect};
use crate::transfer::BodyPart;
use crate::{MAX_BODY_BYTES, MEDIUM_REPLY_BYTES};

/// The default holds no file.
#[derive(Clone, Debug, Default)]
pub struct FileBody {
    /// This is empty once the body has been read.
    parts: Vec<BodyPart>,
    facts: Vec<FileFacts>,
}

impl FileBody {
    pub fn new(parts: Vec<BodyPart>) -> Self {
        let mut facts = Vec::new();
        for part in &parts {
            if let BodyPart::File(file, _) = part
                && !facts.contains(file.facts())
            {
                facts.push(file.facts().clone());
            }
        }
        Self { parts, facts }
    }

    pub fn size(&self) -> usize {
        usize::try_from(BodyPart::size(&self.parts)).unwrap_or(usize::MAX)
    }

    /// Whether the body is small, or has fields that decide the request's effect and fits in memory.
    pub fn is_worth_reading(&self, given: &[(String, String)]) -> bool {
        let declared = given.iter().filter(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        let declared = declared.filter_map(|(name, value)| headers::parse(name, value).ok()).collect();
        let has_fields = !matches!(BodyKind::of(&declared), BodyKind::Other);
        self.size() <= if has_fields { MAX_BODY_BYTES } else { MEDIUM_REPLY_BYTES }
    }

    /// Gives the whole body. Only the facts of its files stay here.
    pub async fn read(&mut self) -> Result<Bytes, Failure> {
        let chunks: Vec<_> = BodyPart::stream(std::mem::take(&mut self.parts)).try_collect().await?;
        Ok(chunks.concat().into())
    }

    pub fn is_streamed(&self) -> bool {
        !self.parts.is_empty()
    }

    pub(crate) fn parts(&self) -> &[BodyPart] {
        &self.parts
    }

    pub(crate) fn facts(&self) -> &[FileFacts] {
        &self.facts
    }

    /// A streamed body's first bytes, to which a scheme may add its key, and the rest.
    pub(crate) fn to_send(&self) -> Option<(Bytes, Vec<BodyPart>)> {
        match &self.parts[..] {
            [] => None,
            [BodyPart::Bytes(first), rest @ ..] => Some((first.clone(), rest.to_vec())),
            all => Some((Bytes::new(), all.to_vec())),
        }
    }

    /// Makes a streamed body ready to send, and gives it with words in the place of each file.
    pub(super) fn prepare(&mut self, headers: &mut HeaderMap, key: &str) -> Result<Bytes, Failure> {
        if BodyPart::size(&self.parts) > MAX_FILE_BYTES + MAX_BODY_BYTES as u64 {
            let message = format!("The files in one request are limited to {} MiB in all.", MAX_FILE_BYTES >> 20);
            return Err(Failure::new(Reason::TooLarge, message));
        }
        let boundaries = renew_boundary(headers);
        let mut outline = Vec::new();
        for part in &mut self.parts {
            match part {
                BodyPart::Bytes(bytes) => {
                    *bytes = proxy_key::remove_from_body(bytes.clone(), BodyKind::Other, key);
                    if let Some((old, new)) = &boundaries {
                        *bytes = with_boundary(bytes, old, new);
                    }
                    outline.extend_from_slice(bytes);
                }
                BodyPart::File(file, range) => {
                    let FileFacts { sha256, size, .. } = file.facts();
                    let stretch = if *range == (0..*size) { String::new() } else { format!("bytes {range:?} of ") };
                    outline.extend(format!("[{stretch}the file with SHA-256 {sha256}]").bytes());
                }
            }
        }
        Ok(outline.into())
    }

    /// The least effect of a request whose files are streamed. No rule loosens it.
    pub(super) fn least_effect(&self, setup: &Setup, request: &Subject, has_override: bool) -> Effect {
        if !self.is_streamed() {
            return Effect::Read;
        }
        let path = request.url.path().to_ascii_lowercase();
        let may_hold_requests = path.split(['/', '.', '$']).any(|word| word == "batch" || word == "graphql")
            || ruled_effect(setup, request.method, &request.url[..Position::AfterPath]) == Some(RuleEffect::Graphql);
        let may_hold_fields = has_override
            || !matches!(BodyKind::of(request.headers), BodyKind::Other)
            || request.headers.get_all(CONTENT_TYPE).iter().count() > 1
            || (is_multipart(request.headers) && !self.has_files_only_as_content(request.headers));
        match request.method {
            "POST" if may_hold_requests || may_hold_fields => Effect::Destructive,
            method => Effect::of_method(method),
        }
    }

    /// Whether each file comes after the head of its part, so that it cannot name a field.
    fn has_files_only_as_content(&self, headers: &HeaderMap) -> bool {
        let Some(boundary) = identity::boundary(headers) else { return false };
        let mut is_in_content = false;
        self.parts.iter().all(|part| match part {
            BodyPart::Bytes(bytes) => {
                let text = String::from_utf8_lossy(bytes);
                if let Some((_, last_part)) = text.rsplit_once(boundary) {
                    is_in_content = last_part.contains("\r\n\r\n");
                }
                true
            }
            BodyPart::File(..) => is_in_content,
        })
    }
}

fn is_multipart(headers: &HeaderMap) -> bool {
    let declared = headers.get(CONTENT_TYPE).map(|value| String::from_utf8_lossy(value.as_bytes()));
    declared.is_some_and(|declared| declared.to_ascii_lowercase().contains("multipart"))
}

/// Gives a multipart body a boundary that no file can hold. Returns the old one and the new.
fn renew_boundary(headers: &mut HeaderMap) -> Option<(String, String)> {
    let old = identity::boundary(headers).filter(|_| is_multipart(headers))?.to_owned();
    let new = random_token("graft");
    let declared = headers.get(CONTENT_TYPE)?.to_str().ok()?.split(';');
    let kept: Vec<_> = declared.filter(|parameter| !parameter.to_ascii_lowercase().contains("boundary")).collect();
    let renewed = format!("{}; boundary={new}", kept.join(";")).parse().ok()?;
    headers.insert(CONTENT_TYPE, renewed);
    Some((old, new))
}

/// A boundary has a line of its own ([RFC 2046](https://www.rfc-editor.org/rfc/rfc2046#section-5.1.1)).
fn with_boundary(bytes: &[u8], old: &str, new: &str) -> Bytes {
    let mut renewed = Vec::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        let after = line.strip_prefix(b"--").and_then(|rest| rest.strip_prefix(old.as_bytes()));
        match after.filter(|after| matches!(after.trim_ascii(), b"" | b"--")) {
            Some(after) => renewed.extend([&b"--"[..], new.as_bytes(), after].concat()),
            None => renewed.extend_from_slice(line),
        }
    }
    renewed.into()
}
