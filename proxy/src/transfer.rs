//! Bodies that pass between a vendor and stored files a chunk at a time.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use aws_lc_rs::digest::{Context, SHA256};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use graft_domain::{Failure, FileFacts};

pub use crate::mask::ByteStream;
use crate::mask::MaskedStream;

/// Stores a sender's replies that are files, and hears of each file's progress.
pub trait Transfers: Send + Sync {
    /// `size` is the one that the vendor declared.
    fn store<'a>(
        &'a self,
        content: MaskedStream,
        content_type: &'a str,
        size: Option<u64>,
    ) -> BoxFuture<'a, Result<FileFacts, Failure>>;

    /// This many more bytes have gone to a vendor, or come from one.
    fn progress(&self, bytes: usize);
}

/// A stored file that a request may hold.
pub trait FileSource: Debug + Send + Sync {
    fn facts(&self) -> &FileFacts;

    fn read(&self, range: Range<u64>) -> ByteStream;
}

/// One stretch of a body.
#[derive(Clone, Debug)]
pub enum BodyPart {
    Bytes(Bytes),
    /// The range must lie within the file.
    File(Arc<dyn FileSource>, Range<u64>),
}

impl BodyPart {
    /// The size of these parts together.
    pub fn size(parts: &[Self]) -> u64 {
        let size = |part: &Self| match part {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File(_, range) => range.end - range.start,
        };
        parts.iter().map(size).sum()
    }

    /// The bytes of these parts, in order.
    pub fn stream(parts: Vec<Self>) -> ByteStream {
        let read = |part: Self| match part {
            Self::Bytes(bytes) => stream::iter([Ok(bytes)]).boxed(),
            Self::File(file, range) => file.read(range),
        };
        stream::iter(parts).flat_map(read).boxed()
    }

    /// The SHA-256 of these parts in hex, which costs a read unless they are one whole file.
    pub(crate) async fn sha256(parts: &[Self]) -> Result<String, Failure> {
        if let [Self::File(file, range)] = parts
            && *range == (0..file.facts().size)
        {
            return Ok(file.facts().sha256.clone());
        }
        let mut digest = Context::new(&SHA256);
        let mut chunks = Self::stream(parts.to_vec());
        while let Some(chunk) = chunks.try_next().await? {
            digest.update(&chunk);
        }
        Ok(hex::encode(digest.finish()))
    }
}

/// The same chunks, each reported as progress.
pub(crate) fn reported(chunks: ByteStream, transfers: Option<Arc<dyn Transfers>>) -> ByteStream {
    chunks.inspect_ok(move |chunk| transfers.iter().for_each(|transfers| transfers.progress(chunk.len()))).boxed()
}
