//! Reads a query as one or more goals, each with a verb and the things that it is about.

use super::phrasal::joined;
use super::verbs::{Action, CREATE, GET, LIST, SEARCH, Verb};
use super::words::{Kind, Word, stem, without_container, words};

/// One thing that a query asks for, such as "add a label to an issue".
pub(super) struct Goal {
    pub verb: &'static Verb,
    /// The verb's own stem. It is absent if the goal has none, and then reading is only a guess.
    pub verb_stem: Option<String>,
    pub words: Vec<GoalWord>,
    /// Whether it is about several things, if it says.
    pub is_plural: Option<bool>,
    /// It says "my" or "I".
    pub is_personal: bool,
    pub is_question: bool,
}

#[derive(Clone)]
pub(super) struct GoalWord {
    pub stem: String,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// A verb that says more than its action does, such as "merge".
    Verb,
    /// The thing that is acted on: "label" in "add a red label to an issue".
    Head,
    /// A word before that: "red".
    Modifier,
    /// A word of a later phrase: "issue".
    Context,
    /// A word that a filter would answer more often than an operation would, such as "recent".
    Qualifier,
    /// A word that the goal only implies, as "who" does "user".
    Implied,
}

/// The goals of a query. There are none if it has no words.
pub(super) fn goals(query: &str, is_vendor: &dyn Fn(&str) -> bool) -> Vec<Goal> {
    let query = &query[..query.floor_char_boundary(MOST_BYTES)];
    let mut clauses: Vec<Vec<Word>> = Vec::new();
    for sentence in query.split([';', '\n']) {
        let first = clauses.len();
        for part in sentence.split(',').map(words) {
            // A comma or an "and" starts a goal only before a verb: "profit and loss" is one thing.
            for piece in part.split(|word| word.kind == Kind::And).filter(|piece| !piece.is_empty()) {
                match clauses[first..].last_mut() {
                    Some(clause) if !(starts_with_verb(piece) && has_verb(clause)) => clause.extend_from_slice(piece),
                    _ => clauses.push(piece.to_vec()),
                }
            }
        }
    }
    let mut goals: Vec<Goal> = clauses.iter().take(MOST_GOALS).map(|words| Goal::of(words, is_vendor)).collect();
    // In "list the issues and close them", and in "create and list issues", one goal takes its object from another.
    for at in 0..goals.len() {
        let head = |goal: &Goal| goal.words.iter().find(|word| word.role == Role::Head).cloned();
        if head(&goals[at]).is_none() {
            let borrowed = goals[..at].iter().find_map(head).or_else(|| goals[at..].iter().find_map(head));
            goals[at].words.extend(borrowed);
        }
    }
    for goal in goals.iter_mut().filter(|goal| goal.words.is_empty()) {
        goal.words.extend(goal.verb_stem.clone().map(|stem| GoalWord { stem, role: Role::Verb }));
    }
    goals.retain(|goal| !goal.words.is_empty());
    goals
}

fn starts_with_verb(words: &[Word]) -> bool {
    let first = words.iter().find(|word| word.kind != Kind::Filler);
    first.is_some_and(|word| word.kind == Kind::Question || (word.is_base_form && Verb::of(&word.stem).is_some()))
}

fn has_verb(words: &[Word]) -> bool {
    (0..words.len()).any(|at| starts_with_verb(&words[at..]))
}

impl Goal {
    fn of(all: &[Word], is_vendor: &dyn Fn(&str) -> bool) -> Self {
        let all = &*joined(&vendor_last(&all[..all.len().min(MOST_WORDS)], is_vendor));
        let opening = all.iter().take_while(|word| word.kind != Kind::Content);
        let is_how_to = all.first().is_some_and(|word| word.stem == "how")
            && all.get(1).is_some_and(|word| ["to", "do", "can"].contains(&word.stem.as_str()));
        let is_question = !is_how_to && opening.clone().any(|word| word.kind == Kind::Question);
        let verb_at = if is_question { None } else { verb_position(all) };
        let verb = verb_at.map_or(GET, |at| Verb::or_guessed(&all[at].stem));
        let mut goal = Self {
            verb,
            verb_stem: verb_at.map(|at| all[at].stem.clone()),
            words: Vec::new(),
            is_plural: None,
            is_personal: all.iter().enumerate().any(|(at, word)| {
                word.kind == Kind::Mine && (word.stem == "my" || verb_at.is_none_or(|verb_at| at > verb_at + 1))
            }),
            is_question,
        };
        if let Some(stem) = goal.verb_stem.clone().filter(|_| !verb.is_plain) {
            goal.words.push(GoalWord { stem, role: Role::Verb });
        }
        let rest: Vec<&Word> = all.iter().enumerate().filter(|(at, _)| Some(*at) != verb_at).map(|it| it.1).collect();
        let (rest, is_list) = without_container(&rest);
        let asks_who = is_question && all[0].stem == "who";
        let head = head_position(rest, is_vendor).filter(|_| !asks_who);
        for (at, word) in rest.iter().enumerate().filter(|(_, word)| word.kind == Kind::Content) {
            let is_owner = rest.get(at + 1).is_some_and(|next| next.stem == "s");
            let role = match head {
                Some(head) if at == head => Role::Head,
                _ if has(QUALIFIERS, &word.stem) || has(TIMES, &word.stem) => Role::Qualifier,
                Some(head) if at < head && !is_owner => Role::Modifier,
                _ => Role::Context,
            };
            if goal.words.iter().all(|known| known.stem != word.stem) {
                goal.words.push(GoalWord { stem: word.stem.clone(), role });
            }
        }
        // "New issue" asks to make one, and "new issues" to see them.
        if all[0].stem == "new" && verb_at.is_none() && head.is_some_and(|at| !rest[at].is_plural) {
            goal.verb = CREATE;
        }
        let counts = all.windows(2).any(|pair| pair[0].stem == "how" && pair[1].stem == "many");
        let is_several = verb.is(LIST) || verb.is(SEARCH) || is_list == Some(true) || counts;
        goal.is_plural = if is_several { Some(true) } else { head.map(|at| rest[at].is_plural) };
        if asks_who {
            // "Who am I" asks for one user, and any other "who" for some.
            goal.is_plural = Some(!goal.words.is_empty());
        }
        let says = |stems: &[&str]| all.iter().any(|word| stems.contains(&word.stem.as_str()));
        let implied = [
            (asks_who || says(&["someone", "somebody"]), "user"),
            (counts, "count"),
            (!goal.reads() && says(&["many", "several", "multipl", "once"]), "bulk"),
        ];
        for (_, stem) in implied.into_iter().filter(|(is_implied, _)| *is_implied) {
            let role = if goal.words.is_empty() { Role::Head } else { Role::Implied };
            goal.words.push(GoalWord { stem: stem.into(), role });
        }
        goal
    }

    /// Whether the goal is to read.
    pub fn reads(&self) -> bool {
        self.verb.action() == Action::Read
    }
}

/// The thing that a goal is about ends its first noun phrase, as "priority" does in "an issue's priority in a project".
fn head_position(words: &[&Word], is_vendor: &dyn Fn(&str) -> bool) -> Option<usize> {
    let is_noun = |at: &usize| words[*at].kind == Kind::Content && !is_vendor(&words[*at].stem);
    let start = (0..words.len()).find(is_noun).or_else(|| words.iter().position(|word| word.kind == Kind::Content))?;
    let length = words[start..].iter().take_while(|word| word.kind == Kind::Content || word.stem == "s").count();
    let end = start + length;
    let start = (start..end).rfind(|at| words[*at].stem == "s").map_or(start, |at| at + 1);
    let mut phrase = (start..end).filter(|at| words[*at].kind == Kind::Content);
    // A word after a plural or a participle after a noun, as in "tasks assigned to me", is not the thing itself.
    let plural = phrase.clone().find(|at| words[*at].is_plural && is_noun(at) && words[*at].stem != "detail");
    let is_thing = |at: &usize| is_noun(at) && words[*at].is_base_form && words[*at].stem != "detail";
    plural.or_else(|| phrase.clone().rfind(is_thing)).or_else(|| phrase.next_back())
}

/// Reads "github list issues" as "list issues in github".
fn vendor_last(all: &[Word], is_vendor: &dyn Fn(&str) -> bool) -> Vec<Word> {
    let is_name = |word: &&Word| word.kind == Kind::Content && is_vendor(&word.stem) && Verb::of(&word.stem).is_none();
    match all.iter().take_while(is_name).count() {
        0 => all.to_vec(),
        count => [&all[count..], &words("in"), &all[..count]].concat(),
    }
}

/// A goal starts with its verb. A plain verb may also come later, as in "issue list".
fn verb_position(words: &[Word]) -> Option<usize> {
    let is_plain = |word: &Word| Verb::of(&word.stem).is_some_and(|verb| verb.is_plain);
    let first = words.iter().position(|word| word.kind == Kind::Content)?;
    let word = &words[first];
    let before = first.checked_sub(1).map(|at| &words[at]);
    if before.is_some_and(|word| word.kind == Kind::Article || word.stem == "my") {
        return None;
    }
    let next = words.get(first + 1);
    let has_object = next.is_some_and(|next| {
        let is_time = next.stem == "this" && words.get(first + 2).is_some_and(|it| has(TIMES, &it.stem));
        (matches!(next.kind, Kind::Article | Kind::Mine) && !is_time) || has("with to into out", &next.stem)
    });
    if is_plain(word) || (word.is_base_form && has_object) {
        return Some(first);
    }
    let phrase = (first + 1..words.len()).take_while(|at| words[*at].kind == Kind::Content);
    let later = phrase.into_iter().find(|at| words[*at].is_base_form && is_plain(&words[*at]));
    // In "open issues" and "transfer fees" the first word only says which.
    let is_adjective = word.stem == "open" && words[first..].iter().take(3).any(|word| word.is_plural);
    let is_known = word.is_base_form && Verb::of(&word.stem).is_some() && !is_adjective && next.is_some();
    later.or(is_known.then_some(first))
}

fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word || stem(known) == word)
}

const TIMES: &str = "week month quarter year morning afternoon evening";
const QUALIFIERS: &str = "open recent recently latest last current currently active available unread unpaid overdue \
    pending today tonight tomorrow yesterday older old earlier later other custom main details info";
const MOST_BYTES: usize = 2000;
const MOST_GOALS: usize = 6;
const MOST_WORDS: usize = 32;
