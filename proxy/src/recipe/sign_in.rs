//! The habits of OAuth sign-in hosts. They go by the host, so they also apply to connections without a recipe.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use url::Url;

use super::files;

/// One file of `sign-in`, which is named after its host.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct Habits {
    /// These replace the connection's parameters of the same names.
    params: BTreeMap<String, String>,
    /// These words of a replaced parameter stay, in front of the new value.
    kept_words: Vec<String>,
    /// The host refuses these beside `params`.
    removed_params: Vec<String>,
    scopes: Vec<String>,
    /// What the owner should know before signing in.
    note: Option<String>,
}

/// Adds what a sign-in host needs in order to give a refresh token. Without one, a connection lasts only hours.
pub(crate) fn add_sign_in_habits(url: &Url, params: &mut BTreeMap<String, String>, scopes: &mut Vec<String>) {
    let Some(habits) = habits_at(url) else { return };
    for (name, value) in &habits.params {
        let old = params.remove(name).unwrap_or_default();
        let kept = old.split_whitespace().filter(|word| habits.kept_words.iter().any(|kept| kept == word));
        params.insert(name.clone(), kept.chain([value.as_str()]).collect::<Vec<_>>().join(" "));
    }
    params.retain(|name, _| !habits.removed_params.contains(name));
    for scope in &habits.scopes {
        if !scopes.contains(scope) {
            scopes.push(scope.clone());
        }
    }
}

pub(super) fn sign_in_note(authorize_url: &str) -> Option<&'static str> {
    habits_at(&Url::parse(authorize_url).ok()?)?.note.as_deref()
}

fn habits_at(url: &Url) -> Option<&'static Habits> {
    static HABITS: LazyLock<BTreeMap<String, Habits>> =
        LazyLock::new(|| files::parse_all(Some("sign-in")).into_iter().collect());
    HABITS.get(url.domain()?)
}
