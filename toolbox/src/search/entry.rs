//! What a search is told of one tool or operation.

use serde::{Deserialize, Serialize};

/// The words of a tool or an operation. Those of an API document are stored, so a new field needs a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// The tool's name, without its vendor.
    pub name: String,
    /// In upper case. It is empty if no one method says what the tool does.
    pub method: String,
    /// It is empty if it is not known.
    pub path: String,
    pub summary: String,
    pub description: String,
    pub tags: String,
    /// The names of the input's fields, and the values that they offer.
    pub fields: String,
    pub deprecated: bool,
}
