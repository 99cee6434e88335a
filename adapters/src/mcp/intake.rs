//! Reads a request's body, within its own limit and its agent's share of memory.

use axum::body::Body;
use bytes::{Bytes, BytesMut};
use encoding_rs::Encoding;
use futures_util::StreamExt;
use graft_actors::AgentHandle;
use tokio::sync::OwnedSemaphorePermit;

use super::envelope::MOST_BYTES;
use super::refusal::HttpRefusal;

/// The room that one body takes, until this is dropped.
#[derive(Default)]
pub(super) struct ReservedBytes(Vec<OwnedSemaphorePermit>);

/// The limit on calls in flight comes too late for a large body, which is parsed first, so its bytes count here.
pub(super) async fn read_body(agent: &AgentHandle, body: Body) -> Result<(Bytes, ReservedBytes), HttpRefusal> {
    let mut chunks = body.into_data_stream();
    let mut kept = Some((BytesMut::new(), ReservedBytes::default()));
    let mut size = 0;
    // A body that is refused is read on for a while, or its sender would see a reset and not the refusal.
    while size <= 8 * MOST_BYTES
        && let Some(chunk) = chunks.next().await
    {
        let chunk = chunk.map_err(|_| HttpRefusal::Unreadable)?;
        size += chunk.len();
        kept = kept.filter(|_| size <= MOST_BYTES).and_then(|(mut whole, mut room)| {
            if size > FREE_BYTES {
                room.0.push(agent.reserve_request_bytes(chunk.len())?);
            }
            whole.extend_from_slice(&chunk);
            Some((whole, room))
        });
    }
    let (whole, room) = kept.ok_or(if size > MOST_BYTES { HttpRefusal::TooLarge } else { HttpRefusal::NoRoom })?;
    let mark = Encoding::for_bom(&whole).map_or(0, |(_, length)| length);
    Ok((whole.freeze().slice(mark..), room))
}

/// A body this small takes no room, so a cancel or a card's reply always gets in.
const FREE_BYTES: usize = 64 << 10;
