//! How well one item serves a goal.

use super::goal::{Goal, Role};
use super::index::Index;
use super::item::{Item, Term, term};
use super::verbs::Action;
use super::weights;

/// A goal with the stems that stand for each of its words.
pub(super) struct Scorer<'a> {
    goal: &'a Goal,
    verb: Option<Term>,
    /// Each such stem, with how like the word it is and the word's position. They are sorted.
    stems: Vec<(Term, f32, usize)>,
}

impl<'a> Scorer<'a> {
    pub fn new(goal: &'a Goal, alike: &[Vec<(String, f32)>]) -> Self {
        let each = alike.iter().enumerate();
        let mut stems: Vec<_> =
            each.flat_map(|(at, stems)| stems.iter().map(move |(stem, like)| (term(stem), *like, at))).collect();
        stems.sort_unstable_by_key(|(term, ..)| *term);
        Self { goal, verb: goal.verb_stem.as_deref().map(term), stems }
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
            // An operation that is named for something else, such as "Archive a card", is seldom what is wanted.
            score -= when(!verb.is_plain && self.likeness(word, |_| true) == 0.0, weights::OTHER_VERB);
        }
        score += match (goal.is_plural, item.is_plural, goal.reads()) {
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
        let any = |term: &Term| self.likeness(*term, |_| true);
        let unasked = |terms: &[Term]| terms.iter().map(|term| 1.0 - any(term)).sum::<f32>();
        let share = |terms: &[Term]| if terms.is_empty() { 0.5 } else { 1.0 - unasked(terms) / terms.len() as f32 };
        let head = |terms: &[Term]| {
            let Some(&last) = terms.last() else { return 0.0 };
            // "Comment on an issue" is served by "Create a comment", and "merge a request" by the path `/merge`.
            let as_verb = when(item.action != Action::Read, self.likeness(last, |role| role == Role::Verb));
            self.likeness(last, |role| matches!(role, Role::Head | Role::Implied)).max(as_verb)
        };
        let object = item.object();
        // A tool that was not imported has only a name where an operation has a path.
        let (path, resource) =
            if item.path.is_empty() { (&*item.name_words, &*item.name_words) } else { (&*item.path, item.resource()) };
        // In "add text to a page" the page is where it happens, and is not what is made or removed.
        let as_place = resource.last().map_or(0.0, |last| self.likeness(*last, |role| role == Role::Context));
        let is_misplaced =
            matches!(item.action, Action::Create | Action::Delete) && head(resource) + head(object) == 0.0;
        // In "change an issue's priority" the issue is what is updated.
        let is_holder = item.action == Action::Update && self.goal.verb.fit(Action::Update) == 1.0;
        let unusual = path.iter().map(|term| (1.0 - any(term)) * (1.0 - index.usualness(*term))).sum::<f32>();
        // A verb that became a noun, as "protect" does in "Create a protection", asks for one of those to be made.
        let as_noun = |terms: &[Term]| terms.last().map_or(0.0, |last| self.likeness(*last, |role| role == Role::Verb));
        let makes = item.action == Action::Create && self.goal.verb.fit(Action::Create) > 0.2;
        when(makes, weights::MAKES_VERB * as_noun(object).max(as_noun(resource)))
            - weights::UNUSUAL_IN_PATH * unusual.min(4.0)
            + when(is_holder, weights::UPDATES_HOLDER * as_place)
            - when(is_misplaced, weights::MAKES_PLACE * as_place)
            + weights::OBJECT_IS_HEAD * head(object)
            + weights::RESOURCE_IS_HEAD * head(resource)
            + weights::OBJECT_ASKED * share(object)
            + weights::TITLE_ASKED * share(&item.title)
            + weights::NAME_ASKED * share(&item.name_words)
            + weights::RESOURCE_ASKED * share(resource)
            + weights::PATH_ASKED * share(path)
            - weights::UNASKED_IN_PATH * unasked(path).min(4.0)
            - weights::UNASKED_IN_NAME * unasked(&item.name_words).min(4.0)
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
