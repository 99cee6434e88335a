//! How well one item serves a goal.

use super::goal::{Goal, Role};
use super::index::Index;
use super::item::{Item, Term, term};
use super::verbs::{Action, SEARCH};
use super::weights;

/// A goal with the stems that stand for each of its words.
pub(super) struct Scorer<'a> {
    goal: &'a Goal,
    verb: Option<Term>,
    reads: bool,
    /// It reads, and says which things it wants.
    is_filtered: bool,
    /// Each such stem, with how like the word it is and the word's position. They are sorted.
    stems: Vec<(Term, f32, usize)>,
}

impl<'a> Scorer<'a> {
    pub fn new(goal: &'a Goal, alike: &[Vec<(String, f32)>]) -> Self {
        let each = alike.iter().enumerate();
        let mut stems: Vec<_> =
            each.flat_map(|(at, stems)| stems.iter().map(move |(stem, like)| (term(stem), *like, at))).collect();
        stems.sort_unstable_by_key(|(term, ..)| *term);
        let reads = goal.reads();
        let is_filtered = reads && (goal.is_personal || goal.words.iter().any(|word| word.role == Role::Qualifier));
        Self { goal, verb: goal.verb_stem.as_deref().map(term), reads, is_filtered, stems }
    }

    /// What an item's action and shape add to the score of its words. This is quick enough for every item.
    pub fn rough(&self, item: &Item) -> f32 {
        let goal = self.goal;
        let is_stated = goal.verb_stem.is_some() || goal.is_question;
        let mut score = goal.verb.fit(item.action) * if is_stated { weights::ACTION } else { weights::GUESSED_ACTION };
        score -= when(item.action == Action::Read && goal.verb.fit(Action::Read) == 0.0, weights::ONLY_READS);
        if let Some((word, verb)) = item.verb {
            score += when(
                Some(word) == self.verb,
                if verb.is_plain { weights::SAME_PLAIN_VERB } else { weights::SAME_VERB },
            );
            // A search can list things too, above all when the goal says which.
            score += when(verb.is(SEARCH) && self.is_filtered, weights::SEARCH_FILTERS);
            // An operation that is named for something else, such as "Archive a card", is seldom what is wanted.
            score -= when(!verb.is_plain && self.likeness(word, |_| true) == 0.0, weights::OTHER_VERB);
        }
        score += match (goal.is_plural, item.is_plural, self.reads) {
            (Some(true), true, true) => weights::LISTS,
            (Some(false), false, true) => weights::READS_ONE,
            (Some(false), true, false) => -weights::CHANGES_SEVERAL,
            (Some(true), true, false) => weights::CHANGES_SEVERAL_AS_ASKED,
            _ => 0.0,
        };
        score += when(item.is_personal, if goal.is_personal { weights::PERSONAL } else { -weights::NOT_PERSONAL });
        score
            - when(item.is_deprecated, weights::DEPRECATED)
            - f32::from(item.parameters)
                * if goal.is_personal { weights::PERSONAL_PARAMETER } else { weights::PARAMETER }
    }

    /// What it adds that the item is about the goal's things, and about nothing else.
    pub fn fine(&self, item: &Item, index: &Index) -> f32 {
        // A tool that was not imported has only a name where an operation has a path.
        let (path, resource) =
            if item.path.is_empty() { (&*item.name_words, &*item.name_words) } else { (&*item.path, item.resource()) };
        let unusual: f32 = path.iter().map(|term| self.unasked(&[*term]) * (1.0 - index.usualness(*term))).sum();
        self.object_fit(item, resource)
            + weights::OBJECT_ASKED * self.asked_share(item.object())
            + weights::TITLE_ASKED * self.asked_share(&item.title)
            + weights::NAME_ASKED * self.asked_share(&item.name_words)
            + weights::RESOURCE_ASKED * self.asked_share(resource)
            + weights::PATH_ASKED * self.asked_share(path)
            - weights::UNASKED_IN_PATH * self.unasked(path).min(MOST_UNASKED)
            - weights::UNUSUAL_IN_PATH * unusual.min(MOST_UNASKED)
            - weights::UNASKED_IN_NAME * self.unasked(&item.name_words).min(MOST_UNASKED)
    }

    /// What it adds that the thing which the item acts on has the right role in the goal.
    fn object_fit(&self, item: &Item, resource: &[Term]) -> f32 {
        let fit = |action| self.goal.verb.fit(action);
        let ends_in = |terms: &[Term], roles: &[Role]| {
            terms.last().map_or(0.0, |last| self.likeness(*last, |role| roles.contains(&role)))
        };
        // The goal's verb may be an operation's noun, as in "comment on an issue" and "Create a comment".
        let heads: &[Role] = match item.action {
            Action::Read => &[Role::Head, Role::Implied],
            _ => &[Role::Head, Role::Implied, Role::Verb],
        };
        let object_is_head = ends_in(item.object(), heads);
        let resource_is_head = ends_in(resource, heads);
        let mut score = weights::OBJECT_IS_HEAD * object_is_head + weights::RESOURCE_IS_HEAD * resource_is_head;
        if item.action == Action::Create && fit(Action::Create) > 0.2 {
            score += weights::MAKES_VERB * ends_in(item.object(), &[Role::Verb]).max(ends_in(resource, &[Role::Verb]));
        }
        // "Rename a project" and "file a bug" are served by the plain update and the plain create.
        if fit(item.action) == 1.0 && self.goal.verb.action() == Action::Other && self.unasked(resource) < 0.5 {
            score += weights::PLAIN_FOR_NAMED * ends_in(resource, &[Role::Head]);
        }
        let is_place = ends_in(resource, &[Role::Context]);
        match item.action {
            // In "add text to a page" the page is where it happens, and is not what is made or removed.
            Action::Create | Action::Delete if object_is_head + resource_is_head == 0.0 => {
                score - weights::MAKES_PLACE * is_place
            }
            // In "change an issue's priority" the issue is what is updated.
            Action::Update if fit(Action::Update) == 1.0 => score + weights::UPDATES_HOLDER * is_place,
            _ => score,
        }
    }

    /// How many of these words the goal does not have. One that it nearly has counts in part.
    fn unasked(&self, terms: &[Term]) -> f32 {
        terms.iter().map(|term| 1.0 - self.likeness(*term, |_| true)).sum()
    }

    fn asked_share(&self, terms: &[Term]) -> f32 {
        if terms.is_empty() { 0.5 } else { 1.0 - self.unasked(terms) / terms.len() as f32 }
    }

    /// How like the stem is to the likest of the goal's words in these roles, from 0 to 1.
    fn likeness(&self, stem: Term, has_role: impl Fn(Role) -> bool) -> f32 {
        let same = self.stems[self.stems.partition_point(|(own, ..)| *own < stem)..].iter();
        let same = same.take_while(|(own, ..)| *own == stem).filter(|(.., at)| has_role(self.goal.words[*at].role));
        same.map(|(_, like, _)| *like).fold(0.0, f32::max)
    }
}

fn when(condition: bool, score: f32) -> f32 {
    if condition { score } else { 0.0 }
}

const MOST_UNASKED: f32 = 4.0;
