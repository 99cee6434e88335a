//! Reads what a model wrote, in the many shapes that models write it.

use graft_domain::wire_name;
use serde_json::{Map, Value, json};

use crate::draft::Draft;
use crate::source::SourceFile;

/// What the model wants done.
#[derive(Debug)]
pub(super) enum Reply {
    Try { draft: Box<Draft>, test_input: Value },
    Read(String),
    GiveUp(String),
}

/// A reply, or what to tell the model is wrong with it.
pub(super) fn parse(text: &str, vendor: &str) -> Result<Reply, String> {
    let text = text.rsplit_once("</think>").map_or(text, |(_, answer)| answer).replace("\r\n", "\n");
    let blocks = fenced_blocks(&text);
    let fields = header(&text, &blocks)?;
    let field = |names: &[&str]| names.iter().find_map(|name| fields.get(*name)).filter(|value| !value.is_null());
    let words = |names: &[&str]| field(names).and_then(Value::as_str).map(str::trim).filter(|text| !text.is_empty());
    let Some(name) = words(&["name"]) else {
        return match (words(&["read"]), words(&["giveUp", "give_up"])) {
            (Some(url), _) => Ok(Reply::Read(url.into())),
            (None, Some(reason)) => Ok(Reply::GiveUp(reason.into())),
            (None, None) => Err("The json block has no \"name\".".into()),
        };
    };
    let description = words(&["description"]).ok_or("The json block has no \"description\".")?;
    let input_schema = field(&["inputSchema", "input_schema"]).ok_or("The json block has no \"inputSchema\".")?;
    let fenced = blocks.iter().rev().find(|block| block.contains("export default") && !block.starts_with('{'));
    let inline = || words(&["code", "source"]).or_else(|| entry_file(field(&["files"])?));
    let source = fenced.map(String::as_str).or_else(inline).ok_or("There is no ts block with an `export default`.")?;
    let draft = Draft {
        vendor: vendor.into(),
        name: name.strip_prefix(&wire_name(vendor, "")).unwrap_or(name).into(),
        description: description.into(),
        input_schema: unquoted(input_schema),
        files: vec![SourceFile { path: "index.ts".into(), content: format!("{}\n", source.trim()) }],
    };
    Ok(Reply::Try {
        draft: draft.into(),
        test_input: field(&["testInput", "test_input"]).map_or_else(|| json!({}), unquoted),
    })
}

/// The JSON object that says what the reply is: in a block, or bare with prose around it.
fn header(text: &str, blocks: &[String]) -> Result<Map<String, Value>, String> {
    let bare = text.find('{').map(|start| &text[start..]);
    let candidates = blocks.iter().rev().map(String::as_str).filter(|block| block.starts_with('{')).chain(bare);
    let mut objects = Vec::new();
    let mut fault = None;
    for candidate in candidates {
        match serde_json::Deserializer::from_str(candidate).into_iter::<Map<String, Value>>().next() {
            Some(Ok(object)) => objects.push(object),
            Some(Err(error)) if candidate[1..].trim_start().starts_with('"') => _ = fault.get_or_insert(error),
            _ => {}
        }
    }
    // A reply may also show an example of the vendor's JSON.
    let header_keys = ["inputSchema", "input_schema", "giveUp", "give_up", "read"];
    match (objects.iter().position(|object| header_keys.iter().any(|key| object.contains_key(*key))), fault) {
        (Some(at), _) => Ok(objects.swap_remove(at)),
        (None, Some(error)) => Err(format!("The json block is not valid JSON: {error}.")),
        (None, None) => objects.pop().ok_or_else(|| "There is no json block.".into()),
    }
}

/// The contents of Markdown's code blocks. The last may lack its closing fence.
fn fenced_blocks(text: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    let mut open: Option<(usize, String)> = None;
    for line in text.lines() {
        let fence = line.trim_start().chars().take_while(|&c| c == '`').count();
        match &mut open {
            Some((length, _)) if fence >= *length && line.trim().len() == fence => blocks.extend(open.take()),
            Some((_, block)) => block.extend([line, "\n"]),
            None if fence >= 3 && !line.trim()[fence..].contains('`') => open = Some((fence, String::new())),
            None => {}
        }
    }
    blocks.into_iter().chain(open).map(|(_, block)| block.trim().to_owned()).collect()
}

/// The source in `files`, given as `publish_tool` takes it or as a map.
fn entry_file(files: &Value) -> Option<&str> {
    let listed = || files.as_array()?.iter().find(|file| file["path"] == "index.ts")?.get("content");
    files.get("index.ts").or_else(listed)?.as_str()
}

/// An object that the model may have written as a string of JSON.
fn unquoted(value: &Value) -> Value {
    value.as_str().and_then(|text| text.parse().ok()).unwrap_or_else(|| value.clone())
}
