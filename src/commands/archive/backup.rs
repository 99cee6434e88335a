//! `graft backup`. The rows are of one moment, and the toolbox is that of those rows.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal as _, Read as _, Write};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use clap::Args;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::TryStreamExt as _;
use graft_storage::{Clock, Snapshot};
use tar::{EntryType, Header};

use super::progress::Progress;
use super::{END, MANIFEST, Manifest, RELEASE, ROWS, STANDARD_STREAM, TOOLBOXES, key_name, stays_inside};
use crate::error::{About, Result};
use crate::output::remark;
use crate::settings::Source;
use crate::settings::store::StoreLocations;

#[derive(Args)]
pub struct Backup {
    /// The archive to write, such as graft.tar.gz, or - for stdout
    file: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    settings: Source,
}

pub async fn run(Backup { file, force, settings }: Backup) -> Result {
    let locations = StoreLocations::read(&settings)?.existing()?;
    let manifest = match file == Path::new(STANDARD_STREAM) {
        true if io::stdout().is_terminal() => return Err("stdout is a terminal: name a file, or use a pipe".into()),
        true => write(&locations, io::stdout()).await?,
        false => write_file(&locations, &file, force).await?,
    };
    let vault = &manifest.contents.vault;
    let key = key_name(&locations.keyring);
    remark(&format!(
        "Backed up {} rows and {} tool versions, as of {}.",
        manifest.rows(),
        manifest.versions,
        manifest.taken_at
    ));
    remark(&match vault.unlock(&locations.keyring) {
        Ok(_) => format!("The key is not in the archive. Keep a copy of {key} (key {}) apart from it,", vault.key_id()),
        Err(_) => format!("WARNING: {key} does not open this store. Find the server's own key and keep a copy,"),
    });
    remark("since a restored store does not start without it. Credentials are sealed; the rest is readable.");
    Ok(())
}

/// Writes the archive atomically, to a file that only its owner can read.
async fn write_file(locations: &StoreLocations, file: &Path, force: bool) -> Result<Manifest> {
    match file.symlink_metadata() {
        Ok(_) if file.is_dir() => return Err(format!("{} is a folder: name a file in it", file.display()).into()),
        Ok(there) if !there.is_file() => {
            return Err(format!("{} is not a plain file: give - and redirect stdout", file.display()).into());
        }
        Ok(_) if !force => return Err(format!("{} exists: give --force to replace it", file.display()).into()),
        _ => {}
    }
    let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let partial = tempfile::Builder::new().prefix(".graft-backup-").suffix(".partial").tempfile_in(folder);
    let partial = partial.about(file.display())?;
    let manifest = write(locations, partial.as_file()).await?;
    partial.as_file().sync_all().about(file.display())?;
    partial.persist(file).about(file.display())?;
    File::open(folder).and_then(|folder| folder.sync_all()).about(folder.display())?;
    Ok(manifest)
}

async fn write(locations: &StoreLocations, out: impl Write) -> Result<Manifest> {
    let mut snapshot = Snapshot::take(&locations.database).await?;
    let taken_at = Clock::system().now();
    let versions = present(&locations.toolbox_root, snapshot.version_directories().await?)?;
    let release = RELEASE.to_owned();
    let contents = snapshot.contents.clone();
    let manifest = Manifest { release, taken_at, contents, versions: versions.len() as u64 };

    let tar = tar::Builder::new(GzEncoder::new(BufWriter::new(out), Compression::new(3)));
    let seconds = taken_at.millis().unsigned_abs() / 1000;
    let mut packer = Packer { tar, seconds, entries: 0, progress: Progress::start()? };
    packer.progress.expect(manifest.rows(), manifest.versions);
    packer.bytes(MANIFEST, &serde_json::to_vec_pretty(&manifest)?)?;
    for table in &manifest.contents.tables {
        packer.table(&mut snapshot, &table.name).await?;
    }
    snapshot.close().await;
    for version in &versions {
        packer.folder(&locations.toolbox_root.join(version), &Path::new(TOOLBOXES).join(version), 0)?;
        packer.progress.advance(0, 1)?;
    }
    packer.bytes(END, packer.entries.to_string().as_bytes())?;
    packer.tar.into_inner().and_then(|gzip| gzip.finish()?.flush()).about(CANNOT_WRITE)?;
    Ok(manifest)
}

/// Lists the versions whose directories exist. One lost directory is skipped, but a wrong toolbox root is an error.
fn present(root: &Path, versions: Vec<String>) -> Result<Vec<String>> {
    let mut present = Vec::new();
    let mut lost = Vec::new();
    for version in versions {
        let path = root.join(&version);
        if path.try_exists().about(path.display())? { present.push(version) } else { lost.push(path) }
    }
    if present.is_empty() && !lost.is_empty() {
        let root = root.display();
        return Err(format!("none of the store's tools is in {root}: give the server's own GRAFT_TOOLBOX_ROOT").into());
    }
    lost.iter()
        .for_each(|path| remark(&format!("WARNING: {} is missing, so it is not in the archive", path.display())));
    Ok(present)
}

struct Packer<W: Write> {
    tar: tar::Builder<W>,
    /// The modification time that every entry gets.
    seconds: u64,
    entries: u64,
    progress: Progress,
}

impl<W: Write> Packer<W> {
    async fn table(&mut self, snapshot: &mut Snapshot, table: &str) -> Result {
        let mut rows = snapshot.rows(table)?;
        let mut part = Vec::new();
        loop {
            let row = rows.try_next().await?;
            if let Some(row) = &row {
                serde_json::to_writer(&mut part, row)?;
                part.push(b'\n');
                self.progress.advance(1, 0)?;
            }
            if part.len() >= PART_BYTES || (row.is_none() && !part.is_empty()) {
                self.bytes(&format!("{ROWS}/{table}/{:06}.jsonl", self.entries), &std::mem::take(&mut part))?;
            }
            if row.is_none() {
                return Ok(());
            }
        }
    }

    /// `depth` counts from the version's directory. Links are stored, not followed.
    fn folder(&mut self, folder: &Path, name: &Path, depth: usize) -> Result {
        let mut header = self.header(EntryType::Directory, 0o755, 0);
        self.tar.append_data(&mut header, name, io::empty()).about(CANNOT_WRITE)?;
        for entry in fs::read_dir(folder).about(folder.display())? {
            let entry = entry.about(folder.display())?;
            let path = entry.path();
            let name = name.join(entry.file_name());
            let kind = entry.file_type()?;
            if kind.is_dir() {
                self.folder(&path, &name, depth + 1)?;
            } else if kind.is_file() {
                self.file(&path, &name).about(format!("cannot copy {}", path.display()))?;
            } else if let Some(target) = fs::read_link(&path).ok().filter(|target| stays_inside(target, depth)) {
                let mut header = self.header(EntryType::Symlink, 0o777, 0);
                self.tar.append_link(&mut header, &name, target).about(CANNOT_WRITE)?;
            } else {
                let path = path.display();
                remark(&format!("WARNING: {path} is left out: it is no file, folder or link within its version"));
            }
            self.progress.advance(0, 0)?;
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, name: &Path) -> io::Result<()> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let mut header = self.header(EntryType::Regular, metadata.mode() & 0o777, metadata.len());
        let mut content = file.take(metadata.len());
        self.tar.append_data(&mut header, name, &mut content)?;
        if content.limit() == 0 { Ok(()) } else { Err(io::Error::other("it shrank while it was read")) }
    }

    fn bytes(&mut self, name: &str, bytes: &[u8]) -> Result {
        let mut header = self.header(EntryType::Regular, 0o600, bytes.len() as u64);
        self.tar.append_data(&mut header, name, bytes).about(CANNOT_WRITE)
    }

    /// Makes the header of the next entry, and counts that entry.
    fn header(&mut self, kind: EntryType, mode: u32, size: u64) -> Header {
        self.entries += 1;
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(size);
        header.set_mtime(self.seconds);
        header.set_uid(0);
        header.set_gid(0);
        header
    }
}

const PART_BYTES: usize = 1 << 20;
const CANNOT_WRITE: &str = "cannot write the archive";
