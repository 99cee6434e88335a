//! The part of a card that depends on the kind of ask.

use askama::Template;
use graft_storage::{Ask, AskId, Timestamp};

use crate::pages::PageError;
use crate::pages::ui::Html;

/// The content and the approving button that one kind of ask puts in the card's frame.
pub struct CardBody {
    /// This is inside the card's form. Its element ids must include the ask's id, because cards share a page.
    pub content: Html,
    /// The approving button's words.
    pub approve: &'static str,
    /// Where that button posts, if not to `/pending/<id>/answer`. Decline always posts there, without these fields.
    pub action: Option<String>,
    /// Marks the form with `data-popup`: its answer is a sign-in at the vendor.
    pub popup: bool,
    /// Why the form was not accepted.
    pub problem: Option<String>,
    /// The name of the input that the problem is about, or nothing.
    pub refused_field: String,
    /// Whether the card has its page to itself, so that it may take the focus.
    pub is_alone: bool,
    /// The note that came with a form that was not accepted.
    pub note: String,
    pub calls: Option<CardCalls>,
}

/// What the frame of a `run` card needs to know of its calls.
pub struct CardCalls {
    pub count: usize,
    /// These two times are those of the oldest call.
    pub asked_at: Timestamp,
    pub expires_at: Timestamp,
    /// The choices above an open card's buttons.
    pub choices: Html,
    /// For a settled card, the first of the tool's calls that are open, and how many they are.
    pub still_open: Option<(AskId, usize)>,
    pub is_destructive: bool,
    /// A call for each tool and connection on the card. Only a script's card has several.
    pub of_each_tool: Vec<Ask>,
}

impl CardBody {
    /// A body with a plain Approve.
    pub fn of(content: &impl Template) -> Result<Self, PageError> {
        Ok(Self {
            content: Html::of(content)?,
            approve: "Approve",
            action: None,
            popup: false,
            problem: None,
            refused_field: String::new(),
            is_alone: false,
            note: String::new(),
            calls: None,
        })
    }

    /// An ask for each tool and connection on the card of `ask`.
    pub fn subjects<'a>(&'a self, ask: &'a Ask) -> &'a [Ask] {
        self.calls.as_ref().map_or(std::slice::from_ref(ask), |calls| &calls.of_each_tool)
    }

    /// How many asks the card shows.
    pub fn ask_count(&self) -> usize {
        self.calls.as_ref().map_or(1, |calls| calls.count)
    }
}
