//! A call's input as a list of readable fields, and long text cut to fit a card.

use std::borrow::Cow;

use serde_json::Value;

use crate::pages::ui::{self, Html};

/// The fields that fit on a card.
pub(super) struct Input {
    pub shown: Vec<Field>,
    pub left_out: usize,
}

pub(super) struct Field {
    /// Its path, such as `labels[0].name`.
    pub name: Html,
    pub value: Html,
    /// Whether the value needs the card's whole width.
    pub is_long: bool,
}

/// Cuts text for one card, and remembers whether it had to.
#[derive(Default)]
pub(super) struct Truncator {
    pub has_truncated: bool,
}

impl Truncator {
    /// The start of `text`, with a mark that says how much is missing.
    pub(super) fn text(&mut self, text: &str) -> Html {
        let by_length = text.char_indices().nth(LONGEST_TEXT).map_or(text.len(), |(at, _)| at);
        let end = text[..by_length].match_indices('\n').nth(MOST_LINES - 1).map_or(by_length, |(at, _)| at);
        let mut html = ui::text(&text[..end]);
        if end < text.len() {
            self.has_truncated = true;
            html.markup(r#" <span class="badge warn">"#);
            html.text(&format!("{} more", ui::count(text[end..].chars().count(), "character")));
            html.markup("</span>");
        }
        html
    }

    pub(super) fn input(&mut self, input: &Value) -> Input {
        let mut fields = Input { shown: Vec::new(), left_out: 0 };
        if !input.as_object().is_some_and(|object| object.is_empty()) {
            self.flatten(&mut String::new(), input, &mut fields);
        }
        self.has_truncated |= fields.left_out > 0;
        fields
    }

    fn flatten(&mut self, path: &mut String, value: &Value, fields: &mut Input) {
        let start = path.len();
        match value {
            Value::Object(members) if !members.is_empty() => {
                for (key, member) in members {
                    push_key(path, key);
                    self.flatten(path, member, fields);
                    path.truncate(start);
                }
            }
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    path.push_str(&format!("[{index}]"));
                    self.flatten(path, item, fields);
                    path.truncate(start);
                }
            }
            _ if fields.shown.len() == MOST_FIELDS => fields.left_out += 1,
            _ => {
                let is_long = value.as_str().is_some_and(|text| text.len() > 80 || text.contains('\n'));
                fields.shown.push(Field { name: self.text(path), value: self.leaf(value), is_long });
            }
        }
    }

    /// A string is shown as prose. All else is code, and so is a string that has nothing to show.
    fn leaf(&mut self, value: &Value) -> Html {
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
pub(super) fn indented(body: &str) -> Cow<'_, str> {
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

const MOST_FIELDS: usize = 40;
const LONGEST_TEXT: usize = 1500;
const MOST_LINES: usize = 40;

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn plain(html: &Html) -> String {
        html.to_string().replace("<bdi>", "").replace("</bdi>", "").replace("&#34;", "\"")
    }

    #[test]
    fn nested_input_becomes_paths_that_cannot_be_mistaken() {
        let mut truncator = Truncator::default();
        let input = truncator.input(&json!({ "a": { "b": "1" }, "a.b": 1, "list": [{ "x": null }, []], "blank": "" }));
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
        assert!(truncator.input(&json!({})).shown.is_empty());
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
        let mut truncator = Truncator::default();
        assert_eq!(truncator.input(&json!({ "ids": vec![1; 45] })).left_out, 5);
        assert!(truncator.has_truncated);
        assert!(plain(&truncator.text(&"é".repeat(1507))).contains("7 characters more"));
        assert!(plain(&truncator.text(&format!("a{}b", "\n".repeat(40)))).contains("2 characters more"));
    }
}
