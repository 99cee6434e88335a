//! Narrows a call's result to its `fields`, and reads a kept result in pages.

use graft_actors::Ran;
use graft_proxy::off_runtime;

use super::call::{Outcome, ToolCall};
use crate::mcp::arguments::{Arguments, required};
use crate::mcp::fields::{Fields, Narrowed};
use crate::mcp::paging::{NOTE_ROOM, page};
use crate::mcp::results::{MISSING_CHARS, Output};

impl ToolCall<'_> {
    /// A result with many fields says how to get a smaller one.
    pub(super) fn whole(&self, ran: Ran) -> Output {
        let output = Output::from(ran);
        let is_wordy = self.cap.fits(&output.json) && output.json.matches("\":").nth(MANY_FIELDS).is_some();
        if is_wordy { output.and_note(SMALLER) } else { output }
    }

    /// A path that leads to nothing is named, and the whole result is kept, since a write cannot be made again.
    pub(super) async fn narrowed(&self, ran: Ran, fields: Option<Fields>) -> Output {
        let Some(fields) = fields else { return self.whole(ran) };
        let mut output = Output::from(ran);
        let whole = std::mem::take(&mut output.json);
        let asked = fields.paths().len();
        let (Narrowed { json, missing, .. }, whole) =
            off_runtime(whole.len(), move || (fields.keep_in(&whole), whole)).await;
        output.json = json;
        if missing.is_empty() {
            return output;
        }
        if missing.len() == asked && whole.len() <= SHORT_BYTES {
            output.json = whole;
            return output.and_note("The result has none of these `fields`, so it is given whole.");
        }
        let (shape, whole) = self.results().shape(whole).await;
        let kept = self.results().keep(whole).await;
        let again =
            kept.map(|id| format!(" read_result with the resultId {id} reads other fields without a new call."));
        output.and_note(&format!("{}{} Its shape: {shape}", self.results().lacks(&missing), again.unwrap_or_default()))
    }

    pub(super) async fn read_result(&self, arguments: &Arguments) -> Outcome {
        let id = required("resultId", arguments.parsed("resultId", "the resultId of an earlier result")?)?;
        let offset = arguments.parsed("offset", "a whole number, as the page before gives it")?.unwrap_or(0);
        let fields = Fields::read(arguments)?;
        let cap = self.cap;
        let read = move |whole: String| {
            let Narrowed { json, missing, moved } = match fields {
                Some(fields) => fields.keep_in(&whole),
                None => Narrowed { json: whole, ..Narrowed::default() },
            };
            (page(&json, &moved, offset, cap, cap.chars - NOTE_ROOM - 2 * MISSING_CHARS), missing)
        };
        let (page, missing) = self.caller.read_kept_result(id, read).await?;
        let output = Output { note: page.note, ..Output::of_json(page.json) };
        Ok(if missing.is_empty() { output } else { output.and_note(&self.results().lacks(&missing)) })
    }
}

const MANY_FIELDS: usize = 300;
const SHORT_BYTES: usize = 2000;
const SMALLER: &str = "To read less next time, give run_tool `fields`, or filter the result inside run_script.";
