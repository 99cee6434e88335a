//! Which hosts may be named, and which addresses may be dialled.

mod address;
mod downloads;
mod key_in_path;
mod rules;
mod shown;
mod spelling;
#[cfg(test)]
mod tests;
mod trust;

pub(crate) use self::downloads::{download_hosts, is_download};
pub(crate) use self::key_in_path::{holds_key, key_in_mcp_url, key_in_path, refuse_key_in_path};
pub use self::rules::HostRules;
pub(crate) use self::rules::{AddressPolicy, BlockReason, BlockedHost};
pub use self::shown::{HostRole, ShownHost, shown_hosts};
pub use self::spelling::is_loopback;
pub(crate) use self::spelling::{authority, has_scheme, origin, parse_url, split_origin};
pub(crate) use self::trust::{SIGN_IN_FIELD, addresses, with_trust};
