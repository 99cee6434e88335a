//! `graft backup` and `graft restore`, and the archive between them: a gzipped tar that holds, in this order,
//!
//! - `graft-backup.json`, the [`Manifest`];
//! - `rows/<table>/<number>.jsonl`, an array on each line, in parts because tar wants each size ahead;
//! - `toolboxes/<person>/tools/<vendor>/<name>/v<number>/…`;
//! - `end`, the number of entries before it. Gzip's checksum covers the whole.

pub mod backup;
mod progress;
pub mod restore;
mod unpack;

use std::path::{Component, Path};

use graft_storage::{Contents, Keyring, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    release: String,
    taken_at: Timestamp,
    #[serde(flatten)]
    contents: Contents,
    versions: u64,
}

impl Manifest {
    fn rows(&self) -> u64 {
        self.contents.tables.iter().fold(0, |rows, table| rows.saturating_add(table.rows))
    }
}

/// Whether a link that lies `depth` folders below a version's directory points into that directory.
///
/// A `..` after a name is refused, since that name could be a link too.
fn stays_inside(target: &Path, depth: usize) -> bool {
    let mut parts = target.components().filter(|part| *part != Component::CurDir).peekable();
    let ups = std::iter::from_fn(|| parts.next_if_eq(&Component::ParentDir)).count();
    ups <= depth && parts.all(|part| matches!(part, Component::Normal(_)))
}

/// Names the key as the operator configured it, for messages.
pub fn key_name(keyring: &Keyring) -> String {
    keyring.file().map_or_else(|| "GRAFT_KEYRING_SECRET".to_owned(), |file| file.display().to_string())
}

const MANIFEST: &str = "graft-backup.json";
const ROWS: &str = "rows";
const TOOLBOXES: &str = "toolboxes";
const END: &str = "end";
const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// This file name stands for stdout or stdin.
const STANDARD_STREAM: &str = "-";
