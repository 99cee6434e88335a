//! English verbs whose meaning depends on a later word, as in "take a label off an issue".

use super::words::{Word, words};

/// Puts one verb in the place of such a pair, if the words start with one.
pub(super) fn joined(all: &[Word]) -> Vec<Word> {
    let mut all = all.to_vec();
    let pair = |(verbs, particles, meaning, reach): &(&str, &str, &'static str, usize)| {
        let verb = all.iter().take(4).position(|word| words(verbs).iter().any(|verb| verb.stem == word.stem))?;
        let is_particle = |word: &Word| words(particles).iter().any(|particle| particle.stem == word.stem);
        let particle = verb + 1 + all[verb + 1..].iter().take(*reach).position(is_particle)?;
        Some((verb, particle, *meaning))
    };
    if let Some((verb, particle, meaning)) = PAIRS.iter().find_map(pair) {
        // A particle after the object still ends its phrase.
        if particle == verb + 1 {
            all.remove(particle);
        } else {
            all.splice(particle..=particle, words("from"));
        }
        all.splice(verb..=verb, words(meaning));
    }
    all
}

/// The verbs, their particles, what they mean together, and how many words after the verb the particle may come.
const PAIRS: [(&str, &str, &str, usize); 22] = [
    ("set spin", "up", "create", 1),
    ("back", "up", "backup", 1),
    ("look", "up", "lookup", 1),
    ("look", "for", "search", 1),
    ("pull bring", "up", "show", 1),
    ("find", "out", "show", 1),
    ("hang", "up", "end", 1),
    ("check tick cross", "off", "complete", 4),
    ("turn switch", "on", "enable", 1),
    ("turn switch", "off", "disable", 4),
    ("shut", "down", "shutdown", 4),
    ("take", "off out away down", "remove", 4),
    ("put", "in into on onto", "add", 4),
    ("kick", "off", "start", 1),
    ("get", "rid", "delete", 1),
    ("roll bring", "back", "restore", 4),
    ("give pay", "back", "refund", 6),
    ("hand", "over", "transfer", 4),
    ("pay", "out", "payout", 1),
    ("sign", "up", "register", 1),
    ("sign log", "in", "login", 1),
    ("sign log", "out", "logout", 1),
];
