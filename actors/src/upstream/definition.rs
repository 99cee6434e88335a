//! What a server says of one tool, and the version that is made of it.

use graft_domain::{Digest, Effect};
use graft_proxy::mcp::ParamHeaders;
use graft_toolbox::{Draft, SourceFile};
use serde_json::{Value, json};

/// One entry of `tools/list`. All of it is the server's word.
pub(crate) struct Definition {
    pub(crate) name: String,
    pub(crate) digest: Digest,
    pub(crate) param_headers: ParamHeaders,
    pub(super) marked: Effect,
    /// The entry is kept as text, which takes a small part of a parsed value's memory.
    json: String,
}

impl Definition {
    /// Returns `None` for an entry without a name.
    pub(super) fn of(mut entry: Value) -> Option<Self> {
        let name = entry["name"].as_str().filter(|name| !name.is_empty())?.to_owned();
        // The other fields, such as icons, reach no agent, so a change in them must not ask the owner again.
        entry.as_object_mut()?.retain(|field, _| FIELDS.contains(&field.as_str()));
        let has_mark = |hint: &str| entry["annotations"][hint] == true;
        let marked = match (has_mark("readOnlyHint"), has_mark("destructiveHint")) {
            (true, _) => Effect::Read,
            (false, true) => Effect::Destructive,
            (false, false) => Effect::Write,
        };
        let param_headers = ParamHeaders::of(&entry["inputSchema"]);
        Some(Self { name, digest: Digest::of_json(&entry), param_headers, marked, json: entry.to_string() })
    }

    /// The draft of the tool's version. The error says why there can be none.
    pub(super) fn draft(&self, vendor: &str, name: &str) -> Result<Draft, String> {
        let mut entry: Value = serde_json::from_str(&self.json).map_err(|error| error.to_string())?;
        if entry["execution"]["taskSupport"] == "required" {
            return Err("It runs only as a task, and Graft starts none.".to_owned());
        }
        let words = ["description", "title"].into_iter().filter_map(|field| entry[field].as_str());
        let description = shortened(words.map(str::trim).find(|text| !text.is_empty()).unwrap_or(&self.name));
        let input_schema = Some(entry["inputSchema"].take()).filter(|schema| !schema.is_null());
        // A card's diff shows the description and the schema by themselves.
        if let Some(fields) = entry.as_object_mut() {
            fields.retain(|field, _| field != "description" && field != "inputSchema");
        }
        entry.sort_all_objects();
        // Indenting makes deeply nested text up to a hundred times as long.
        let compact = format!("{entry}\n");
        let json = if compact.len() > MOST_INDENTED_BYTES { compact } else { format!("{entry:#}\n") };
        let files = [("index.ts", ENTRY.to_owned()), ("tool.json", json)];
        Ok(Draft {
            vendor: vendor.to_owned(),
            name: name.to_owned(),
            description,
            input_schema: input_schema.unwrap_or_else(|| json!({"type": "object"})),
            files: files.map(|(path, content)| SourceFile { path: path.to_owned(), content }).into(),
        })
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(DESCRIPTION_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

const FIELDS: [&str; 7] = ["name", "title", "description", "inputSchema", "outputSchema", "annotations", "execution"];
/// With its ellipsis, a description is then as long as the check allows.
const DESCRIPTION_CHARS: usize = 3999;
const MOST_INDENTED_BYTES: usize = 64 << 10;
const ENTRY: &str = r#"// An MCP server runs this tool, and tool.json has what the server says of it.
// Graft sends each call there itself, so this code never runs.
export default async function () {
  throw new Error("This tool runs on its MCP server.");
}
"#;
