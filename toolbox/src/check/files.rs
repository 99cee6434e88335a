//! Which files and names a version may have.

use std::collections::BTreeSet;

use graft_domain::wire_name;

use crate::diagnostic::{Diagnostic, Rule};
use crate::source::{CODE_FILE, CONFIG_FILE, ENTRY, LOCK_FILE, MAX_PATH, SourceFile, TYPES_FILE};

/// Checks the files' sizes and paths, which needs no parsing.
pub(super) fn check(files: &[SourceFile]) -> Vec<Diagnostic> {
    if let Some(refusal) = too_large(files) {
        return vec![refusal];
    }
    let mut refusals: Vec<_> = files.iter().filter_map(|file| check_path(&file.path).err()).collect();
    // Some file systems ignore case, and none allows a file and a folder with the same name.
    let mut seen = BTreeSet::new();
    let lower: Vec<_> = files.iter().map(|file| file.path.to_lowercase()).collect();
    for (file, path) in files.iter().zip(&lower) {
        if !seen.insert(path) || lower.iter().any(|other| other.starts_with(&format!("{path}/"))) {
            let message = "Another file or folder has this name.";
            refusals.push(Diagnostic::new(Rule::NameInvalid, &file.path, message, "Give each file its own path."));
        }
    }
    if !files.iter().any(|file| file.path == ENTRY) {
        let hint = "Name the main file index.ts, outside any folder. Plain JavaScript is fine in it.";
        refusals.push(Diagnostic::new(Rule::EntryMissing, ENTRY, "The module has no index.ts.", hint));
    }
    refusals
}

pub(super) fn too_large(files: &[SourceFile]) -> Option<Diagnostic> {
    let count = files.len();
    let bytes = files.iter().map(|file| file.content.len()).sum::<usize>();
    (count > MAX_FILES || bytes > MAX_BYTES).then(|| {
        let message = format!("The module has {bytes} bytes in {count} files; the limit is 1 MiB in 64 files.");
        Diagnostic::new(Rule::TooLarge, ENTRY, message, "Keep one action to a tool, and take libraries as packages.")
    })
}

fn check_path(path: &str) -> Result<(), Diagnostic> {
    let refuse = |rule, message: &str, hint: &str| Err(Diagnostic::new(rule, path, message, hint));
    let lower = path.to_lowercase();
    let parts: Vec<_> = lower.split('/').collect();
    if path.starts_with('/') || parts.contains(&"..") {
        return refuse(Rule::ImportOutsideModule, "This path leaves the module.", "Use a path such as lib/api.ts.");
    }
    let odd = |c: char| !(c.is_alphanumeric() || "-_./ ".contains(c));
    if path.len() > MAX_PATH || parts.contains(&"") || path.contains(odd) {
        let hint = "Use up to 200 letters, digits, `-`, `_` and `.`, with `/` between folders.";
        return refuse(Rule::NameInvalid, "This is not a usable file name.", hint);
    }
    let reserved = |part: &&str| part.starts_with('.') || RESERVED.contains(part);
    let stray_manifest = parts.contains(&"package.json") && path != "package.json";
    if parts.iter().any(reserved) || stray_manifest || !EXTENSIONS.iter().any(|ending| path.ends_with(ending)) {
        let hint = "Send only source files (.ts, .mts, .js, .mjs, .json) and one package.json. Graft writes the rest.";
        return refuse(Rule::PackagePolicy, "A publish does not take this file.", hint);
    }
    Ok(())
}

/// Refuses a vendor or a tool name that cannot be part of a wire name, and a description that cannot be listed.
pub(crate) fn check_names(vendor: &str, name: &str, description: &str) -> Vec<Diagnostic> {
    let word = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
    let mut refusals = Vec::new();
    for (field, text) in [("vendor", vendor), ("name", name)] {
        if !text.split(['-', '_']).all(word) {
            let hint = "Use lower-case letters and digits with single `-` or `_` between, such as list-orders.";
            refusals.push(Diagnostic::new(Rule::NameInvalid, field, format!("{text:?} is not a valid {field}."), hint));
        }
    }
    let length = wire_name(vendor, name).len();
    if length > MAX_WIRE_NAME {
        let message = format!("<vendor>__<name> has {length} characters; the limit is {MAX_WIRE_NAME}.");
        refusals.push(Diagnostic::new(Rule::NameInvalid, "name", message, "Shorten the name."));
    }
    if description.chars().count() > MAX_DESCRIPTION {
        let message = format!("The description is longer than {MAX_DESCRIPTION} characters.");
        let hint = "Say what the tool does and returns, and describe the fields in the schema.";
        refusals.push(Diagnostic::new(Rule::TooLarge, "description", message, hint));
    }
    refusals
}

const RESERVED: [&str; 6] = ["node_modules", "npm-shrinkwrap.json", LOCK_FILE, TYPES_FILE, CONFIG_FILE, CODE_FILE];
const EXTENSIONS: [&str; 5] = [".ts", ".mts", ".js", ".mjs", ".json"];
const MAX_FILES: usize = 64;
const MAX_BYTES: usize = 1 << 20;
/// The longest `<vendor>__<name>`.
pub const MAX_WIRE_NAME: usize = 52;
const MAX_DESCRIPTION: usize = 4000;
