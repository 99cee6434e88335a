//! Stages a new version. One rename moves it into the toolbox, so a crash never leaves half of a version there.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use graft_domain::{Digest, Effect, Failure, Methods, random_token};
use serde_json::Value;

use super::loaded::Loaded;
use crate::blocking::blocking;
use crate::diagnostic::Diagnostic;
use crate::source::SourceFile;

/// A version that passed the check, whole and synced in a staging folder. Dropping it removes the folder.
pub struct Staged {
    pub(crate) folder: StagingFolder,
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

    /// The HTTP methods that the check found in the code.
    pub fn methods(&self) -> &Methods {
        &self.methods
    }

    /// Labels the version with this effect in place of the one that its methods give. The proxy holds it to that.
    pub fn declare(&mut self, effect: Effect) {
        self.methods = self.methods.labelled(effect);
    }

    /// The trimmed description, which is the one that the digest covers.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The schema in the form that agents see, which is the one that the digest covers.
    pub fn input_schema(&self) -> &Value {
        &self.loaded.listed
    }

    /// The findings that do not stop a publish.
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
        // Making a folder removes stale ones, and shows at start-up that the toolbox can be written.
        staging.folder()?;
        Ok(staging)
    }

    /// Makes a new folder, and removes the stale folders of publishes that were killed.
    pub fn folder(&self) -> io::Result<StagingFolder> {
        let path = self.0.join(random_token(""));
        fs::create_dir_all(&path)?;
        let folder = StagingFolder(path);
        fs::create_dir(folder.version())?;
        // Other nodes stage here too, so only its age shows that a folder is abandoned. The age is measured by the
        // volume's clock, because the nodes' clocks may differ.
        let now = folder.0.metadata()?.modified()?;
        for entry in fs::read_dir(&self.0)?.flatten() {
            let age = entry.metadata().and_then(|it| it.modified()).ok().and_then(|then| now.duration_since(then).ok());
            if age.is_some_and(|age| age > STALE) {
                drop(StagingFolder(entry.path()));
            }
        }
        Ok(folder)
    }
}

/// One publish's scratch space, removed on drop.
pub(crate) struct StagingFolder(PathBuf);

impl StagingFolder {
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The subfolder that becomes the version's directory.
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

impl Drop for StagingFolder {
    fn drop(&mut self) {
        let path = std::mem::take(&mut self.0);
        let holds_packages = ["npm", "version/node_modules"].iter().any(|part| path.join(part).exists());
        // If the removal fails, a later publish removes the folder once it is stale.
        let remove = move || drop(fs::remove_dir_all(path));
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) if holds_packages => drop(runtime.spawn_blocking(remove)),
            _ => remove(),
        }
    }
}

/// The age at which a staging folder is removed. It is far longer than any install, dry run or wait for a lock.
const STALE: Duration = Duration::from_secs(2 * 60 * 60);
