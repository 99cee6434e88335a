use graft_domain::Scheme;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::{rules, seeded};

/// Checks a plain proposal with these fields changed.
fn check(changes: Value) -> Result<Setup, Invalid> {
    let mut proposal = json!({ "vendor": "acme", "primaryHost": "https://api.acme.com", "scheme": "bearer" });
    proposal.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    Proposal::from_json(&proposal)?.check(&rules(""))
}

fn oauth(changes: Value) -> Value {
    let mut config = json!({ "authorizeUrl": "https://acme.com/auth", "tokenUrl": "https://acme.com/token" });
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    json!({ "scheme": "oauth_authorization_code", "schemeConfig": config })
}

#[test]
fn every_way_to_write_a_proposal_means_the_same() {
    let plain = check(json!({})).unwrap();
    for changes in [
        json!({ "primaryHost": "api.acme.com" }),
        json!({ "primaryHost": " HTTPS://API.Acme.com:443/ \n" }),
        json!({ "primaryHost": "\u{feff}//api.acme.com./" }),
        json!({ "hosts": ["API.acme.com", "https://api.acme.com/", "", null], "scheme": " Bearer " }),
        json!({ "hosts": null, "displayName": null, "schemeConfig": null, "docsUrl": null, "newAccount": null }),
        json!({ "hosts": "[]", "schemeConfig": "{}", "displayName": " ", "secrets": {}, "reason": "to list things" }),
        json!({ "schemeConfig": { "headerName": "Authorization", "token": null } }),
    ] {
        assert_eq!(check(changes.clone()).as_ref(), Ok(&plain), "{changes}");
    }
}

#[test]
fn names_hosts_and_parameters_get_one_spelling() {
    let setup = check(json!({
        "vendor": " Google  Calendar! ", "primaryHost": "Api.acme.com/V1/", "hosts": "b.acme.com/x, A.acme.com b.acme.com",
        "scheme": "api-key-header", "scheme_config": r#"{"header_name":"Authorization:","prefix":"Token"}"#,
    }))
    .unwrap();
    assert_eq!((setup.vendor.as_str(), setup.display_name.as_str()), ("google-calendar", "Google Calendar!"));
    assert_eq!(setup.primary_host, "https://api.acme.com/V1");
    assert_eq!(setup.hosts, ["https://a.acme.com", "https://b.acme.com"]);
    assert_eq!(
        setup.scheme,
        Scheme::ApiKeyHeader { header_name: "Authorization".into(), prefix: Some("Token ".into()) }
    );
}

#[test]
fn a_wrong_proposal_names_its_field_and_the_remedy() {
    for (changes, field, remedy) in [
        (json!({ "vendor": "!" }), "vendor", "such as github"),
        (json!({ "primaryHost": null }), "primaryHost", "such as api.example.com"),
        (json!({ "primaryHost": "*.acme.com" }), "primaryHost", "Name each host exactly"),
        (json!({ "primaryHost": "{shop}.acme.com" }), "primaryHost", "placeholder"),
        (json!({ "primaryHost": "ftp://acme.com" }), "primaryHost", "https://"),
        (json!({ "hosts": ["10.0.0.1"] }), "hosts", "GRAFT_PRIVATE_HOSTS"),
        (json!({ "hosts": [{ "a": 1 }] }), "hosts", "list of strings"),
        (json!({ "scheme": "pipedream" }), "scheme", "api_key_header"),
        (json!({ "scheme": "api_key_header" }), "schemeConfig.headerName", "required"),
        (json!({ "scheme": "api_key_header", "headerName": "Host" }), "schemeConfig.headerName", "X-Api-Key"),
        (
            json!({ "scheme": "api_key_header", "headerName": "A", "prefix": "Bearer {key}" }),
            "schemeConfig.prefix",
            "placeholder",
        ),
        (oauth(json!({ "redirectUri": "https://x.com" })), "schemeConfig", "has no `redirectUri`"),
        (oauth(json!({ "tokenUrl": "http://acme.com/token" })), "schemeConfig.tokenUrl", "https://"),
        (oauth(json!({ "authorizeParams": { "Redirect_URI": "x" } })), "schemeConfig.authorizeParams", "flow itself"),
        (oauth(json!({ "authorizeUrl": "acme.com/a?%73tate=1" })), "schemeConfig.authorizeUrl", "flow itself"),
    ] {
        let invalid = check(changes.clone()).unwrap_err();
        assert_eq!(invalid.field, field, "{changes}");
        assert!(invalid.message.contains(remedy), "{changes}: {invalid}");
    }
}

#[test]
fn a_proposal_that_holds_a_secret_is_refused_without_repeating_it() {
    for changes in [
        json!({ "secrets": { "token": "hush" } }),
        json!({ "api_key": "hush" }),
        json!({ "schemeConfig": { "token": "hush" } }),
        json!({ "primaryHost": "https://me:hush@api.acme.com" }),
        json!({ "primaryHost": "api.acme.com?key=hush" }),
        json!({ "scheme": "api_key_header", "headerName": "A", "prefix": "Bearer hush" }),
        oauth(json!({ "clientSecret": "hush" })),
        oauth(json!({ "tokenUrl": "acme.com/token?client_secret=hush" })),
    ] {
        assert!(!check(changes).unwrap_err().message.contains("hush"));
    }
}

#[test]
fn only_an_http_docs_url_is_kept() {
    let docs = |url| check(json!({ "docsUrl": url })).unwrap().docs_url;
    for url in
        ["javascript:alert(1)", " JavaScript://a.com/%0aalert(1)", "data:text/html,x", "file:///a", "see docs", "none"]
    {
        assert_eq!(docs(url), None, "{url}");
    }
    assert_eq!(docs("docs.acme.com/api#auth").unwrap(), "https://docs.acme.com/api#auth");
}

#[test]
fn an_oauth_setup_survives_its_form() {
    let changes = json!({ "scope": "b a,a", "clientAuth": "client_secret_post", "authorizeParams": "audience=x&n=1" });
    let setup = check(oauth(changes)).unwrap();
    assert_eq!(setup.scheme.token_endpoint().unwrap().scopes, ["b", "a"]);
    let json = serde_json::to_value(Proposal::of(&setup)).unwrap();
    assert_eq!(serde_json::from_value::<Proposal>(json).unwrap().check(&rules("")), Ok(setup));
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn checking_twice_changes_nothing(vendor in "[a-cA-C_ é-]{1,8}", host in "(https://|//)?[a-cA-Cü.]{1,6}\\.com(:44[34])?[/a.%2e#? ]{0,6}") {
        if let Ok(setup) = check(json!({ "vendor": vendor, "primaryHost": host, "hosts": [host] })) {
            prop_assert!(setup.hosts.is_empty() && !setup.vendor.contains("__"));
            prop_assert_eq!(Proposal::of(&setup).check(&rules("")), Ok(setup));
        }
    }
}
