//! The headers that reach the agent in the note.

use super::*;

#[tokio::test]
async fn paging_totals_locations_and_waits_are_noted_and_nothing_else() {
    let fixture = Fixture::start().await;
    fixture.publish(r#"await ctx.fetch("/it"); return 1;"#, json!({})).await;
    for (status, name, value) in [
        (200, "x-total-count", "412"),
        (200, "x-wp-totalpages", "17"),
        (200, "x-next-page", "page-two"),
        (200, "x-ms-continuation", "c0ntinue"),
        (206, "content-range", "items 0-24/319"),
        (201, "location", "/orders/77"),
        (202, "operation-location", "/jobs/5"),
        (503, "retry-after", "1740"),
        (429, "x-ratelimit-reset", "1800000000"),
    ] {
        fixture.serve("/it", status, &[(name, value)], "");
        assert_holds(&fixture.call(json!({})).await.note.unwrap_or_default(), &["GET", "/it", name, value]);
    }
    let noise = [
        ("x-ratelimit-remaining", "4999"),
        ("x-total-time", "3"),
        ("x-next-page", ""),
        ("link", r#"</a.css>; rel=preload, </it?page=1>; rel="prev""#),
    ];
    fixture.serve("/it", 200, &noise, "");
    assert_eq!(fixture.call(json!({})).await.note, None);
}

#[tokio::test]
async fn a_next_page_is_noted_until_the_module_has_fetched_it() {
    let fixture = Fixture::start().await;
    let link = format!(r#"</first>; rel="first", <{}/by-id/7?after=a,b>; REL=next"#, fixture.vendor.url);
    fixture.serve("/list", 200, &[("link", &link)], "[1]");
    let first = r#"await ctx.fetch("/list"); await ctx.fetch("/details");"#;
    assert_holds(&fixture.run(first).await.note.unwrap(), &["/by-id/7?after=a,b>", "next"]);
    assert_eq!(fixture.run(&format!(r#"{first} await ctx.fetch("/by-id/7?after=a,b");"#)).await.note, None);
}

#[tokio::test]
async fn a_failure_says_how_long_to_wait_and_masks_the_key() {
    let fixture = Fixture::start().await;
    let location = format!("/later?key={}", fixture.connection.key);
    fixture.serve("/it", 429, &[("retry-after", "1740"), ("location", &location)], "");
    let message = text(&fixture.run(r#"return ctx.fetch("/it");"#).await.failed("vendor_error")["message"]);
    assert_holds(&message, &["retry-after", "1740", "/later"]);
    assert!(!message.contains(&fixture.connection.key));
}

#[tokio::test]
async fn a_header_that_is_not_utf_8_is_read_as_latin_1() {
    let fixture = Fixture::start().await;
    fixture.vendor.on("GET", "/it", |_| [("x-name", axum::http::HeaderValue::from_bytes(b"caf\xe9").unwrap())]);
    assert_eq!(fixture.run(r#"return (await ctx.fetch("/it")).headers.get("x-name");"#).await.value(), "café");
}
