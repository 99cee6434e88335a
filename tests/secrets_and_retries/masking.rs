//! No key leaves a run, and masking changes nothing else.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::Bench;
use crate::support::*;

/// An encoding, and the JavaScript that undoes it on the text `t`.
type Encoding = (fn(&str) -> String, &'static str);

const ENCODINGS: [Encoding; 6] = [
    (|text| STANDARD.encode(text), "atob(t)"),
    (|text| text.chars().rev().collect(), "[...t].reverse().join('')"),
    (|text| text.bytes().map(|byte| format!("%{byte:02X}")).collect(), "decodeURIComponent(t)"),
    (
        |text| text.bytes().map(|byte| format!("{byte},")).collect(),
        "String.fromCharCode(...t.split(',').slice(0, -1).map(Number))",
    ),
    (|text| text.chars().flat_map(|c| [c, '~']).collect(), "[...t].filter((_, at) => at % 2 == 0).join('')"),
    (str::to_owned, "t"),
];

#[tokio::test]
async fn no_encoding_that_a_module_undoes_lets_a_key_out_and_other_data_passes_unchanged() {
    let bench = Bench::open(Server::builder()).await;
    let undo = ENCODINGS.map(|(_, undo)| format!("(t: string) => {undo}")).join(", ");
    let body = format!(
        "let text = (await (await ctx.fetch('/file')).text()).replace(/\\r?\\n/g, '');\n\
         for (const step of input.steps) text = [{undo}][step](text);\n\
         if (!input.throws) return text;\n\
         console.log(text);\nthrow new Error(text);"
    );
    bench.publish("read", &body).await;
    let key = &bench.connection.key;
    let steps = prop::collection::vec(0..ENCODINGS.len(), 1..3);
    let cases = (steps, "[a-z =]{1,12}", "[a-z =]{1,12}", 8..80usize, any::<[bool; 3]>());
    let mut runner = TestRunner::deterministic();
    for _ in 0..80 {
        let (steps, before, after, width, [has_key, throws, is_wide]) = cases.new_tree(&mut runner).unwrap().current();
        let data = format!("{before}{}{after}", if has_key { key } else { "key_of_nobody" });
        let encoded = steps.iter().rev().fold(data.clone(), |text, step| ENCODINGS[*step].0(&text));
        let wrapped = encoded.as_bytes().chunks(width).collect::<Vec<_>>().join(&b"\r\n"[..]);
        let (charset, file) = match is_wide {
            true => ("utf-16le", wrapped.iter().flat_map(|byte| [*byte, 0]).collect()),
            false => ("utf-8", wrapped),
        };
        bench
            .vendor
            .on("GET", "/file", move |_| ([("content-type", format!("text/plain; charset={charset}"))], file.clone()));

        let outcome = bench.call("read", json!({ "steps": steps, "throws": throws })).await;
        let said = format!("{outcome:?}");
        assert!(!said.contains(key), "{steps:?}: {said}");
        assert_eq!(said.contains("in place of the connection's credential"), has_key, "{steps:?}: {said}");
        match (has_key, throws) {
            (true, _) => {}
            (false, true) => assert!(text(&outcome.failed("tool_threw")["message"]).contains(data.trim()), "{said}"),
            (false, false) => assert_eq!(outcome.value(), data),
        }
    }
    assert!(!format!("{:?}", bench.server.list("/activity").await).contains(key));
}

#[tokio::test]
async fn a_write_that_holds_this_runs_mask_is_refused() {
    let bench = Bench::open(Server::builder()).await;
    bench.vendor.reply("GET", "/secret", 200, json!({ "hook": format!("x?k={}", bench.connection.key) }));
    bench.vendor.reply("GET", "/plain", 200, json!({ "hook": "a witness, [redacted], said" }));
    let body = "const { hook } = await (await ctx.fetch(input.from)).json();\n\
                const bodies = [JSON.stringify({ hook }), new URLSearchParams({ hook }), btoa(hook), 'other'];\n\
                return post('/save', { body: bodies[input.form] });";
    bench.publish("copy", body).await;
    for form in 0..3 {
        bench.call("copy", json!({ "from": "/secret", "form": form })).await.failed("input_invalid");
    }
    assert_eq!(bench.writes_to("/save"), 0);
    bench.call("copy", json!({ "from": "/secret", "form": 3 })).await.value();
    assert_eq!(bench.call("copy", json!({ "from": "/plain", "form": 0 })).await.note, None);
    assert_eq!(bench.writes_to("/save"), 2);
}

#[tokio::test]
async fn a_weak_password_is_hidden_as_a_credential_and_left_alone_as_data() {
    let mut bench = Bench::open(Server::builder()).await;
    let secrets = json!({ "username": "admin", "password": "admin" });
    let nas = json!({ "vendor": "nas", "primaryHost": bench.vendor.url, "scheme": "basic", "secrets": secrets });
    bench.connection = bench.server.connection_with(nas).await;
    let user = json!({ "owner": "admin", "role": "administrator" });
    bench.vendor.reply("GET", "/user", 200, user.clone());
    bench.run("copy", "return post('/user', { body: await (await ctx.fetch('/user')).text() });").await.value();
    assert_eq!(bench.vendor.writes()[0].json(), user);

    bench.vendor.on("GET", "/echo", |request| request.header("authorization").unwrap().to_owned());
    assert_eq!(bench.run("echo", "return (await ctx.fetch('/echo')).text();").await.value(), "Basic [redacted]=");
}
