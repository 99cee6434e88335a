//! Every person's tools on disk, under one root.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use graft_domain::{Failure, PersonId, Tool};
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::blocking::blocking;
use crate::check::{self, Analysis};
use crate::diagnostic::Report;
use crate::draft::{BuildError, Draft};
use crate::packages::Packages;
use crate::schema::TSCONFIG;
use crate::source::{CODE_FILE, CONFIG_FILE, SourceFile, TYPES_FILE, normalize_files};
use crate::version::{self, Cache, Compiled, Directory, Loaded, Staged, Staging, StagingFolder};

/// Checks, builds and loads versions. Clones share one cache.
#[derive(Clone)]
pub struct Toolbox(Arc<Shared>);

struct Shared {
    root: PathBuf,
    program: PathBuf,
    staging: Staging,
    packages: Packages,
    cache: Cache,
    checks: Semaphore,
}

impl Toolbox {
    /// Opens the toolboxes under `root`. `program` is the `graft` binary, whose workers run the check.
    pub fn new(root: PathBuf, program: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&root)?;
        let root = root.canonicalize()?;
        let staging = Staging::open(&root)?;
        let packages = Packages::new(&root, staging.clone());
        let cache = Cache::default();
        let checks = Semaphore::new(CHECKS_AT_ONCE);
        Ok(Self(Arc::new(Shared { root, program, staging, packages, cache, checks })))
    }

    /// The folder for agents' files. It is under the root, which all nodes share.
    pub fn files_folder(&self) -> PathBuf {
        self.0.root.join(".files")
    }

    /// Checks a module without installing or writing anything.
    pub async fn check(&self, files: Vec<SourceFile>, schema: Option<&Value>) -> Result<Report, Failure> {
        Ok(self.analyse(&files, schema.filter(|schema| !schema.is_null())).await?.report)
    }

    /// Checks a draft, installs and bundles its packages, and stages it as a version for `person`.
    pub async fn build(&self, person: PersonId, draft: Draft) -> Result<Staged, BuildError> {
        let description = draft.description.replace('\0', "").trim().to_owned();
        let Analysis { report, code, schema, dependencies } =
            self.analyse(&draft.files, Some(&draft.input_schema)).await?;
        let refusals = [check::check_names(&draft.vendor, &draft.name, &description), report.refusals].concat();
        let (Some(mut code), Some(schema), true) = (code, schema, refusals.is_empty()) else {
            return Err(BuildError::Refused(refusals));
        };

        let mut files = normalize_files(draft.files);
        let folder = self.stage(files.clone()).await?;
        if !dependencies.is_empty() {
            code = self.0.packages.bundle(&folder, &dependencies, &files).await?;
        }
        let tool = self.0.root.join(format!("{person}/tools/{}/{}", draft.vendor, draft.name));
        blocking(move || {
            let compiled = Compiled { code, schema: schema.enforced };
            let json = serde_json::to_string(&compiled).map_err(Failure::internal)?;
            let generated = [(CODE_FILE, json), (TYPES_FILE, schema.types), (CONFIG_FILE, TSCONFIG.to_owned())]
                .map(|(path, content)| SourceFile { path: path.to_owned(), content });
            folder.write(&generated)?;
            files.extend(generated);
            let digest = version::digest(&files, &schema.listed, &description);
            let loaded = Arc::new(Loaded::new(compiled, schema.listed)?);
            Ok(Staged { folder, tool, digest, methods: report.methods, description, advice: report.advice, loaded })
        })
        .await
    }

    /// The tool's current version, if its directory still matches its digest.
    pub async fn load(&self, tool: &Tool) -> Result<Arc<Loaded>, Failure> {
        let directory = self.directory(tool, tool.current.number);
        if let Some(loaded) = self.0.cache.get(&directory.path(), &tool.current.digest) {
            return Ok(loaded);
        }
        let shared = Arc::clone(&self.0);
        let version = tool.current.clone();
        blocking(move || {
            let (loaded, stamps, bytes) = directory.load(&version)?;
            let loaded = Arc::new(loaded);
            shared.cache.put(directory.path(), version.digest, Arc::clone(&loaded), stamps, bytes);
            Ok(loaded)
        })
        .await
    }

    /// Whether the folder of the tool's current version is there.
    pub async fn holds(&self, tool: &Tool) -> bool {
        tokio::fs::metadata(self.directory(tool, tool.current.number).path()).await.is_ok()
    }

    /// Whether the root is still there, and takes a new file.
    pub async fn takes_writes(&self) -> bool {
        let shared = Arc::clone(&self.0);
        let write = move || {
            fs::metadata(&shared.root)?;
            shared.staging.folder()?.write(&[SourceFile { path: "probe".to_owned(), content: " ".repeat(32 << 10) }])
        };
        matches!(tokio::task::spawn_blocking(write).await, Ok(Ok(())))
    }

    /// The files that a version's author sent, entry first.
    pub async fn source(&self, tool: &Tool, version: u32) -> Result<Vec<SourceFile>, Failure> {
        let directory = self.directory(tool, version);
        blocking(move || directory.source()).await
    }

    /// A page of any file inside a version, from a byte offset, and the offset of the next page.
    pub async fn read_file(
        &self,
        tool: &Tool,
        version: u32,
        file: &str,
        offset: usize,
    ) -> Result<(String, Option<usize>), Failure> {
        let directory = self.directory(tool, version);
        let file = file.to_owned();
        blocking(move || directory.page(&file, offset)).await
    }

    async fn analyse(&self, files: &[SourceFile], schema: Option<&Value>) -> Result<Analysis, Failure> {
        let _permit = self.0.checks.acquire().await.map_err(Failure::internal)?;
        check::in_child(&self.0.program, files, schema).await
    }

    async fn stage(&self, files: Vec<SourceFile>) -> Result<StagingFolder, BuildError> {
        let staging = self.0.staging.clone();
        blocking(move || {
            let folder = staging.folder()?;
            folder.write(&files)?;
            Ok(folder)
        })
        .await
    }

    fn directory(&self, tool: &Tool, version: u32) -> Directory {
        Directory { toolbox: self.0.root.join(tool.person_id.to_string()), relative: tool.path(version) }
    }
}

const CHECKS_AT_ONCE: usize = 4;
