//! What an index keeps of one entry, beside the lists of who has each word.

use std::hash::{DefaultHasher, Hash, Hasher};

use graft_domain::{tool_key, wire_name};

use super::entry::Entry;
use super::verbs::{Action, LIST, SEARCH, Verb};
use super::words::{Kind, Word, without_container, words};

/// A stem, as a number.
pub(super) type Term = u32;

/// The stem's FNV-1a hash.
pub(super) fn term(stem: &str) -> Term {
    stem.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// The same number for every spelling of one tool's name.
pub(super) fn key(wire_name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    tool_key(wire_name).hash(&mut hasher);
    hasher.finish()
}

/// Where in an entry a word is.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Title,
    Name,
    Path,
    Tags,
    Description,
    Fields,
    Vendor,
}

pub(super) struct Item {
    pub name: Box<str>,
    /// Its vendor's position in the index.
    pub vendor: u32,
    /// Items with one wire name have the same key.
    pub key: u64,
    pub action: Action,
    /// The verb that it is named by.
    pub verb: Option<(Term, &'static Verb)>,
    /// Its title's words after the verb, or its name's if it has no title.
    pub title: Box<[Term]>,
    /// How many of those say what it acts on, as "issue comment" does in "Create an issue comment in a repository".
    pub object_words: u8,
    pub name_words: Box<[Term]>,
    /// The fixed words of its path.
    pub path: Box<[Term]>,
    /// How many of those, at the end, name its resource.
    pub resource_words: u8,
    /// How many parameters its path has.
    pub parameters: u8,
    /// It acts on several things at once.
    pub is_plural: bool,
    /// It is about the user whose credential it is.
    pub is_personal: bool,
    pub is_deprecated: bool,
}

impl Item {
    /// Reads an entry, and gives its words by their place too.
    pub fn of(vendor: (u32, &str), entry: &Entry) -> (Self, [(Place, Vec<Word>); 7]) {
        let summary = without_markup(&entry.summary);
        let title = words(summary.split(". ").next().unwrap_or_default());
        let name = words(&entry.name);
        let route = Route::of(&entry.path);
        let title_verb = title.iter().take(3).position(|word| word.kind == Kind::Content);
        let title_verb = title_verb.filter(|at| Verb::of(&title[*at].stem).is_some() && !title[*at].is_participle());
        let name_verb = verb_in_name(&name);
        let verb = title_verb.map(|at| &title[at]).or(name_verb.map(|at| &name[at]));
        let verb = verb.and_then(|word| Some((term(&word.stem), Verb::of(&word.stem)?)));
        // A long summary without a verb is a remark, and the name says more.
        let phrase: Vec<&Word> = match title.is_empty()
            || (title_verb.is_none() && name_verb.is_some() && title.len() > 8)
        {
            true => name.iter().enumerate().filter(|(at, _)| Some(*at) != name_verb).map(|(_, word)| word).collect(),
            false => title[title_verb.map_or(0, |at| at + 1)..].iter().collect(),
        };
        let (phrase, is_list) = without_container(&phrase);
        let object = phrase.iter().copied().skip_while(|word| word.kind != Kind::Content);
        let object = object.take_while(|word| word.kind != Kind::Link).filter(|word| word.kind == Kind::Content);
        let object: Vec<&Word> = object.collect();
        let action = action(&entry.method, verb.map(|(_, verb)| verb), title_verb.is_some(), &route);
        let lists = |word: &Word| Verb::of(&word.stem).is_some_and(|verb| verb.is(LIST) || verb.is(SEARCH));
        let says = |stems: &[&str]| title.iter().take(4).chain(&name).any(|word| stems.contains(&word.stem.as_str()));
        let is_plural = is_list == Some(true)
            || title_verb.is_some_and(|at| lists(&title[at]))
            || name_verb.is_some_and(|at| lists(&name[at]))
            || says(&PLURALS)
            || (!route.ends_in_parameter && object.last().is_some_and(|word| word.is_plural))
            || (action == Action::Read && is_list.is_none() && route.ends_in_plural());
        let item = Self {
            name: entry.name.as_str().into(),
            vendor: vendor.0,
            key: key(&wire_name(vendor.1, &entry.name)),
            action,
            verb,
            title: nouns(phrase.iter().copied(), false),
            object_words: small(nouns(object.into_iter(), false).len()),
            name_words: nouns(name.iter(), true),
            path: nouns(route.words.iter(), true),
            resource_words: small(nouns(route.words[route.resource_start..].iter(), true).len()),
            parameters: small(route.parameters),
            is_plural,
            is_personal: is_personal(&title) || is_personal(&name) || is_personal(&route.words) || route.is_own,
            is_deprecated: entry.deprecated || title.iter().any(|word| word.stem == "deprecat"),
        };
        let places = [
            (Place::Title, title),
            (Place::Name, name),
            (Place::Path, route.words),
            (Place::Tags, words(&entry.tags)),
            (Place::Description, words(&format!("{summary}. {}", without_markup(&entry.description)))),
            (Place::Fields, words(&entry.fields)),
            (Place::Vendor, words(vendor.1)),
        ];
        (item, places)
    }

    pub fn object(&self) -> &[Term] {
        &self.title[..self.title.len().min(self.object_words.into())]
    }

    pub fn resource(&self) -> &[Term] {
        &self.path[self.path.len().saturating_sub(self.resource_words.into())..]
    }
}

/// The shape of a path.
#[derive(Default)]
struct Route {
    words: Vec<Word>,
    /// Where the words of its last fixed segment start. A segment that is only "get" or "create" does not count.
    resource_start: usize,
    parameters: usize,
    ends_in_parameter: bool,
    /// It starts with `/user`, which by custom is the caller.
    is_own: bool,
}

impl Route {
    fn of(path: &str) -> Self {
        let mut route = Self::default();
        for segment in path.split('?').next().unwrap_or_default().split('/').filter(|segment| !segment.is_empty()) {
            let fixed: Vec<&str> = segment.split('{').filter_map(|part| part.rsplit('}').next()).collect();
            let mut own = words(&fixed.join(" "));
            own.retain(|word| !is_path_noise(&word.stem));
            route.is_own |= route.words.is_empty() && segment == "user" && !path.contains("user/{");
            route.parameters += fixed.len() - 1;
            route.ends_in_parameter = own.is_empty() && fixed.len() > 1;
            if !nouns(own.iter(), true).is_empty() {
                route.resource_start = route.words.len();
            }
            route.words.append(&mut own);
        }
        route
    }

    fn ends_in_plural(&self) -> bool {
        !self.ends_in_parameter && self.words[self.resource_start..].iter().any(|word| word.is_plural)
    }
}

fn is_path_noise(stem: &str) -> bool {
    let number = stem.strip_prefix('v').unwrap_or(stem);
    matches!(stem, "api" | "rest" | "json") || number.starts_with(|first: char| first.is_ascii_digit())
}

/// Names come as `createIssue`, `issueCreate` and `issueCreateComment`, so a plain verb counts wherever it stands.
fn verb_in_name(name: &[Word]) -> Option<usize> {
    let verb = |word: &Word| Verb::of(&word.stem).filter(|_| !word.is_plural);
    name.iter()
        .position(|word| verb(word).is_some_and(|verb| verb.is_plain))
        .or_else(|| [0, name.len().saturating_sub(1), 1].into_iter().find(|at| name.get(*at).and_then(verb).is_some()))
}

fn action(method: &str, verb: Option<&Verb>, is_titled: bool, route: &Route) -> Action {
    match (method, verb.map(Verb::action)) {
        // Some APIs change things by GET.
        ("GET", Some(action)) if is_titled && action != Action::Other => action,
        ("GET" | "HEAD" | "QUERY", _) => Action::Read,
        ("DELETE", _) => Action::Delete,
        (_, Some(Action::Other)) if matches!(method, "PUT" | "PATCH") && route.ends_in_parameter => Action::Update,
        (_, Some(action)) => action,
        ("PUT" | "PATCH", None) => Action::Update,
        ("POST", None) if route.ends_in_parameter => Action::Update,
        ("POST", None) if !is_titled && route.words.last().is_some_and(|word| word.is_plural) => Action::Create,
        _ => Action::Other,
    }
}

fn is_personal(words: &[Word]) -> bool {
    words.iter().any(|word| word.kind == Kind::Mine || word.stem == "authenticat")
        || words.windows(2).any(|pair| pair[0].stem == "current" && pair[1].stem == "user")
}

/// The distinct words that say what a text is about. In a name or a path a plain verb may stand anywhere.
fn nouns<'a>(words: impl Iterator<Item = &'a Word>, without_verbs: bool) -> Box<[Term]> {
    let is_verb =
        |word: &Word| !word.is_plural && (word.stem == "post" || Verb::of(&word.stem).is_some_and(|it| it.is_plain));
    let most = if without_verbs { MOST_NAME_WORDS } else { MOST_TITLE_WORDS };
    let mut terms = Vec::new();
    for word in words.filter(|word| word.kind == Kind::Content && !(without_verbs && is_verb(word))) {
        if terms.len() < most && !terms.contains(&term(&word.stem)) {
            terms.push(term(&word.stem));
        }
    }
    terms.into()
}

/// Drops HTML tags, which some documents have in their prose.
fn without_markup(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(MOST_BYTES)];
    let parts = text.split('<').enumerate();
    parts
        .map(|(at, part)| part.split_once('>').filter(|_| at > 0).map_or(part, |(_, text)| text))
        .collect::<Vec<_>>()
        .join(" ")
}

fn small(count: usize) -> u8 {
    u8::try_from(count).unwrap_or(u8::MAX)
}

const PLURALS: [&str; 5] = ["bulk", "multipl", "several", "many", "all"];
const MOST_NAME_WORDS: usize = 16;
const MOST_TITLE_WORDS: usize = 6;
const MOST_BYTES: usize = 4000;
