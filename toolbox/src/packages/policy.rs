//! Which packages may be installed: exact versions from the registry, and nothing from elsewhere at any depth.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::diagnostic::{Diagnostic, Rule};
use crate::source::SourceFile;

/// Exact versions by package name.
pub(crate) type Dependencies = BTreeMap<String, String>;

/// What the module's `package.json` declares. No other part of it ever reaches npm.
pub(crate) fn declared(files: &[SourceFile], refusals: &mut Vec<Diagnostic>) -> Dependencies {
    let Some(file) = files.iter().find(|file| file.path == MANIFEST) else { return Dependencies::new() };
    // A file that is not JSON is refused as such when it is compiled.
    let manifest: Value = serde_json::from_str(file.text()).unwrap_or_default();
    let mut refuse = |name: &str, message: String, hint: &str| {
        let offset = file.text().rfind(&format!("\"{name}\"")).unwrap_or(0);
        refusals.push(Diagnostic::at(Rule::PackagePolicy, file, offset as u32, message, hint));
    };
    let listed = match &manifest["dependencies"] {
        Value::Null => return Dependencies::new(),
        Value::Object(listed) if listed.len() <= MAX_DEPENDENCIES => listed,
        _ => {
            let message = format!("`dependencies` must map up to {MAX_DEPENDENCIES} package names to versions.");
            refuse("dependencies", message, EXACT);
            return Dependencies::new();
        }
    };
    let mut dependencies = Dependencies::new();
    for (name, version) in listed {
        let text = version.as_str().unwrap_or_default().trim().trim_start_matches(['=', 'v']);
        if !is_package_name(name) {
            refuse(name, format!("{name:?} is not a package name."), "Use the package's name in the npm registry.");
        } else if semver::Version::parse(text).is_err() {
            refuse(name, format!("{name} is at {version}, which is not an exact version."), EXACT);
        }
        dependencies.insert(name.clone(), text.to_owned());
    }
    dependencies
}

/// Refuses a lockfile in which any package comes from, or asks for, anything but the registry.
///
/// npm was told to leave out where a registry's package comes from, so one that still says so is from elsewhere.
pub(super) fn check_lock(lock: &Value) -> Result<(), Diagnostic> {
    let hint = "Only registry packages are installed. Try another version or package, or call the API with ctx.fetch.";
    let packages = lock["packages"].as_object().ok_or_else(|| refusal("npm wrote no usable lockfile.", NEWER_NPM))?;
    if packages.len() > MAX_PACKAGES {
        let message = format!("The dependencies bring in more than {MAX_PACKAGES} packages.");
        return Err(Diagnostic::new(Rule::TooLarge, MANIFEST, message, SMALLER));
    }
    for (path, package) in packages.iter().filter(|(path, _)| !path.is_empty()) {
        let name = path.rsplit("node_modules/").next().unwrap_or(path);
        let is_inside = path.starts_with("node_modules/") && !path.split('/').any(|part| part == "..");
        if !is_inside || package.get("resolved").is_some() || package["link"] == true {
            return Err(refusal(format!("{name} does not come from the registry."), hint));
        }
        let kinds = ["dependencies", "optionalDependencies", "peerDependencies"];
        for (needed, range) in kinds.iter().filter_map(|kind| package[kind].as_object()).flatten() {
            if !range.as_str().is_some_and(is_registry_range) {
                return Err(refusal(format!("{name} depends on {needed} at {range}, outside the registry."), hint));
            }
        }
    }
    Ok(())
}

/// A range or a tag, or an alias for one. Every git, URL and file form has a `:`, a slash or an archive's ending.
fn is_registry_range(range: &str) -> bool {
    if let Some(alias) = range.strip_prefix("npm:") {
        let (name, range) = alias.rsplit_once('@').filter(|(name, _)| !name.is_empty()).unwrap_or((alias, "*"));
        return is_package_name(name) && !range.contains(':') && is_registry_range(range);
    }
    let is_archive = [".tgz", ".tar", ".tar.gz"].iter().any(|ending| range.to_lowercase().ends_with(ending));
    !is_archive && !range.starts_with('.') && !range.contains([':', '/', '\\', '@', '#'])
}

fn is_package_name(name: &str) -> bool {
    let part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    let scoped = name.strip_prefix('@').and_then(|rest| rest.split_once('/'));
    name.len() <= 214 && scoped.map_or_else(|| part(name), |(scope, name)| part(scope) && part(name))
}

pub(super) fn refusal(message: impl Into<String>, hint: &str) -> Diagnostic {
    Diagnostic::new(Rule::PackagePolicy, MANIFEST, message, hint)
}

pub(super) const MANIFEST: &str = "package.json";
pub(super) const SMALLER: &str = "Use a smaller package, such as one for this API alone, or call it with ctx.fetch.";
const EXACT: &str =
    r#"Name one registry version, as in {"dependencies": {"zod": "4.1.5"}}: no range, tag, URL or path."#;
const NEWER_NPM: &str = "Graft needs npm 9 or later.";
const MAX_DEPENDENCIES: usize = 32;
const MAX_PACKAGES: usize = 1000;

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lock_with(package: Value) -> Value {
        json!({ "packages": { "": {}, "node_modules/a": {}, "node_modules/a/node_modules/b": package } })
    }

    #[test]
    fn only_registry_ranges_pass_at_depth() {
        for range in ["1.2.3", "^1 || >=2.0.0-rc.1", "*", "", "latest", "npm:@scope/other@^4", "npm:other"] {
            assert_eq!(check_lock(&lock_with(json!({ "dependencies": { "c": range } }))), Ok(()), "{range}");
        }
        let outside = "owner/repo github:o/r git+ssh://git@h.example/r.git git@h.example:r https://h.example/c.tgz \
                       file:../c ../c .. ~/c c.tgz link:c workspace:* npm:c@file:c";
        for range in outside.split(' ') {
            for kind in ["dependencies", "optionalDependencies", "peerDependencies"] {
                let refusal = check_lock(&lock_with(json!({ kind: { "c": range } }))).unwrap_err();
                assert!(refusal.message.starts_with("b depends on c"), "{range}: {refusal}");
            }
        }
    }

    #[test]
    fn a_package_from_elsewhere_is_refused() {
        for package in [json!({ "resolved": "https://h.example/b.tgz" }), json!({ "link": true })] {
            assert_eq!(check_lock(&lock_with(package)).unwrap_err().message, "b does not come from the registry.");
        }
    }
}
