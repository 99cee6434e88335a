//! Finds tools by words.

use std::collections::BTreeSet;

use graft_domain::Tool;

/// The tools that share a word with `query`, best first. A query without words lists them all.
pub fn rank<'a>(query: &str, tools: &'a [Tool]) -> Vec<&'a Tool> {
    let wanted: BTreeSet<_> = words(query).into_iter().take(MAX_WORDS).collect();
    if wanted.is_empty() {
        return tools.iter().collect();
    }
    let entries: Vec<_> = tools.iter().map(Entry::new).collect();
    let mut scores = vec![0.0; tools.len()];
    for word in &wanted {
        let hits: Vec<_> = entries.iter().map(|entry| entry.weight(word)).collect();
        // A word that few tools have says more.
        let rarity = (1.0 + tools.len() as f64 / hits.iter().filter(|hit| **hit > 0.0).count().max(1) as f64).ln();
        scores.iter_mut().zip(hits).for_each(|(score, hit)| *score += hit * rarity);
    }
    let mut ranked: Vec<_> =
        scores.into_iter().zip(&entries).zip(tools).filter(|((score, _), _)| *score > 0.0).collect();
    ranked.sort_by(|((a, first), _), ((b, second), _)| b.total_cmp(a).then(first.name.len().cmp(&second.name.len())));
    ranked.into_iter().map(|(_, tool)| tool).collect()
}

/// An existing tool that seems to do the job that `goal` describes: the same verb, and the same object.
pub fn resembles<'a>(goal: &str, tools: &'a [Tool]) -> Option<&'a Tool> {
    tools.iter().find(|tool| {
        let vendor = words(&tool.vendor);
        let wanted = action(goal, &vendor);
        wanted.is_some() && [&tool.name, &tool.current.description].iter().any(|text| action(text, &vendor) == wanted)
    })
}

/// The first known verb, and the words after it up to where the phrase turns to details.
fn action(text: &str, vendor: &[String]) -> Option<(&'static str, Vec<String>)> {
    let clause = text.split(['.', ',', ';', ':', '(', '\n']).next()?;
    let spoken = clause.split_whitespace().filter(|word| !vendor.contains(&stem(&word.to_lowercase())));
    let mut parts = spoken.flat_map(split).skip_while(|word| verb(&stem(word)).is_none());
    let verb = verb(&stem(&parts.next()?))?;
    let object = parts.take_while(|word| !has(DETAILS, word)).filter(|word| !has(FILLERS, word));
    let object: Vec<_> = object.map(|word| stem(&word)).collect();
    (!object.is_empty()).then_some((verb, object))
}

struct Entry {
    name: Vec<String>,
    vendor: Vec<String>,
    description: Vec<String>,
    fields: Vec<String>,
}

impl Entry {
    fn new(tool: &Tool) -> Self {
        let fields = tool.current.input_schema["properties"].as_object().into_iter().flatten();
        Self {
            name: words(&tool.name),
            vendor: words(&tool.vendor),
            description: words(&tool.current.description),
            fields: fields.flat_map(|(name, _)| words(name)).collect(),
        }
    }

    fn weight(&self, word: &str) -> f64 {
        let meaning = verb(word);
        let likeness = |other: &String| match other {
            _ if other == word => 1.0,
            _ if meaning.is_some() && verb(other) == meaning => 0.6,
            // The start of a word, or a part of one in a script without spaces.
            _ if word.len() >= 3 && (other.starts_with(word) || (!word.is_ascii() && other.contains(word))) => 0.5,
            _ => 0.0,
        };
        let places = [(&self.name, 4.0), (&self.vendor, 3.0), (&self.description, 1.5), (&self.fields, 0.5)];
        places.iter().map(|(words, weight)| words.iter().map(likeness).fold(0.0, f64::max) * weight).sum()
    }
}

fn words(text: &str) -> Vec<String> {
    let parts = split(text).into_iter().filter(|word| !has(FILLERS, word) && !has(DETAILS, word));
    // A name such as GitHub is one word as well as two.
    let whole = text.split(|c: char| !c.is_alphanumeric()).filter(|word| split(word).len() > 1).map(str::to_lowercase);
    parts.chain(whole).map(|word| stem(&word)).collect()
}

/// Lower-case words, with camelCase taken apart.
fn split(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for character in text.chars() {
        if after_lower && character.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = character.is_lowercase();
        spaced.extend(character.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Cuts English endings, so that `issues` meets `issue` and `creating` meets `create`.
fn stem(word: &str) -> String {
    if let Some(start) = word.strip_suffix("ies").filter(|start| start.len() > 1) {
        return format!("{start}y");
    }
    let mut stem = word;
    for ending in ["s", "ing", "ed", "e"] {
        let is_plural = ending != "s" || !(word.ends_with("ss") || word.ends_with("us"));
        stem = stem.strip_suffix(ending).filter(|start| start.len() > 2 && is_plural).unwrap_or(stem);
    }
    stem.to_owned()
}

/// The first of the verbs that mean the same as this stem.
fn verb(stem: &str) -> Option<&'static str> {
    let group =
        VERBS.iter().find(|group| group.iter().any(|verb| *verb == stem || verb.strip_suffix('e') == Some(stem)));
    group.map(|group| group[0])
}

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

const VERBS: [&[&str]; 14] = [
    &["create", "add", "make", "insert"],
    &["get", "fetch", "read", "retrieve", "show", "view"],
    &["list", "enumerate"],
    &["search", "find", "query"],
    &["update", "edit", "modify", "change", "patch"],
    &["delete", "remove", "erase", "destroy"],
    &["send", "post"],
    &["close"],
    &["cancel"],
    &["archive"],
    &["upload"],
    &["download"],
    &["merge"],
    &["move"],
];
const FILLERS: &str = "a an the my our your all any new one some this s i me please tool tools";
const DETAILS: &str = "in on of for from to with by at into as and or that which using via given";
const MAX_WORDS: usize = 32;

#[cfg(test)]
mod tests {
    use graft_domain::{ConnectionId, Digest, Methods, PersonId, Timestamp, ToolId, Version};
    use serde_json::json;

    use super::*;

    fn toolbox() -> Vec<Tool> {
        let tool = |(vendor, name, description): (&str, &str, &str)| Tool {
            id: ToolId::generate(),
            person_id: PersonId::generate(),
            vendor: vendor.to_owned(),
            name: name.to_owned(),
            connection_id: ConnectionId::generate(),
            current: Version {
                number: 1,
                digest: Digest::of_parts([name]),
                description: description.to_owned(),
                input_schema: json!({}),
                methods: Methods::default(),
                published_by: None,
                published_at: Timestamp::from_millis(0),
            },
        };
        let tools = [
            ("github", "list-issue-comments", "Lists the comments on an issue."),
            ("github", "list-issues", "Lists a repository's issues."),
            ("github", "create-issue", "Creates an issue in a repository."),
            ("github", "delete_repo", "Deletes a repository."),
            ("gmail", "send-message", "Sends an email. メールを送信する"),
        ];
        tools.map(tool).into()
    }

    #[test]
    fn the_best_match_comes_first_however_the_query_is_put() {
        let tools = toolbox();
        let queries = [
            ("list issues", "list-issues"),
            ("issue list", "list-issues"),
            ("createIssue", "create-issue"),
            ("github__create_issue", "create-issue"),
            ("Add a new issue on GitHub", "create-issue"),
            ("comment", "list-issue-comments"),
            ("removing repositories", "delete_repo"),
            ("EMAILS", "send-message"),
            ("送信", "send-message"),
        ];
        for (query, best) in queries {
            assert_eq!(rank(query, &tools)[0].name, best, "{query}");
        }
        assert_eq!(rank("email", &tools).len(), 1);
        assert!(rank("the weather in Oslo", &tools).is_empty());
        assert_eq!(rank(" ", &tools).len(), tools.len());
    }

    #[test]
    fn a_goal_resembles_only_a_tool_with_its_verb_and_object() {
        let tools = toolbox();
        let found = |goal| resembles(goal, &tools).map(|tool| tool.name.as_str());
        assert_eq!(found("I want to create a new GitHub issue with a title"), Some("create-issue"));
        assert_eq!(found("List the issues of a repository"), Some("list-issues"));
        assert_eq!(found("send an email to someone"), Some("send-message"));
        for other in ["close an issue", "create an issue comment", "delete an issue", "list repositories", "issues", ""]
        {
            assert_eq!(found(other), None, "{other}");
        }
    }
}
