//! Finds the approved calls that wait until their owner says go on.

use graft_storage::{Ask, CallQueue};

use super::{PageError, Viewer};

/// The approved calls of one agent and connection that wait behind an unknown outcome.
pub(super) struct HeldCalls {
    /// The call whose outcome is unknown.
    pub cause: Ask,
    /// The first waiting call of each card, and how many of that card's calls wait.
    pub cards: Vec<(Ask, usize)>,
}

pub(super) async fn of(viewer: &Viewer) -> Result<Vec<HeldCalls>, PageError> {
    let mut held: Vec<HeldCalls> = Vec::new();
    for cause in viewer.read().calls_that_hold(viewer.id, viewer.now()).await? {
        let is_listed = |queue: &CallQueue| held.iter().any(|other| CallQueue::of(&other.cause) == Some(*queue));
        let Some(queue) = CallQueue::of(&cause).filter(|queue| !is_listed(queue)) else { continue };
        let card_of = |ask: &Ask| (ask.run().map(|run| run.tool_id), ask.settlement.as_ref().map(|it| it.at));
        let mut cards: Vec<(Ask, usize)> = Vec::new();
        for ask in viewer.read().queued_calls(queue, MOST_CALLS).await? {
            match cards.iter_mut().find(|(first, _)| card_of(first) == card_of(&ask)) {
                Some((_, count)) => *count += 1,
                None => cards.push((ask, 1)),
            }
        }
        if !cards.is_empty() {
            held.push(HeldCalls { cause, cards });
        }
    }
    Ok(held)
}

/// This bounds the page's work. The calls past it come into view as the earlier ones are sent or cancelled.
const MOST_CALLS: usize = 2000;
