//! What the channels that post to a URL share: signing a request, and judging its reply.

use aws_lc_rs::hmac;
use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use graft_actors::WEBHOOK_SECRET_PREFIX;
use graft_domain::{Delivery, Digest, Failure, Timestamp};
use graft_proxy::Reply;
use secrecy::{ExposeSecret, SecretString};

/// A POST's headers and body.
pub(super) struct Post {
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: String,
}

impl Post {
    pub(super) fn new(content_type: &str, body: String) -> Self {
        Self { headers: Vec::new(), body }.header("content-type", content_type)
    }

    pub(super) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub(super) fn bearer(self, token: Option<&SecretString>) -> Self {
        match token {
            Some(token) => self.header("authorization", &format!("Bearer {}", token.expose_secret())),
            None => self,
        }
    }

    /// Signs as <https://www.standardwebhooks.com> has it, in headers whose names start with `family`. The message's id
    /// is made from `subject`, so it is the same on each try. The timestamp is the try's.
    pub(super) fn signed(self, family: &str, subject: [&str; 2], secret: &SecretString, now: Timestamp) -> Self {
        let id = format!("msg_{:.32}", Digest::of_parts(subject).as_str());
        let seconds = (now.millis() / 1000).to_string();
        let secret = secret.expose_secret();
        // A secret of the owner's own choosing is the key as it is.
        let key = secret.strip_prefix(WEBHOOK_SECRET_PREFIX).and_then(|key| STANDARD_PAD_INDIFFERENT.decode(key).ok());
        let key = hmac::Key::new(hmac::HMAC_SHA256, key.as_deref().unwrap_or(secret.as_bytes()));
        let tag = hmac::sign(&key, format!("{id}.{seconds}.{}", self.body).as_bytes());
        self.header(&format!("{family}-id"), &id)
            .header(&format!("{family}-timestamp"), &seconds)
            .header(&format!("{family}-signature"), &format!("v1,{}", STANDARD.encode(tag)))
    }
}

/// How a POST ended.
pub(super) struct Posted {
    pub(super) delivery: Delivery,
    /// It failed in a way that may pass by itself.
    pub(super) may_pass: bool,
    /// The receiver asked to be left alone until this time.
    pub(super) paused_until: Option<Timestamp>,
}

impl Posted {
    pub(super) fn of(sent: Result<Reply, Failure>, now: Timestamp) -> Self {
        let status = sent.as_ref().map(|reply| reply.status);
        let may_pass = matches!(status, Err(_) | Ok(408 | 429 | 500..));
        let message = match status {
            Ok(status @ 300..400) => format!("The receiver answered {status}. A redirect is not followed."),
            Ok(status) => format!("The receiver answered {status}."),
            Err(failure) => failure.message.clone(),
        };
        let paused_until = sent.as_ref().ok().and_then(|reply| reply.retry_after(now));
        Self {
            delivery: Delivery { at: now, delivered: matches!(status, Ok(200..300)), message },
            may_pass,
            paused_until: paused_until.filter(|until| may_pass && now < *until),
        }
    }
}
