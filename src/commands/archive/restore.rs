//! `graft restore`. Nothing takes effect until the archive has been read to its end and its checksum holds.

use std::fs::{self, File};
use std::io::{self, BufRead as _, BufReader, IsTerminal as _, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use flate2::read::MultiGzDecoder;
use graft_storage::{Database, Keyring, OpenError, Restore};
use semver::Version;
use serde_json::Value;

use super::progress::Progress;
use super::unpack::UnpackedToolbox;
use super::{END, MANIFEST, Manifest, RELEASE, ROWS, STANDARD_STREAM, TOOLBOXES, key_name};
use crate::error::{About, Result};
use crate::output::remark;
use crate::settings::Source;
use crate::settings::store::StoreLocations;

#[derive(Args)]
pub struct Arguments {
    /// An archive that `graft backup` wrote, or - for stdin
    file: PathBuf,
    #[command(flatten)]
    settings: Source,
}

pub async fn run(Arguments { file, settings }: Arguments) -> Result {
    let locations = StoreLocations::read(&settings)?;
    let input: Box<dyn Read> = match file == Path::new(STANDARD_STREAM) {
        true if io::stdin().is_terminal() => return Err("stdin is a terminal: name a file, or use a pipe".into()),
        true => Box::new(io::stdin()),
        false => Box::new(File::open(&file).about(file.display())?),
    };
    let manifest = restore(&locations, input).await?;
    let Manifest { taken_at, versions, contents, .. } = &manifest;
    remark(&format!("Restored {} rows and {versions} tool versions, as of {taken_at}.", manifest.rows()));
    remark("What was revoked, withdrawn or answered after that moment is as it was before.");
    let key = key_name(&locations.keyring);
    let id = contents.vault.key_id();
    remark(&match contents.vault.unlock(&locations.keyring) {
        Ok(_) => format!("{key} opens it (key {id}). Keep it: the store does not start without it."),
        Err(_) => format!(
            "The key is not in the archive. Before you start Graft, copy the old key file (key {id}) to {key}, \
             or set GRAFT_KEYRING_SECRET as it was."
        ),
    });
    Ok(())
}

async fn restore(locations: &StoreLocations, input: impl Read) -> Result<Manifest> {
    let new_file = match &locations.database {
        Database::Sqlite(file) if !file.exists() => Some(file),
        _ => None,
    };
    locations.create()?;
    let mut rows = Restore::begin(&locations.database).await?;
    match fill(locations, &mut rows, input).await {
        Ok((manifest, toolbox)) => {
            // The files stay even if the commit fails, because it may still have taken effect. A retry accepts them.
            toolbox.keep();
            rows.commit().await?;
            Ok(manifest)
        }
        Err(error) => {
            rows.abandon().await;
            new_file.and_then(|file| fs::remove_file(file).ok());
            Err(format!("{error}. Nothing was restored").into())
        }
    }
}

/// Restores the rows and the toolbox, and leaves the commit to the caller.
async fn fill(locations: &StoreLocations, rows: &mut Restore, input: impl Read) -> Result<(Manifest, UnpackedToolbox)> {
    let mut toolbox = UnpackedToolbox::begin(&locations.toolbox_root)?;
    let mut progress = Progress::start()?;
    let mut archive = tar::Archive::new(ErrorRecordingReader { gzip: MultiGzDecoder::new(input), fault: None });
    let outcome = read(&mut archive, &locations.keyring, rows, &mut toolbox, &mut progress).await;
    // Damage can cause any other error, so the rest is read to reach the checksum at the end.
    let mut rest = archive.into_inner();
    while !progress.is_interrupted() && io::copy(&mut (&mut rest).take(1 << 20), &mut io::sink()).is_ok_and(|n| n > 0) {
    }
    if let Some(fault) = rest.fault {
        return Err(format!("the archive is damaged or cut off, or is no backup of Graft ({fault})").into());
    }
    let manifest = outcome?;
    rows.complete(graft_storage::Clock::system().now()).await?;
    progress.advance(0, 0)?;
    toolbox.place()?;
    Ok((manifest, toolbox))
}

async fn read(
    archive: &mut tar::Archive<impl Read>,
    keyring: &Keyring,
    rows: &mut Restore,
    toolbox: &mut UnpackedToolbox,
    progress: &mut Progress,
) -> Result<Manifest> {
    let mut entries = archive.entries()?;
    let first = entries.next().and_then(|entry| entry.ok()).filter(|entry| *entry.path_bytes() == *MANIFEST.as_bytes());
    let manifest = manifest(first.ok_or("this is no backup of Graft")?)?;
    check_key(&manifest, keyring)?;
    rows.expect(&manifest.contents).await?;
    progress.expect(manifest.rows(), manifest.versions);

    for (before, entry) in (1u64..).zip(entries) {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if let Ok(path) = path.strip_prefix(TOOLBOXES) {
            let begins_version = toolbox.add(path, &mut entry)?;
            progress.advance(0, begins_version.into())?;
        } else if let Some(table) = path.strip_prefix(ROWS).ok().and_then(|part| part.parent()?.to_str()) {
            let lines = BufReader::new(entry.take(MOST_PART_BYTES)).lines();
            let part: Vec<Vec<Value>> = lines.map(|line| Ok(serde_json::from_str(&line?)?)).collect::<Result<_>>()?;
            rows.insert(table, &part).await?;
            progress.advance(part.len() as u64, 0)?;
        } else if path != Path::new(END) {
            return Err(format!("the archive holds {path:?}, which is outside the toolbox").into());
        } else if io::read_to_string(entry.take(32))? == before.to_string() {
            return Ok(manifest);
        } else {
            break;
        }
    }
    Err("the archive is damaged or cut off: entries are missing".into())
}

/// The release is read first, since a newer one may write the rest differently.
fn manifest(entry: impl Read) -> Result<Manifest> {
    let json: Value = serde_json::from_reader(BufReader::new(entry.take(MOST_PART_BYTES))).about(MANIFEST)?;
    let release = Version::parse(json["release"].as_str().unwrap_or_default()).about(MANIFEST)?;
    let migrations = json["migrations"].as_array().into_iter().flatten().filter_map(Value::as_i64);
    if release > Version::parse(RELEASE)? || !migrations.into_iter().all(graft_storage::knows_migration) {
        return Err(format!("a newer release of Graft ({release}) wrote the archive: restore it with that one").into());
    }
    serde_json::from_value(json).about(MANIFEST)
}

/// Checks that the key opens the archive. A missing key file passes, because it can be copied in later.
fn check_key(manifest: &Manifest, keyring: &Keyring) -> Result {
    let vault = &manifest.contents.vault;
    match vault.unlock(keyring) {
        Ok(_) | Err(OpenError::KeyFileMissing(_)) => Ok(()),
        Err(OpenError::WrongKey) => {
            let key = key_name(keyring);
            let id = vault.key_id();
            Err(format!("{key} does not open the archive: it needs the key of when it was made (key {id})").into())
        }
        Err(error) => Err(error.into()),
    }
}

/// Decompresses, and keeps the first error so that it can be reported even if the tar reader hides it.
struct ErrorRecordingReader<R> {
    gzip: MultiGzDecoder<R>,
    fault: Option<String>,
}

impl<R: Read> Read for ErrorRecordingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.gzip.read(buffer).inspect_err(|error| {
            if error.kind() != io::ErrorKind::Interrupted {
                self.fault.get_or_insert_with(|| error.to_string());
            }
        })
    }
}

/// This limit is far above the size of a real part, even one that ends in the longest possible row.
const MOST_PART_BYTES: u64 = 256 << 20;
