//! Standard options work or throw.

use super::*;

#[tokio::test]
async fn a_redirect_is_followed_returned_or_refused_as_asked() {
    let fixture = Fixture::start().await;
    fixture.serve("/old", 302, &[("location", "/new")], "");
    let module = r#"const seen = (path: string, redirect: any) =>
          ctx.fetch(path, { redirect }).then((res) => [res.status, res.clone().redirected], (error) => error.name);
        const modes = [undefined, "follow", "manual", "error", "sometimes"];
        return [await seen("/new", "error"), ...(await Promise.all(modes.map((mode) => seen("/old", mode))))];"#;
    let expected = json!([[200, false], [200, true], [200, true], [302, false], "TypeError", "TypeError"]);
    assert_eq!(fixture.run(module).await.value(), expected);
    assert_eq!(fixture.vendor.requests().iter().filter(|request| request.path == "/new").count(), 3);
}

/// The expected values are Node's.
#[tokio::test]
async fn dates_numbers_and_sorting_follow_their_zone_and_locale() {
    let cases = [
        (r#"at.toLocaleString("en-US", { timeZone: "America/New_York" })"#, "6/30/2026, 10:00:00 PM"),
        (r#"at.toLocaleString("sv-SE", { timeZone: "asia/tokyo" })"#, "2026-07-01 11:00:00"),
        (r#"at.toLocaleDateString("en-CA", { timeZone: "Pacific/Honolulu" })"#, "2026-06-30"),
        (r#"at.toLocaleTimeString("en-GB", { timeZone: "Asia/Kathmandu" })"#, "07:45:00"),
        (r#"at.toLocaleString()"#, "7/1/2026, 2:00:00 AM"),
        (
            r#"at.toLocaleString("en", { dateStyle: "full", timeStyle: "long", timeZone: "America/Los_Angeles" })"#,
            "Tuesday, June 30, 2026 at 7:00:00 PM PDT",
        ),
        (
            r#"[0, 1].map((n) => Intl.DateTimeFormat("en", { timeZone: "Europe/Berlin", timeZoneName: "longOffset" })
                .formatToParts(Date.UTC(2050, 2, 27, 1) - 1 + n).at(-1).value).join()"#,
            "GMT+01:00,GMT+02:00",
        ),
        (r#"(1234567.891).toLocaleString()"#, "1,234,567.891"),
        (r#"(-1.005).toLocaleString("en-US", { style: "currency", currency: "USD" })"#, "-$1.01"),
        (r#"["f", "B", "é", "a"].sort((a, b) => a.localeCompare(b)).join()"#, "a,B,é,f"),
        (r#"["v10", "v9"].sort(new Intl.Collator("en", { numeric: true }).compare).join()"#, "v9,v10"),
    ];
    let (code, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let module = format!(r#"const at = new Date("2026-07-01T02:00:00Z"); return [{}];"#, code.join(",\n"));
    assert_eq!(Fixture::start().await.run(&module).await.value(), json!(expected));
}

#[tokio::test]
async fn an_option_that_the_sandbox_lacks_throws_and_is_named() {
    let fixture = Fixture::start().await;
    for (code, named) in [
        (r#"new Date().toLocaleString("en-US", { timeZone: "Mars/Olympus" })"#, "Mars/Olympus"),
        (r#"new Date().toLocaleDateString("de-DE")"#, "de-DE"),
        (r#"new Date().toLocaleDateString("en-US", { calendar: "hebrew" })"#, "hebrew"),
        (r#"[1.5].toLocaleString("fr")"#, "fr"),
        (r#"(1500).toLocaleString("en", { notation: "compact" })"#, "compact"),
        (r#""i".toLocaleUpperCase("tr")"#, "tr"),
        (r#"ctx.fetch("/it", { integrity: "sha256-abc" })"#, "integrity"),
    ] {
        let failure = fixture.run(&format!("return {code};")).await.failed("tool_threw");
        assert_holds(&text(&failure["message"]), &[named]);
    }
}
