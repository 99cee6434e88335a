//! A call's input as a list of readable fields, and long text cut to fit a card.

use std::borrow::Cow;

use askama::Template;
use serde_json::Value;

use crate::pages::ui::{self, Html};

/// A value of an input that has no further value inside it.
pub(super) struct Leaf<'a> {
    /// Its path as a person reads it, such as `labels[0].name`. No two leaves of an input have the same.
    pub name: String,
    /// Its path as a narrow yes names it, such as `labels.0.name`.
    pub dotted: String,
    pub value: &'a Value,
}

/// The leaves of an input, in its order.
pub(super) fn leaves(input: &Value) -> Vec<Leaf<'_>> {
    let mut found = Vec::new();
    if !input.as_object().is_some_and(|object| object.is_empty()) {
        collect_leaves(Leaf { name: String::new(), dotted: String::new(), value: input }, &mut found);
    }
    found
}

fn collect_leaves<'a>(node: Leaf<'a>, found: &mut Vec<Leaf<'a>>) {
    let dotted = |step: &str| if node.name.is_empty() { step.to_owned() } else { format!("{}.{step}", node.dotted) };
    match node.value {
        Value::Object(members) if !members.is_empty() => {
            for (key, value) in members {
                let mut name = node.name.clone();
                push_key(&mut name, key);
                collect_leaves(Leaf { name, dotted: dotted(key), value }, found);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, value) in items.iter().enumerate() {
                let name = format!("{}[{index}]", node.name);
                collect_leaves(Leaf { name, dotted: dotted(&index.to_string()), value }, found);
            }
        }
        _ => found.push(node),
    }
}

/// The fields that fit on a card, each name above its value.
#[derive(Template)]
#[template(path = "cards/fields.html")]
pub(super) struct FieldList {
    pub shown: Vec<Field>,
    pub left_out: usize,
}

pub(super) struct Field {
    pub name: Html,
    pub value: Html,
    /// Whether the value needs the card's whole width.
    pub is_long: bool,
}

/// How much of a call is shown before the rest is only counted.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub fields: usize,
    pub writes: usize,
    characters: usize,
    lines: usize,
}

impl Room {
    pub(super) const CARD: Self = Self { fields: 40, writes: 20, characters: 1500, lines: 40 };
    /// For each call of a card that has several.
    pub(super) const ROW: Self = Self { fields: 12, writes: 5, characters: 400, lines: 16 };
}

/// Cuts text to fit, and remembers whether it had to.
pub(super) struct Truncator {
    pub room: Room,
    pub has_truncated: bool,
}

impl Truncator {
    pub(super) fn new(room: Room) -> Self {
        Self { room, has_truncated: false }
    }

    /// The start of `text`, with a mark that says how much is missing.
    pub(super) fn text(&mut self, text: &str) -> Html {
        let by_length = text.char_indices().nth(self.room.characters).map_or(text.len(), |(at, _)| at);
        let end = text[..by_length].match_indices('\n').nth(self.room.lines - 1).map_or(by_length, |(at, _)| at);
        let mut html = ui::text(&text[..end]);
        if end < text.len() {
            self.has_truncated = true;
            html.markup(r#" <span class="badge warn">"#);
            html.text(&format!("{} more", ui::count(text[end..].chars().count(), "character")));
            html.markup("</span>");
        }
        html
    }

    pub(super) fn fields(&mut self, leaves: &[Leaf]) -> FieldList {
        let left_out = leaves.len().saturating_sub(self.room.fields);
        self.has_truncated |= left_out > 0;
        let shown = leaves.iter().take(self.room.fields).map(|leaf| Field {
            name: self.text(&leaf.name),
            value: self.value(leaf.value),
            is_long: leaf.value.as_str().is_some_and(|text| text.len() > 40 || text.contains('\n')),
        });
        FieldList { shown: shown.collect(), left_out }
    }

    /// A string is shown as prose. All else is code, and so is a string that has nothing to show.
    pub(super) fn value(&mut self, value: &Value) -> Html {
        match value {
            Value::String(text) if !text.trim().is_empty() => self.text(text),
            _ => {
                let mut html = Html::default();
                html.markup("<code>");
                html.append(&self.text(&value.to_string()));
                html.markup("</code>");
                html
            }
        }
    }
}

/// Compact JSON with a line for each member. Only space is added, so a repeated key or a long number stays as sent.
pub(in crate::pages) fn indented(body: &str) -> Cow<'_, str> {
    // Parsing into a `Value` also limits the depth, and so the indentation.
    if body.len() < 40 || body.contains('\n') || serde_json::from_str::<Value>(body).is_err() {
        return Cow::Borrowed(body);
    }
    let mut text = String::new();
    let mut depth = 0;
    let mut in_string = false;
    let mut is_escaped = false;
    let mut previous = ' ';
    for character in body.chars() {
        if in_string {
            in_string = is_escaped || character != '"';
            is_escaped = !is_escaped && character == '\\';
        } else if character != ' ' {
            let after_opening = matches!(previous, '{' | '[');
            let closes = matches!(character, '}' | ']');
            depth = depth + usize::from(after_opening) - usize::from(closes);
            if after_opening != closes || previous == ',' {
                text.push('\n');
                text.push_str(&"  ".repeat(depth));
            } else if previous == ':' {
                text.push(' ');
            }
            in_string = character == '"';
            previous = character;
        } else {
            continue;
        }
        text.push(character);
    }
    Cow::Owned(text)
}

/// A key that could pass for a path, or for a sentence, is quoted.
fn push_key(path: &mut String, key: &str) {
    if !path.is_empty() {
        path.push('.');
    }
    if !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '$' | '@')) {
        path.push_str(key);
    } else {
        path.push_str(&Value::from(key).to_string());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn plain(html: &Html) -> String {
        html.to_string().replace("<bdi>", "").replace("</bdi>", "").replace("&#34;", "\"")
    }

    #[test]
    fn nested_input_becomes_paths_that_cannot_be_mistaken() {
        let mut truncator = Truncator::new(Room::CARD);
        let input = json!({ "a": { "b": "1" }, "a.b": 1, "list": [{ "x": null }, []], "blank": "" });
        let dotted: Vec<_> = leaves(&input).into_iter().map(|leaf| leaf.dotted).collect();
        assert_eq!(dotted, ["a.b", "a.b", "list.0.x", "list.1", "blank"]);
        let input = truncator.fields(&leaves(&input));
        let shown: Vec<_> = input.shown.iter().map(|it| format!("{}={}", plain(&it.name), plain(&it.value))).collect();
        let expected = [
            "a.b=1",
            "\"a.b\"=<code>1</code>",
            "list[0].x=<code>null</code>",
            "list[1]=<code>[]</code>",
            "blank=<code>\"\"</code>",
        ];
        assert_eq!(shown, expected);
        assert!(!truncator.has_truncated);
        assert!(leaves(&json!({})).is_empty());
    }

    #[test]
    fn a_json_body_is_indented_and_otherwise_as_sent() {
        let body = r#"{"id":18446744073709551617,"id":[{},"a, \"b\\"],"e":[]}"#;
        let lines = ["{", r#"  "id": 18446744073709551617,"#, r#"  "id": ["#, "    {},", r#"    "a, \"b\\""#, "  ],"];
        assert_eq!(indented(body), format!("{}\n  \"e\": []\n}}", lines.join("\n")));
        assert_eq!(indented(&body[1..]), &body[1..]);
    }

    #[test]
    fn whatever_is_left_out_is_counted() {
        let mut truncator = Truncator::new(Room::CARD);
        assert_eq!(truncator.fields(&leaves(&json!({ "ids": vec![1; 45] }))).left_out, 5);
        assert!(truncator.has_truncated);
        assert!(plain(&truncator.text(&"é".repeat(1507))).contains("7 characters more"));
        assert!(plain(&truncator.text(&format!("a{}b", "\n".repeat(40)))).contains("2 characters more"));
    }
}
