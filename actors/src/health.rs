//! Finds out whether this node can still store what it is given.

use std::time::Duration;

use graft_storage::StoreError;
use tokio::time::{Instant, timeout};

use crate::handles::owner::OwnerHandle;

/// What a trial write to the database and to the toolbox showed.
pub struct WriteHealth {
    pub database_takes_writes: bool,
    pub toolbox_takes_writes: bool,
    /// The newest tool's files are gone, as they are when the toolbox's volume is not mounted.
    pub toolbox_is_missing: bool,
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
        let ((database_takes_writes, toolbox_takes_writes), lacks_tool) =
            tokio::join!(writes, timeout(PROBE_TIME, self.lacks_newest_tool()));
        WriteHealth {
            database_takes_writes,
            toolbox_takes_writes,
            toolbox_is_missing: matches!(lacks_tool, Ok(Ok(true))),
        }
    }

    async fn lacks_newest_tool(&self) -> Result<bool, StoreError> {
        let Some((person, id)) = self.read().newest_tool_id().await? else { return Ok(false) };
        let Some(tool) = self.read().tool(person, id).await? else { return Ok(false) };
        Ok(!self.system.toolbox.holds(&tool).await)
    }
}

const PROBE_EVERY: Duration = Duration::from_secs(1);
const PROBE_TIME: Duration = Duration::from_secs(5);
