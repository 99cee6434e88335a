//! A module and its schema, read from disk.

use std::path::{Path, PathBuf};

use clap::Args;
use graft_toolbox::SourceFile;
use serde_json::Value;

use crate::error::{About, Result};
use crate::text;

#[derive(Args)]
pub struct Module {
    /// A TypeScript file, or a folder with index.ts
    ///
    /// From a folder, Graft takes the .ts, .mts, .js, .mjs and .json files, without dotfiles, node_modules, the
    /// lockfile and generated files. Files are UTF-8, or UTF-16 with a byte order mark.
    path: PathBuf,
    /// The input's JSON Schema [default: schema.json in that folder]
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
}

impl Module {
    /// A lone file becomes `index.ts`. A folder gives its source files, without what tools and editors leave there.
    pub fn files(&self) -> Result<Vec<SourceFile>> {
        if !self.path.is_dir() {
            return Ok(vec![SourceFile { path: "index.ts".to_owned(), content: text::read(&self.path)? }]);
        }
        let mut files = Vec::new();
        collect(&self.path, "", &mut files)?;
        Ok(files)
    }

    pub fn schema(&self) -> Result<Option<Value>> {
        let beside = Some(self.path.join(SCHEMA_FILE)).filter(|path| path.exists());
        let read =
            |path: PathBuf| serde_json::from_str(&text::read(&path)?).about(format!("{} is not JSON", path.display()));
        self.schema.clone().or(beside).map(read).transpose()
    }
}

fn collect(folder: &Path, prefix: &str, files: &mut Vec<SourceFile>) -> Result {
    for entry in std::fs::read_dir(folder).about(folder.display())? {
        let entry = entry.about(folder.display())?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = format!("{prefix}{name}");
        if name.starts_with('.') || NOT_SOURCE.contains(&name.as_str()) || path == SCHEMA_FILE {
            continue;
        }
        if entry.file_type()?.is_dir() {
            collect(&entry.path(), &format!("{path}/"), files)?;
        } else if [".ts", ".mts", ".js", ".mjs", ".json"].iter().any(|ending| name.ends_with(ending)) {
            files.push(SourceFile { path, content: text::read(&entry.path())? });
        }
        if files.len() > MOST_FILES {
            return Err(format!("a module has at most {MOST_FILES} files: is this the tool's own folder?").into());
        }
    }
    Ok(())
}

const SCHEMA_FILE: &str = "schema.json";
const NOT_SOURCE: [&str; 5] = ["node_modules", "package-lock.json", "tsconfig.json", "graft.d.ts", "graft.code.json"];
const MOST_FILES: usize = 64;
