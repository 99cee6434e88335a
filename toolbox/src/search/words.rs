//! Turns text into the terms that a search compares.

/// The stems of the words in `text`, without common words such as "the".
pub(crate) fn terms(text: &str) -> Vec<String> {
    split_words(text).iter().filter(|word| !is_stop_word(word)).map(|word| stem(word)).collect()
}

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
    let singular = word.strip_suffix("ies").filter(|start| start.len() > 1).map(|start| format!("{start}y"));
    let mut stem = singular.as_deref().unwrap_or(word);
    // The last two endings give `status` and `statuses` one stem, and likewise `address` and `addresses`.
    for ending in ["s", "ing", "ed", "e", "s", "s"] {
        stem = stem.strip_suffix(ending).filter(|start| start.len() > 2).unwrap_or(stem);
    }
    match stem {
        "repository" => "repo".into(),
        "organization" | "organisation" => "org".into(),
        _ => stem.into(),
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
        for forms in ["create creates creating created", "status statuses", "address addresses", "repo repositories"] {
            let stems = terms(forms);
            assert!(stems.iter().all(|stem| *stem == stems[0]), "{stems:?}");
        }
    }
}
