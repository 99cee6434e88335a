//! The fixed limits of passwords, sign-ins and invites.

use std::time::Duration;

/// The fewest characters that a new password has.
pub const SHORTEST_PASSWORD: usize = 8;

/// How long a sign-in to the console lasts.
pub const SIGN_IN_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// How long an invite can be used.
pub(super) const INVITE_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
