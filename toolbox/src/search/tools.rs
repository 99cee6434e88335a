//! Whether a tool does what a goal describes.

use std::collections::HashMap;
use std::sync::LazyLock;

use graft_domain::Tool;

use super::words::{is_stop_word, split_words, stem};

/// An existing tool that seems to do the job that `goal` describes: the same verb, and the same object.
pub fn resembles<'a>(goal: &str, tools: &'a [Tool]) -> Option<&'a Tool> {
    tools.iter().find(|tool| {
        let vendor = words(&tool.vendor);
        let wanted = action(goal, &vendor);
        wanted.is_some() && [&tool.name, &tool.current.description].iter().any(|text| action(text, &vendor) == wanted)
    })
}

/// The first known verb, and the words after it up to the first of [`DETAILS`].
fn action(text: &str, vendor: &[String]) -> Option<(&'static str, Vec<String>)> {
    let clause = text.split(['.', ',', ';', ':', '(', '\n']).next()?;
    let without_vendor = clause.split_whitespace().filter(|word| !vendor.contains(&stem(&word.to_lowercase())));
    let mut parts = without_vendor.flat_map(split_words).skip_while(|word| verb(&stem(word)).is_none());
    let verb = verb(&stem(&parts.next()?))?;
    let object = parts.take_while(|word| !has(DETAILS, word)).filter(|word| !has(FILLERS, word));
    let object: Vec<_> = object.map(|word| stem(&word)).collect();
    (!object.is_empty()).then_some((verb, object))
}

fn words(text: &str) -> Vec<String> {
    let parts =
        split_words(text).into_iter().filter(|word| !is_stop_word(word) && !has(FILLERS, word) && !has(DETAILS, word));
    // A name such as GitHub is one word as well as two.
    let whole =
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| split_words(word).len() > 1).map(str::to_lowercase);
    parts.chain(whole).map(|word| stem(&word)).collect()
}

/// The first verb of the group of synonyms that has this stem.
fn verb(word_stem: &str) -> Option<&'static str> {
    static BY_STEM: LazyLock<HashMap<String, &str>> =
        LazyLock::new(|| VERBS.iter().flat_map(|group| group.iter().map(|verb| (stem(verb), group[0]))).collect());
    BY_STEM.get(word_stem).copied()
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
/// Words that people put in a request for a tool, and that say nothing about which tool they want.
const FILLERS: &str = "a an the my our your all any new one some this s i me please tool tools";
/// Words that end the object of a verb, as "in" does in "create an issue in a repository".
const DETAILS: &str = "in on of for from to with by at into as and or that which using via given";

#[cfg(test)]
pub(super) mod tests {
    use graft_domain::{ConnectionId, Digest, Methods, PersonId, Timestamp, ToolId, Version};
    use serde_json::json;

    use super::*;

    pub(in crate::search) fn toolbox() -> Vec<Tool> {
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
                imported: false,
                served: None,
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
