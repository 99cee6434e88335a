//! A write is sent once, unless the vendor turned it down or the module means a second.

use std::time::Duration;

use super::Bench;
use crate::support::*;

#[tokio::test]
async fn a_write_in_doubt_is_not_sent_again_however_its_retry_differs() {
    let bench = Bench::open(Server::builder()).await;
    bench.vendor.reply("POST", "/500", 500, json!({}));
    bench.vendor.reply("POST", "/504", 504, json!({}));
    bench.vendor.on("POST", "/broken", |_| ([("content-type", "application/json")], r#"{"id":"#));
    bench.vendor.on("POST", "/packed", |_| ([("content-encoding", "zstd")], "?"));
    let body = "const attempt = (n: number) => {\n\
                  const body = new FormData();\n\
                  body.append('file', new Blob(['same']), 'a.txt');\n\
                  return post(`${input.path}?nonce=${n}`, { body, headers: { 'idempotency-key': `${n}` } });\n\
                };\n\
                await attempt(1).catch(() => {});\n\
                await post(input.path, { body: 'another write' }).catch(() => {});\n\
                return attempt(2);";
    bench.publish("upload", body).await;
    for path in ["/500", "/504", "/broken", "/packed"] {
        let failure = bench.call("upload", json!({ "path": path })).await.failed("outcome_unknown");
        assert!(text(&failure["message"]).contains("retry was not sent"), "{failure}");
        assert_eq!(bench.writes_to(path), 2, "{path}");
        assert_eq!(bench.vendor.writes().pop().unwrap().body, "another write");
    }
}

#[tokio::test]
async fn a_write_that_the_module_gave_up_on_is_not_sent_again_before_or_after_its_reply() {
    let bench = Bench::open(Server::builder()).await;
    bench.vendor.on_async("POST", "/*", async |_| tokio::time::sleep(Duration::from_millis(400)).await);
    let abort = "const stop = new AbortController(); const first = post(input.path, { signal: stop.signal });\n\
                 stop.abort(); await first.catch(() => {});";
    let signal = "await post(input.path, { signal: AbortSignal.timeout(50) }).catch(() => {});";
    let race = "await Promise.race([post(input.path), sleep(50)]);";
    for (name, first) in [("abort", abort), ("signal", signal), ("race", race)] {
        bench
            .publish(name, &format!("{first}\nif (input.pause) await sleep(input.pause);\nreturn post(input.path);"))
            .await;
        for pause in [0, 900] {
            let path = format!("/{name}/{pause}");
            let failure = bench.call(name, json!({ "path": path, "pause": pause })).await.failed("already_ran");
            assert_eq!((bench.writes_to(&path), &failure["writesDone"][0]["status"]), (1, &json!(200)), "{path}");
        }
    }
}

#[tokio::test]
async fn equal_writes_that_are_meant_and_a_retry_after_a_429_are_sent() {
    let bench = Bench::open(Server::builder()).await;
    let body = "await post('/tick'); await sleep(5); await post('/tick');\n\
                await Promise.all([post('/tick'), post('/tick')]); return 'done';";
    assert_eq!(bench.run("ticks", body).await.value(), "done");
    assert_eq!(bench.writes_to("/tick"), 4);

    bench.vendor.reply("POST", "/busy", 429, json!({}));
    bench.run("busy", "await post('/busy'); await sleep(5); return post('/busy');").await.failed("vendor_error");
    assert_eq!(bench.writes_to("/busy"), 2);
}

#[tokio::test]
async fn a_write_is_awaited_past_the_deadline_and_none_leaves_after_it() {
    let bench = Bench::open(Server::builder().env("GRAFT_RUN_TIMEOUT_SECONDS", 3)).await;
    bench.vendor.on_async("POST", "/slow", async |_| tokio::time::sleep(Duration::from_secs(4)).await);
    let failure = bench.run("slow", "await Promise.all([post('/slow'), post('/slow')]);").await.failed("timeout");
    assert_eq!(failure["writesDone"][0]["status"], 200);
    let lines = bench.lines("slow").await;
    assert!(lines[0]["status"] == 200 && text(&lines[1]["notSent"]).contains("time ran out"), "{lines:?}");
    assert_eq!(bench.writes_to("/slow"), 1);
}
