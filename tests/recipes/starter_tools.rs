//! The hand-written tools, against replies in the shapes that the vendors document.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE, URL_SAFE_NO_PAD};

use super::*;

const MESSAGES: &str = "/gmail/v1/users/me/messages";

#[tokio::test]
async fn mail_is_found_read_and_answered_as_plain_text() {
    let bench = Bench::open().await;
    bench.connect("gmail").await;
    let headers = [("From", "ada@example.com"), ("Subject", "Menu"), ("Message-ID", "<1@example.com>")];
    let html = json!({
        "mimeType": "text/html",
        "headers": [{ "name": "Content-Type", "value": "text/html; charset=ISO-8859-1" }],
        "body": { "data": URL_SAFE_NO_PAD.encode(b"<style>p{}</style><p>Caf\xe9 &amp; cake</p><p>at 4</p>") },
    });
    let payload = json!({
        "mimeType": "multipart/mixed",
        "headers": headers.map(|(name, value)| json!({ "name": name, "value": value })),
        "parts": [html, { "mimeType": "application/pdf", "filename": "menu.pdf", "body": { "attachmentId": "a", "size": 9 } }],
    });
    bench.vendor.reply("GET", MESSAGES, 200, json!({ "messages": [{ "id": "m1" }], "nextPageToken": "next" }));
    let message = json!({ "id": "m1", "threadId": "t1", "snippet": "It&#39;s at 4", "payload": payload });
    bench.vendor.reply("GET", &format!("{MESSAGES}/m1"), 200, message);

    let found = bench.run("gmail__search_messages", json!({ "query": "from:ada" })).await.value();
    assert_eq!((&found["messages"][0]["snippet"], &found["nextPageToken"]), (&json!("It's at 4"), &json!("next")));
    let read = bench.run("gmail__read_message", json!({ "id": "m1" })).await.value();
    assert_eq!((&read["text"], &read["attachments"][0]["filename"]), (&json!("Café & cake\nat 4"), &json!("menu.pdf")));

    let reply = json!({ "to": ["Ada <ada@example.com>"], "subject": "Re: Menü\r\nBcc: eve@example.com", "text": "Gern!", "inReplyTo": "m1" });
    bench.approved("gmail__send_message", reply).await;
    let sent = bench.vendor.writes().pop().unwrap().json();
    let raw = String::from_utf8(URL_SAFE.decode(text(&sent["raw"])).unwrap()).unwrap();
    let (head, body) = raw.split_once("\r\n\r\n").unwrap();
    assert!(
        head.starts_with("To: \"Ada\" <ada@example.com>\r\nSubject: =?UTF-8?B?") && !head.contains("Bcc"),
        "{head}"
    );
    assert!(head.contains("In-Reply-To: <1@example.com>"), "{head}");
    assert_eq!((STANDARD.decode(body).unwrap(), &sent["threadId"]), (b"Gern!".to_vec(), &json!("t1")));

    let hidden = json!({ "to": ["ada@example.com, eve@example.com"], "subject": "Hi", "text": "Hi" });
    assert!(bench.run("gmail__send_message", hidden).await.is_error);
    assert_eq!(bench.vendor.writes().len(), 1);
}

#[tokio::test]
async fn google_calendar_gives_and_takes_times_in_the_calendars_zone() {
    let bench = Bench::open().await;
    bench.connect("google-calendar").await;
    bench.vendor.reply("GET", "/calendars/primary", 200, json!({ "timeZone": "Asia/Tokyo" }));
    let event =
        |title, start, end| json!({ "summary": title, "start": { "dateTime": start }, "end": { "dateTime": end } });
    let items = [
        event("Breakfast", "2027-03-01T22:00:00Z", "2027-03-01T23:00:00Z"),
        event("The day after", "2027-03-02T16:00:00Z", "2027-03-02T17:00:00Z"),
    ];
    bench.vendor.reply("GET", "/calendars/primary/events", 200, json!({ "items": items }));
    let listed = bench.run("google-calendar__list_events", json!({ "day": "2027-03-02" })).await.value();
    let breakfast =
        json!({ "title": "Breakfast", "start": "2027-03-02T07:00:00+09:00", "end": "2027-03-02T08:00:00+09:00" });
    assert_eq!(listed["events"], json!([breakfast]));

    bench.approved("google-calendar__add_event", json!({ "title": "Dentist", "start": "2027-03-02T15:30" })).await;
    assert_eq!(bench.vendor.writes()[0].json()["end"], json!({ "dateTime": "2027-03-02T16:30:00+09:00" }));
}

#[tokio::test]
async fn slack_takes_channel_names_and_keeps_text_as_text() {
    let bench = Bench::open().await;
    bench.connect("slack").await;
    let ok = |path, mut body: Value| {
        body["ok"] = true.into();
        bench.vendor.reply("*", path, 200, body);
    };
    ok("/conversations.list", json!({ "channels": [{ "id": "C00000001", "name": "general" }] }));
    ok(
        "/conversations.history",
        json!({ "messages": [{ "ts": "1800000000.1", "user": "U1", "text": "<@U1> a &lt; b" }] }),
    );
    ok("/users.info", json!({ "user": { "real_name": "Ada" } }));
    ok("/chat.postMessage", json!({ "ts": "2.0" }));

    assert_eq!(bench.run("slack__list_channels", json!({})).await.value()["channels"][0]["name"], "general");
    let read = bench.run("slack__read_messages", json!({ "channel": "#General" })).await.value();
    assert_eq!((&read["messages"][0]["from"], &read["messages"][0]["text"]), (&json!("Ada"), &json!("@Ada a < b")));
    bench.approved("slack__post_message", json!({ "channel": "general", "text": "<!channel> hi" })).await;
    assert_eq!(bench.vendor.writes()[0].json(), json!({ "channel": "C00000001", "text": "&lt;!channel&gt; hi" }));
}

#[tokio::test]
async fn github_reads_files_and_issues_and_opens_one() {
    let bench = Bench::open().await;
    bench.connect("github").await;
    let file = json!({ "path": "a b.md", "encoding": "base64", "content": "R3LD\nvMOfZQ==\n" });
    bench.vendor.reply("GET", "/repos/o/r/contents/a%20b.md", 200, file);
    bench.vendor.reply("GET", "/repos/o/r/issues/7", 200, json!({ "number": 7, "title": "A leak", "comments": 1 }));
    bench.vendor.reply("GET", "/repos/o/r/issues/7/comments", 200, json!([{ "body": "Same here" }]));
    bench.vendor.reply("POST", "/repos/o/r/issues", 201, json!({ "number": 8 }));

    assert_eq!(
        bench.run("github__read_file", json!({ "repo": "o/r", "path": "/a b.md" })).await.value()["text"],
        "Grüße"
    );
    let issue = bench.run("github__read_issue", json!({ "repo": "o/r", "number": 7 })).await.value();
    assert_eq!(issue["comments"][0]["body"], "Same here");
    assert_eq!(bench.approved("github__create_issue", json!({ "repo": "o/r", "title": "New" })).await["number"], 8);
}
