//! The list of all settings, and the command-line flags that are made from it.

use std::env;

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use super::{Setting, Source, client, limits, log, model, network, operations, pipedream, store, telegram};

/// Every setting, in the order of the help.
fn all() -> impl Iterator<Item = Setting> {
    const GROUPS: &[&[Setting]] = &[
        // One line for each group.
        network::SETTINGS,
        store::SETTINGS,
        limits::SETTINGS,
        model::SETTINGS,
        pipedream::SETTINGS,
        telegram::SETTINGS,
        operations::SETTINGS,
        log::SETTINGS,
    ];
    GROUPS.iter().copied().flatten().copied()
}

impl Source {
    /// A source that takes nothing from the environment.
    pub fn only(given: impl IntoIterator<Item = (Setting, String)>) -> Self {
        let unset = all().map(|setting| (setting, String::new()));
        Self(unset.chain(given).map(|(setting, text)| (setting.variable, text)).collect())
    }
}

impl Args for Source {
    fn augment_args(command: Command) -> Command {
        let flags = all().filter_map(|setting| {
            // The name is leaked because clap needs a `'static` string.
            let flag = Arg::new(setting.variable).long(&*setting.flag().leak()).value_name(setting.value?);
            Some(flag.help(setting.help).help_heading("Settings").allow_negative_numbers(true))
        });
        let secrets = all().filter(|setting| setting.value.is_none());
        let secrets: String = secrets.map(|secret| format!("\n  {:<31}{}", secret.variable, secret.help)).collect();
        command.args(flags).after_help(format!(
            "Each flag is also a variable: --public-url is GRAFT_PUBLIC_URL. A secret is only a variable, or a file \
             that the variable with _FILE names:{secrets}"
        ))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Source {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let flags = all().filter(|setting| setting.value.is_some());
        Ok(Self(flags.filter_map(|it| Some((it.variable, matches.get_one::<String>(it.variable)?.clone()))).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| self.0.extend(given.0))
    }
}

/// Lists the `GRAFT_` variables that are no setting, which are most likely misspelled.
pub fn unknown_variables() -> impl Iterator<Item = String> {
    env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(|name| {
        let mut known = all().chain(client::SETTINGS.iter().copied()).map(|setting| setting.variable);
        name.starts_with("GRAFT_") && !known.any(|known| known == name.trim_end_matches("_FILE"))
    })
}
