//! What an answered card says of its calls, and what the owner can still do to them.

use std::sync::Arc;

use axum::http::StatusCode;
use tokio::sync::Semaphore;

use super::*;

/// The vendor answers one order for each permit that the test adds.
fn answer_on_permit(shop: &Shop) -> Arc<Semaphore> {
    let permits = Arc::new(Semaphore::new(0));
    let shared = Arc::clone(&permits);
    shop.vendor.on_async("POST", "/orders", move |_| {
        let permits = Arc::clone(&shared);
        async move {
            permits.acquire().await.unwrap().forget();
            (StatusCode::CREATED, r#"{"number":1042}"#)
        }
    });
    permits
}

/// Approves three calls, and kills the server while the first one's write has no reply.
async fn hold_two_calls(shop: &mut Shop) -> Vec<String> {
    let permits = answer_on_permit(shop);
    let asks = shop.create_many(1..=3).await;
    Session::of(&shop.server).await.answer(&asks[0], &asks, &[("allow", "true")]).await;
    shop.quantities_sent(1).await;
    shop.server.kill();
    permits.add_permits(3);
    shop.server.restart().await;
    asks
}

#[tokio::test]
async fn a_card_shows_the_vendors_status_and_the_result_and_a_refused_write_is_no_success() {
    let shop = Shop::open().await;
    let owner = Session::of(&shop.server).await;
    shop.vendor.on("POST", "/orders", |order| match order.json()["quantity"].as_u64() {
        Some(1) => (StatusCode::CREATED, r#"{"number":1042}"#),
        Some(2) => (StatusCode::UNPROCESSABLE_ENTITY, r#"{"error":"sold out"}"#),
        _ => (StatusCode::OK, "no JSON"),
    });
    let asks = shop.create_many(1..=3).await;
    owner.answer(&asks[0], &asks, &[("allowOnce", "true")]).await;
    let phrases =
        ["Done: 1 Write refused: 1", "Done 201", r#"{"number":1042}"#, "Write refused 422", "sold out", "the failure"];
    owner.card_saying(&asks[0], "Failed: 1").await.says(200, &phrases);
    owner.get("/pending?show=answered").await.says(200, &["Write refused"]);
}

#[tokio::test]
async fn calls_behind_a_429_say_until_when_and_can_be_cancelled() {
    let shop = Shop::open().await;
    let owner = Session::of(&shop.server).await;
    shop.vendor.on("POST", "/orders", |_| (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "600")], "{}"));
    let asks = shop.create_many(1..=4).await;
    owner.answer(&asks[0], &asks, &[("allow", "true")]).await;
    owner.card_saying(&asks[0], "Held: 3").await.says(200, &["asked for a pause", "go on by themselves at"]);

    let cancel = format!("/pending/{}/cancel", asks[0]);
    let stranger = Session::of(&shop.server.invite("other@example.com").await).await;
    assert_eq!(stranger.post(&cancel, &[]).await.status, 404);
    owner.post(&cancel, &[("call", &asks[2])]).await;
    owner.card(&asks[0]).await.says(200, &["Held: 2 Cancelled: 1", "The owner cancelled it."]);
    owner.post(&cancel, &[]).await;
    assert!(!owner.card(&asks[0]).await.says(200, &["Cancelled: 3"]).words().contains("not yet sent"));
    assert_eq!(shop.vendor.writes().len(), 1);
}

#[tokio::test]
async fn calls_behind_an_unknown_outcome_are_found_on_pending_and_go_on() {
    let mut shop = Shop::open().await;
    let asks = hold_two_calls(&mut shop).await;
    let owner = Session::of(&shop.server).await;
    owner.card_saying(&asks[1], "Outcome unknown: 1 Held: 2").await.says(200, &["Check at the vendor", "Go on"]);
    let pending = owner.get("/pending").await;
    pending.says(200, &["Approved calls are held for you", "2 calls of acme__create-order"]);
    assert!(pending.html.contains(&format!("/pending/{}", asks[1])));
    let stranger = Session::of(&shop.server.invite("other@example.com").await).await;
    assert!(!stranger.get("/pending").await.words().contains("held"));

    assert_eq!(owner.post(&format!("/pending/{}/go-on", asks[1]), &[]).await.status, 303);
    owner.card_saying(&asks[1], "Done: 2").await;
    assert_eq!(shop.quantities_sent(3).await, [1, 2, 3]);
    assert!(!owner.get("/pending").await.words().contains("held"));
}

#[tokio::test]
async fn a_call_that_went_beyond_its_card_links_to_its_new_one() {
    let shop = Shop::open().await;
    let owner = Session::of(&shop.server).await;
    let source = "export default async (input: Input, ctx: Context) => {
        for (const id of await (await ctx.fetch('/stale')).json()) await ctx.fetch(`/orders/${id}`, { method: 'DELETE' });
    }";
    shop.publish("sweep", "Deletes stale orders.", source).await;
    shop.vendor.reply("GET", "/stale", 200, json!([1]));
    let ask = shop.mcp.call("acme__sweep", json!({})).await.awaiting().id;
    shop.vendor.reply("GET", "/stale", 200, json!([2]));
    shop.server.answer(&ask, true).await;
    let page = owner.card_saying(&ask, "Asked again").await;
    let again = shop.server.next_ask().await;
    assert!(page.says(200, &["not sent"]).html.contains(&format!(r#"/pending/{again}">See its new card"#)));
    owner.card(&again).await.says(200, &["its card had not shown", "DELETE /orders/2"]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_answered_card_follows_its_calls_without_a_reload() {
    let shop = Shop::open().await;
    let permits = answer_on_permit(&shop);
    shop.create_many(1..=3).await;
    let browser = shop.browser("/pending").await;
    browser.press("Approve").await;
    browser.see("Sent: 1").await;
    browser.see("Queued: 2").await;
    browser.click(".calls summary").await;
    permits.add_permits(1);
    browser.see(r#"{"number":1042}"#).await;
    shop.quantities_sent(2).await;
    browser.look("calls-running").await;
    browser.press("Cancel the calls not yet sent").await;
    browser.see("Cancelled: 1").await;
    permits.add_permits(1);
    browser.see("Done: 2").await;
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn held_calls_are_reached_from_pending() {
    let mut shop = Shop::open().await;
    hold_two_calls(&mut shop).await;
    let browser = shop.browser("/pending").await;
    browser.see("Approved calls are held for you").await;
    browser.look("pending-held").await;
    browser.click("#held li a").await;
    browser.see("Held: 2").await;
    browser.look("calls-held").await;
    browser.press("Go on").await;
    browser.see("Done: 2").await;
}
