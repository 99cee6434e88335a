//! Maps a stack trace to a line of the author's source.

use super::Code;
use super::wire::TOOL_PREFIX;

/// The innermost frame in the tool's own files, or else the innermost in a package.
pub fn source_line<'a>(stack: &str, code: &'a Code) -> Option<(&'a str, u32)> {
    let mut places = stack.lines().filter_map(|frame| place(frame, code));
    places.clone().find(|(file, _)| !file.contains("node_modules/")).or_else(|| places.next())
}

/// A frame is `at name (tool:path:line:column)`, or for a syntax error `at tool:path:line:column`.
fn place<'a>(frame: &str, code: &'a Code) -> Option<(&'a str, u32)> {
    let (_, location) = frame.rsplit_once(TOOL_PREFIX)?;
    let (location, _column) = location.rsplit_once(':')?;
    let (path, line) = location.rsplit_once(':')?;
    let line: u32 = line.parse().ok()?;
    let module = code.modules.iter().find(|module| module.path == path)?;
    if module.lines.is_empty() {
        return Some((&module.path, line));
    }
    let (file, line) = module.lines.get(line.checked_sub(1)? as usize)?.as_ref()?;
    Some((file, *line))
}
