//! Cuts a kept result into pages, each of which is valid JSON of the result's own shape.

use serde_json::json;

use super::cap::Cap;
use super::fields::MovedItems;
use super::json_parts::{Part, brackets, parts};

pub(super) struct Page {
    pub(super) json: String,
    /// Which items the page has, and where the next one starts. A page that is the whole result has none.
    pub(super) note: Option<String>,
}

/// The list, object or text that makes a result long, and the JSON around it, which every page repeats.
struct Bulk<'a> {
    before: &'a str,
    json: &'a str,
    after: &'a str,
    /// It starts at the top of the whole result, as a path in `fields` does.
    path: Vec<String>,
    moved: &'a MovedItems,
}

/// The page that starts at `offset` and costs at most `room`. A text's offset counts characters.
pub(super) fn page(json: &str, moved: &MovedItems, offset: usize, cap: Cap, room: usize) -> Page {
    if offset == 0 && cap.cost(json) <= room {
        return Page { json: json.to_owned(), note: None };
    }
    let bulk = Bulk::of(json, moved, cap, room);
    let room = room.saturating_sub(cap.cost(bulk.before) + cap.cost(bulk.after) + BRACKETS);
    let mut remark = String::new();
    let (unit, middle, count, total) = if let Some((open, close)) = brackets(bulk.json) {
        let mut middle = String::from(open);
        let mut left = room;
        let mut count = 0;
        for part in parts(bulk.json).skip(offset) {
            let Some(rest) = left.checked_sub(cap.cost(part.quoted_name) + cap.cost(part.json) + 2) else {
                if count == 0 {
                    remark = bulk.put_start_of(&part, offset, cap, &mut middle);
                    count = 1;
                }
                break;
            };
            part.begin_in(&mut middle);
            middle.push_str(part.json);
            left = rest;
            count += 1;
        }
        middle.push(close);
        (if open == '[' { "items" } else { "fields" }, middle, count, parts(bulk.json).count())
    } else {
        let text = serde_json::from_str::<String>(bulk.json).unwrap_or_else(|_| bulk.json.to_owned());
        let start = text.char_indices().nth(offset).map_or(text.len(), |(at, _)| at);
        let shown = cap.head(&text[start..], room);
        ("characters", json!(shown).to_string(), shown.chars().count(), text.chars().count())
    };
    let place = if bulk.path.is_empty() { String::new() } else { format!(" in {}", quoted(&bulk.path, cap)) };
    let next = match offset.saturating_add(count) {
        next if next < total => format!("The offset {next} goes on."),
        _ => "That is the end.".to_owned(),
    };
    let note = format!("These are {count} of the {total} {unit}{place}, from offset {offset}.{remark} {next}");
    Page { json: [bulk.before, &middle, bulk.after].concat(), note: Some(note) }
}

impl<'a> Bulk<'a> {
    /// Goes down into the largest part for as long as what is around it stays small.
    fn of(json: &'a str, moved: &'a MovedItems, cap: Cap, room: usize) -> Self {
        let mut place = 0..json.len();
        let mut path = Vec::new();
        loop {
            let outer = &json[place.clone()];
            let inner = match brackets(outer) {
                Some(('{', _)) => parts(outer).max_by_key(|part| part.json.len()),
                Some(_) if parts(outer).nth(1).is_none() && cap.cost(outer) > room / 2 => parts(outer).next(),
                _ => None,
            };
            let Some(inner) = inner.filter(|part| part.json.starts_with(['[', '{', '"'])) else { break };
            let deeper = place.start + inner.place.start..place.start + inner.place.end;
            if cap.cost(&json[..deeper.start]) + cap.cost(&json[deeper.end..]) > room / 2 {
                break;
            }
            path.push(step(&inner, moved.get(&deeper.start).copied().unwrap_or(0)));
            place = deeper;
        }
        Self { before: &json[..place.start], after: &json[place.end..], json: &json[place], path, moved }
    }

    /// Writes the start of a part that is too long for any page, and says how to read it.
    fn put_start_of(&self, part: &Part, index: usize, cap: Cap, page: &mut String) -> String {
        let name = json!(cap.head(&part.name(), PATH_CHARS)).to_string();
        let quoted_name = if part.quoted_name.is_empty() { "" } else { &name };
        Part { quoted_name, json: "", place: 0..0 }.begin_in(page);
        page.push_str(&json!({"truncated": true, "head": cap.head(part.json, HEAD_CHARS)}).to_string());
        let index = self.moved.get(&(self.before.len() + part.place.start)).copied().unwrap_or(index);
        let path = [&self.path[..], &[step(part, index)]].concat();
        format!(
            " It is too long for a page, so only its start is here: read it with the path {} in fields.",
            quoted(&path, cap)
        )
    }
}

fn step(part: &Part, index: usize) -> String {
    if part.quoted_name.is_empty() { index.to_string() } else { part.name().into_owned() }
}

fn quoted(path: &[String], cap: Cap) -> String {
    json!(cap.head(&path.join("."), PATH_CHARS)).to_string()
}

/// A page's note costs at most this much.
pub(super) const NOTE_ROOM: usize = 2 * PATH_CHARS + 300;
const PATH_CHARS: usize = 150;
const HEAD_CHARS: usize = 400;
const BRACKETS: usize = 4;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;
    use crate::mcp::cap::Measure;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_pages_fit_and_add_up_to_the_list(items in prop::collection::vec("[a\"\\\\\n語,:\\]]{0,40}", 0..200)) {
            let cap = Cap::new(Measure::EscapedAndWeighed, 4000);
            let whole = json!({"total": items.len(), "data": {"items": items}}).to_string();
            let mut read = Vec::new();
            while read.len() < items.len() {
                let page = page(&whole, &MovedItems::new(), read.len(), cap, 1500);
                prop_assert!(cap.cost(&page.json) <= 1500);
                let page: Value = serde_json::from_str(&page.json).unwrap();
                prop_assert_eq!(&page["total"], items.len());
                read.extend(page["data"]["items"].as_array().unwrap().clone());
            }
            prop_assert_eq!(json!(read), json!(items));
        }
    }
}
