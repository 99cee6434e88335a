//! Text files as editors and shells really save them.

use std::fs::{self, DirBuilder};
use std::io::{self, Write as _};
use std::os::unix::fs::{DirBuilderExt as _, MetadataExt as _, fchown};
use std::path::Path;

use crate::error::{About, Result};

/// Reads a text file. The error names it.
pub fn read(path: &Path) -> Result<String> {
    decode(&std::fs::read(path).about(path.display())?).about(path.display())
}

/// Replaces a file in one step, behind any link to it, so that only its owner can read it. The error names it.
pub fn write_private(path: &Path, text: &str) -> Result {
    let write = || -> io::Result<()> {
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().unwrap_or(Path::new("."));
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        // Under `sudo` the file must stay its owner's.
        if let Ok(old) = fs::metadata(&path) {
            fchown(&file, Some(old.uid()), None)?;
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        Ok(file.persist(&path).map(drop)?)
    };
    write().about(path.display())
}

/// UTF-8, or the UTF-16 that PowerShell writes, without its byte order mark.
pub fn decode(bytes: &[u8]) -> std::result::Result<String, &'static str> {
    let (encoding, mark) = encoding_rs::Encoding::for_bom(bytes).unwrap_or((encoding_rs::UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    text.filter(|text| !text.contains('\0')).map(Into::into).ok_or("this is not UTF-8 text; save it as UTF-8")
}
