//! Reads a version's directory. No link in it is followed out of it.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use graft_domain::{Digest, Failure, Reason, Version};
use serde_json::Value;

use super::loaded::{Compiled, Loaded};
use crate::source::{CODE_FILE, CONFIG_FILE, LOCK_FILE, SourceFile, TYPES_FILE, normalize_files};

/// The digest of a version: its files, its listed schema and its description.
pub(crate) fn digest(files: &[SourceFile], listed: &Value, description: &str) -> Digest {
    let mut files: Vec<_> = files.iter().map(|file| [file.path.as_str(), file.content.as_str()]).collect();
    files.sort_unstable();
    let schema = Digest::of_json(listed);
    Digest::of_parts([schema.as_str(), description].into_iter().chain(files.into_iter().flatten()))
}

/// Where one version is, in its owner's toolbox.
pub(crate) struct Directory {
    pub toolbox: PathBuf,
    pub relative: String,
}

/// The inode, size and change time of a version's files and folders when they were read.
pub(crate) struct FileStamps(Vec<(PathBuf, FileStamp)>);

impl FileStamps {
    /// Whether nothing was written, replaced, added or removed since. A change time cannot be set back.
    pub fn are_unchanged(&self) -> bool {
        self.0.iter().all(|(path, then)| fs::symlink_metadata(path).is_ok_and(|now| stamp(&now) == *then))
    }
}

type FileStamp = (u64, u64, i64, i64);

fn stamp(metadata: &Metadata) -> FileStamp {
    (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec())
}

impl Directory {
    pub fn path(&self) -> PathBuf {
        self.toolbox.join(&self.relative)
    }

    /// The directory's path with links resolved. The operator may link a whole toolbox elsewhere, but nothing inside
    /// one.
    fn real(&self) -> io::Result<PathBuf> {
        Ok(self.toolbox.canonicalize()?.join(&self.relative))
    }

    /// The version, if it still matches its digest, and the bytes that it takes.
    pub fn load(&self, version: &Version) -> Result<(Loaded, FileStamps, usize), Failure> {
        let (files, stamps) = self.read(|_| true)?;
        let code = files.iter().find(|file| file.path == CODE_FILE);
        let Some(code) = code.filter(|_| digest(&files, &version.input_schema, &version.description) == version.digest)
        else {
            tracing::warn!(directory = %self.path().display(), "a version no longer matches its digest");
            return Err(changed());
        };
        let compiled: Compiled = serde_json::from_str(&code.content).map_err(Failure::internal)?;
        Ok((Loaded::new(compiled, version.input_schema.clone())?, stamps, code.content.len()))
    }

    /// The files that its author sent, entry first.
    pub fn source(&self) -> Result<Vec<SourceFile>, Failure> {
        Ok(normalize_files(self.read(|path| ![CODE_FILE, CONFIG_FILE, TYPES_FILE].contains(&path))?.0))
    }

    /// A page of a file from a byte offset, and the offset of the next page.
    pub fn page(&self, file: &str, offset: usize) -> Result<(String, Option<usize>), Failure> {
        let missing =
            || Failure::new(Reason::NotFound, "This version has no such file. `read_tool_source` lists them.");
        let base = self.real().map_err(|_| missing())?;
        let plain = Path::new(file).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let real =
            base.join(file).canonicalize().ok().filter(|real| plain && real.starts_with(&base) && real.is_file());
        let mut file = File::open(real.ok_or_else(missing)?).map_err(Failure::internal)?;
        let length = file.metadata().map_err(Failure::internal)?.len();
        if offset as u64 > length {
            let message = format!("`offset` is past the end of the file, which has {length} bytes.");
            return Err(Failure::new(Reason::InputInvalid, message));
        }
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(offset as u64))
            .and_then(|_| file.take(PAGE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(Failure::internal)?;
        let inside_character = |index: &usize| bytes.get(*index).is_some_and(|byte| byte & 0xc0 == 0x80);
        let start = (0..3).take_while(inside_character).count();
        let end =
            bytes.len().min(PAGE_BYTES - (0..3).map(|back| PAGE_BYTES - back).take_while(inside_character).count());
        Ok((String::from_utf8_lossy(&bytes[start..end]).into_owned(), (end < bytes.len()).then_some(offset + end)))
    }

    /// Reads all but the installed packages, which never run: the bundle does.
    fn read(&self, wanted: impl Fn(&str) -> bool) -> Result<(Vec<SourceFile>, FileStamps), Failure> {
        let mut files = Vec::new();
        let mut stamps = Vec::new();
        let mut bytes_left = MAX_BYTES;
        let mut pending = vec![(self.path(), String::new())];
        if self.path().canonicalize().map_err(unreadable)? != self.real().map_err(unreadable)? {
            return Err(changed());
        }
        while let Some((path, name)) = pending.pop() {
            let metadata = fs::symlink_metadata(&path).map_err(unreadable)?;
            if metadata.is_dir() {
                pending.extend(entries(&path, &name).map_err(unreadable)?);
            } else if !metadata.is_file() || metadata.len() > bytes_left || stamps.len() > MAX_ENTRIES {
                return Err(changed());
            } else if wanted(&name) {
                bytes_left -= metadata.len();
                files.push(SourceFile { path: name, content: fs::read_to_string(&path).map_err(unreadable)? });
            }
            stamps.push((path, stamp(&metadata)));
        }
        Ok((files, FileStamps(stamps)))
    }
}

/// A folder's entries, without the dotfiles that editors and file managers leave.
fn entries(folder: &Path, prefix: &str) -> io::Result<Vec<(PathBuf, String)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && name != "node_modules" && name != LOCK_FILE {
            found.push((entry.path(), if prefix.is_empty() { name } else { format!("{prefix}/{name}") }));
        }
    }
    Ok(found)
}

fn unreadable(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::InvalidData => changed(),
        _ => Failure::internal(format!("a version could not be read: {error}")),
    }
}

fn changed() -> Failure {
    let message = "This version's files were changed or removed after it was published, so it does not run. \
                   Publish the tool again, or have its owner restore the files or go back to an earlier version.";
    Failure::new(Reason::CodeChanged, message)
}

/// A page of ordinary text stays under the size limit of a result, even with every character escaped in JSON.
const PAGE_BYTES: usize = 24_000;
const MAX_BYTES: u64 = 128 << 20;
const MAX_ENTRIES: usize = 10_000;
