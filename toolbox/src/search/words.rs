//! Turns text into the terms that a search compares.

use std::collections::HashMap;
use std::sync::LazyLock;

/// The stems of the words in `text`, without common words such as "the".
pub(crate) fn terms(text: &str) -> Vec<String> {
    split_words(text).iter().filter(|word| !is_stop_word(word)).map(|word| stem(word)).collect()
}

/// One word of a goal or of an entry.
#[derive(Clone)]
pub(super) struct Word {
    /// A word of any kind but [`Kind::Content`] stays as it is written, in lower case.
    pub stem: String,
    pub kind: Kind,
    pub is_plural: bool,
    /// It has no ending such as -s, -ed or -ing.
    pub is_base_form: bool,
}

impl Word {
    pub fn is_participle(&self) -> bool {
        !self.is_plural && !self.is_base_form
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// It says what the text is about.
    Content,
    /// It starts a noun phrase, as "the" does, or stands for one.
    Article,
    /// It ends a noun phrase, as "of" does.
    Link,
    And,
    /// It names the speaker.
    Mine,
    Question,
    Filler,
}

/// The words of prose or of an identifier.
pub(super) fn words(text: &str) -> Vec<Word> {
    let word = |word: String| {
        let kind = kind(&word);
        let is_plural =
            word.len() > 3 && word.ends_with('s') && !["ss", "us", "is"].iter().any(|end| word.ends_with(end));
        let is_plural = is_plural || matches!(word.as_str(), "people" | "children" | "everyone");
        let stem = if kind == Kind::Content { stem(&word) } else { word.clone() };
        let is_participle = ["ed", "ing"].iter().any(|end| word.ends_with(end) && !stem.ends_with(end));
        Word { stem, kind, is_plural, is_base_form: !is_plural && !is_participle }
    };
    split_words(text).into_iter().map(word).collect()
}

/// Drops the words before the thing itself in "a list of issues" and "the details of an issue". If there are any, it
/// says whether they mean several things.
pub(super) fn without_container<'a, 'b>(phrase: &'a [&'b Word]) -> (&'a [&'b Word], Option<bool>) {
    let Some(link) = phrase.iter().take(5).position(|word| word.kind == Kind::Link) else { return (phrase, None) };
    match link.checked_sub(1).map(|at| phrase[at].stem.as_str()) {
        Some("list" | "collection" | "array") if phrase[link].stem == "of" => (&phrase[link + 1..], Some(true)),
        Some("detail" | "info") if link <= 2 => (&phrase[link + 1..], Some(false)),
        _ => (phrase, None),
    }
}

fn kind(word: &str) -> Kind {
    static KINDS: LazyLock<HashMap<&str, Kind>> = LazyLock::new(|| {
        let kinds = SMALL_WORDS.iter();
        kinds.flat_map(|(kind, words)| words.split_whitespace().map(|word| (word, *kind))).collect()
    });
    KINDS.get(word).copied().unwrap_or(Kind::Content)
}

const SMALL_WORDS: [(Kind, &str); 6] = [
    (
        Kind::Article,
        "a an the this these those all any some every each one another new our your their his her its it them someone \
         somebody something anything everything existing specific specified given single particular individual many several",
    ),
    (
        Kind::Link,
        "of for to in on with from by at into onto as or that about via using within under over between inside through \
         so if whether against per across off out since",
    ),
    (Kind::And, "and then"),
    (Kind::Mine, "my me i mine myself self"),
    (Kind::Question, "what which who whom whose when where why how is are was were am does did has have"),
    (
        Kind::Filler,
        "s t please want need would could should can will do we us you be been being there just also now tool tools up \
         much not no id ids more two right once back",
    ),
];

/// The lower-case words of prose or of an identifier such as `repoGetHTTPKey`.
pub(crate) fn split_words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let mut start = 0;
        let mut previous = ' ';
        for (at, c) in run.char_indices() {
            if c.is_uppercase() && at > 0 {
                let rest = &run[at + c.len_utf8()..];
                let begins_word = rest.starts_with(char::is_lowercase) && rest != "s";
                if !previous.is_uppercase() || begins_word {
                    words.push(run[start..at].to_lowercase());
                    start = at;
                }
            }
            previous = c;
        }
        words.push(run[start..].to_lowercase());
    }
    words
}

/// Cuts English endings, so that `issues` matches `issue` and `creating` matches `create`.
pub(super) fn stem(word: &str) -> String {
    let word = match word {
        // These would share a stem with an unrelated word.
        "setting" | "settings" => return "setting".into(),
        "state" | "states" => return "state".into(),
        "news" => return "news".into(),
        "people" => "person",
        "children" => "child",
        "indices" => "index",
        "sent" => "send",
        "paid" => "pay",
        "made" => "make",
        "spent" => "spend",
        _ => word,
    };
    let with_y = word.strip_suffix("ies").or_else(|| word.strip_suffix("ied")).filter(|start| start.len() > 1);
    if let Some(start) = with_y {
        return short_form(format!("{start}y"));
    }
    let mut stem = word;
    // The last two endings give `status` and `statuses` one stem, and likewise `address` and `addresses`.
    for ending in ["s", "ing", "ed", "e", "s", "s"] {
        stem = stem.strip_suffix(ending).filter(|start| start.len() > 2).unwrap_or(stem);
    }
    // A last letter is doubled in `pinned`, and `movies` must meet `movie`.
    match stem.as_bytes() {
        [_, _, .., a, b] if a == b && b.is_ascii_alphabetic() && !b"aeiou".contains(b) => stem[..stem.len() - 1].into(),
        [.., b'i'] if word.ends_with("ie") => format!("{}y", &stem[..stem.len() - 1]),
        _ => short_form(stem.into()),
    }
}

fn short_form(stem: String) -> String {
    match stem.as_str() {
        "repository" => "repo".into(),
        "organization" | "organisation" => "org".into(),
        "information" => "info".into(),
        "application" => "app".into(),
        "configuration" => "config".into(),
        "favourit" => "favorit".into(),
        _ => stem,
    }
}

pub(super) fn is_stop_word(word: &str) -> bool {
    matches!(word, "a" | "an" | "the" | "of" | "for" | "to" | "in" | "on" | "and" | "or" | "with" | "from" | "s")
        || matches!(word, "by" | "is" | "it" | "its" | "that" | "this" | "as" | "at" | "given")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forms_of_a_word_share_one_stem() {
        for forms in [
            "create creates creating created",
            "status statuses",
            "address addresses",
            "repo repositories",
            "pin pins pinned",
            "movie movies",
            "copy copies copied",
        ] {
            let stems = terms(forms);
            assert!(stems.iter().all(|stem| *stem == stems[0]), "{stems:?}");
        }
    }
}
