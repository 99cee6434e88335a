use serde::{Deserialize, Serialize};

use super::activity::RequestLine;
use crate::digest::Digest;

/// A write that a call sent before it was stopped to ask again. Its next run gets this reply, and sends nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SentWrite {
    /// This is equal for the same write of a later run.
    pub identity: Digest,
    /// The write's line in the activity, without its body.
    pub line: RequestLine,
    /// This is absent if the reply could not be read, or was too large to keep.
    pub reply: Option<KeptReply>,
}

/// A vendor's reply, with the credential masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KeptReply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub base64: String,
    pub url: String,
}
