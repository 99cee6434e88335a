//! Changes the state of calls, inside the transaction of whatever causes the change.

use graft_domain::call_life::CallEvent;
use graft_domain::{Agent, Ask, CallState, Timestamp, ToolId, call_life};
use graft_storage::{StoreError, Tx};

/// Applies an event to an ask that `tx` has read, and stores it. Returns `None` if the event cannot happen to its call.
pub(crate) async fn advance(
    tx: &mut Tx,
    ask: &Ask,
    event: CallEvent,
    now: Timestamp,
) -> Result<Option<Ask>, StoreError> {
    let Some((before, after)) = ask.call().zip(call_life::step(ask, event, now)) else { return Ok(None) };
    Ok(tx.update_call(&after, before.state).await?.then_some(after))
}

/// Whether the call has a yes under which it could still send a write.
pub(crate) fn may_yet_send(ask: &Ask, now: Timestamp) -> bool {
    ask.call().is_some_and(|call| matches!(call.state, CallState::Queued | CallState::Running))
        || call_life::may_try_again(ask, now)
}

/// Takes back the answer to those of an agent's calls that `chosen` picks. Queued ones are cancelled, and one that runs
/// sends no further write.
pub(crate) async fn withdraw_calls(
    tx: &mut Tx,
    agent: &Agent,
    tool: Option<ToolId>,
    chosen: impl Fn(&Ask) -> bool,
    why: &'static str,
    now: Timestamp,
) -> Result<(), StoreError> {
    for ask in tx.read().answered_calls(agent.id, tool, now).await? {
        if chosen(&ask) {
            advance(tx, &ask, CallEvent::Withdraw(why), now).await?;
        }
    }
    Ok(())
}
