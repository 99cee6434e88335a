//! Reads a request's body, within its own limit, its agent's share and the node's memory budget.

use axum::body::Body;
use bytes::{Bytes, BytesMut};
use encoding_rs::Encoding;
use futures_util::StreamExt;
use graft_actors::{AgentHandle, Reservation};
use graft_toolbox::json_text::{MOST_STRUCTURE_BYTES, structure_bytes};
use tokio::sync::OwnedSemaphorePermit;

use super::envelope::MOST_BYTES;
use super::refusal::HttpRefusal;

/// What one request takes of its agent's share and of the budget. Dropping this gives it back.
#[derive(Default)]
pub(super) struct ReservedBytes {
    share: Vec<OwnedSemaphorePermit>,
    budget: Vec<Reservation>,
}

/// Reads a body and counts what it will cost. The limit on calls in flight cannot do this, because it applies only
/// after the body is parsed.
pub(super) async fn read_body(agent: &AgentHandle, body: Body) -> Result<(Bytes, ReservedBytes), HttpRefusal> {
    let mut chunks = body.into_data_stream();
    let mut kept = Ok((BytesMut::new(), ReservedBytes::default()));
    let mut size = 0;
    // A refused body is still read for a while, so that its sender sees the refusal and not a connection reset.
    while size <= 8 * MOST_BYTES
        && let Some(chunk) = chunks.next().await
    {
        let chunk = chunk.map_err(|_| HttpRefusal::Unreadable)?;
        size += chunk.len();
        kept = if size > MOST_BYTES { Err(HttpRefusal::TooLarge) } else { kept };
        kept = kept.and_then(|(mut whole, mut room)| {
            if size > FREE_UPLOAD_BYTES {
                room.share.push(agent.reserve_request_bytes(chunk.len()).ok_or(HttpRefusal::NoRoom)?);
                // The buffer doubles as it grows.
                room.budget.push(agent.reserve_upload(2 * chunk.len()).ok_or(HttpRefusal::Busy)?);
            }
            whole.extend_from_slice(&chunk);
            Ok((whole, room))
        });
    }
    let (whole, mut room) = kept?;
    let structure = structure_bytes(&whole);
    if structure > MOST_STRUCTURE_BYTES {
        return Err(HttpRefusal::TooManyValues);
    }
    room.budget.clear();
    let cost = TEXT_COPIES * whole.len() + PARSED_COPIES * structure;
    if cost > FREE_COST {
        room.budget.push(agent.reserve_input(cost).ok_or(HttpRefusal::Busy)?);
    }
    let mark = Encoding::for_bom(&whole).map_or(0, |(_, length)| length);
    Ok((whole.freeze().slice(mark..), room))
}

const FREE_UPLOAD_BYTES: usize = 64 << 10;
/// A request this cheap is not counted, so a cancel, a card's reply and a plain read always get in.
const FREE_COST: usize = 24 << 10;
/// A call holds its input parsed this many times over: as it came, as it was read by the schema, and while it is hashed.
const PARSED_COPIES: usize = 3;
/// Its text is also in the body, and in the frame for the worker.
const TEXT_COPIES: usize = PARSED_COPIES + 2;
