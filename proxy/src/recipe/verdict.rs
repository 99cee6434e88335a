//! What a vendor's reply says of the credential.

use graft_domain::Setup;

use super::catalog::{Recipe, TestRequest};
use crate::reply::Reply;

/// What a reply shows about the credential that its request carried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    Refused,
    Unknown,
}

impl Verdict {
    /// Judges the reply to any request. A 403 is not a refusal by itself, since a working key may lack one permission.
    pub fn of(setup: &Setup, reply: &Reply) -> Self {
        let recipe = Recipe::of(setup);
        if reply.without_credential {
            Self::Unknown
        } else if reply.status == 401
            || recipe.is_some_and(|recipe| recipe.dead_key.iter().any(|sign| sign.is_in(reply)))
        {
            Self::Refused
        } else if recipe.is_some_and(|recipe| recipe.errors.iter().any(|sign| sign.is_in(reply))) {
            Self::Unknown
        } else if (200..300).contains(&reply.status) && !(reply.redirected && is_page(reply)) {
            Self::Accepted
        } else {
            Self::Unknown
        }
    }

    /// Judges the reply to a recipe's test request, which can say more than other replies do.
    pub fn of_test(setup: &Setup, test: &TestRequest, reply: &Reply) -> Self {
        let is_rate_limit = reply.status == 403 && !reply.rejects_credential();
        if (test.refused_statuses.contains(&reply.status) && !is_rate_limit)
            || test.refused_when.iter().any(|sign| sign.is_in(reply))
        {
            Self::Refused
        } else if test.accepted_statuses.contains(&reply.status) {
            Self::Accepted
        } else if is_page(reply) && reply.status != 401 {
            Self::Unknown
        } else {
            Self::of(setup, reply)
        }
    }
}

/// A gateway answers strangers with its sign-in page, often under the status 200.
fn is_page(reply: &Reply) -> bool {
    reply.header("content-type").is_some_and(|kind| kind.to_ascii_lowercase().contains("html"))
}
