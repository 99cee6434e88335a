//! Generates `docs/commands.md` from the binary's help, and `docs/routes.md` from the OpenAPI document.

use std::collections::BTreeMap;
use std::path::Path;

use tempfile::TempDir;

use crate::api::document::{document, operations};
use crate::support::*;

#[test]
fn the_page_of_commands_is_as_generated() {
    let home = TempDir::new().unwrap();
    let root = Help::of(home.path(), &[]);
    let mut single = String::new();
    let mut groups = String::new();
    for name in &root.commands {
        let help = Help::of(home.path(), &[name]);
        if help.commands.is_empty() {
            single += &help.item(name, &[]);
            continue;
        }
        groups += &format!("\n## {name}\n\n{}\n\n", help.description(&[]));
        for command in &help.commands {
            groups += &Help::of(home.path(), &[name, command]).item(command, &help.options);
        }
    }
    let settings = quoted(&root.settings);
    let intro = "Generated from `graft help COMMAND`, which explains each argument and option.";
    assert_page("commands.md", &format!("# Commands\n\n{intro}\n\n{single}\nThe settings: {settings}\n{groups}"));
}

#[tokio::test]
async fn the_page_of_routes_is_as_generated() {
    let document = document(&Server::start().await).await;
    let mut by_tag: BTreeMap<String, String> = BTreeMap::new();
    for (method, path, operation) in operations(&document) {
        let item = format!("- `{method} {}`: {}\n", path.trim_start_matches("/api/v1"), text(&operation["summary"]));
        by_tag.entry(text(&operation["tags"][0])).or_default().push_str(&item);
    }
    let sections: String = by_tag.iter().map(|(tag, items)| format!("\n## {tag}\n\n{items}")).collect();
    let intro = "Generated from `/api/openapi.json`, which describes each body and reply. Paths start with `/api/v1`.";
    assert_page("routes.md", &format!("# Routes\n\n{intro}\n{sections}"));
}

fn assert_page(name: &str, generated: &str) {
    let path = format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("GRAFT_TEST_UPDATE").is_some() {
        std::fs::write(&path, generated).unwrap();
    }
    let committed = std::fs::read_to_string(&path).unwrap();
    assert!(generated == committed, "docs/{name} is stale. Run this with GRAFT_TEST_UPDATE=1.");
}

/// What `-h` prints for one command.
struct Help {
    summary: String,
    commands: Vec<String>,
    /// Each as it follows the name, such as ` AGENT` or ` [VERSION]`.
    arguments: String,
    options: Vec<String>,
    settings: Vec<String>,
}

impl Help {
    fn of(home: &Path, command: &[&str]) -> Self {
        let output = graft(home).args(command).arg("-h").output().unwrap();
        assert!(output.status.success(), "{command:?} has no help");
        let help = String::from_utf8(output.stdout).unwrap();
        let section = |heading: &'static str| {
            help.lines().skip_while(move |line| *line != heading).skip(1).take_while(|line| !line.is_empty())
        };
        let flags = |heading| {
            let lines = section(heading).filter(|line| line.trim_start().starts_with('-'));
            let flags = lines.filter_map(|line| line.split([' ', '[']).find(|word| word.starts_with("--")));
            flags.filter(|flag| *flag != "--help").map(str::to_owned).collect()
        };
        let commands = section("Commands:").filter_map(|line| line.split_whitespace().next());
        let arguments = section("Arguments:").filter_map(|line| line.split_whitespace().next());
        Self {
            arguments: arguments.map(|name| format!(" {}", name.replace(['<', '>'], ""))).collect(),
            summary: help.lines().next().unwrap().to_owned(),
            commands: commands.filter(|name| *name != "help").map(str::to_owned).collect(),
            options: flags("Options:"),
            settings: flags("Settings:"),
        }
    }

    fn item(&self, name: &str, of_group: &[String]) -> String {
        format!("- `{name}{}`: {}\n", self.arguments, self.description(of_group))
    }

    /// The summary, and the options that its group does not have already.
    fn description(&self, of_group: &[String]) -> String {
        let own: Vec<_> = self.options.iter().filter(|option| !of_group.contains(option)).cloned().collect();
        let settings = if self.settings.is_empty() { "" } else { "(settings)" };
        let parts = [format!("{}.", self.summary), quoted(&own), settings.to_owned()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

fn quoted(flags: &[String]) -> String {
    flags.iter().map(|flag| format!("`{flag}`")).collect::<Vec<_>>().join(", ")
}
