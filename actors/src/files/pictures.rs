//! The pictures among a result's files, for a model to look at.

use bytes::Bytes;
use graft_domain::{Failure, FileId};
use graft_storage::FileOwner;

use crate::handles::agent::AgentHandle;

impl AgentHandle {
    /// The type and the bytes of the first few of the agent's pictures that this JSON describes.
    pub async fn pictures_in(&self, json: &str) -> Result<Vec<(String, Bytes)>, Failure> {
        let described = json.match_indices(r#"","contentType":"image/"#);
        let ids = described.filter_map(|(end, _)| FileId::recognise(json.get(end.checked_sub(32)?..end)?));
        let mut ids: Vec<_> = ids.take(MOST_PICTURES).collect();
        ids.dedup();
        let mut pictures = Vec::new();
        let mut room = MOST_BYTES;
        for id in ids {
            let file = self.system.files.find(self.file_owner(), id).await?;
            let Some(file) = file.filter(|file| file.facts().is_picture && file.facts().size <= room) else { continue };
            let facts = file.facts();
            room -= facts.size;
            let _memory = self.system.budget.result(Some(self.agent.id), facts.size as usize).await;
            pictures.push((facts.content_type.clone(), file.read_whole(0..facts.size).await?));
        }
        Ok(pictures)
    }

    pub(crate) fn file_owner(&self) -> FileOwner {
        FileOwner { person: self.agent.person_id, agent: self.agent.id }
    }
}

const MOST_PICTURES: usize = 4;
/// In base64 this is 5 MB, which is the most that common models take.
const MOST_BYTES: u64 = 3_750_000;
