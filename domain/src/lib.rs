//! Graft's core concepts, as pure types and functions. Nothing here runs SQL or speaks HTTP, and every rule takes the
//! time as an argument.

pub mod ask_life;
pub mod call_life;
mod digest;
mod effect;
mod failing;
mod failure;
pub mod file_input;
pub mod graphql;
mod id;
mod name_pattern;
mod next_call;
mod records;
pub mod rule;
mod schema_parts;
mod schema_path;
mod scheme;
pub mod text;
mod time;
mod tool_connection;
mod tool_name;

pub use digest::{Digest, random_bytes, random_token};
pub use effect::*;
pub use failing::{RUNS_JUDGED, failures_in_a_row, keeps_failing};
pub use failure::{Failure, Reason};
pub use id::*;
pub use name_pattern::name_pattern;
pub use next_call::{NextCall, next_call, next_default_call};
pub use records::*;
pub use schema_parts::schema_parts;
pub use scheme::*;
pub use time::{TimeSource, Timestamp};
pub use tool_connection::{default_connection, fitting_connections, usable_connections};
pub use tool_name::{tool_key, wire_name};
