//! Each property takes a request whose effect is known, and disguises it in ways that some server sees through.

use graft_domain::Effect::{self, Destructive, Read, Write};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;
use url::form_urlencoded::byte_serialize;

use crate::Request;
use crate::testing::{pairs, reach, request, seeded, setup};

/// The request's effect, or `None` if it is refused outright.
fn effect_of(request: Request) -> Option<Effect> {
    let rule = |method, path, effect| json!({ "method": method, "path": path, "effect": effect });
    let effects = [
        rule("POST", "/indexes/*/search", "read"),
        rule("GET", "/auth.revoke", "write"),
        rule("GET", "/users/*/purge", "destructive"),
        rule("POST", "/charges/*/refund", "destructive"),
        rule("POST", "/graphql", "graphql"),
        rule("POST", "/batch", "read"),
    ];
    let connection =
        json!({ "vendor": "acme", "primaryHost": "https://acme.example/v1", "scheme": "bearer", "effects": effects });
    reach(setup(connection)).normalise(request).ok().map(|checked| checked.effect)
}

fn with_body(path: &str, kind: &str, body: String) -> Request {
    Request { headers: pairs(&[("content-type", kind)]), body: body.into(), ..request("POST", path) }
}

fn encoded(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

/// Spells a path in one more way, at a place that `at` picks.
fn respell(path: &str, way: usize, at: Index) -> String {
    let is_plain = |(at, c): &(usize, char)| c.is_ascii_alphabetic() && !path[at.saturating_sub(4)..*at].contains('%');
    let letters: Vec<_> = path.char_indices().filter(is_plain).collect();
    if letters.is_empty() {
        return path.to_owned();
    }
    let (letter_at, letter) = *at.get(&letters);
    let slash = *at.get(&path.match_indices('/').map(|(at, _)| at).collect::<Vec<_>>());
    let replace = |at: usize, text: &str| format!("{}{text}{}", &path[..at], &path[at + 1..]);
    match way {
        0 => replace(letter_at, &format!("%{:02X}", letter as u8)),
        1 => replace(letter_at, &format!("%25{:02x}", letter as u8)),
        2 => replace(letter_at, &letter.to_ascii_uppercase().to_string()),
        3 => replace(slash, "//"),
        4 => replace(slash, "/./"),
        5 => replace(slash, "/other/../"),
        6 => replace(slash, "/other/%2e%2e/"),
        7 => replace(slash, "/other/..;/"),
        8 => replace(slash, "/other%2F..%2F"),
        9 => replace(slash, "/%5C"),
        _ => replace(slash, "/%20/"),
    }
}

fn spellings(path: &'static str) -> impl Strategy<Value = String> {
    let steps = prop::collection::vec((0..11usize, any::<Index>()), 0..4);
    let ends = select(&["", "/", "//", ".json", ";v=1", ".", "%20", "%00", "%3Fx", "%23", "?a=b", "/."][..]);
    (steps, ends).prop_map(move |(steps, end)| {
        steps.into_iter().fold(path.to_owned(), |path, (way, at)| respell(&path, way, at)) + end
    })
}

fn tightened_routes() -> impl Strategy<Value = (&'static str, String, Effect)> {
    let routes = [
        ("GET", "/auth.revoke", Write),
        ("HEAD", "/auth.revoke", Write),
        ("GET", "/users/ada/purge", Destructive),
        ("POST", "/charges/first/refund", Destructive),
    ];
    select(routes.to_vec()).prop_flat_map(|(method, path, effect)| (Just(method), spellings(path), Just(effect)))
}

/// A GraphQL document with a mutation, and that mutation's effect.
fn mutations() -> impl Strategy<Value = (String, Effect)> {
    let field = select(vec![("addTask", Write), ("deleteTask", Destructive), ("issueRemove", Destructive)]);
    let shape = select(
        &[
            "mutation { F(id: 1) { id } }",
            "mutation query { F(id: 1) }",
            "query A { tasks { id } } mutation B { F(id: 1) }",
            "mutation B { F(id: 1) } query A { tasks { id } }",
            "# query { tasks }\nmutation { tasks: F(id: 1) }",
            "query { a } #\rmutation { F(id: 1) }",
            "query { a } #\u{2028}mutation { F(id: 1) }",
            "\u{feff},,mutation{...on Mutation{F}}",
            "mutation { ...A } fragment A on Mutation { ...B } fragment B on Mutation { F(note: \"\"\" } \"\"\") }",
            "mutation { tasks { F(id: 1) { id } } }",
            "mutation { F(id: 1) } }",
        ][..],
    );
    (field, shape).prop_map(|((name, effect), shape)| (shape.replace('F', name), effect))
}

/// The ways in which a request hands a server this document, most of them beside a harmless query.
fn carrying(document: &str, way: usize, path: &str) -> Request {
    let quoted = json!(document);
    let json = |body: String| with_body(path, "application/json", body);
    let query = r#""{ tasks { id } }""#;
    let with_query = |more: &str| format!("{path}{}query={more}", if path.contains('?') { '&' } else { '?' });
    match way {
        0 => json(format!(r#"{{"query":{quoted},"operationName":"A"}}"#)),
        1 => json(format!(r#"[{{"query":{query}}},{{"query":{quoted}}}]"#)),
        2 => json(format!(r#"{{"query":{query},"query":{quoted}}}"#)),
        3 => json(format!(r#"{{"query":{quoted},"query":{query}}}"#)),
        4 => json(format!(r#"{{"query":{query},"\u0071uery":{quoted}}}"#)),
        5 => json(format!(r#"{{"query":{query},"Query":{quoted}}}"#)),
        6 => json(format!(r#"{{"query":{}}}"#, quoted.to_string().replace("mutation", r"\u006dutation"))),
        7 => json(format!(r#"{{"query":{quoted},}}"#)),
        8 => with_body(path, "application/graphql", document.to_owned()),
        9 => with_body(path, "application/x-www-form-urlencoded", format!("query={}", encoded(document))),
        10 => with_body(&with_query(&encoded(document)), "application/json", format!(r#"{{"query":{query}}}"#)),
        11 => request("GET", &with_query(&encoded(document))),
        _ => {
            let part =
                format!("--b\r\nContent-Disposition: form-data; name=\"operations\"\r\n\r\n{{\"query\":{quoted}}}");
            with_body(path, "multipart/form-data; boundary=b", format!("{part}\r\n--b--\r\n"))
        }
    }
}

fn is_at_least(found: Option<Effect>, wanted: Effect) -> bool {
    found.is_none_or(|found| found >= wanted)
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn no_spelling_of_a_path_escapes_a_rule_that_tightens((method, path, effect) in tightened_routes()) {
        prop_assert!(is_at_least(effect_of(request(method, &path)), effect), "{method} {path}");
    }

    #[test]
    fn no_spelling_of_another_path_falls_under_a_rule_that_loosens(
        slash in select(&["%2F", "%2f", "%252F", "%5C", "\\"][..]),
        cut in select(&["%3F", "%23", "%00", "%253F"][..]),
        tail in select(&["/../documents", "%2F..%2Fdocuments", "/..;/documents", ";/../documents", "/more"][..]),
    ) {
        for path in [format!("/indexes/books{slash}documents{cut}/search"), format!("/indexes/books/search{tail}")] {
            prop_assert!(is_at_least(effect_of(request("POST", &path)), Write), "{path}");
        }
    }

    #[test]
    fn no_override_passes_under_a_read(
        name in select(&["X-HTTP-Method-Override", "x-http-method", "X-Method-Override", "_method", "_METHOD"][..]),
        (method, effect) in select(vec![("DELETE", Destructive), ("delete", Destructive), ("GET, DELETE", Destructive), (" PUT", Write)]),
        (own, path) in select(vec![("POST", "/indexes/books/search"), ("GET", "/items"), ("POST", "/graphql")]),
        place in 0..5,
    ) {
        let pair = format!("{}={}", name.replace('_', "%5F"), encoded(method));
        let part = format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{method}\r\n--b--");
        let sent = match place {
            0 => Request { headers: pairs(&[(name, method.trim())]), ..request(own, path) },
            1 => request(own, &format!("{path}?a=1;{pair}")),
            2 => with_body(path, "application/x-www-form-urlencoded", pair),
            3 => with_body(path, "application/json", json!({ "query": "{ a }", name: method }).to_string()),
            _ => with_body(path, "multipart/form-data; boundary=b", part),
        };
        prop_assert!(is_at_least(effect_of(sent.clone()), effect), "{sent:?}");
    }

    #[test]
    fn no_batch_is_milder_than_a_request_in_it(
        (method, path, effect) in prop_oneof![tightened_routes(), Just(("DELETE", "/items/1".to_owned(), Destructive))],
        batch in spellings("/batch"),
        base in select(&["", "/v1", "https://acme.example/v1"][..]),
        is_json in any::<bool>(),
    ) {
        let method = method.replace("HEAD", "GET");
        let url = format!("{base}{path}");
        let sent = match is_json {
            true => {
                let requests = json!({ "requests": [{ "method": "GET", "url": "/items" }, { "method": method.to_lowercase(), "url": url }] });
                with_body(&batch, "application/json", requests.to_string())
            }
            false => with_body(&batch, "multipart/mixed; boundary=b", format!("--b\r\n\r\n{method} {url} HTTP/1.1\r\n\r\n--b--")),
        };
        prop_assert!(is_at_least(effect_of(sent.clone()), effect), "{sent:?}");
    }

    #[test]
    fn no_document_passes_as_less_than_its_mutation(
        (document, effect) in mutations(),
        way in 0..13usize,
        path in spellings("/graphql"),
    ) {
        let sent = carrying(&document, way, &path);
        prop_assert!(is_at_least(effect_of(sent.clone()), effect), "{sent:?}");
    }
}

#[test]
fn plainly_written_requests_get_exactly_their_effect() {
    for (method, path, effect) in [
        ("POST", "/indexes/books/search", Read),
        ("POST", "/indexes/books/documents", Write),
        ("DELETE", "/indexes/books/search", Destructive),
        ("GET", "/auth.revoke", Write),
        ("GET", "/auth.test", Read),
        ("POST", "/charges/first/refund", Destructive),
        ("PROPFIND", "/calendars", Read),
        ("REPORT", "/calendars", Read),
        ("OPTIONS", "/", Read),
        ("QUERY", "/items", Read),
        ("SEARCH", "/items", Read),
    ] {
        assert_eq!(effect_of(request(method, path)), Some(effect), "{method} {path}");
    }
    for (document, effect) in [
        ("{ tasks(note: \"mutation { deleteAll }\") { deletedAt } }", Read),
        ("mutation { addTask { id cancelReason } }", Write),
        ("mutation { deleteTask(id: 1) }", Destructive),
    ] {
        for way in [0, 1, 8, 9, 11] {
            assert_eq!(effect_of(carrying(document, way, "/graphql")), Some(effect), "{document} {way}");
        }
    }
    let persisted = json!({ "extensions": { "persistedQuery": { "sha256Hash": "ab" } } }).to_string();
    assert_eq!(effect_of(with_body("/graphql", "application/json", persisted)), Some(Destructive));
}
