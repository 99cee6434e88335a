//! The index of a toolbox, which follows its tools as they are published and deleted.

use std::collections::HashMap;

use graft_domain::{Effect, ToolId, Version};

use super::entry::Entry;
use super::index::Index;

/// The words of a toolbox. It holds no description and no schema.
#[derive(Default)]
pub struct ToolIndex {
    index: Index,
    /// The tool and the version of each of the index's entries, in its order.
    versions: Vec<(ToolId, u32)>,
}

impl ToolIndex {
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// Adds a tool that the index does not have.
    pub fn add(&mut self, id: ToolId, vendor: &str, name: &str, version: &Version) {
        self.versions.push((id, version.number));
        self.index.add(vendor, &entry(name, version));
    }

    /// Drops the tools that are gone or have another current version, and returns those that must now be added.
    pub fn keep_only(&mut self, pointers: &HashMap<ToolId, i64>) -> Vec<ToolId> {
        let mut lacking = pointers.clone();
        let mut is_kept = Vec::new();
        self.versions.retain(|(id, version)| {
            let is_current = pointers.get(id) == Some(&(*version).into()) && lacking.remove(id).is_some();
            is_kept.push(is_current);
            is_current
        });
        self.index.retain(&is_kept);
        let mut lacking: Vec<ToolId> = lacking.into_keys().collect();
        // Ids grow with time, so in this order the database reads each of its pages once.
        lacking.sort_unstable();
        lacking
    }
}

fn entry(name: &str, version: &Version) -> Entry {
    // An imported tool's description ends in its route, as in "(GET /issues)".
    let imported = version.description.strip_suffix(')').filter(|_| version.imported);
    let route = imported.and_then(|text| text.rsplit_once('(')).and_then(|(text, route)| {
        let (method, path) = route.split_once(" /")?;
        Some((text, method, format!("/{path}")))
    });
    let usual = match version.methods.effect() {
        Effect::Read => "GET",
        Effect::Write | Effect::Destructive => "",
    };
    let (text, method, path) = route.unwrap_or((&version.description, usual, String::new()));
    let current = text.strip_prefix("Deprecated. ");
    let fields = version.input_schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
    Entry {
        name: name.to_owned(),
        method: method.to_owned(),
        path,
        summary: current.unwrap_or(text).to_owned(),
        description: text.to_owned(),
        tags: String::new(),
        fields: fields.map(String::as_str).collect::<Vec<_>>().join(" "),
        deprecated: current.is_some(),
    }
}

#[cfg(test)]
mod tests {
    use graft_domain::Tool;

    use super::super::rank::search;
    use super::super::tools::tests::toolbox;
    use super::*;

    fn index(tools: &[Tool]) -> ToolIndex {
        let mut index = ToolIndex::default();
        tools.iter().for_each(|tool| index.add(tool.id, &tool.vendor, &tool.name, &tool.current));
        index
    }

    fn names<'a>(index: &'a ToolIndex, query: &str) -> Vec<&'a str> {
        search(&[index.index()], query, |_| true, 9).hits.iter().map(|hit| hit.name).collect()
    }

    #[test]
    fn the_best_match_comes_first_however_the_query_is_put() {
        let tools = toolbox();
        let index = index(&tools);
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
            assert_eq!(names(&index, query)[0], best, "{query}");
        }
        assert_eq!(["email", "the weather in Oslo", " "].map(|query| names(&index, query).len()), [1, 0, tools.len()]);
        assert_eq!(search(&[index.index()], "", |vendor| vendor == "gmail", 9).total, 1);
    }

    #[test]
    fn each_of_several_goals_has_its_best_match_among_the_first() {
        let index = index(&toolbox());
        let found = names(&index, "list the open issues, send an email and then delete the repo");
        assert_eq!(found[..3], ["list-issues", "send-message", "delete_repo"]);
        assert_eq!(names(&index, "create and list issues")[..2], ["create-issue", "list-issues"]);
    }

    #[test]
    fn only_changed_tools_are_read_again() {
        let tools = toolbox();
        let mut index = index(&tools);
        let mut pointers: HashMap<_, _> = tools[1..].iter().map(|tool| (tool.id, 1)).collect();
        pointers.insert(tools[2].id, 2);
        assert_eq!(index.keep_only(&pointers), [tools[2].id]);
        assert_eq!(names(&index, "issues"), ["list-issues"]);
        assert_eq!(names(&index, "email"), ["send-message"]);
    }
}
