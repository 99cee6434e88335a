//! The embedded data files.

use include_dir::{Dir, include_dir};
use serde::de::DeserializeOwned;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/recipes");

/// Parses the JSON files directly in a folder, and gives each with its name. The tests fail if one does not parse.
#[expect(
    clippy::panic,
    reason = "the files are built in, and going on without a vendor's rules would let its writes pass"
)]
pub(super) fn parse_all<T: DeserializeOwned>(folder: Option<&str>) -> Vec<(String, T)> {
    let folder = folder.map_or(Some(&FILES), |name| FILES.get_dir(name));
    let parsed = folder.into_iter().flat_map(Dir::files).filter_map(|file| {
        let name = file.path().file_name()?.to_str()?.strip_suffix(".json")?;
        match serde_json::from_slice(file.contents()) {
            Ok(value) => Some((name.to_owned(), value)),
            Err(error) => panic!("the built-in file {} is invalid: {error}", file.path().display()),
        }
    });
    parsed.collect()
}

/// The text of a file in `tools`.
pub(super) fn tool_source(name: &str) -> Option<&'static str> {
    FILES.get_file(format!("tools/{name}"))?.contents_utf8()
}
