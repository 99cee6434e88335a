//! The paths that servers may take one path for.

use percent_encoding::percent_decode_str;

/// The path with its escapes decoded, except that an escaped `/` or `%` stays escaped, as data of its segment.
pub(super) fn exact(path: &str) -> String {
    let decoded = |segment| percent_decode_str(segment).decode_utf8_lossy().replace('%', "%25").replace('/', "%2F");
    match path.contains('%') {
        true => path.split('/').map(decoded).collect::<Vec<_>>().join("/"),
        false => path.to_owned(),
    }
}

/// Folds letter case as far as any server does, for which `ſ` is an `s`.
pub(super) fn folded(text: &str) -> String {
    text.to_uppercase().to_lowercase().replace("i\u{307}", "i")
}

/// What a forgiving server may make of the path. All fold case and drop empty segments. Servers differ in which of the
/// other steps they take, so each combination is given.
pub(super) fn lenient(path: &str) -> Vec<String> {
    let mut readings = vec![exact(path)];
    for step in [decoded_fully, cut, without_parameters, trimmed] {
        let further: Vec<_> = readings.iter().map(|reading| step(reading)).collect();
        readings.extend(further);
        readings.sort();
        readings.dedup();
    }
    let mut tidied: Vec<_> = readings.iter().flat_map(|reading| tidied(&folded(reading))).collect();
    tidied.sort();
    tidied.dedup();
    tidied
}

/// Each proxy on the way may decode once more.
fn decoded_fully(path: &str) -> String {
    let once = |path: String, _| percent_decode_str(&path).decode_utf8_lossy().into_owned();
    (0..DECODINGS).fold(path.to_owned(), once).replace('\\', "/")
}

fn cut(path: &str) -> String {
    path.split(['?', '#', '\0']).next().unwrap_or_default().to_owned()
}

/// Java's servers drop what follows a `;` in a segment.
fn without_parameters(path: &str) -> String {
    each_segment(path, |segment| segment.split(';').next().unwrap_or_default())
}

/// Some servers drop spaces around a segment, and those on Windows also its last dots.
fn trimmed(path: &str) -> String {
    each_segment(path, |segment| {
        let is_blank = |c: char| c.is_whitespace() || c.is_control();
        match segment.trim_matches(is_blank) {
            dots @ ("." | "..") => dots,
            rest => rest.trim_end_matches(|c| is_blank(c) || c == '.'),
        }
    })
}

fn each_segment(path: &str, change: fn(&str) -> &str) -> String {
    path.split('/').map(change).collect::<Vec<_>>().join("/")
}

/// The path with its `.` and `..` resolved, and the path in which they and its empty segments are values like any.
fn tidied(path: &str) -> [String; 2] {
    let mut resolved = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(resolved.pop()),
            _ => resolved.push(segment),
        }
    }
    [format!("/{}", resolved.join("/")), format!("/{}", path.trim_matches('/'))]
}

const DECODINGS: usize = 4;
