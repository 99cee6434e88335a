//! One line of a source listing or of a diff.

use crate::pages::ui::Html;

pub(super) enum SourceLine {
    Kept(usize, Html),
    Added(usize, Html),
    Removed(usize, Html),
    Gap,
}

impl SourceLine {
    /// Estimates how many rows the line wraps to, so that one very long line cannot fill a card.
    pub fn rows(&self) -> usize {
        match self {
            Self::Kept(_, code) | Self::Added(_, code) | Self::Removed(_, code) => 1 + code.len() / 400,
            Self::Gap => 1,
        }
    }
}
