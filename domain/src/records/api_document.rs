use serde::{Deserialize, Serialize};

use crate::{ConnectionId, Digest, Timestamp};

/// What came of reading a connection's API document.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DocumentIndex {
    pub connection_id: ConnectionId,
    /// The digest of the address and the settings that it was read with. It holds only while those do.
    pub source: Digest,
    /// This is absent until a reading succeeds. A later one that fails leaves it.
    pub contents: Option<DocumentContents>,
    /// Why the last reading failed, if it did.
    pub error: Option<String>,
    pub tried_at: Timestamp,
    /// The connection's credential revision at the last reading.
    pub credential_revision: u32,
}

/// What a document held when it was indexed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DocumentContents {
    /// It covers the words of every operation, so two accounts with one document share an index.
    pub digest: Digest,
    pub indexed_at: Timestamp,
    /// How many operations can become tools.
    pub operations: usize,
    /// How many cannot.
    pub skipped: usize,
    /// The first of those, each with the reason.
    pub first_skipped: Vec<(String, String)>,
    /// Names a file that the document refers to, and that could not be read.
    pub warning: Option<String>,
}
