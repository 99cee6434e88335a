use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::id::FileId;
use crate::text::is_invisible;

/// What is known of a stored file. Neither this nor its bytes ever change, so a yes to its id is a yes to its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileFacts {
    pub id: FileId,
    /// This is empty if nobody named the file.
    pub name: String,
    /// This is empty if nobody declared a type.
    pub content_type: String,
    pub size: u64,
    /// The SHA-256 of the bytes, in hex.
    pub sha256: String,
    /// The bytes are a picture that models and browsers take, and `content_type` is its real type.
    pub is_picture: bool,
    /// A credential in it was replaced by the mark.
    pub is_masked: bool,
}

impl FileFacts {
    /// Gives the file the name and the type that a vendor, a module or an agent declared, made safe to pass on.
    pub fn labelled(mut self, name: &str, content_type: &str) -> Self {
        let last_part = name.rsplit(['/', '\\']).next().unwrap_or_default();
        let name: String = last_part.chars().filter(|c| !c.is_control() && !is_invisible(*c)).collect();
        // The end is kept, since it has the extension.
        name[name.ceil_char_boundary(name.len().saturating_sub(LABEL_BYTES))..].trim().clone_into(&mut self.name);
        if !self.is_picture {
            let is_printable = |c: &char| (' '..='~').contains(c);
            self.content_type = content_type.trim().chars().filter(is_printable).take(LABEL_BYTES).collect();
        }
        self
    }

    /// The file as it stands in a result.
    pub fn described(&self) -> Value {
        let mut described = json!({"fileId": self.id, "contentType": self.content_type, "size": self.size});
        if !self.name.is_empty() {
            described["filename"] = self.name.as_str().into();
        }
        described
    }

    /// Its name, or a word that stands for one.
    pub fn shown_name(&self) -> &str {
        if self.name.is_empty() { "file" } else { &self.name }
    }

    /// Its size for a person, such as `12.5 MiB`.
    pub fn shown_size(&self) -> String {
        match self.size {
            1 => "1 byte".to_owned(),
            size @ ..1024 => format!("{size} bytes"),
            size @ ..1_048_576 => format!("{:.1} KiB", size as f64 / 1024.0),
            size => format!("{:.1} MiB", size as f64 / 1_048_576.0),
        }
    }
}

/// The type of the picture that starts with these bytes and has this size, if models and browsers take it.
pub fn picture_type(start: &[u8], size: u64) -> Option<&'static str> {
    let side = |at: usize| start.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |side| u32::from_be_bytes(*side));
    match start {
        _ if size > MAX_SHOWN_BYTES => None,
        // A screenshot of a whole page is small as a file, yet a model refuses its whole conversation for it.
        _ if start.get(12..16) == Some(b"IHDR") && side(16).max(side(20)) > MAX_PICTURE_SIDE => None,
        _ if start.starts_with(b"\x89PNG\r\n\x1a\n") => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// The largest file.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
/// How long a file lasts, unless a call that asked still needs it.
pub const FILE_LIFE: Duration = Duration::from_secs(24 * 3600);
/// How much time a run can gain by moving files.
pub const LONGEST_TRANSFER: Duration = Duration::from_secs(3600);
/// The largest picture that a card shows.
const MAX_SHOWN_BYTES: u64 = 20 << 20;
const MAX_PICTURE_SIDE: u32 = 8000;
const LABEL_BYTES: usize = 200;
