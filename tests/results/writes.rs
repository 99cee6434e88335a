//! Writes that a module does not wait for.

use super::*;

const POST: &str =
    r#"const post = (body: any, more = {}) => ctx.fetch("/items", { body, method: "POST", signal: more.signal });"#;

#[tokio::test]
async fn every_write_that_was_not_awaited_leaves() {
    let fixture = Fixture::start().await;
    for (work, count) in [
        ("for (let n = 0; n < 40; n++) post(`${n}`);", 40),
        ("post('a').then(() => post('b')).then(() => post('c'));", 3),
        ("[1, 2].forEach(async (n) => { await ctx.fetch('/look'); await post(`${n}`); });", 2),
        ("setTimeout(() => post('a'), 20); setInterval(() => {}, 1);", 1),
        ("post((async function* () { await new Promise((done) => setTimeout(done, 20)); yield 'a'; })());", 1),
    ] {
        let before = fixture.vendor.writes().len();
        assert_eq!(fixture.run(&format!("{POST} {work} return 'sent';")).await.value(), "sent", "{work}");
        assert_eq!(fixture.vendor.writes().len() - before, count, "{work}");
    }
}

#[tokio::test]
async fn a_write_that_never_left_fails_the_call() {
    let fixture = Fixture::start().await;
    for (work, reason) in [
        ("post({ a: 1 });", "tool_threw"),
        ("post('a', { signal: AbortSignal.abort() });", "tool_threw"),
        ("post(new ReadableStream());", "tool_threw"),
        ("post(new Uint8Array(11 << 20));", "too_large"),
        ("ctx.fetch('/items', { method: 'POST', host: 'other.invalid' }).catch(() => {});", "host_not_allowed"),
    ] {
        fixture.run(&format!("{POST} {work} return 'sent';")).await.failed(reason);
    }
    assert!(fixture.vendor.writes().is_empty());
}

#[tokio::test]
async fn a_rejected_write_and_a_dropped_read_are_noted() {
    let fixture = Fixture::start().await;
    fixture.serve("/items", 422, &[], "");
    assert_holds(&fixture.run(&format!("{POST} post('a');")).await.note.unwrap(), &["POST /items got 422"]);
    fixture.vendor.on_async("GET", "/stalls", |_| std::future::pending::<()>());
    let outcome = fixture.run(&format!("{POST} ctx.fetch('/stalls').then(() => post('b'));")).await;
    assert_holds(&outcome.note.unwrap(), &["was not sent"]);
    let outcome = fixture.run(&format!("{POST} setTimeout(() => post('c'), 60_000);")).await;
    assert_holds(&outcome.note.unwrap(), &["timeouts was pending"]);
}

#[tokio::test]
async fn a_retry_is_not_sent_after_a_reply_that_did_not_parse_or_with_a_new_uuid() {
    let fixture = Fixture::start().await;
    let retries = "for (let n = 0; ; n++) {
        try { return await (await post(JSON.stringify({ id: crypto.randomUUID() }))).json(); }
        catch (error) { if (n === 2) throw error; }
    }";
    for (status, kind, reason) in [
        (201, "application/json", "already_ran"),
        (200, "text/html", "already_ran"),
        (504, "text/html", "outcome_unknown"),
    ] {
        fixture.serve("/items", status, &[("content-type", kind)], "");
        let before = fixture.vendor.writes().len();
        fixture.run(&format!("{POST} {retries}")).await.failed(reason);
        assert_eq!(fixture.vendor.writes().len() - before, 1, "{status}");
    }
}

#[tokio::test]
async fn a_value_of_which_json_keeps_nothing_is_noted() {
    let fixture = Fixture::start().await;
    for value in ["await ctx.fetch('/a')", "ctx.fetch('/a')", "new Map([[1, 2]])", "new Error('why')"] {
        let outcome = fixture.run(&format!("return {{ list: [{value}] }};")).await;
        assert_holds(&outcome.note.unwrap_or_default(), &["JSON cannot hold"]);
    }
    assert_eq!(fixture.run("return { a: {}, b: new Map(), c: new Date(0) };").await.note, None);
}

#[tokio::test]
async fn a_write_past_the_limit_fails_the_call_although_its_twins_left() {
    let fixture = Fixture::start().await;
    let outcome = fixture.run(&format!("{POST} for (let n = 0; n < 203; n++) post('same');")).await;
    assert_holds(&text(&outcome.failed("rate_limited")["message"]), &["3 of its writes failed"]);
    assert_eq!(fixture.vendor.writes().len(), 200);
}
