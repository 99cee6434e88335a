//! Tools from a [GraphQL](https://spec.graphql.org/October2021/) schema: one for each field of its queries and its
//! mutations.

mod input;
mod introspection;
mod json_schema;
mod module;
mod operations;
mod sdl;
mod selection;
mod types;

pub use self::input::takes_selection;
pub use self::introspection::INTROSPECTION_QUERY;
pub(super) use self::introspection::from_introspection;
pub(super) use self::json_schema::input_types;
pub(super) use self::module::write_tool;
pub(super) use self::operations::list_operations;
pub(super) use self::sdl::{from_sdl, looks_like_sdl};
pub(super) use self::types::Types;
