//! The server's settings: a file for each group, which lists its settings and reads them.

mod all;
pub mod client;
pub mod limits;
pub mod log;
pub mod model;
pub mod network;
pub mod operations;
pub mod pipedream;
mod setting;
mod source;
pub mod store;
pub mod telegram;

pub use self::all::unknown_variables;
pub use self::setting::Setting;
pub use self::source::{Source, web_url};
