//! A reply's status, text, bytes and numbers.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use encoding_rs::{Encoding, SHIFT_JIS, UTF_8, UTF_16LE, WINDOWS_1252};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree as _;
use proptest::test_runner::TestRunner;

use super::*;

const TEXT_TYPES: [&str; 5] =
    ["application/json", "application/vnd.api+json", "text/plain", "text/csv", "image/svg+xml"];
const OTHER_TYPES: [&str; 4] = [
    "",
    "application/pdf",
    "application/octet-stream",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
];

/// Each label with the encoding that it stands for. One that Graft cannot decode counts as UTF-8.
fn charsets() -> Vec<(&'static str, &'static Encoding)> {
    vec![
        ("", UTF_8),
        ("; charset=utf-8", UTF_8),
        ("; charset=us-ascii", UTF_8),
        ("; charset=binary", UTF_8),
        (";charset=\"ISO-8859-1\"", WINDOWS_1252),
        ("; Charset=Shift_JIS", SHIFT_JIS),
        ("; charset=utf-16le", UTF_16LE),
    ]
}

fn encode(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    match encoding == UTF_16LE {
        true => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        false => encoding.encode(text).0.into_owned(),
    }
}

fn bodies(encoding: &'static Encoding) -> impl Strategy<Value = Vec<u8>> {
    let text = "[a-z é日😀\"\\\\\n]{0,12}";
    prop_oneof![
        text.prop_map(move |text| encode(&text, encoding)),
        (text, any::<u64>()).prop_map(move |(text, id)| encode(&json!({ "a": text, "id": id }).to_string(), encoding)),
        text.prop_map(String::into_bytes),
        prop::collection::vec(any::<u8>(), 0..24),
    ]
}

#[tokio::test]
async fn a_returned_reply_reaches_the_agent_whole_or_with_a_named_reason() {
    let fixture = Fixture::start().await;
    fixture.publish(r#"return ctx.fetch("/it");"#, json!({})).await;
    let statuses = select(vec![200, 200, 201, 202, 203, 204, 205, 206, 207, 299, 304, 404, 429, 500]);
    let types = select([&TEXT_TYPES[..], &OTHER_TYPES].concat());
    let replies = (statuses, types, select(charsets()).prop_flat_map(|charset| (Just(charset), bodies(charset.1))));
    let mut runner = TestRunner::deterministic();
    for _ in 0..300 {
        let (status, media_type, ((label, encoding), mut body)) = replies.new_tree(&mut runner).unwrap().current();
        if matches!(status, 204 | 205 | 304) {
            body.clear();
        }
        let content_type = format!("{media_type}{label}");
        let case = format!("{status} {content_type} {body:x?}");
        fixture.serve("/it", status, &[("content-type", &content_type)], body.clone());
        let outcome = fixture.call(json!({})).await;
        if status >= 300 {
            let failure = outcome.failed("vendor_error");
            assert_holds(&text(&failure["message"]), &[&status.to_string()]);
            assert!(!text(&failure["body"]).contains('\u{fffd}'), "{case}");
            continue;
        }
        let result = outcome.value();
        let decoded = encoding.decode_without_bom_handling_and_without_replacement(&body);
        if let Some(base64) = result["base64"].as_str() {
            assert_eq!(BASE64_STANDARD.decode(base64).unwrap(), body, "{case}");
            assert_eq!(result["contentType"], content_type, "{case}");
            let is_text = TEXT_TYPES.contains(&media_type) && decoded.is_some_and(|text| !text.contains('\0'));
            assert!(!is_text, "text came as bytes: {case}");
        } else {
            let decoded = decoded.unwrap_or_else(|| panic!("bytes came as {result}: {case}"));
            let is_whole = result == *decoded
                || serde_json::from_str::<Value>(&decoded).is_ok_and(|json| json == result)
                || (body.is_empty() && result.is_null());
            assert!(is_whole, "{result} came of {case}");
        }
    }
}

#[tokio::test]
async fn a_file_stays_bytes_whatever_its_charset_and_however_it_is_returned() {
    let fixture = Fixture::start().await;
    fixture.serve("/it", 200, &[("content-type", "application/pdf; charset=iso-8859-1")], *b"%PDF\xff\xd8");
    for part in ["res", "res.blob()", "res.bytes()", "res.arrayBuffer()"] {
        let outcome = fixture.run(&format!(r#"const res = await ctx.fetch("/it"); return {part};"#)).await;
        assert_eq!(outcome.value()["base64"], "JVBERv/Y", "{part}");
    }
}

#[tokio::test]
async fn text_with_replaced_bytes_is_noted_and_never_written_back() {
    let fixture = Fixture::start().await;
    fixture.serve("/it", 200, &[("content-type", "text/plain; charset=utf-8")], *b"caf\xe9");
    let read = r#"const text = await (await ctx.fetch("/it")).text();"#;
    assert_holds(&fixture.run(&format!("{read} return text;")).await.note.unwrap(), &["U+FFFD"]);
    let outcome = fixture.run(&format!(r#"{read} return ctx.fetch("/it", {{ method: "PUT", body: text }});"#)).await;
    assert_holds(&text(&outcome.failed("tool_threw")["message"]), &["U+FFFD"]);
    assert!(fixture.vendor.writes().is_empty());
}

#[tokio::test]
async fn long_numbers_keep_their_digits_through_a_module() {
    let fixture = Fixture::start().await;
    let body = r#"{"eth":1.123456789012345678,"id":123456789012345678901,"tiny":1e-400}"#;
    fixture.serve("/it", 200, &[("content-type", "application/json")], body);
    for parse in ["await res.json()", "JSON.parse(await res.text())", "structuredClone(await res.json())"] {
        let module = format!(
            r#"const res = await ctx.fetch("/it"); const {{ eth, id, tiny }} = {parse};
            await ctx.fetch("/copy", {{ method: "PUT", body: JSON.stringify({{ eth, id, tiny }}) }});
            return [`${{eth}}`, eth.toFixed(2), eth > 1];"#
        );
        assert_eq!(fixture.run(&module).await.value(), json!(["1.123456789012345678", "1.12", true]), "{parse}");
        assert_eq!(fixture.vendor.writes().last().unwrap().body, body, "{parse}");
    }
    fixture.publish(r#"return ctx.fetch("/it");"#, json!({})).await;
    let response = fixture.mcp.start("acme__tool", json!({})).response().await;
    assert_eq!(response["result"]["content"][0]["text"], body);
}
