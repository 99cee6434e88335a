//! An open ask as a channel gets it.

use std::sync::Arc;

use graft_actors::WaitingCall;
use graft_domain::Ask;

use crate::wording;

/// An open ask, ready to show.
#[derive(Clone)]
#[non_exhaustive]
pub struct Offer {
    pub ask: Arc<Ask>,
    /// This is the ask's page in the console. It needs the owner's sign-in, so it is no secret.
    pub url: String,
    /// This is the waiting call, if the adapter uses [`Offers::EachCall`].
    pub call: Option<WaitingCall>,
}

impl Offer {
    /// All that a person needs in order to answer: plain text of under 800 characters.
    pub fn text(&self) -> String {
        wording::card(&self.ask)
    }

    /// Whether a channel can answer it. If not, show the `url` and no buttons.
    pub fn answerable(&self) -> bool {
        self.ask.question.is_answerable_by_channel()
    }
}
