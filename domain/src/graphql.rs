//! What the name of a GraphQL field says that it does. The proxy and an import must agree on it.

/// Whether a field of a mutation says that it deletes.
pub fn names_a_delete(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_undone = |at: usize| name[..at].ends_with("un") && !name[..at].ends_with("run");
    let has = |verb: &&str| name.match_indices(verb).any(|(at, _)| !is_undone(at));
    DELETES.iter().any(has) || DELETES_AT_AN_END.iter().any(|verb| name.starts_with(verb) || name.ends_with(verb))
}

/// Whether the name starts with such a verb, as do `delete` and `removeAll`, but not `deletedAt`.
pub fn is_delete_verb_first(name: &str) -> bool {
    let rest = ["delete", "remove", "destroy", "purge"].iter().find_map(|verb| name.strip_prefix(verb));
    rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase)) || matches!(name, "cancel" | "revoke")
}

const DELETES: [&str; 11] =
    ["delete", "remove", "destroy", "purge", "erase", "trash", "truncate", "terminate", "revoke", "refund", "cancel"];
/// These are also found inside harmless words.
const DELETES_AT_AN_END: [&str; 4] = ["drop", "wipe", "clear", "void"];
