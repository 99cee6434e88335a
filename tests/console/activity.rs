//! The activity page and its exports.

use super::*;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn activity_is_paged_filtered_and_exported() {
    let shop = Shop::open().await;
    shop.server.answer(&shop.create().await.awaiting().id, true).await;
    shop.create().await.value();
    for _ in 0..50 {
        shop.mcp.call("acme__list-orders", json!({})).await.value();
    }
    let browser = shop.browser("/activity").await;
    assert!(!browser.text("tbody").await.contains("create-order"));
    browser.click("a:text-is('Older')").await;
    browser.see("Under a yes given through the API").await;

    browser.run("await page.selectOption('#kind', 'Answers')").await;
    browser.press("Filter").await;
    browser.run("await page.waitForURL(/kind=answer/)").await;
    assert_eq!(browser.run("return page.locator('tbody tr').count()").await, 1);
    let download =
        "const [file] = await Promise.all([page.waitForEvent('download'), page.click('text=Export JSON Lines')]);
        return file.path()";
    let lines = std::fs::read_to_string(text(&browser.run(download).await)).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&lines).unwrap()["outcome"], "approved");
}

#[tokio::test]
async fn the_exports_hold_every_row_and_a_formula_stays_text() {
    let shop = Shop::open().await;
    let agent = shop.server.agent_with(json!({ "name": "=SUM(1,2)" })).await;
    agent.connect().await.call("run_tool", json!({ "vendor": "acme", "name": "list-orders" })).await.value();
    shop.server.answer(&shop.create().await.awaiting().id, false).await;
    let owner = Session::of(&shop.server).await;
    let rows = shop.server.list("/activity").await;

    let lines = owner.get("/activity.jsonl").await.html;
    assert_eq!(lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>(), rows);
    let csv = owner.get("/activity.csv").await;
    assert!(csv.header("content-disposition").starts_with("attachment"));
    assert!(csv.html.starts_with("\u{feff}at,kind,"));
    assert_eq!(csv.html.lines().count(), rows.len() + 1);
    assert!(csv.html.contains(r#",run,ok,"'=SUM(1,2)",Acme Store,acme__list-orders,1,"#), "{}", csv.html);
    owner.get("/activity?agent=nonsense").await.says(422, &["agent"]);
}

#[tokio::test]
async fn a_run_shows_its_input_and_every_hop_and_a_refused_write_stands_out() {
    let shop = Shop::open().await;
    let owner = Session::of(&shop.server).await;
    let source = "export default async (input: Input, ctx: Context) => {
        await ctx.fetch('/orders?notify=1', { method: 'POST' });
        return (await ctx.fetch('/payments', { method: 'POST', body: JSON.stringify(input) })).json();
    }";
    shop.publish("create-order", "Creates an order, and pays it.", source).await;
    shop.vendor.on("POST", "/orders", |_| (axum::http::StatusCode::SEE_OTHER, [("location", "/orders/7")]));
    shop.vendor.reply("POST", "/payments", 422, json!({ "error": "sold out" }));
    let ask = shop.mcp.call("acme__create-order", json!({ "item": "Tea;=1+1" })).await.awaiting().id;
    shop.server.answer(&ask, true).await;
    owner.card_saying(&ask, "Write refused").await;

    let list = owner.get("/activity?outcome=write_refused").await;
    list.says(200, &[r#"{"item":"Tea;=1+1"}"#, "303 POST", "/orders?notify=1", "422 POST"]);
    assert!(list.html.contains(r#"<span class="badge bad">write refused"#));
    owner.get("/activity?outcome=timeout").await.says(200, &["Nothing fits"]);
    let run = format!("/activity/{}", text(&shop.server.list("/activity?outcome=write_refused").await[0]["id"]));
    owner
        .get(&run)
        .await
        .says(200, &["/orders?notify=1 303", "/orders/7 200", r#"/payments 422 {"item":"Tea;=1+1"}"#, "sold out"]);
    assert_eq!(Session::of(&shop.server.invite("other@example.com").await).await.get(&run).await.status, 404);

    let csv = owner.get("/activity.csv?outcome=write_refused").await.html;
    assert!(csv.contains("/orders?notify=1 303") && csv.contains("Tea;'=1+1") && !csv.contains(";=1"), "{csv}");
}

#[tokio::test]
async fn the_date_filter_takes_whole_days_in_the_viewers_zone() {
    let shop = Shop::open().await;
    shop.mcp.call("acme__list-orders", json!({})).await.value();
    let at = text(&shop.server.list("/activity?kind=run").await[0]["at"]);
    let day = &at[..10];
    let minutes = at[11..13].parse::<i32>().unwrap() * 60 + at[14..16].parse::<i32>().unwrap();
    let owner = Session::of(&shop.server).await;
    let finds =
        async |query: String| owner.get(&format!("/activity.jsonl?kind=run&{query}")).await.html.lines().count();
    assert_eq!(finds(format!("since={day}&until={day}")).await, 1);
    // In these zones the run was just before the day began, and just after it ended.
    assert_eq!(finds(format!("since={day}&sinceOffset={}", -minutes - 2)).await, 0);
    assert_eq!(finds(format!("until={day}&untilOffset={}", 24 * 60 - minutes + 1)).await, 0);

    let refused = owner.get("/activity?since=2030-01-02&until=2030-01-01").await;
    assert_eq!(refused.says(422, &["before the first"]).values("since"), ["2030-01-02"]);
    owner.get("/activity?until=2030-02-30").await.says(422, &["must be a date"]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_browser_sends_its_zone_for_each_end_of_the_range() {
    let shop = Shop::open().await;
    shop.mcp.call("acme__list-orders", json!({})).await.value();
    let browser = shop.browser("/activity").await;
    let zone = "const devtools = await context.newCDPSession(page);
        await devtools.send('Emulation.setTimezoneOverride', { timezoneId: 'Europe/Berlin' })";
    browser.run(zone).await;
    // The clocks go forward on this day.
    browser.fill("#since", "2025-03-30").await;
    browser.fill("#until", "2025-03-30").await;
    browser.press("Filter").await;
    browser.see("Nothing fits").await;
    assert!(browser.url().await.ends_with("sinceOffset=60&untilOffset=120"), "{}", browser.url().await);
}
