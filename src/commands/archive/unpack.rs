//! An archive's versions, unpacked in a staging folder and then renamed into the toolbox.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt as _, symlink};
use std::path::{Component, Path, PathBuf};

use graft_storage::PersonId;
use tar::{Entry, EntryType};
use tempfile::TempDir;

use super::stays_inside;
use crate::error::{About, Result};

/// The unpacked files. Dropping this removes them, unless `keep` was called.
pub(super) struct UnpackedToolbox {
    root: PathBuf,
    staging: TempDir,
    versions: BTreeSet<PathBuf>,
    /// Symbolic links and their targets. They are made last, so that no file is written through one.
    links: Vec<(PathBuf, PathBuf)>,
    placed: Vec<PathBuf>,
}

impl UnpackedToolbox {
    pub(super) fn begin(root: &Path) -> Result<Self> {
        // A server empties this folder, which removes what a killed restore left behind.
        let folder = root.join(".staging");
        let staging = fs::create_dir_all(&folder).and_then(|()| TempDir::new_in(&folder)).about(folder.display())?;
        Ok(Self { root: root.to_owned(), staging, versions: BTreeSet::new(), links: Vec::new(), placed: Vec::new() })
    }

    /// Takes an entry whose `path` counts from the toolbox root, and says whether it is a version's first.
    pub(super) fn add(&mut self, path: &Path, entry: &mut Entry<'_, impl Read>) -> Result<bool> {
        let leaves = || format!("the archive holds {path:?}, which leaves its place in the toolbox");
        let (version, depth) = locate(path).ok_or_else(leaves)?;
        let staged = self.staging.path().join(path);
        let kind = entry.header().entry_type();
        let folder = if kind.is_dir() { Some(&*staged) } else { staged.parent().filter(|_| depth > 0) };
        fs::create_dir_all(folder.ok_or_else(leaves)?).about(staged.display())?;
        match kind {
            EntryType::Directory => {}
            EntryType::Regular => write(&staged, entry.header().mode()?, entry).about(staged.display())?,
            EntryType::Symlink => {
                let target = entry.link_name()?.filter(|target| stays_inside(target, depth - 1));
                self.links.push((staged, target.ok_or_else(leaves)?.into_owned()));
            }
            _ => return Err(format!("the archive holds {path:?}, which is no file, folder or symbolic link").into()),
        }
        Ok(self.versions.insert(version))
    }

    /// Moves the versions in. One that is there already has to be the same, as it is when only the database is new.
    pub(super) fn place(&mut self) -> Result {
        for (link, target) in &self.links {
            symlink(target, link).about(link.display())?;
        }
        for version in &self.versions {
            let staged = self.staging.path().join(version);
            let target = self.root.join(version);
            if target.symlink_metadata().is_err() {
                self.placed.push(target.clone());
                move_in(&staged, &target).about(target.display())?;
            } else if !is_within(&staged, &target) {
                let target = target.display();
                return Err(format!("{target} exists and differs from the archive's: use an empty toolbox").into());
            }
        }
        Ok(())
    }

    pub(super) fn keep(mut self) {
        self.placed.clear();
    }
}

impl Drop for UnpackedToolbox {
    fn drop(&mut self) {
        for version in &self.placed {
            fs::remove_dir_all(version).ok();
            version.ancestors().take(VERSION_PARTS).skip(1).try_for_each(fs::remove_dir).ok();
        }
    }
}

/// The version's directory that a path is in, and how many parts the path has beyond it.
fn locate(path: &Path) -> Option<(PathBuf, usize)> {
    let parts: Vec<_> = path.components().collect();
    let (version, rest) = parts.split_at_checked(VERSION_PARTS)?;
    let is_persons = version[0].as_os_str().to_str()?.parse::<PersonId>().is_ok() && version[1].as_os_str() == "tools";
    let is_plain = parts.iter().all(|part| matches!(part, Component::Normal(_)));
    (is_persons && is_plain).then(|| (version.iter().collect(), rest.len()))
}

fn write(path: &Path, mode: u32, content: &mut impl Read) -> io::Result<()> {
    let mode = if mode & 0o100 == 0 { 0o644 } else { 0o755 };
    io::copy(content, &mut File::options().write(true).create_new(true).mode(mode).open(path)?).map(drop)
}

/// Moves a version into place and syncs it, so that it is on disk before the rows that refer to it are committed.
fn move_in(staged: &Path, target: &Path) -> io::Result<()> {
    sync(staged)?;
    fs::create_dir_all(target.parent().unwrap_or(target))?;
    fs::rename(staged, target)?;
    target.ancestors().skip(1).take(VERSION_PARTS).try_for_each(|folder| File::open(folder)?.sync_all())
}

fn sync(path: &Path) -> io::Result<()> {
    if path.is_symlink() {
        return Ok(());
    }
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| sync(&entry?.path()))?;
    }
    File::open(path)?.sync_all()
}

/// Whether all of `staged` is in `there`, unchanged.
fn is_within(staged: &Path, there: &Path) -> bool {
    let compare = || -> io::Result<bool> {
        Ok(if staged.is_symlink() || there.is_symlink() {
            fs::read_link(staged)? == fs::read_link(there)?
        } else if staged.is_dir() {
            let holds = |entry: fs::DirEntry| is_within(&entry.path(), &there.join(entry.file_name()));
            there.is_dir() && fs::read_dir(staged)?.all(|entry| entry.is_ok_and(holds))
        } else {
            there.is_file() && fs::read(staged)? == fs::read(there)?
        })
    };
    compare().unwrap_or(false)
}

/// The number of parts in `<person>/tools/<vendor>/<name>/v<number>`.
const VERSION_PARTS: usize = 5;
