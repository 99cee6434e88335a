//! Takes a reply that is a file through the mask to its sender's store.

use std::sync::Arc;

use graft_domain::{Failure, FileFacts};

use crate::dial::{ALREADY_SENT_ADVICE, Unread};
use crate::mask::{Mask, MaskedStream};
use crate::reply::Reply;
use crate::request_log::RequestLog;
use crate::transfer::reported;

/// `reply` has the masked headers.
pub(super) async fn store(
    unread: Unread,
    reply: &Reply,
    is_write: bool,
    mask: &Mask,
    log: &mut dyn RequestLog,
) -> Result<FileFacts, Failure> {
    let transfers = log.transfers().ok_or_else(|| Failure::internal("a reply was left unread for nobody"))?;
    let content_type = reply.header("content-type").unwrap_or_default();
    let size = unread.declared_size;
    let content = MaskedStream::new(reported(unread.chunks(), Some(Arc::clone(&transfers))), mask, content_type);
    let file = transfers.store(content, content_type, size).await.map_err(|mut failure| {
        failure.message.extend(is_write.then_some(ALREADY_SENT_ADVICE));
        failure
    })?;
    log.masked(mask, file.is_masked);
    Ok(file)
}
