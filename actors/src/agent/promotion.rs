//! Adds a tool to a working set and demotes the surplus, inside the transaction of whatever causes it.

use std::time::Duration;

use graft_domain::{Agent, Promotion, Timestamp, ToolId};
use graft_storage::Tx;

use crate::error::Error;

/// The most tools that are promoted for one agent.
pub const WORKING_SET_CAP: usize = 20;

/// A tool is demoted after this long without a run.
pub const WORKING_SET_IDLE: Duration = Duration::from_secs(21 * 24 * 3600);

pub(crate) async fn promote(tx: &mut Tx, agent: &Agent, tool: ToolId, now: Timestamp) -> Result<(), Error> {
    tx.promote(agent, tool, now).await?;
    demote_surplus(tx, agent, Some(tool), now).await
}

pub(super) async fn demote_surplus(
    tx: &mut Tx,
    agent: &Agent,
    keep: Option<ToolId>,
    now: Timestamp,
) -> Result<(), Error> {
    for tool in surplus(&tx.read().working_set(agent.id).await?, keep, now) {
        tx.demote(agent, tool).await?;
    }
    Ok(())
}

/// Picks the tools to demote. `set` must list the most recently used tool first.
pub(super) fn surplus(set: &[Promotion], keep: Option<ToolId>, now: Timestamp) -> Vec<ToolId> {
    let room = WORKING_SET_CAP - usize::from(keep.is_some());
    let others = set.iter().filter(|promotion| Some(promotion.tool_id) != keep).enumerate();
    let over = others.filter(|(rank, promotion)| *rank >= room || now.since(promotion.used_at) >= WORKING_SET_IDLE);
    over.map(|(_, promotion)| promotion.tool_id).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_and_the_idle_are_demoted() {
        let now = Timestamp::from_millis(1_800_000_000_000);
        let used = |ago| Promotion { tool_id: ToolId::generate(), promoted_at: now - ago, used_at: now - ago };
        let full: Vec<_> = (0..=20).map(|hours| used(Duration::from_secs(hours * 3600))).collect();
        assert_eq!(surplus(&full[..20], None, now), []);
        assert_eq!(surplus(&full, None, now), [full[20].tool_id]);
        assert_eq!(surplus(&full, Some(full[20].tool_id), now), [full[19].tool_id]);

        let aging = [used(WORKING_SET_IDLE - Duration::from_secs(1)), used(WORKING_SET_IDLE)];
        assert_eq!(surplus(&aging, None, now), [aging[1].tool_id]);
    }
}
