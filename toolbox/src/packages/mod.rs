//! A module's npm packages: installed at publish, bundled into one file, and never needed again.

mod bundler;
mod npm;
mod policy;

use std::path::Path;

use graft_domain::Failure;
use tokio::sync::Semaphore;

use self::bundler::Bundler;
pub(crate) use self::policy::{Dependencies, declared};
use crate::draft::BuildError;
use crate::sandbox::Code;
use crate::source::{LOCK_FILE, SourceFile};
use crate::version::{Staging, StagingFolder};

/// Installs and bundles, a few at a time.
pub(crate) struct Packages {
    bundler: Bundler,
    installs: Semaphore,
}

impl Packages {
    pub fn new(root: &Path, staging: Staging) -> Self {
        Self { bundler: Bundler::new(root, staging), installs: Semaphore::new(INSTALLS_AT_ONCE) }
    }

    /// Gives the staged source its `node_modules` and lockfile, and bundles it.
    pub async fn bundle(
        &self,
        folder: &StagingFolder,
        dependencies: &Dependencies,
        files: &[SourceFile],
    ) -> Result<Code, BuildError> {
        let _permit = self.installs.acquire().await.map_err(Failure::internal)?;
        let installed = npm::install(folder, dependencies).await?;
        for name in ["node_modules", LOCK_FILE] {
            tokio::fs::rename(installed.join(name), folder.version().join(name)).await?;
        }
        self.bundler.bundle(folder, files).await
    }
}

const INSTALLS_AT_ONCE: usize = 2;
