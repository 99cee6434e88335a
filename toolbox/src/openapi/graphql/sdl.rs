//! Reads a schema in GraphQL's own [definition language](https://spec.graphql.org/October2021/#sec-Type-System).

use apollo_parser::cst::{self, CstNode, Definition};
use apollo_parser::{Parser, SyntaxNode};

use super::types::{Field, Kind, Types, is_name};
use crate::openapi::error::DocumentError;
use crate::openapi::tree::MAX_NODES;
use crate::text;

/// The parser recurses, and runs on the server's own stack.
const DEPTH: usize = 64;

/// Whether the text starts as a schema does, after any comments.
pub fn looks_like_sdl(text: &str) -> bool {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    let keywords = ["schema", "type", "interface", "union", "enum", "input", "scalar", "directive", "extend"];
    first.starts_with('"') || first.split([' ', '\t', '{']).next().is_some_and(|word| keywords.contains(&word))
}

pub fn from_sdl(text: &str) -> Result<Types, DocumentError> {
    let tree = Parser::new(text).recursion_limit(DEPTH).token_limit(MAX_NODES).parse();
    if let Some(error) = tree.errors().next() {
        let line = text.bytes().take(error.index()).filter(|byte| *byte == b'\n').count() + 1;
        return Err(DocumentError::Graphql(format!("{} on line {line}", text::line(error.message(), 200))));
    }
    let mut types = Types::default();
    let read = tree.document().definitions().try_for_each(|definition| add(&mut types, &definition));
    read.ok_or_else(|| DocumentError::Graphql("a name is longer than 200 characters".into()))?;
    // Only a schema that names no root has the usual ones.
    if types.query.is_empty() {
        types.query = "Query".into();
        if types.mutation.is_empty() {
            types.mutation = "Mutation".into();
        }
    }
    Ok(types)
}

/// An extension has the same parts as a definition, and adds to it.
fn add(types: &mut Types, definition: &Definition) -> Option<()> {
    let node = definition.syntax();
    let kind = match definition {
        Definition::ObjectTypeDefinition(_) | Definition::ObjectTypeExtension(_) => Kind::Object,
        Definition::InterfaceTypeDefinition(_) | Definition::InterfaceTypeExtension(_) => Kind::Interface,
        Definition::InputObjectTypeDefinition(_) | Definition::InputObjectTypeExtension(_) => Kind::Input,
        Definition::UnionTypeDefinition(_) | Definition::UnionTypeExtension(_) => Kind::Union,
        Definition::EnumTypeDefinition(_) | Definition::EnumTypeExtension(_) => Kind::Enum,
        Definition::SchemaDefinition(_) | Definition::SchemaExtension(_) => return add_roots(types, node),
        _ => return Some(()),
    };
    let found = types.named.entry(name(node)?).or_default();
    found.kind = kind;
    for part in node.children().flat_map(|list| list.children().map(move |part| (list.kind(), part))) {
        match part {
            (list, field) if cst::FieldsDefinition::can_cast(list) || cst::InputFieldsDefinition::can_cast(list) => {
                found.fields.push(read_field(&field)?);
            }
            (list, member) if cst::UnionMemberTypes::can_cast(list) => found.members.push(name(&member)?),
            (list, value) if cst::EnumValuesDefinition::can_cast(list) => {
                found.members.push(name(child::<cst::EnumValue>(&value)?.syntax())?);
            }
            _ => {}
        }
    }
    Some(())
}

fn add_roots(types: &mut Types, schema: &SyntaxNode) -> Option<()> {
    for root in schema.children().filter_map(cst::RootOperationTypeDefinition::cast) {
        let operation = root.operation_type()?;
        let named = name(root.named_type()?.syntax())?;
        if operation.query_token().is_some() {
            types.query = named;
        } else if operation.mutation_token().is_some() {
            types.mutation = named;
        }
    }
    Some(())
}

fn read_field(node: &SyntaxNode) -> Option<Field> {
    let arguments = child::<cst::ArgumentsDefinition>(node).into_iter().flat_map(|list| list.input_value_definitions());
    let mut directives = child::<cst::Directives>(node).into_iter().flat_map(|list| list.directives());
    let description = child::<cst::Description>(node).map(|found| found.source_string()).unwrap_or_default();
    let description = serde_json::from_str(&description).unwrap_or_else(|_| description.trim().replace("\"\"\"", ""));
    let default = child::<cst::DefaultValue>(node).and_then(|default| default.value());
    Some(Field {
        name: name(node)?,
        description: text::line(&description, 300),
        type_text: type_text(&child(node)?)?,
        arguments: arguments.map(|argument| read_field(argument.syntax())).collect::<Option<_>>()?,
        default: default.map(|value| text::shorten(&value.source_string(), 200)),
        is_deprecated: directives.any(|directive| name(directive.syntax()).is_some_and(|name| name == "deprecated")),
    })
}

fn type_text(written: &cst::Type) -> Option<String> {
    let inner = || type_text(&child(written.syntax())?);
    match written {
        cst::Type::NamedType(named) => name(named.syntax()),
        cst::Type::ListType(_) => Some(format!("[{}]", inner()?)),
        cst::Type::NonNullType(_) => Some(format!("{}!", inner()?)),
    }
}

fn name(node: &SyntaxNode) -> Option<String> {
    Some(child::<cst::Name>(node)?.ident_token()?.text().to_owned()).filter(|name| is_name(name))
}

fn child<N: CstNode>(parent: &SyntaxNode) -> Option<N> {
    parent.children().find_map(N::cast)
}
