//! Results that are no longer than an agent needs: `fields`, the cap, and kept results.

mod fields;
mod harnesses;
mod kept;

use crate::mcp::Shop;
use crate::support::*;

/// Two hundred issues, of about 200 kB in all.
pub fn issues() -> Value {
    let issue =
        |n| json!({ "number": n, "title": format!("Issue {n}"), "user": { "login": "ada", "bio": "x".repeat(900) } });
    (0..200).map(issue).collect()
}

/// Has `acme__list` answer with this value.
async fn list(shop: &Shop, mcp: &Mcp, value: &Value) -> Outcome {
    shop.vendor.reply("GET", "/orders", 200, value.clone());
    mcp.call("acme__list", json!({})).await
}

/// The offset that a page's note gives for the next page.
fn next_offset(page: &Outcome) -> Option<usize> {
    page.note.as_ref()?.split("The offset ").nth(1)?.split(' ').next()?.parse().ok()
}
