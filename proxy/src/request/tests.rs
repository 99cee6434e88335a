use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::{self, PROXY_KEY, pairs, request, seeded, setup};

fn reach(methods: &[&str]) -> Reach {
    let proposal =
        json!({ "vendor": "v", "primaryHost": "api.acme.com/v1", "hosts": ["up.acme.com:8443"], "scheme": "bearer" });
    Reach { methods: Methods::of(methods.iter().copied()), ..testing::reach(setup(proposal)) }
}

fn url(host: Option<&str>, path: &str) -> Result<String, Reason> {
    let request = Request { host: host.map(str::to_owned), ..request("get", path) };
    reach(&[]).normalise(request).map(|checked| checked.url.into()).map_err(|failure| failure.reason)
}

#[test]
fn a_path_goes_under_the_base_and_a_named_host_starts_at_its_root() {
    assert_eq!(url(None, "/a%2Fb//c?x=%2f&&y=[1]+2#f").unwrap(), "https://api.acme.com/v1/a%2Fb//c?x=%2f&&y=[1]+2");
    assert_eq!(
        url(None, "items?next=https://a.b/../c").unwrap(),
        "https://api.acme.com/v1/items?next=https://a.b/../c"
    );
    assert_eq!(url(None, "/a\\b\tc ").unwrap(), "https://api.acme.com/v1/a%5Cb%09c%20");
    assert_eq!(url(Some("API.acme.com"), "/x").unwrap(), "https://api.acme.com/x");
    assert_eq!(url(Some("https://up.acme.com:8443"), "").unwrap(), "https://up.acme.com:8443/");
}

#[test]
fn another_host_port_or_scheme_is_refused() {
    for host in ["evil.com", "up.acme.com", "http://api.acme.com", "api.acme.com@evil.com", "api.acme.com.evil.com"] {
        assert_eq!(url(Some(host), "/"), Err(Reason::HostNotAllowed), "{host}");
    }
    assert_eq!(url(None, "https://evil.com/"), Err(Reason::HostNotAllowed));
    assert_eq!(url(None, "//evil.com/"), Err(Reason::HostNotAllowed));
    assert_eq!(url(None, "/orders/.%2E"), Err(Reason::InputInvalid));
}

#[test]
fn a_version_is_held_to_its_methods_also_by_override() {
    let with = |method, header| Request { headers: pairs(&[header]), ..request(method, "/") };
    let posting = |kind, body: &'static str| Request { body: body.into(), ..with("POST", ("Content-Type", kind)) };
    for refused in [
        request("DELETE", "/"),
        request("TRACE", "/"),
        request("GET", "/?_method=post"),
        request("GET", "/?a=1;%5Fmethod=POST"),
        request("GET", "/?$httpMethod=POST"),
        request("POST", "/?_HttpMethod=DELETE"),
        with("GET", ("X-HTTP-Method-Override", "POST")),
        with("POST", ("X-HTTP-Method", "DELETE")),
        Request { body: "x".into(), ..request("GET", "/") },
        posting("application/x-www-form-urlencoded", "a=1&_method=delete"),
        posting("application/json", r#"{"_method":"DELETE"}"#),
    ] {
        assert_eq!(
            reach(&["POST"]).normalise(refused.clone()).unwrap_err().reason,
            Reason::MethodNotAllowed,
            "{refused:?}"
        );
    }
    for allowed in [request("GET", "/logs?method=POST"), with("post", ("X-HTTP-Method-Override", "GET"))] {
        assert!(reach(&["POST"]).normalise(allowed).is_ok());
    }
}

#[test]
fn the_modules_auth_and_the_runs_key_are_dropped() {
    let given = [
        ("Authorization", "Basic x"),
        ("Cookie", "a=b"),
        ("Host", "evil.com"),
        ("Connection", "X-Hop"),
        ("X-Hop", "1"),
        ("X-Goog-Api-Key", PROXY_KEY),
        ("Content-Type", "application/json"),
    ];
    let body = format!(r#"{{"id":123456789012345678901234,"note":"a{PROXY_KEY}b","token":"{PROXY_KEY}"}}"#).into();
    let request = Request { headers: pairs(&given), body, ..request("POST", &format!("/x?key={PROXY_KEY}&a=%41")) };
    let checked = reach(&["POST"]).normalise(request).unwrap();
    assert_eq!(checked.headers.keys().collect::<Vec<_>>(), ["content-type"]);
    assert_eq!(checked.url.query(), Some("a=%41"));
    assert_eq!(checked.body, r#"{"id":123456789012345678901234,"note":"ab"}"#);
}

#[test]
fn a_dry_run_records_the_write_and_marks_its_reply() {
    let body = "é".repeat(PREVIEW_BYTES);
    let checked = reach(&["PUT"]).normalise(Request { body: body.clone().into(), ..request("PUT", "/a?b=c") }).unwrap();
    let write = CheckedWrite(checked);
    let line = write.masked_line(&Mask::default());
    assert_eq!((line.path.as_str(), line.query.as_deref(), line.body.as_ref()), ("/v1/a", Some("b=c"), Some(&body)));
    let planned = write.planned();
    let reply = write.stand_in();
    assert_eq!((planned.url.as_str(), planned.body_bytes), ("https://api.acme.com/v1/a?b=c", body.len()));
    assert_eq!(planned.body.unwrap().len(), PREVIEW_BYTES);
    assert_eq!(reply.header("x-graft-dry-run"), Some("true"));
}

#[test]
fn an_oversized_body_is_refused() {
    let request = Request { body: vec![0; MAX_BODY_BYTES + 1].into(), ..request("PUT", "/") };
    assert_eq!(reach(&["PUT"]).normalise(request).unwrap_err().reason, Reason::TooLarge);
}

/// Text made of the pieces that URL parsers disagree about.
fn spelling() -> impl Strategy<Value = String> {
    let pieces = "/ // \\ . .. %2e %2f %5c @ : # ? ; \t \n https: http: https:// evil.com api.acme.com up.acme.com :8443 :443 。 ／ a";
    prop::collection::vec(prop::sample::select(pieces.split(' ').collect::<Vec<_>>()), 0..7)
        .prop_map(|parts| parts.concat())
}

/// The URL is read with the parser that the HTTP client dials by, not the one that the check used.
fn is_on_connection(url: &Url) -> bool {
    let own = |text: &str| ["api.acme.com", "up.acme.com:8443"].contains(&text);
    url.as_str()
        .parse::<http::Uri>()
        .is_ok_and(|uri| uri.scheme_str() == Some("https") && own(uri.authority().unwrap().as_str()))
}

proptest! {
    #![proptest_config(seeded(2048))]

    #[test]
    fn no_host_or_path_spelling_leaves_the_connection(host in prop::option::of(spelling()), path in spelling()) {
        if let Ok(checked) = reach(&[]).normalise(Request { host: host.clone(), ..request("GET", &path) }) {
            prop_assert!(is_on_connection(&checked.url), "{}", checked.url);
            prop_assert!(host.is_some() || checked.url.path().starts_with("/v1"));
        }
    }

    #[test]
    fn no_redirect_spelling_leaves_the_connection(location in spelling()) {
        let setup = reach(&[]).setup;
        if let Some(next) = Url::parse(&setup.primary_host).unwrap().join(&location).ok().filter(|next| reaches(&setup, next)) {
            let mut root = next;
            root.set_path("/");
            root.set_query(None);
            prop_assert!(is_on_connection(&root), "{root}");
        }
    }
}
