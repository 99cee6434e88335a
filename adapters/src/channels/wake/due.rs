//! Decides when an agent is woken, and for which asks.

use std::collections::HashSet;
use std::time::Duration;

use graft_domain::{Ask, AskId, Hold, Timestamp};
use graft_storage::OwedAsk;

#[derive(Debug, PartialEq)]
pub(super) enum Step {
    /// Nothing is owed.
    Rest,
    LookAgain(Timestamp),
    /// One message tells of all these asks.
    Wake(Vec<Ask>),
}

/// What else the agent's owner has yet to answer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unanswered {
    Nothing,
    OtherAsks,
    /// Further calls of a script that has some among those owed.
    RestOfScript,
}

/// Returns the asks that are still news to their agent, and the ids of those that are not.
pub(super) fn sift(owed: Vec<OwedAsk>, now: Timestamp) -> (Vec<Ask>, Vec<AskId>) {
    let is_news = |OwedAsk { ask, is_told }: &OwedAsk| {
        // A call that waits on any kind but `run` gets its answer at once.
        let was_heard = *is_told || (ask.run().is_none() && had_waiting_call(ask));
        !was_heard && ended_at(ask).is_none_or(|ended| now < ended + GIVE_UP_AFTER)
    };
    let (news, needless): (Vec<_>, Vec<_>) = owed.into_iter().partition(is_news);
    (news.into_iter().map(|owed| owed.ask).collect(), needless.iter().map(|owed| owed.ask.id).collect())
}

/// Asks that were settled together are a group, and so are those of one script. A group is told of only once its calls
/// have ended. Groups that are ready at about the same time share a message.
pub(super) fn next_step(mut owed: Vec<Ask>, unanswered: Unanswered, now: Timestamp) -> Step {
    owed.sort_by_key(|ask| (settled_at(ask), ask.id));
    let Some(last_event) = owed.iter().map(|ask| ended_at(ask).unwrap_or(settled_at(ask))).max() else {
        return Step::Rest;
    };
    let groups = owed.chunk_by(|earlier, later| settled_at(later).since(settled_at(earlier)) < QUIET);
    let (ready, busy): (Vec<&[Ask]>, Vec<&[Ask]>) = groups.partition(|group| is_ready(group));
    let busy_scripts: HashSet<_> = busy.into_iter().flatten().filter_map(Ask::script).collect();
    let can_be_told = |ask: &&Ask| has_ended(ask) && ask.script().is_none_or(|script| !busy_scripts.contains(&script));
    let ready: Vec<&Ask> = ready.into_iter().flatten().filter(can_be_told).collect();
    // Nothing tells this adapter that a call has ended, so it looks, and more seldom the longer that takes.
    let next_look = now + (now.since(last_event) / 10).max(Duration::from_millis(500));
    let Some(first_end) = ready.iter().filter_map(|ask| ended_at(ask)).min() else { return Step::LookAgain(next_look) };

    let gathered = match unanswered {
        Unanswered::RestOfScript => last_event + LONGEST_GATHERING,
        Unanswered::Nothing if ready.len() == owed.len() => (last_event + QUIET).min(first_end + LONGEST_GATHERING),
        Unanswered::Nothing | Unanswered::OtherAsks => (last_event + LINGER).min(first_end + LONGEST_GATHERING),
    };
    // A call that waits collects its outcome just after the end, and the agent then needs no wake.
    let left_to_collect = |ask: &&Ask| Some(ended_at(ask)? + if had_waiting_call(ask) { LINGER } else { QUIET });
    let due = ready.iter().filter_map(left_to_collect).fold(gathered, Timestamp::max);
    if now < due {
        return Step::LookAgain(due.min(next_look));
    }
    Step::Wake(ready.into_iter().cloned().collect())
}

/// After an unknown outcome the later calls wait for the owner, which may take days, so the agent hears of it now.
fn is_ready(group: &[Ask]) -> bool {
    group.iter().all(has_ended) || group.iter().filter_map(Ask::call).any(|it| it.hold == Some(Hold::OutcomeUnknown))
}

fn has_ended(ask: &Ask) -> bool {
    ended_at(ask).is_some()
}

fn ended_at(ask: &Ask) -> Option<Timestamp> {
    ask.call().map_or(Some(settled_at(ask)), |call| call.ended_at)
}

fn settled_at(ask: &Ask) -> Timestamp {
    ask.settlement.as_ref().map_or(ask.expires_at, |settlement| settlement.at)
}

fn had_waiting_call(ask: &Ask) -> bool {
    ask.settlement.as_ref().is_some_and(|settlement| settlement.call_waiting)
}

/// Events that are closer together than this belong together.
const QUIET: Duration = Duration::from_secs(2);
/// The wait when there is a sign that more will happen, as when the owner has further asks to answer.
const LINGER: Duration = Duration::from_secs(10);
/// An outcome waits no longer than this for others to join it.
const LONGEST_GATHERING: Duration = Duration::from_secs(60);
/// After this long an outcome can no longer be collected.
const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 3600);
