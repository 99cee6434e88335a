//! The names by which agents call tools.

/// The name that an agent sees: `<vendor>__<name>`.
pub fn wire_name(vendor: &str, name: &str) -> String {
    format!("{vendor}__{name}")
}

/// The form of a wire name that is unique in a toolbox, since harnesses read `-` as `_`.
pub fn tool_key(wire_name: &str) -> String {
    wire_name.trim().to_ascii_lowercase().replace('-', "_")
}
