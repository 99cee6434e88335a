//! Which words may stand for each other. These are facts of English and of software, and of no one vendor.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::words::stem;

/// The stems that mean much the same as this one. A phrase is known by its stems joined, as in `pullrequest`.
pub(super) fn synonyms(word_stem: &str) -> &'static [String] {
    static BY_STEM: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
        let mut by_stem: HashMap<String, Vec<String>> = HashMap::new();
        let stems = |words: &str| -> Vec<String> {
            words.split_whitespace().map(|phrase| phrase.split('_').map(stem).collect()).collect()
        };
        for line in SYNONYMS.lines().filter(|line| !line.starts_with('#')) {
            let (asked, offered) = line.split_once('>').unwrap_or((line, line));
            for word in stems(asked) {
                let others = stems(offered).into_iter().filter(|other| *other != word);
                by_stem.entry(word.clone()).or_default().extend(others);
            }
        }
        by_stem
    });
    BY_STEM.get(word_stem).map_or(&[], Vec::as_slice)
}

/// The stems that this one may be derived from or give rise to, as `invit` and `invitation` do. Many are no words.
pub(super) fn derivations(word_stem: &str) -> Vec<String> {
    let mut stems = Vec::new();
    for (verb_end, noun_end) in ENDINGS {
        for (from, to) in [(verb_end, noun_end), (noun_end, verb_end)] {
            let root = word_stem.strip_suffix(from).filter(|root| root.len() >= 3);
            stems.extend(root.map(|root| format!("{root}{to}")));
        }
    }
    stems
}

/// The endings of a stem and of the stem that is derived from it.
const ENDINGS: [(&str, &str); 17] = [
    ("", "ion"),
    ("", "ation"),
    ("", "ment"),
    ("", "ement"),
    ("", "er"),
    ("", "or"),
    ("", "e"),
    ("", "al"),
    ("", "ly"),
    ("", "abl"),
    ("", "anc"),
    ("", "lation"),
    ("b", "ption"),
    ("y", "ication"),
    ("v", "ution"),
    ("t", "sion"),
    ("l", "ility"),
];

const SYNONYMS: &str = include_str!("synonyms.txt");
