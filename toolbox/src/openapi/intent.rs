//! What an operation's words say that it does, where that is not what its method says.

use graft_domain::Effect;
use graft_domain::graphql::names_a_delete;

use super::{MUTATION, Operation, QUERY};
use crate::search::split_words;

/// The words of an operation, in lower case.
struct Words {
    /// The first sentence of its summary, from the verb on.
    title: Vec<String>,
    id: Vec<String>,
    /// All of its path's fixed words.
    path: Vec<String>,
    /// The words of its path's last segment, and of the one before, as far as they come after every parameter.
    last: Vec<String>,
    before_last: Vec<String>,
}

impl Operation {
    /// The effect that its words give it, if that is graver than its method's.
    pub fn stated_effect(&self) -> Option<Effect> {
        let stated = match Effect::of_method(self.method) {
            _ if self.method == QUERY => None,
            _ if self.method == MUTATION => self.path.split('.').any(names_a_delete).then_some(Effect::Destructive),
            Effect::Read => Words::of(self).effect_of_get(),
            Effect::Write => Words::of(self).destroys().then_some(Effect::Destructive),
            Effect::Destructive => None,
        };
        stated.filter(|_| self.method != "OPTIONS")
    }

    /// Whether it is a POST whose words say that it only reads. The words are the vendor's or an agent's, so this is
    /// only ever a suggestion to the owner.
    pub fn seems_to_read(&self) -> bool {
        self.method == "POST" && Words::of(self).reads()
    }
}

impl Words {
    fn of(operation: &Operation) -> Self {
        let path = operation.path.split('?').next().unwrap_or_default();
        let path = path.strip_suffix(".json").unwrap_or(path);
        let fixed = |segment: &str| -> Vec<String> {
            segment.split('{').flat_map(|part| split_words(part.rsplit('}').next().unwrap_or_default())).collect()
        };
        let mut segments = path.rsplit('/').filter(|segment| !segment.is_empty());
        let last = segments.next().map(fixed).unwrap_or_default();
        let before_last = segments.next().filter(|_| !last.is_empty()).map(fixed).unwrap_or_default();
        let id = operation.node.get("operationId").text().filter(|id| id.len() <= 300).unwrap_or_default();
        let mut id = split_words(id);
        id.retain(|word| !is_one_of(word, FILLERS));
        Self { title: title(&operation.summary()), id, path: fixed(path), last, before_last }
    }

    fn effect_of_get(&self) -> Option<Effect> {
        // An id that is only the method and the path says nothing, but one that someone chose does.
        let is_named_as_read =
            is_verb(self.id.first(), READS) && self.id.iter().skip(1).any(|word| !self.path.contains(word));
        let ends = [self.last.first(), self.last.last()];
        let lists = self.id.iter().any(|word| word == "list" && !self.path.contains(word));
        if is_verb(self.title.first(), READS) || is_verb(self.title.first(), "check") {
            None
        } else if is_verb(self.title.first(), DESTROYS) {
            Some(Effect::Destructive)
        } else if is_named_as_read || (lists && self.title.is_empty()) || is_verb(self.last.last(), READS) {
            None
        } else if self.id.first().into_iter().chain(ends.into_iter().flatten()).any(|word| is_one_of(word, DELETES)) {
            Some(Effect::Destructive)
        } else {
            let changes = is_verb(self.title.first(), CHANGES)
                || is_verb(self.title.first(), CHANGES_AS_A_VERB)
                || self.id.first().into_iter().chain(ends.into_iter().flatten()).any(|word| is_one_of(word, CHANGES));
            changes.then_some(Effect::Write)
        }
    }

    fn destroys(&self) -> bool {
        if is_verb(self.title.first(), DESTROYS) || is_verb(self.id.first(), DESTROYS) {
            return true;
        }
        let verbs = [self.title.first(), self.id.first(), self.last.first()];
        if self.says_read() || verbs.into_iter().any(|verb| is_verb(verb, UNDOES)) {
            return false;
        }
        self.last.iter().any(|word| is_one_of(word, DESTROYS) || is_one_of(word, DESTRUCTIONS))
            || (self.before_last.first().is_some_and(|word| is_one_of(word, DELETES) || word == "deletion"))
            || (self.before_last == ["refund"] && self.last == ["create"])
            || self.id.iter().any(|word| is_one_of(word, DELETES))
            || self.title_also_says(DELETES)
            || (is_verb(self.title.first(), "create issue initiate make request")
                && self.title.iter().skip(1).find(|word| !is_one_of(word, "a an new")).is_some_and(|it| it == "refund"))
    }

    fn reads(&self) -> bool {
        let is_changing = |verb| [CHANGES, CHANGES_AS_A_VERB, DESTROYS].iter().any(|verbs| is_verb(verb, verbs));
        // "Get a token" makes one.
        let signs_in = self.last.last().is_some_and(|word| is_one_of(word, "token auth login session callback"));
        (self.last == ["graphql"] || (self.says_read() && !is_changing(self.title.first())))
            && !self.id.first().is_some_and(|word| is_one_of(word, CHANGES))
            && ![CHANGES, DESTROYS].iter().any(|verbs| self.title_also_says(verbs))
            && !signs_in
            && !self.destroys()
    }

    fn says_read(&self) -> bool {
        is_verb(self.title.first(), READS)
            || self.id.first().is_some_and(|word| is_one_of(word, READS))
            || self.last.last().is_some_and(|word| is_one_of(word, "get list search query lookup"))
    }

    /// As in "Creates or deletes an invoice".
    fn title_also_says(&self, verbs: &str) -> bool {
        self.title.windows(2).any(|pair| is_one_of(&pair[0], "and or") && is_verb(pair.last(), verbs))
    }
}

/// The words of a summary's first sentence that says anything, from its verb on.
fn title(summary: &str) -> Vec<String> {
    let text: Vec<_> = summary.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text)).collect();
    let text = text.concat();
    let sentences = text.split(". ").map(|sentence| {
        let mut words = split_words(sentence);
        // As in "Allows an app to request scopes".
        if is_verb(words.first(), "allow enable attempt use used request")
            && let Some(to) = words.iter().take(5).position(|word| word == "to")
            && (to == 1 || is_verb(words.first(), "allow enable"))
        {
            words.drain(..=to);
        }
        words.into_iter().skip_while(|word| is_one_of(word, FILLERS)).collect::<Vec<_>>()
    });
    let mut sentences = sentences.filter(|words| !words.is_empty() && words[0] != "currently");
    sentences.next().unwrap_or_default()
}

fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Whether the word is one of the verbs, as in "Delete" or "Deletes".
fn is_verb(word: Option<&String>, verbs: &str) -> bool {
    let Some(word) = word else { return false };
    let with_y = word.strip_suffix("ies").map(|stem| format!("{stem}y"));
    let forms = [Some(word.as_str()), word.strip_suffix('s'), word.strip_suffix("es"), with_y.as_deref()];
    forms.into_iter().flatten().any(|form| is_one_of(form, verbs))
}

const FILLERS: &str = "bulk deprecated beta immediately permanently asynchronously manually this endpoint will";
const READS: &str = "get list search retrieve fetch query find lookup count read return preview describe show view";
/// These are verbs wherever they stand.
const DELETES: &str = "delete remove destroy purge erase wipe cancel revoke uninstall terminate";
/// Some of these are nouns too, so they count only in a verb's place.
const DESTROYS: &str = "delete remove destroy purge erase wipe cancel revoke uninstall terminate refund void trash \
    truncate redact clear discard drop";
const DESTRUCTIONS: &str = "refunds reverse reversal reversals cancellation cancellations deletion deletions";
const UNDOES: &str = "restore undo undelete untrash recover";
/// These are verbs also at the end of a path or the start of an id.
const CHANGES: &str = "create add update edit modify send publish unpublish enable disable activate deactivate approve \
    reject accept decline subscribe unsubscribe rename reset restart reboot shutdown logout toggle mute unmute submit \
    execute regenerate rotate unlock unarchive assign unassign set";
/// These say that something changes only as the first word of a summary.
const CHANGES_AS_A_VERB: &str = "open close start stop push post share exchange request trigger indicate mark move copy \
    upload invite join leave run refresh initiate change save archive pause resume apply turn register write insert";
