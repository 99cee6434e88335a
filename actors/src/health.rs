//! Finds out whether this node can still store what it is given.

use std::time::Duration;

use graft_storage::StoreError;
use tokio::time::{Instant, timeout};

use crate::handles::owner::OwnerHandle;

/// What a trial write to the database and to the toolbox showed.
pub struct WriteHealth {
    pub database_takes_writes: bool,
    pub toolbox_takes_writes: bool,
    /// How many of the oldest and the newest tool have lost their files. Both have when a volume is not mounted.
    pub lost_tools: usize,
}

impl OwnerHandle {
    /// Anyone may ask for health, so the writes are tried once a second at most.
    pub async fn write_health(&self) -> WriteHealth {
        let system = &self.system;
        let writes = async {
            let mut last = system.last_write_probe.lock().await;
            if let Some((_, database, toolbox)) = last.filter(|(at, ..)| at.elapsed() < PROBE_EVERY) {
                return (database, toolbox);
            }
            let (database, toolbox) = tokio::join!(
                timeout(PROBE_TIME, system.store.try_write()),
                timeout(PROBE_TIME, system.toolbox.takes_writes())
            );
            if let Ok(Err(error)) = &database {
                tracing::error!(%error, "the database takes no write");
            }
            let (_, database, toolbox) =
                *last.insert((Instant::now(), matches!(database, Ok(Ok(()))), toolbox == Ok(true)));
            (database, toolbox)
        };
        let ((database_takes_writes, toolbox_takes_writes), lost_tools) =
            tokio::join!(writes, timeout(PROBE_TIME, self.count_lost_tools()));
        WriteHealth {
            database_takes_writes,
            toolbox_takes_writes,
            lost_tools: lost_tools.ok().and_then(Result::ok).unwrap_or(0),
        }
    }

    async fn count_lost_tools(&self) -> Result<usize, StoreError> {
        let mut lost = 0;
        for (person, id) in self.read().first_and_last_tool().await? {
            if let Some(tool) = self.read().tool(person, id).await? {
                lost += usize::from(!self.system.toolbox.holds(&tool).await);
            }
        }
        Ok(lost)
    }
}

const PROBE_EVERY: Duration = Duration::from_secs(1);
const PROBE_TIME: Duration = Duration::from_secs(5);
