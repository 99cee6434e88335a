//! One run's files: those that its input names, and those that its replies bring.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use graft_domain::{Failure, FileFacts, FileId, Reason};
use graft_proxy::{
    BodyPart, ByteStream, FileBody, FileSource, MAX_BODY_BYTES, Mask, MaskedStream, ReplyRoom as _, Request, Transfers,
    holding,
};
use graft_storage::{FileError, FileOwner, NewFile, StoredFile};
use graft_toolbox::sandbox::{FilePart, Limits as _};

use super::input::NamedFiles;
use crate::budget::RunBudget;
use crate::supervisor::lock;
use crate::system::System;

/// Dropping it removes the files that did not become part of the result.
pub(crate) struct RunFiles {
    system: System,
    owner: FileOwner,
    budget: Arc<RunBudget>,
    /// How much time the run can gain by moving files.
    longest_transfer: Duration,
    time_of_agent: Arc<Mutex<Duration>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    readable: HashMap<FileId, StoredFile>,
    new: HashMap<FileId, Arc<NewFile>>,
    /// The new files that the result has named. A second name needs a copy.
    claimed: HashSet<FileId>,
    kept_count: usize,
}

impl RunFiles {
    pub(crate) fn new(
        system: &System,
        owner: FileOwner,
        named: NamedFiles,
        budget: Arc<RunBudget>,
        longest_transfer: Duration,
        time_of_agent: Arc<Mutex<Duration>>,
    ) -> Arc<Self> {
        let readable = named.0.into_iter().map(|file| (file.facts().id, file)).collect();
        let state = Mutex::new(State { readable, ..State::default() });
        Arc::new(Self { system: system.clone(), owner, budget, longest_transfer, time_of_agent, state })
    }

    /// Puts files between the bytes of a request's body.
    pub(crate) async fn add_to(&self, request: &mut Request, files: &[FilePart]) -> Result<(), Failure> {
        let own_bytes = std::mem::take(&mut request.body);
        request.files = FileBody::new(self.parts(&own_bytes, files)?);
        if request.files.is_worth_reading(&request.headers) {
            let room = self.budget.room_for_request(request.files.size().saturating_sub(own_bytes.len())).await;
            request.body = holding(request.files.read().await?, room);
        }
        Ok(())
    }

    /// Gives a module bytes of a file.
    pub(crate) async fn read(&self, part: &FilePart) -> Result<Bytes, Failure> {
        let (file, range) = self.stretch(part)?;
        if part.length > MAX_BODY_BYTES as u64 {
            let message = format!(
                "A tool can read 10 MiB at once, and this body has {}. It can return it or send it as it is, or read it \
                 in parts with `slice` or a stream.",
                file.facts().shown_size()
            );
            return Err(Failure::new(Reason::TooLarge, message));
        }
        let room = self.budget.reserve(part.length as usize).await;
        Ok(holding(file.read_whole(range).await?, room))
    }

    /// Stores a body for the agent. One that the module has put together passes the mask first.
    pub(crate) async fn keep(
        &self,
        (bytes, files): (&Bytes, &[FilePart]),
        name: &str,
        content_type: &str,
        mask: &Mask,
    ) -> Result<FileFacts, Failure> {
        let parts = self.parts(bytes, files)?;
        let whole = match &parts[..] {
            [BodyPart::File(file, range)] if *range == (0..file.facts().size) => Some(file.facts().clone()),
            _ => None,
        };
        let store = &self.system.files;
        let renew =
            |facts: FileFacts| async move { store.renew_like(self.owner, &facts.labelled(name, content_type)).await };
        let unclaimed = {
            let state = &mut *lock(&self.state);
            state.kept_count += 1;
            if state.kept_count > MOST_KEPT {
                return Err(Failure::new(Reason::TooLarge, format!("A result may hold {MOST_KEPT} files.")));
            }
            let id = whole.as_ref().map(|facts| facts.id);
            id.filter(|id| state.claimed.insert(*id)).and_then(|id| state.new.get(&id).cloned())
        };
        if let Some(facts) = whole.filter(|_| unclaimed.is_none())
            && let Some(same) = renew(facts).await?
        {
            return Ok(same);
        }
        let new = match unclaimed {
            Some(new) => new,
            None => {
                let was_masked = parts.iter().any(|part| matches!(part, BodyPart::File(it, _) if it.facts().is_masked));
                let size = BodyPart::size(&parts);
                let content = MaskedStream::new(BodyPart::stream(parts), mask, content_type);
                Arc::new(self.write(content, content_type, Some(size), was_masked).await?)
            }
        };
        match renew(new.file.facts().clone()).await? {
            Some(same) => Ok(same),
            None => Ok(store.keep(self.owner, &new, name, content_type).await?),
        }
    }

    async fn write(
        &self,
        mut content: MaskedStream,
        content_type: &str,
        size: Option<u64>,
        was_masked: bool,
    ) -> Result<NewFile, Failure> {
        let _place = self.budget.file_in().await;
        let mut writer = self.system.files.create(self.owner, FileId::generate()).await?;
        writer.check_room(size.unwrap_or_default())?;
        while let Some(chunk) = content.next_chunk().await? {
            writer.write(&chunk).await?;
        }
        Ok(writer.finish(content_type, was_masked || content.is_changed()).await?)
    }

    fn parts(&self, bytes: &Bytes, files: &[FilePart]) -> Result<Vec<BodyPart>, Failure> {
        let mut parts = Vec::new();
        let mut done = 0;
        for part in files {
            if !(done..=bytes.len()).contains(&part.at) {
                return Err(misplaced());
            }
            parts.extend((part.at > done).then(|| BodyPart::Bytes(bytes.slice(done..part.at))));
            let (file, range) = self.stretch(part)?;
            parts.push(BodyPart::File(Arc::new(Source(file)), range));
            done = part.at;
        }
        parts.extend((bytes.len() > done).then(|| BodyPart::Bytes(bytes.slice(done..))));
        Ok(parts)
    }

    fn stretch(&self, part: &FilePart) -> Result<(StoredFile, Range<u64>), Failure> {
        let file = lock(&self.state).readable.get(&part.file).cloned().ok_or(FileError::NotFound(part.file))?;
        let end = part.start.checked_add(part.length).filter(|end| *end <= file.facts().size).ok_or_else(misplaced)?;
        Ok((file, part.start..end))
    }
}

impl Transfers for RunFiles {
    fn store<'a>(
        &'a self,
        content: MaskedStream,
        content_type: &'a str,
        size: Option<u64>,
    ) -> BoxFuture<'a, Result<FileFacts, Failure>> {
        Box::pin(async move {
            let new = self.write(content, content_type, size, false).await?;
            let facts = new.file.facts().clone();
            let mut state = lock(&self.state);
            state.readable.insert(facts.id, new.file.clone());
            state.new.insert(facts.id, Arc::new(new));
            Ok(facts)
        })
    }

    fn progress(&self, bytes: usize) {
        let earned = self.budget.earn_time(bytes, self.longest_transfer);
        *lock(&self.time_of_agent) += earned;
    }
}

#[derive(Debug)]
struct Source(StoredFile);

impl FileSource for Source {
    fn facts(&self) -> &FileFacts {
        self.0.facts()
    }

    fn read(&self, range: Range<u64>) -> ByteStream {
        self.0.read(range)
    }
}

fn misplaced() -> Failure {
    Failure::new(Reason::ToolThrew, "The tool named bytes that lie outside a file or a body.")
}

const MOST_KEPT: usize = 100;
