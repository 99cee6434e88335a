//! Finds the fields of a schema that are operations.

use std::collections::HashMap;

use super::types::{Field, Kind, Types};
use crate::openapi::error::DocumentError;
use crate::openapi::operation::{MUTATION, Operation, QUERY};
use crate::openapi::tree::{MAX_OPERATIONS, Node};

/// How many fields deep an operation can lie.
const MAX_STEPS: usize = 3;

/// An operation's path is its field's name, after those of the groups that hold it: `pages.create`.
pub fn list_operations(types: &Types) -> Result<Vec<Operation>, DocumentError> {
    let mut operations = Vec::new();
    let mut groups = HashMap::new();
    for (method, root) in [(QUERY, &types.query), (MUTATION, &types.mutation)] {
        let mut open = vec![(String::new(), root.as_str())];
        let mut at = 0;
        while let Some((prefix, group)) = open.get(at).cloned() {
            at += 1;
            for field in types.all_fields(group) {
                let path = format!("{prefix}{}", field.name);
                let key = (method, field.type_name(), field.arguments.is_empty());
                if !field.is_list()
                    && path.split('.').count() < MAX_STEPS
                    && *groups.entry(key).or_insert_with(|| is_group(types, field, method))
                {
                    open.push((format!("{path}."), field.type_name()));
                } else {
                    operations.push(operation(method, &path, field));
                }
                if operations.len() + open.len() > MAX_OPERATIONS {
                    return Err(DocumentError::TooManyOperations);
                }
            }
        }
    }
    if operations.is_empty() {
        return Err(DocumentError::Graphql("it has no queries and no mutations".into()));
    }
    Ok(operations)
}

/// The fields from the root to the operation's own.
pub(super) fn steps<'a>(types: &'a Types, operation: &Operation) -> Vec<&'a Field> {
    let mut owner = if operation.method == QUERY { types.query.as_str() } else { types.mutation.as_str() };
    let step = |name: &str| {
        let field = types.all_fields(owner).iter().find(|field| field.name == name)?;
        owner = field.type_name();
        Some(field)
    };
    operation.path.split('.').map_while(step).collect()
}

fn operation(method: &'static str, path: &str, field: &Field) -> Operation {
    let node = Node::object([
        ("operationId", path.into()),
        ("description", field.description.as_str().into()),
        ("deprecated", Node::Bool(field.is_deprecated)),
        ("tags", Node::list([field.type_name().into()])),
    ]);
    Operation::new(method, &path.into(), &node, &Node::Null)
}

/// Whether the field only groups others, as in `mutation { pages { create(…) } }`. To select all of a group's fields,
/// as those of a result are selected, would run each of them. Some servers also name a plain result `CreateMutation`.
pub(super) fn is_group(types: &Types, field: &Field, method: &str) -> bool {
    let name = field.type_name();
    let inner = types.fields(name);
    let with_arguments = inner.iter().filter(|inner| !inner.arguments.is_empty()).count();
    let is_named = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    if types.kind(name) != Kind::Object || types.is_root(name) {
        false
    } else if method == QUERY {
        field.arguments.is_empty() && is_named(&["Query", "Queries", "Namespace"])
    } else {
        is_named(&["Mutations", "Ops", "Operations", "Actions", "Namespace"])
            || (is_named(&["Mutation"]) && with_arguments > 0)
            || (field.arguments.is_empty() && with_arguments * 2 > inner.len() && !types.has_field(name, "id"))
    }
}
