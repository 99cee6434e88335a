//! The calendar tools against the real Radicale.

use std::process::Command;

use reqwest::Method;

use super::*;

#[tokio::test]
#[ignore = "needs Radicale"]
async fn tomorrows_events_come_in_local_time_with_no_ask_and_adding_one_asks() {
    let bench = Bench::open().await;
    let home = tempfile::tempdir().unwrap();
    let password = graft_storage::random_token("key_");
    std::fs::write(home.path().join("users"), format!("owner:{password}\n")).unwrap();
    let address = format!("127.0.0.1:{}", free_port());
    let options = "--auth-type htpasswd --auth-htpasswd-filename users --auth-htpasswd-encryption plain \
                   --storage-filesystem-folder data";
    let mut command = Command::new(peer("python/bin/radicale"));
    command
        .current_dir(home.path())
        .args(["--config", "", "--server-hosts", &address])
        .args(options.split_whitespace());
    let _radicale = Process::spawn(&mut command);
    let url = format!("http://{address}");
    let send = async |method: &str, path: &str, body: String| {
        let request = http().request(Method::from_bytes(method.as_bytes()).unwrap(), format!("{url}{path}"));
        request.basic_auth("owner", Some(&password)).body(body).send().await?.error_for_status()
    };
    eventually("Radicale", async || send("MKCALENDAR", "/owner/home/", String::new()).await.ok()).await;

    let request = json!({ "vendor": "caldav", "primaryHost": url });
    let ask = bench.mcp.call("request_connection", request.clone()).await.awaiting();
    let secrets = json!({ "username": "owner", "password": password });
    bench.server.answer_with(&ask.id, json!({ "allow": true, "secrets": secrets })).await.ok();
    assert_eq!(bench.mcp.call("request_connection", request).await.value()["health"], "working");

    // Tokyo is nine hours ahead all year, so its morning is the day before in UTC.
    let today = jiff::tz::offset(9).to_datetime(jiff::Timestamp::now()).date();
    let tomorrow = today.tomorrow().unwrap();
    let day = today.strftime("%Y%m%d");
    for (uid, fields) in [
        ("run", format!("SUMMARY:Run\r\nDTSTART:{day}T220000Z\r\nDTEND:{day}T230000Z")),
        ("call", format!("SUMMARY:Daily call\r\nDTSTART:{day}T010000Z\r\nDTEND:{day}T013000Z\r\nRRULE:FREQ=DAILY")),
        ("lunch", format!("SUMMARY:Lunch today\r\nDTSTART:{day}T030000Z\r\nDTEND:{day}T040000Z")),
    ] {
        let event = format!("BEGIN:VEVENT\r\nUID:{uid}\r\nDTSTAMP:{day}T000000Z\r\n{fields}\r\nEND:VEVENT");
        let calendar = format!("BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:test\r\n{event}\r\nEND:VCALENDAR\r\n");
        send("PUT", &format!("/owner/home/{uid}.ics"), calendar).await.unwrap();
    }
    let events = async || {
        let listed =
            bench.mcp.call("caldav__list_events", json!({ "day": "tomorrow", "timeZone": "Asia/Tokyo" })).await;
        let line = |event: &Value| format!("{} {}", text(&event["start"]), text(&event["title"]));
        listed.value()["events"].as_array().unwrap().iter().map(line).collect::<Vec<_>>()
    };
    let at = |time, title| format!("{tomorrow}T{time}:00+09:00 {title}");
    assert_eq!(events().await, [at("07:00", "Run"), at("10:00", "Daily call")]);

    let title = "Zahnarzt; Dr. Größer, 2. Stock";
    let input = json!({ "title": title, "start": format!("{tomorrow}T15:30"), "timeZone": "Asia/Tokyo" });
    let ask = bench.run("caldav__add_event", input).await.awaiting();
    assert_eq!(events().await.len(), 2);
    bench.mcp.approved(&bench.server, &ask).await.value();
    assert_eq!(events().await[2], at("15:30", title));
}
