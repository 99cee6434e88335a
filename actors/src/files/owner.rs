//! What the console and the server's upkeep need of files.

use std::time::Duration;

use graft_domain::{AskId, Failure, FileId, PersonId};
use graft_storage::{FileOwner, StoredFile};

use crate::error::Error;
use crate::handles::owner::OwnerHandle;

impl OwnerHandle {
    /// A file that the input of one of the person's asks names.
    pub async fn file_of_ask(&self, person: PersonId, ask: AskId, id: FileId) -> Result<StoredFile, Error> {
        let ask = self.system.store.read().ask(person, ask).await?;
        let ask = ask.filter(|ask| ask.run().is_some_and(|run| run.preview.files.iter().any(|file| file.id == id)));
        let owner = FileOwner { person, agent: ask.ok_or(Error::NotFound("file"))?.agent_id };
        self.system.files.find(owner, id).await.map_err(Failure::from)?.ok_or(Error::NotFound("file"))
    }

    /// Removes expired files now and then, and never returns.
    pub async fn sweep_files(self) {
        loop {
            if let Err(error) = self.system.files.sweep().await {
                tracing::warn!(%error, "cannot remove expired files yet");
            }
            tokio::time::sleep(Duration::from_secs(600)).await;
        }
    }
}
