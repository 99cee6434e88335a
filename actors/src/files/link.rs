//! Short-lived links by which an agent's shell downloads a file, or uploads one.
//!
//! A link is `/files/` and hex digits, which no harness masks: the agent, the file, the expiry and a signature. Nothing
//! is stored for it, so it opens on any node. It ends with the agent's token.

use std::time::Duration;

use graft_domain::{AgentId, Failure, FileFacts, FileId, Reason, Timestamp};
use graft_storage::{FileError, FileOwner, FileWriter, StoredFile};

use crate::agent::in_flight::token_ended;
use crate::budget::Reservation;
use crate::handles::agent::AgentHandle;
use crate::handles::door::AgentDoor;
use crate::system::System;

pub struct FileLink {
    pub url: String,
    pub expires_at: Timestamp,
    /// For an upload, the id that the file will have.
    pub id: FileId,
    /// This is absent for an upload.
    pub facts: Option<FileFacts>,
}

/// What a valid link allows.
pub enum OpenedLink {
    /// The reservation is to be held until the download has ended.
    Download(StoredFile, Reservation),
    Upload(Upload),
}

/// The right to store one file.
pub struct Upload {
    system: System,
    owner: FileOwner,
    id: FileId,
    _place: Reservation,
}

impl AgentHandle {
    /// A link to download one of the agent's files, or without an id to upload a new one.
    pub async fn file_link(&self, id: Option<FileId>) -> Result<FileLink, Failure> {
        let system = &self.system;
        let facts = match id {
            Some(id) => Some(system.files.find(self.file_owner(), id).await?.ok_or(FileError::NotFound(id))?),
            None => None,
        };
        let (_, stamp) = system.store.read().token_stamp(self.agent.id).await?.ok_or_else(token_ended)?;
        let expires_at = system.now() + LINK_LIFE;
        // After a last slash, `curl -T` adds the file's name.
        let (purpose, end) = if id.is_some() { (DOWNLOAD, "") } else { (UPLOAD, "/") };
        let id = id.unwrap_or_else(FileId::generate);
        let claims = format!("{}{id}{:012x}", self.agent.id, expires_at.millis());
        let signature = system.store.vault().sign(purpose, &format!("{claims} {stamp}"));
        let url = system.url(&format!("/files/{claims}{signature}{end}"));
        Ok(FileLink { url, expires_at, id, facts: facts.map(|file| file.facts().clone()) })
    }
}

impl AgentDoor {
    /// Checks the hex digits of a link.
    pub async fn open_file_link(&self, link: &str) -> Result<OpenedLink, Failure> {
        let system = &self.system;
        let refuse =
            |fault: &str| Failure::new(Reason::NotFound, format!("This url {fault}. Get another from file_url."));
        let invalid = || refuse("is not valid");
        let (claims, signature) = link.split_at_checked(CLAIMS_DIGITS).ok_or_else(invalid)?;
        let (agent, id, expires_at) = read_claims(claims).ok_or_else(invalid)?;
        let (person, stamp) = system.store.read().token_stamp(agent).await?.ok_or_else(invalid)?;
        let is_for = |purpose: &&str| system.store.vault().verify(purpose, &format!("{claims} {stamp}"), signature);
        let purpose = [DOWNLOAD, UPLOAD].into_iter().find(is_for).ok_or_else(invalid)?;
        if system.now() >= expires_at {
            return Err(refuse("has expired"));
        }
        let owner = FileOwner { person, agent };
        let place = system.budget.try_file_link(agent, purpose == UPLOAD).ok_or_else(|| {
            Failure::new(Reason::RateLimited, "Too many files are on their way. Let one finish, and try again.")
        })?;
        Ok(match purpose {
            UPLOAD => OpenedLink::Upload(Upload { system: system.clone(), owner, id, _place: place }),
            _ => OpenedLink::Download(system.files.find(owner, id).await?.ok_or(FileError::NotFound(id))?, place),
        })
    }
}

impl Upload {
    /// Begins the file. Only one upload to a link can succeed, so a file's bytes are never replaced.
    pub async fn begin(&self) -> Result<FileWriter, Failure> {
        Ok(self.system.files.create(self.owner, self.id).await?)
    }

    pub async fn finish(self, writer: FileWriter, name: &str, content_type: &str) -> Result<FileFacts, Failure> {
        let new = writer.finish(content_type, false).await?;
        if new.file.facts().size == 0 {
            return Err(Failure::new(Reason::InputInvalid, "The file has no content. Send its bytes as the body."));
        }
        Ok(self.system.files.keep(self.owner, &new, name, content_type).await?)
    }
}

fn read_claims(claims: &str) -> Option<(AgentId, FileId, Timestamp)> {
    let expiry = i64::from_str_radix(claims.get(64..)?, 16).ok()?;
    Some((claims.get(..32)?.parse().ok()?, claims.get(32..64)?.parse().ok()?, Timestamp::from_millis(expiry)))
}

const DOWNLOAD: &str = "file download";
const UPLOAD: &str = "file upload";
const CLAIMS_DIGITS: usize = 76;
const LINK_LIFE: Duration = Duration::from_secs(15 * 60);
