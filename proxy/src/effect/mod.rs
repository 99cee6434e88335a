//! Gives a request its effect.
//!
//! Graft cannot know how a vendor reads a request, so it tries each reading that servers are known to make, and the
//! gravest effect among them counts. A request is therefore a read only if it is one however it is read.

mod batch;
mod fields;
mod graphql;
mod judge;
mod pattern;
mod rules;
mod spelling;
#[cfg(test)]
mod tests;
mod typed;

pub(crate) use self::fields::{Subject, body_fields, query_fields};
pub(crate) use self::judge::judge;
pub use self::judge::{route_effect, ruled_effect};
pub use self::rules::recipe_effects;
pub use self::typed::put_rule;
pub(crate) use self::typed::{check_effects, read_rule};
