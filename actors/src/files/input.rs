//! The stored files that a call's input names.

use std::collections::BTreeSet;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use graft_domain::{Agent, Failure, FileFacts, FileId, Reason};
use graft_storage::{FileError, FileOwner, StoredFile};
use graft_toolbox::sandbox::InputFiles;
use graft_toolbox::{Input, Loaded};
use serde_json::Value;

use crate::system::System;

/// The only stored files that a run can read. They are fixed by its input, which is what its card shows.
#[derive(Default)]
pub(crate) struct NamedFiles(pub(super) Vec<StoredFile>);

impl NamedFiles {
    /// Finds the owner's files among the input's strings. It fails if a place for a file names none.
    pub(crate) async fn find(
        system: &System,
        owner: Option<FileOwner>,
        loaded: &Loaded,
        input: &Input,
    ) -> Result<Self, Failure> {
        let mut ids = BTreeSet::new();
        add_ids(&input.value, &mut ids);
        let mut named = Self::default();
        if let Some(owner) = owner {
            for id in ids.into_iter().take(MOST_IDS) {
                named.0.extend(system.files.find(owner, id).await?);
            }
        }
        let mut size = 0;
        for place in &input.file_places {
            size += named.at(&input.value, place)?.facts().size;
        }
        if !loaded.takes_blobs() && size > MOST_INLINED_MIB << 20 {
            let message = format!(
                "This tool takes a file's content as base64, which is limited to {MOST_INLINED_MIB} MiB. A tool that uses \
                 ctx.file can send a larger one."
            );
            return Err(Failure::new(Reason::TooLarge, message));
        }
        Ok(named)
    }

    /// The files of a call that gets no dry run, for its card.
    pub(crate) async fn facts_of(system: &System, agent: &Agent, loaded: &Loaded, input: &Value) -> Vec<FileFacts> {
        let owner = FileOwner { person: agent.person_id, agent: agent.id };
        let Ok(input) = loaded.read(input) else { return Vec::new() };
        Self::find(system, Some(owner), loaded, &input).await.unwrap_or_default().facts()
    }

    fn facts(&self) -> Vec<FileFacts> {
        self.0.iter().map(|file| file.facts().clone()).collect()
    }

    /// Puts each file where its module expects the content, with its name and type unless the agent gave others.
    pub(crate) async fn fill_in(&self, loaded: &Loaded, input: &mut Input) -> Result<InputFiles, Failure> {
        for place in &input.file_places {
            let file = self.at(&input.value, place)?;
            let Some(fields) = input.value.pointer_mut(&pointer(place)).and_then(Value::as_object_mut) else {
                continue;
            };
            let facts = file.facts();
            fields.entry("filename").or_insert_with(|| facts.shown_name().into());
            if !facts.content_type.is_empty() {
                fields.entry("contentType").or_insert_with(|| facts.content_type.as_str().into());
            }
            if !loaded.takes_blobs() {
                fields.insert("base64".into(), BASE64_STANDARD.encode(file.read_whole(0..facts.size).await?).into());
            }
        }
        Ok(InputFiles {
            facts: self.facts(),
            blob_places: if loaded.takes_blobs() { input.file_places.clone() } else { Vec::new() },
        })
    }

    fn at(&self, input: &Value, place: &[String]) -> Result<&StoredFile, Failure> {
        let id = input.pointer(&pointer(place)).and_then(|file| FileId::recognise(file["fileId"].as_str()?));
        let Some(id) = id else {
            let message =
                format!("`{:.80}.fileId` must be the fileId from a result or from file_url.", place.join("."));
            return Err(Failure::new(Reason::InputInvalid, message));
        };
        self.0.iter().find(|file| file.facts().id == id).ok_or_else(|| FileError::NotFound(id).into())
    }
}

fn add_ids(value: &Value, ids: &mut BTreeSet<FileId>) {
    match value {
        Value::String(text) if text.len() < 64 => ids.extend(FileId::recognise(text)),
        Value::Array(items) => items.iter().for_each(|item| add_ids(item, ids)),
        Value::Object(fields) => fields.values().for_each(|field| add_ids(field, ids)),
        _ => {}
    }
}

/// The path as a [JSON Pointer](https://www.rfc-editor.org/rfc/rfc6901).
fn pointer(path: &[String]) -> String {
    path.iter().map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect()
}

/// Each id costs a read of the database.
const MOST_IDS: usize = 100;
const MOST_INLINED_MIB: u64 = 5;
