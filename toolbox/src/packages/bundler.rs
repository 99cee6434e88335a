//! Bundles a module and its packages with esbuild, which is installed once beside the toolboxes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use graft_domain::{Digest, Failure};
use oxc_sourcemap::SourceMap;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::npm;
use super::policy::SMALLER;
use crate::blocking::blocking;
use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS, Rule};
use crate::draft::BuildError;
use crate::sandbox::{Code, CodeModule};
use crate::source::{ENTRY, SourceFile};
use crate::version::{Staging, StagingFolder};

pub(super) struct Bundler {
    /// The folder's name is a digest of its content, so that different releases of Graft can share a volume.
    install_dir: PathBuf,
    staging: Staging,
    installing: Mutex<()>,
}

/// What `bundle.js` prints for each fault.
#[derive(Deserialize)]
struct BundleError {
    rule: Rule,
    file: String,
    line: u32,
    column: u32,
    message: String,
}

impl Bundler {
    pub fn new(root: &Path, staging: Staging) -> Self {
        let digest = Digest::of_parts(PINNED.iter().chain(&SCRIPTS).flat_map(|(name, content)| [name, content]));
        let platform = format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH);
        let install_dir = root.join(format!(".bundler/{}-{platform}", &digest.as_str()[..16]));
        Self { install_dir, staging, installing: Mutex::new(()) }
    }

    pub async fn bundle(&self, folder: &StagingFolder, files: &[SourceFile]) -> Result<Code, BuildError> {
        self.install().await?;
        let bundle = folder.path().join("bundle.js");
        let mut node = npm::command("node", &folder.version());
        node.arg(self.install_dir.join("bundle.js")).arg(&bundle);
        let output = npm::run(node, "node").await?;
        let faults: Vec<BundleError> = serde_json::from_slice(&output.stdout).map_err(|_| {
            Failure::internal(format!("the bundler failed: {}", String::from_utf8_lossy(&output.stderr)))
        })?;
        if !faults.is_empty() {
            return Err(BuildError::Refused(
                faults.into_iter().take(MAX_DIAGNOSTICS).map(BundleError::refusal).collect(),
            ));
        }
        let own: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        blocking(move || read(&bundle, &own)).await
    }

    async fn install(&self) -> Result<(), BuildError> {
        let _guard = self.installing.lock().await;
        if tokio::fs::try_exists(&self.install_dir).await? {
            return Ok(());
        }
        let staging = self.staging.clone();
        let install_dir = self.install_dir.clone();
        let folder = blocking(move || Ok::<_, BuildError>(staging.folder()?)).await?;
        let pinned = PINNED.map(|(name, version)| (name.to_owned(), version.to_owned()));
        let installed = npm::install(&folder, &pinned.into()).await?;
        blocking(move || {
            folder.write(&SCRIPTS.map(|(path, content)| SourceFile { path: path.into(), content: content.into() }))?;
            std::fs::rename(installed.join("node_modules"), folder.version().join("node_modules"))?;
            std::fs::create_dir_all(install_dir.parent().unwrap_or(&install_dir))?;
            // The rename fails if another node has installed the bundler first, and that copy is as good.
            std::fs::rename(folder.version(), &install_dir)
                .or_else(|error| if install_dir.exists() { Ok(()) } else { Err(error.into()) })
        })
        .await
    }
}

impl BundleError {
    fn refusal(self) -> Diagnostic {
        let hint = match self.rule {
            Rule::ImportOutsideModule => "Only the version's own files are bundled. Use another package.",
            _ => "Check the import against the package's exports. A package that needs native code cannot be used.",
        };
        Diagnostic {
            line: self.line,
            column: self.column,
            ..Diagnostic::new(self.rule, &self.file, self.message, hint)
        }
    }
}

/// The bundle, with the lines that come from the author's own files.
fn read(bundle: &Path, own: &[String]) -> Result<Code, BuildError> {
    if bundle.metadata()?.len() > MAX_BUNDLE_BYTES {
        return Err(Diagnostic::new(Rule::TooLarge, ENTRY, "The bundle is larger than 16 MiB.", SMALLER).into());
    }
    let js = std::fs::read_to_string(bundle)?;
    let map = std::fs::read_to_string(bundle.with_extension("js.map"))?;
    let map = SourceMap::from_json_string(&map).map_err(Failure::internal)?;
    let file_of = |source: &str| own.iter().find(|path| source.strip_prefix("version/") == Some(path));
    let decoded = |source| percent_encoding::percent_decode_str(source).decode_utf8_lossy();
    let sources: Vec<_> = map.get_sources().map(|source| file_of(&decoded(source))).collect();
    let mut lines = Vec::new();
    for token in map.get_tokens() {
        let file = token.get_source_id().and_then(|id| *sources.get(id as usize)?);
        if let Some(file) = file.filter(|_| lines.len() <= token.get_dst_line() as usize) {
            lines.resize(token.get_dst_line() as usize, None);
            lines.push(Some((file.clone(), token.get_src_line() + 1)));
        }
    }
    Ok(Code { modules: vec![CodeModule { path: "bundle.js".to_owned(), js, imports: BTreeMap::new(), lines }] })
}

/// esbuild and the Node layer's polyfills, with everything that they depend on.
const PINNED: [(&str, &str); 14] = [
    ("esbuild", "0.28.2"),
    ("@noble/hashes", "1.8.0"),
    ("base64-js", "1.5.1"),
    ("buffer", "6.0.3"),
    ("events", "3.3.0"),
    ("ieee754", "1.2.1"),
    ("inherits", "2.0.4"),
    ("path-browserify", "1.0.1"),
    ("querystring-es3", "0.2.1"),
    ("readable-stream", "3.6.2"),
    ("safe-buffer", "5.2.1"),
    ("stream-browserify", "3.0.0"),
    ("string_decoder", "1.3.0"),
    ("util-deprecate", "1.0.2"),
];

macro_rules! scripts {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("js/", $path)))),*] };
}

const SCRIPTS: [(&str, &str); 12] = scripts![
    "package.json",
    "bundle.js",
    "node/buffer.js",
    "node/crypto.js",
    "node/fetch.js",
    "node/globals.js",
    "node/http.js",
    "node/os.js",
    "node/process.js",
    "node/timers.js",
    "node/url.js",
    "node/util.js"
];
const MAX_BUNDLE_BYTES: u64 = 16 << 20;
