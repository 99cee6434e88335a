//! Finds the tools whose latest runs have failed.

use std::collections::HashMap;

use graft_domain::{RUNS_JUDGED, failures_in_a_row};

use super::ActivityFilter;
use crate::db::sql;
use crate::{Activity, ActivityKind, AgentId, PersonId, Store, StoreError, Tool, ToolId};

impl Store {
    /// The failed runs of a tool's current version since it last worked, newest first: one agent's, or everyone's.
    pub async fn latest_failures(&self, tool: &Tool, agent: Option<AgentId>) -> Result<Vec<Activity>, StoreError> {
        let kind = Some(ActivityKind::Run);
        let filter = ActivityFilter { kind, agent, tool: Some(tool.wire_name()), ..ActivityFilter::default() };
        let runs = self.activity(tool.person_id, &filter, RUNS_JUDGED).await?.items;
        Ok(failures_in_a_row(runs, tool.current.number))
    }

    /// For each of these tools whose latest runs have failed, how many did.
    pub async fn failure_counts(&self, person: PersonId, tools: &[Tool]) -> Result<HashMap<ToolId, usize>, StoreError> {
        self.flush_activity().await;
        // One statement finds each tool's latest run, so that the many tools that work cost no query of their own.
        let select = "SELECT a.tool, a.record FROM tools t CROSS JOIN activity a WHERE t.person_id = $1 AND a.id = (
            SELECT id FROM activity WHERE person_id = $1 AND tool = t.vendor || '__' || t.name AND kind || '' = 'run'
            ORDER BY id DESC LIMIT 1)";
        let mut latest = HashMap::new();
        for row in self.read().rows(sql!(select, person)).await? {
            latest.insert(row.text(0)?, row.record::<Activity>(1)?);
        }
        let mut counts = HashMap::new();
        for tool in tools {
            if latest.get(&tool.wire_name()).is_some_and(|run| run.dry_run || run.outcome != "ok") {
                counts.insert(tool.id, self.latest_failures(tool, None).await?.len());
            }
        }
        counts.retain(|_, count| *count > 0);
        Ok(counts)
    }
}
