//! Reads a request's body, within its own limit and its agent's share of memory.

use axum::body::Body;
use bytes::{Bytes, BytesMut};
use encoding_rs::Encoding;
use futures_util::StreamExt;
use graft_actors::AgentHandle;
use tokio::sync::OwnedSemaphorePermit;

use super::envelope::MOST_BYTES;
use super::refusal::HttpRefusal;

/// One body's part of its agent's share of memory. Dropping this gives it back.
#[derive(Default)]
pub(super) struct ReservedBytes(Vec<OwnedSemaphorePermit>);

/// Reads a body and counts its bytes against the agent's share. The limit on calls in flight cannot do this, because it
/// applies only after the body is parsed.
pub(super) async fn read_body(agent: &AgentHandle, body: Body) -> Result<(Bytes, ReservedBytes), HttpRefusal> {
    let mut chunks = body.into_data_stream();
    let mut kept = Some((BytesMut::new(), ReservedBytes::default()));
    let mut size = 0;
    // A refused body is still read for a while, so that its sender sees the refusal and not a connection reset.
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

/// A body this small is not counted against the agent's share, so a cancel or a card's reply always gets in.
const FREE_BYTES: usize = 64 << 10;
