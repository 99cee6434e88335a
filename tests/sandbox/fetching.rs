//! `ctx`, modules and results.

use std::sync::atomic::{AtomicBool, Ordering};

use graft_storage::Reason;
use tokio::sync::Barrier;

use super::*;

#[tokio::test]
async fn a_tool_gets_its_input_and_reaches_the_vendor() {
    let vendor = Vendor::always(reply(201, "application/json", r#"{"id":7,"name":"Zoë"}"#));
    let mut run = tool(
        r#"const res = await ctx.fetch(`/items?q=${input.q}`, { method: "post", headers: { "X-A": " b " }, body: "é" });
        return [res.status, res.statusText, res.headers.get("content-type"), await res.json(), ctx.proxyKey, ctx.connection];"#,
    );
    run.input = json!({ "q": "x" });
    let expected =
        json!([201, "Created", "application/json", { "id": 7, "name": "Zoë" }, run.proxy_key, run.connection]);
    assert_eq!(vendor.run(run).await, Ok(expected));
    let headers = vec![("x-a".into(), "b".into()), ("content-type".into(), "text/plain;charset=UTF-8".into())];
    let fetch = Fetch {
        id: 1,
        method: "POST".into(),
        host: None,
        path: "/items?q=x".into(),
        headers,
        body: "é".into(),
        files: Vec::new(),
        manual_redirect: false,
        fresh_ids: Vec::new(),
        abandoned: Vec::new(),
    };
    assert_eq!(vendor.seen(), [fetch]);
}

#[tokio::test]
async fn stand_in_origins_and_the_connections_own_lead_to_the_outlet() {
    let vendor = Vendor::empty();
    let run = tool(
        r#"await ctx.fetch("/a", { host: "files.vendor.example:8443" });
        await fetch(`${ctx.proxyBase()}/b?c=d#e`);
        await fetch(new Request(`${ctx.proxyBase("files.vendor.example:8443")}/f`, { method: "PUT", body: "g" }));
        await fetch(new URL("https://API.vendor.example:443/v1/h?page=2"));
        return [ctx.proxyBase(), ctx.proxyBase("files.vendor.example:8443")].map((base) => new URL(base).origin === base);"#,
    );
    assert_eq!(vendor.run(run).await, Ok(json!([true, true])));
    let seen = vendor.seen();
    let places: Vec<_> = seen.iter().map(|fetch| (fetch.host.as_deref(), fetch.path.as_str())).collect();
    let files = Some("files.vendor.example:8443");
    let own = Some("https://api.vendor.example");
    assert_eq!(places, [(files, "/a"), (None, "/b?c=d"), (files, "/f"), (own, "/v1/h?page=2")]);
    assert_eq!(seen[2].body, "g");
}

#[tokio::test]
async fn any_other_destination_is_refused_before_the_outlet() {
    let vendor = Vendor::empty();
    for call in [
        r#"ctx.fetch("https://api.vendor.example/v1/a")"#,
        r#"ctx.fetch("//other.example/a")"#,
        r#"ctx.fetch("/\t/other.example/a")"#,
        r#"ctx.fetch("/\\other.example/a")"#,
        r#"ctx.fetch(new URL("https://other.example"))"#,
        r#"ctx.fetch(new Request("https://other.example"))"#,
        r#"ctx.fetch(ctx.proxyBase() + "/a")"#,
        r#"fetch("https://other.example/a")"#,
        r#"fetch("http://api.vendor.example/a")"#,
        r#"fetch("https://files.vendor.example/a")"#,
        r#"fetch("https://api.vendor.example@other.example/a")"#,
        r#"fetch("file:///a")"#,
    ] {
        let failure = vendor.run(tool(&format!("return {call};"))).await.unwrap_err();
        assert_eq!(failure.reason, Reason::HostNotAllowed, "{call}: {failure}");
    }
    assert_eq!(vendor.seen(), []);
}

#[tokio::test]
async fn sixteen_fetches_are_in_flight_at_once_and_the_rest_queue() {
    let together = Arc::new(Barrier::new(16));
    let vendor = Vendor::new(move |fetch| {
        let together = together.clone();
        async move {
            together.wait().await;
            reply(200, "text/plain", fetch.body)
        }
    });
    // Bodies larger than a pipe, in both directions at once.
    let run = tool(
        r#"const echo = async (n) => (await ctx.fetch("/", { method: "POST", body: `${n}`.padEnd(200_000) })).text();
        return (await Promise.all(Array.from({ length: 48 }, (_, n) => echo(n)))).map(Number);"#,
    );
    assert_eq!(vendor.run(run).await, Ok((0..48).collect()));
}

#[tokio::test]
async fn an_abort_ends_the_wait_for_a_vendor_that_hangs() {
    let vendor = Vendor::new(|_| std::future::pending());
    let run = tool(
        r#"const name = (signal) => ctx.fetch("/", { signal }).catch((error) => error.name);
        return [await name(AbortSignal.abort()), await name(AbortSignal.timeout(5))];"#,
    );
    assert_eq!(vendor.run(run).await, Ok(json!(["AbortError", "TimeoutError"])));
    assert_eq!(vendor.seen().len(), 1);
}

#[tokio::test]
async fn a_write_that_was_not_awaited_is_not_cut_off() {
    let finished = Arc::new(AtomicBool::new(false));
    let flag = finished.clone();
    let vendor = Vendor::new(move |_| {
        let flag = flag.clone();
        tokio::time::sleep(Duration::from_millis(100)).map(move |()| {
            flag.store(true, Ordering::SeqCst);
            reply(200, "text/plain", "")
        })
    });
    assert_eq!(vendor.run(tool(r#"ctx.fetch("/", { method: "POST" }); return 1;"#)).await, Ok(json!(1)));
    assert!(finished.load(Ordering::SeqCst));
}

#[tokio::test]
async fn a_late_reply_does_not_reach_the_next_call() {
    let vendor = Vendor::new(|fetch| std::future::ready(reply(200, "text/plain", fetch.path)));
    let run = tool(r#"const res = await ctx.fetch(`/${input}`); ctx.fetch("/late"); ctx.fetch("/late"); return res;"#);
    let sandbox = sandbox();
    for n in 0..20 {
        let result = sandbox.run(Run { input: json!(n), ..run.clone() }, &vendor).await;
        assert_eq!(result, Ok(format!("\"/{n}\"")));
    }
}

#[tokio::test]
async fn long_integers_keep_their_digits() {
    let body = r#"{"id":-12345678901234567890123,"safe":9007199254740991,"s":"\"12345678901234567890","f":0.12345678901234567}"#;
    let vendor = Vendor::always(reply(200, "application/json", body));
    let mut run = tool(
        r#"const item = await (await ctx.fetch(`/${input.id}`, { method: "PUT", body: JSON.stringify(input) })).json();
        const asText = JSON.stringify(input, (_, value) => (typeof value === "bigint" ? `${value}` : value));
        return [item, [input.id, ...Object.values(item)].map((value) => typeof value), asText];"#,
    );
    run.input = json!({ "id": 9007199254740993u64 });
    let result = sandbox().run(run, &vendor).await.unwrap();
    let rest = r#"["bigint","bigint","number","string","object"],"{\"id\":\"9007199254740993\"}""#;
    assert_eq!(result, format!("[{body},{rest}]"));
    let sent = &vendor.seen()[0];
    assert_eq!((&*sent.path, &*sent.body), ("/9007199254740993", &br#"{"id":9007199254740993}"#[..]));
}

#[tokio::test]
async fn a_result_is_json_that_any_parser_takes() {
    for (body, result) in [
        ("", json!(null)),
        ("return () => 1;", json!(null)),
        ("return new Date(0);", json!("1970-01-01T00:00:00.000Z")),
        (r#"return ["😀".slice(0, 1), "\\ud83d", "😀"];"#, json!(["\u{fffd}", "\\ud83d", "😀"])),
    ] {
        assert_eq!(Vendor::empty().run(tool(body)).await, Ok(result), "{body}");
    }
}

#[tokio::test]
async fn a_returned_response_is_read() {
    for (answer, result) in [
        (reply(200, "application/problem+json", "\u{feff}[1]"), json!([1])),
        (reply(200, "text/html", r#" {"a":1}"#), json!({ "a": 1 })),
        (reply(200, "text/plain", "1.10"), json!("1.10")),
        (reply(200, "application/json", "{oops"), json!("{oops")),
        (reply(200, "application/json", ""), json!(null)),
        (reply(204, "", ""), json!(null)),
        (reply(200, "image/png", *b"\x89PNG"), json!({ "contentType": "image/png", "size": 4, "base64": "iVBORw==" })),
    ] {
        assert_eq!(Vendor::always(answer).run(tool(r#"return ctx.fetch("/");"#)).await, Ok(result));
    }
}

#[tokio::test]
async fn modules_import_each_other_on_a_cold_worker_and_a_warm_one() {
    let index = r#"import { b } from "./lib/b"; export const a = await Promise.resolve("a");
        export default async () => b() + (await import("./c")).default;"#;
    let run = run_of(vec![
        module("index.ts", index, &[("./lib/b", "lib/b.ts"), ("./c", "c.ts")]),
        module(
            "lib/b.ts",
            r#"import { a } from "../index"; export const b = () => a + "b";"#,
            &[("../index", "index.ts")],
        ),
        module("c.ts", r#"export default new URL("https://c").host;"#, &[]),
    ]);
    let sandbox = sandbox();
    for _ in 0..3 {
        assert_eq!(sandbox.run(run.clone(), &Vendor::empty()).await.as_deref(), Ok("\"abc\""));
    }
}

#[tokio::test]
async fn nothing_else_can_be_imported() {
    let run = tool(
        r#"const names = ["std", "qjs:os", "node:fs", "./host.js", "graft:host.js", "tool:index.ts", "tool"];
        const ways = [(name) => import(name), (name) => eval("import(name)"), new Function("name", "return import(name)")];
        const tries = await Promise.allSettled(ways.flatMap((way) => names.map((name) => way(name))));
        return [...new Set(tries.map((tried) => tried.reason?.name))];"#,
    );
    assert_eq!(Vendor::empty().run(run).await, Ok(json!(["ReferenceError"])));
}
