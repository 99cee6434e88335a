//! What each sign of a match counts. They were fitted to the goals of `tests/fixtures/search-goals/fitted.json`.

// How strongly a word matches, by where the item has it.
pub(super) const TITLE: f32 = 1.0;
pub(super) const NAME: f32 = 1.0;
pub(super) const PATH: f32 = 0.85;
pub(super) const TAGS: f32 = 0.85;
pub(super) const DESCRIPTION: f32 = 0.6;
pub(super) const FIELDS: f32 = 0.33;
pub(super) const VENDOR: f32 = 1.5;
pub(super) const FURTHER_PLACES: f32 = 0.05;

// How like a word of the goal another word is.
pub(super) const SYNONYM: f32 = 0.7;
pub(super) const PHRASE: f32 = 0.8;
pub(super) const DERIVED: f32 = 0.8;
pub(super) const ROOT: f32 = 0.6;
pub(super) const LONGER: f32 = 0.4;

// What a word of the goal counts beside its head, by its role.
pub(super) const VERB: f32 = 0.75;
pub(super) const MODIFIER: f32 = 0.7;
pub(super) const CONTEXT: f32 = 1.0;
pub(super) const QUALIFIER: f32 = 0.72;
pub(super) const IMPLIED: f32 = 0.42;

/// What all of the goal's words count together.
pub(super) const WORDS: f32 = 5.0;
/// At 1 a long goal's words count no more in all than a short one's, and at 0 each adds in full.
pub(super) const LENGTH: f32 = 0.38;
/// This share of the items is taken to have every word, so that one very rare word does not outweigh the others.
pub(super) const RARITY_FLOOR: f32 = 0.02;

// The item's action and shape.
pub(super) const ACTION: f32 = 6.0;
pub(super) const GUESSED_ACTION: f32 = 4.0;
pub(super) const ONLY_READS: f32 = 1.5;
pub(super) const SAME_VERB: f32 = 1.1;
pub(super) const SAME_PLAIN_VERB: f32 = 0.6;
pub(super) const OTHER_VERB: f32 = 0.5;
pub(super) const SEARCH_FILTERS: f32 = 1.0;
pub(super) const LISTS: f32 = 1.5;
pub(super) const READS_ONE: f32 = 0.7;
pub(super) const CHANGES_SEVERAL: f32 = 0.8;
pub(super) const CHANGES_SEVERAL_AS_ASKED: f32 = 0.3;
pub(super) const PERSONAL: f32 = 1.4;
pub(super) const NOT_PERSONAL: f32 = 0.2;
pub(super) const DEPRECATED: f32 = 1.5;
pub(super) const PARAMETER: f32 = 0.19;
pub(super) const PERSONAL_PARAMETER: f32 = 0.4;

// How much of the item the goal asks for.
pub(super) const OBJECT_IS_HEAD: f32 = 0.6;
pub(super) const RESOURCE_IS_HEAD: f32 = 0.8;
pub(super) const PLAIN_FOR_NAMED: f32 = 1.0;
pub(super) const MAKES_PLACE: f32 = 1.6;
pub(super) const UPDATES_HOLDER: f32 = 1.0;
pub(super) const OBJECT_ASKED: f32 = 0.8;
pub(super) const TITLE_ASKED: f32 = 0.6;
pub(super) const NAME_ASKED: f32 = 0.6;
pub(super) const RESOURCE_ASKED: f32 = 0.65;
pub(super) const PATH_ASKED: f32 = 0.8;
pub(super) const MAKES_VERB: f32 = 1.0;
pub(super) const UNASKED_IN_PATH: f32 = 0.15;
pub(super) const UNUSUAL_IN_PATH: f32 = 0.5;
/// A word that this share of the paths have is half usual.
pub(super) const USUAL_SHARE: f32 = 0.1;
pub(super) const UNASKED_IN_NAME: f32 = 0.3;
