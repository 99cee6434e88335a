//! A version on its way in. It appears in the toolbox by one rename, so it is there whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use graft_domain::{Digest, Failure, Methods, random_token};
use serde_json::Value;

use super::Loaded;
use crate::check::{Diagnostic, SourceFile};
use crate::toolbox::blocking;

/// A version that passed the check, whole and synced in a staging folder. Dropping it removes the folder.
pub struct Staged {
    pub(crate) folder: Folder,
    /// `tools/<vendor>/<name>` in its owner's toolbox.
    pub(crate) tool: PathBuf,
    pub(crate) digest: Digest,
    pub(crate) methods: Methods,
    pub(crate) description: String,
    pub(crate) advice: Vec<Diagnostic>,
    pub(crate) loaded: Arc<Loaded>,
}

impl Staged {
    /// Covers the source, the compiled code, the schema and the description.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }

    /// What the check read.
    pub fn methods(&self) -> &Methods {
        &self.methods
    }

    /// As the digest covers it.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// As it is listed, and as the digest covers it.
    pub fn input_schema(&self) -> &Value {
        &self.loaded.listed
    }

    /// What the check would mend, though it does not stop a publish.
    pub fn advice(&self) -> &[Diagnostic] {
        &self.advice
    }

    /// The code, for a dry run before publishing.
    pub fn loaded(&self) -> Arc<Loaded> {
        Arc::clone(&self.loaded)
    }

    /// Renames it to `v<number>`.
    ///
    /// The caller holds the database's lock and knows that no row has this number. A directory already there was left
    /// by a publish that was killed before it committed, and is replaced.
    pub async fn place(self, number: u32) -> Result<(), Failure> {
        blocking(move || {
            self.rename(number).map_err(|error| Failure::internal(format!("a version could not be placed: {error}")))
        })
        .await
    }

    fn rename(&self, number: u32) -> io::Result<()> {
        let target = self.tool.join(format!("v{number}"));
        fs::create_dir_all(&self.tool)?;
        if target.symlink_metadata().is_ok() {
            fs::rename(&target, self.folder.path().join("orphan"))?;
        }
        fs::rename(self.folder.version(), target)?;
        // The tool's folder and those above it may be new: vendor, `tools`, the person, the root.
        self.tool.ancestors().take(5).try_for_each(|folder| File::open(folder)?.sync_all())
    }
}

/// The folder that holds all staging folders, on the toolbox's own file system.
#[derive(Clone)]
pub(crate) struct Staging(PathBuf);

impl Staging {
    pub fn open(root: &Path) -> io::Result<Self> {
        let staging = Self(root.join(".staging"));
        fs::create_dir_all(&staging.0)?;
        // Making a folder also sweeps, and shows at the start that the toolbox can be written.
        staging.folder()?;
        Ok(staging)
    }

    /// A new folder, made after sweeping away those of publishes that were killed.
    pub fn folder(&self) -> io::Result<Folder> {
        let path = self.0.join(random_token(""));
        fs::create_dir_all(&path)?;
        let folder = Folder(path);
        fs::create_dir(folder.version())?;
        // Other nodes stage here too, so only age shows that a folder is dead. The volume's own clock measures it.
        let now = folder.0.metadata()?.modified()?;
        for entry in fs::read_dir(&self.0)?.flatten() {
            let age = entry.metadata().and_then(|it| it.modified()).ok().and_then(|then| now.duration_since(then).ok());
            if age.is_some_and(|age| age > STALE) {
                drop(Folder(entry.path()));
            }
        }
        Ok(folder)
    }
}

/// One publish's scratch space, removed on drop.
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The part that is kept.
    pub fn version(&self) -> PathBuf {
        self.0.join("version")
    }

    /// Writes files whose paths passed the check, and syncs them and their folders.
    pub fn write(&self, files: &[SourceFile]) -> io::Result<()> {
        let version = self.version();
        let mut written = std::collections::BTreeSet::new();
        for file in files {
            let path = version.join(&file.path);
            fs::create_dir_all(path.parent().unwrap_or(&version))?;
            fs::write(&path, &file.content)?;
            written.extend(path.ancestors().take_while(|it| it.starts_with(&version)).map(Path::to_owned));
        }
        written.iter().rev().try_for_each(|path| File::open(path)?.sync_all())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let path = std::mem::take(&mut self.0);
        let holds_packages = ["npm", "version/node_modules"].iter().any(|part| path.join(part).exists());
        // What is left behind is swept once it is stale.
        let remove = move || drop(fs::remove_dir_all(path));
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) if holds_packages => drop(runtime.spawn_blocking(remove)),
            _ => remove(),
        }
    }
}

/// Far longer than any install, dry run or wait for a lock.
const STALE: Duration = Duration::from_secs(2 * 60 * 60);
