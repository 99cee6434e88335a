//! Narrower answers, on a card and on the agent's page.

use super::*;

/// The path under the agent's page for the tool `acme__<name>`.
async fn path_for(shop: &Shop, name: &str) -> String {
    format!("/agents/{}{}", shop.agent.id, shop.tool_path(name).await)
}

#[tokio::test]
async fn a_yes_on_a_card_is_narrowed_to_its_own_fields_a_time_and_a_number_of_calls() {
    let shop = Shop::open().await;
    let owner = Session::of(&shop.server).await;
    let first = shop.create_many([1]).await;
    let only = r#"["item","Oat milk"]"#;
    assert!(owner.card(&first[0]).await.html.contains(&only.replace('"', "&#34;")));
    owner.answer(&first[0], &first, &[("allow", "true"), ("only", only), ("uses", "1"), ("until", "1 hour")]).await;
    owner.card(&first[0]).await.says(200, &[r#"Only where item is "Oat milk". Until "#, "1 call left."]);
    shop.mcp.call("acme__create-order", numbered_order(1)).await.value();

    let other = shop.create_many([2]).await;
    owner.card(&other[0]).await.says(200, &[r#"Your yes is only for calls whose item is "Oat milk"."#]);
    shop.mcp.call("acme__create-order", numbered_order(4)).await.value();
    shop.create_many([7]).await;
    owner.card(&other[0]).await.says(200, &["whose item is", "they are used up"]);
    owner.card(&first[0]).await.says(200, &["This answer has since ended."]);
}

#[tokio::test]
async fn limits_that_contradict_the_answer_are_refused() {
    let shop = Shop::open().await;
    let owner = Session::of(&shop.server).await;
    let asks = shop.create_many([1]).await;
    for (fields, cause) in [
        (&[("allowOnce", "true"), ("uses", "2")][..], "given once covers no later call"),
        (&[("allow", "false"), ("uses", "2")], "A no can have an end"),
        (&[("allow", "true"), ("uses", "2"), ("askEveryTime", "on")], "Ask every time is on"),
        (&[("allow", "true"), ("uses", "0")], "1 or more"),
        (&[("allow", "true"), ("until", "soon")], "Choose how long"),
        (&[("allow", "true"), ("only", "item")], "Choose the fields"),
    ] {
        owner.answer(&asks[0], &asks, fields).await.says(422, &[cause]);
    }
    owner.answer(&asks[0], &asks, &[("allow", "false"), ("until", "1 day")]).await;
    owner.card(&asks[0]).await.says(200, &["a standing no", "Until "]);
}

#[tokio::test]
async fn a_card_shows_the_switch_as_it_is_and_a_stale_card_does_not_move_it() {
    let shop = Shop::open().await;
    let owner = Session::of(&shop.server).await;
    let switch = format!("{}/ask-every-time", path_for(&shop, "create-order").await);
    let asks = shop.create_many(1..=3).await;
    owner.post(&switch, &[("on", "true")]).await;
    assert_eq!(owner.card(&asks[0]).await.values("askEveryTime"), ["on"]);
    // This card was drawn while the switch was off.
    owner.answer(&asks[0], &asks[..1], &[("allow", "true")]).await;
    owner.card(&asks[0]).await.says(200, &["a yes for one call"]);
    assert_eq!(owner.card(&asks[1]).await.values("askEveryTime"), ["on"]);

    // This one was drawn while it was on, and so promised an answer for no later call.
    owner.post(&switch, &[("on", "false")]).await;
    let stale = [("allow", "true"), ("switchWasOn", "true"), ("askEveryTime", "on")];
    owner.post(&format!("/pending/{}/answer", asks[1]), &stale).await;
    owner.card(&asks[1]).await.says(200, &["a yes for one call"]);
    assert!(owner.card(&asks[2]).await.values("askEveryTime").is_empty());
}

#[tokio::test]
async fn narrow_yeses_are_given_ahead_and_each_is_withdrawn_alone() {
    let shop = Shop::open().await;
    let owner = Session::of(&shop.server).await;
    let path = path_for(&shop, "create-order").await;
    let digest = owner.get(&path).await.values("digest").remove(0);
    let approve = async |field: &str, value: &str| {
        owner
            .post(&format!("{path}/approve"), &[("digest", &digest), ("field", field), ("value", value), ("uses", "9")])
            .await
    };
    let refused = approve("item", "").await;
    refused.says(422, &["both its name and its value"]);
    assert_eq!([&refused.values("field")[0], &refused.values("uses")[0]], ["item", "9"]);
    approve("quantity", "3").await;
    approve("item", "Oat milk").await;
    let page = owner.get(&format!("/agents/{}", shop.agent.id)).await;
    page.says(200, &["Only where quantity is 3. 9 calls left.", r#"Only where item is "Oat milk"."#]);
    shop.mcp.call("acme__create-order", numbered_order(3)).await.value();

    let first_yes = page.html.split(r#"name="yes" value=""#).nth(1).unwrap().split('"').next().unwrap();
    owner.post(&format!("{path}/withdraw"), &[("yes", first_yes)]).await;
    shop.create_many([3]).await;
    shop.mcp.call("acme__create-order", numbered_order(1)).await.value();
}

#[tokio::test]
async fn a_read_only_tool_is_declined_ahead_or_asks_every_time_without_a_dry_run() {
    let shop = Shop::open().await;
    let owner = Session::of(&shop.server).await;
    let path = path_for(&shop, "list-orders").await;
    let list = async || shop.mcp.call("acme__list-orders", json!({})).await;
    assert!(owner.get(&format!("/agents/{}", shop.agent.id)).await.html.contains(&format!("{path}/ask-every-time")));
    owner.post(&format!("{path}/decline"), &[("note", "Private."), ("until", "never")]).await.says(422, &["Private."]);
    owner.post(&format!("{path}/decline"), &[("note", "Private."), ("until", "1 day")]).await;
    assert_eq!(list().await.declined()["note"], "Private.");
    owner.get(&format!("/agents/{}", shop.agent.id)).await.says(200, &["Is refused", "You declined ahead", ", until "]);
    owner.get("/activity?outcome=declined").await.says(200, &["refused by your no", "acme__list-orders"]);

    owner.post(&format!("{path}/withdraw"), &[]).await;
    owner.post(&format!("{path}/ask-every-time"), &[("on", "true")]).await;
    let card = owner.card(&list().await.awaiting().id).await;
    assert!(!card.says(200, &["It only reads"]).words().contains("dry run"));
    assert!(shop.vendor.requests().is_empty());
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_field_is_tapped_on_the_card_and_a_withdrawal_shows_there_by_itself() {
    let shop = Shop::open().await;
    shop.create_many([1]).await;
    let browser = shop.browser("/pending").await;
    browser.click("summary:has-text('Limit it')").await;
    browser.click(".chip:has-text('Oat milk')").await;
    browser.see("within the limits that you set").await;
    browser.look("run-limits").await;
    browser.press("Approve").await;
    browser.see(r#"Only where item is "Oat milk""#).await;
    let owner = Session::of(&shop.server).await;
    let path = path_for(&shop, "create-order").await;
    owner.post(&format!("{path}/withdraw"), &[]).await;
    browser.see("This answer has since been withdrawn.").await;

    for (field, value) in [("quantity", "3"), ("item", "Oat milk")] {
        shop.visit(&browser, &path).await;
        browser.fill("[aria-label='Field 1']", field).await;
        browser.fill("[aria-label='Value 1']", value).await;
        browser.look("answer-ahead").await;
        browser.press("Approve ahead").await;
        browser.see(&format!("Only where {field}")).await;
    }
    browser.look("agent-yeses").await;

    shop.visit(&browser, &format!("/pending/{}", shop.create_many([2]).await[0])).await;
    owner.post(&format!("{path}/ask-every-time"), &[("on", "true")]).await;
    browser.see("Your answer covers no later call.").await;
    assert_eq!(browser.errors().await, [""; 0]);
}
