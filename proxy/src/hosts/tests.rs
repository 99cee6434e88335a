//! Nothing here dials: the rules are pure, and names go to a stand-in resolver.

use graft_domain::{Reason, Setup};
use serde_json::json;

use super::*;
use crate::testing::{config, resolving, rules, setup};
use crate::{Proposal, Proposer};

fn verdict(private_hosts: &str, url: &str) -> Option<BlockReason> {
    rules(private_hosts).check_url(&parse_url(url).unwrap()).err().map(|blocked| blocked.reason)
}

#[test]
fn every_spelling_of_a_private_address_is_refused() {
    let hosts = "127.0.0.1 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 127.0.0.1. １２７.0.0.1 10.0.0.1 172.31.0.1 192.168.1.1 \
                 100.64.0.1 [::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] [fd12::1] localhost LOCALHOST. \
                 app.localhost nas printer.local db.internal";
    for host in hosts.split_whitespace() {
        assert_eq!(verdict("", &format!("https://{host}")), Some(BlockReason::Private), "{host}");
    }
}

#[test]
fn public_hosts_pass_over_https_only() {
    for host in ["api.example.com", "api.example.com:8443", "93.184.216.34", "[2606:4700::1]", "172.32.0.1"] {
        assert_eq!(verdict("", host), None, "{host}");
        assert_eq!(verdict("", &format!("http://{host}")), Some(BlockReason::PlainHttp), "{host}");
    }
}

#[test]
fn an_exception_holds_for_its_host_and_port_alone() {
    let named = " NAS.example.com:443, http://10.0.0.5/ ,::1,";
    assert_eq!(verdict(named, "http://10.0.0.5:81"), None);
    assert_eq!(verdict(named, "http://[::1]:81"), None);
    assert_eq!(verdict(named, "http://nas.example.com:443"), None);
    assert_eq!(verdict(named, "http://nas.example.com"), Some(BlockReason::PlainHttp));
    assert_eq!(verdict(named, "https://10.0.0.6"), Some(BlockReason::Private));
}

#[test]
fn no_exception_opens_a_link_local_address_or_graft_itself() {
    for host in ["169.254.7.7", "[fe80::1]", "[::ffff:169.254.7.7]", "0.0.0.0", "[::]", "224.0.0.1"] {
        assert_eq!(verdict(host, &format!("http://{host}")), Some(BlockReason::Forbidden), "{host}");
    }
    assert_eq!(verdict("127.0.0.1", "http://127.0.0.1:3000"), Some(BlockReason::GraftItself));
    assert_eq!(verdict("[::ffff:127.0.0.1]", "http://[::ffff:127.0.0.1]:3000"), Some(BlockReason::GraftItself));
    assert_eq!(verdict("graft.example.org", "graft.example.org/api"), Some(BlockReason::GraftItself));
    assert_eq!(verdict("127.0.0.1", "http://127.0.0.1:3001"), None);
}

#[test]
fn a_listener_on_every_interface_owns_its_port_on_this_machine_only() {
    let public_url = "https://graft.example.org".parse().unwrap();
    let rules = HostRules::new("", "0.0.0.0:3000".parse().unwrap(), &public_url).unwrap();
    let policy = AddressPolicy { may_be_private: true, is_listener_port: true };
    assert_eq!(rules.check_address(policy, [127, 0, 0, 9].into()), Err(BlockReason::GraftItself));
    assert_eq!(rules.check_address(policy, [203, 0, 113, 77].into()), Ok(()));
}

#[test]
fn a_bad_exception_names_the_setting() {
    for bad in ["*.example.com", "10.0.0.0/8", "nas:port"] {
        let error = HostRules::new(bad, "127.0.0.1:1".parse().unwrap(), &"http://a.b".parse().unwrap()).unwrap_err();
        assert!(error.starts_with("GRAFT_PRIVATE_HOSTS: entry 1 "), "{error}");
    }
}

#[tokio::test]
async fn a_name_is_judged_by_all_that_it_resolves_to() {
    let proposal =
        Proposal::from_json(&json!({ "vendor": "v", "primaryHost": "api.example.com", "scheme": "none" })).unwrap();
    let check = async |named, addresses: &[&str]| {
        resolving(config(named), addresses).check_proposal(&proposal, Proposer::Member { before: None }).await.map(drop)
    };
    assert_eq!(check("", &["93.184.216.34"]).await, Ok(()));
    assert_eq!(check("", &[]).await, Ok(()));
    assert_eq!(check("api.example.com", &["10.0.0.1", "fe80::1"]).await, Ok(()));
    assert!(check("api.example.com", &["fe80::1"]).await.is_err());
    let invalid = check("", &["93.184.216.34", "10.0.0.1"]).await.unwrap_err();
    assert_eq!((invalid.reason, invalid.field.as_str()), (Reason::HostNotAllowed, "primaryHost"));
    assert!(invalid.message.contains("add api.example.com to GRAFT_PRIVATE_HOSTS"));
}

#[test]
fn a_card_shows_punycode_and_the_oauth_hosts() {
    let shown = shown_hosts(&setup(json!({
        "vendor": "v", "primaryHost": "bücher.example/v1", "hosts": ["127.0.0.1:81"], "scheme": "oauth_authorization_code",
        "schemeConfig": { "authorizeUrl": "login.example.com/a", "tokenUrl": "id.example.com/t" },
    })));
    let lines: Vec<_> = shown.iter().map(|line| (line.host.as_str(), line.unicode.as_deref(), line.role)).collect();
    let expected = [
        ("xn--bcher-kva.example", Some("bücher.example"), HostRole::Vendor),
        ("http://127.0.0.1:81", None, HostRole::Vendor),
        ("id.example.com", None, HostRole::TokenEndpoint),
        ("login.example.com", None, HostRole::SignIn),
    ];
    assert_eq!(lines, expected);
}

#[test]
fn a_wildcard_covers_only_names_under_its_own_domain_scheme_and_port() {
    let typed = ["*.files.example/", "bucket-*.s3.*.cloud.example", "CDN.example"].map(str::to_owned);
    let setup = Setup { download_hosts: download_hosts(&typed, &rules("")).unwrap(), ..Setup::default() };
    assert_eq!(download_hosts(&setup.download_hosts, &rules("")).unwrap(), setup.download_hosts);
    for (url, is_covered) in [
        ("https://a.files.example/x", true),
        ("https://a.b.files.example", true),
        ("https://bucket-1.s3.eu.cloud.example", true),
        ("https://cdn.example", true),
        ("https://files.example", false),
        ("https://evilfiles.example", false),
        ("https://a.files.example.evil.example", false),
        ("https://evil.example/a.files.example", false),
        ("https://a.files.example:8443", false),
        ("http://a.files.example", false),
        ("https://me@a.files.example", false),
        ("https://bucket-1.ec2.eu.cloud.example", false),
    ] {
        assert_eq!(is_download(&setup, &url.parse().unwrap()), is_covered, "{url}");
    }
    for wide in
        ["*", "*.com", "example.*", "*example.com", "a.example:*", "http://*.a.example", "*.a.local", "a.example/b"]
    {
        assert_eq!(
            download_hosts(&[wide.to_owned()], &rules("").proposing()).unwrap_err().field,
            "downloadHosts",
            "{wide}"
        );
    }
}

#[test]
fn a_key_in_a_base_path_is_told_from_an_id() {
    for key in [
        "/bot123456:AAE-abcdefghijklmnopqrstuvwxyz",
        "/bot123456%3AAAE-abcdefghijklmnopqrstuvwxyz/getMe",
        "/v6/0a1b2c3d4e5f60718293a4b5",
        "/keys/0a1b2c3d4e5f60718293a4b5",
        "/api/webhooks/1234567890123456789/aB3-dE6_gH9-jK2_mN5-pQ8_sT1-vW4_yZ7",
    ] {
        assert!(holds_key(key), "{key}");
    }
    for plain in [
        "/api/v1",
        "/client/v4/accounts/0a1b2c3d4e5f60718293a4b5c6d7e8f9",
        "/2010-04-01/Accounts/AC0a1b2c3d4e5f60718293a4b5c6d7e8f9",
        "/ex/jira/11223344-a1b2-3b33-c444-def123456789/rest/api/3",
        "/v0/appA1b2C3d4E5f6G7",
        "/remote.php/dav/calendars/ada.lovelace1815@example.com",
    ] {
        assert!(!holds_key(plain), "{plain}");
    }
}

#[test]
fn a_private_host_is_allowed_for_its_own_origin_and_connection_alone() {
    let nas = Setup { primary_host: "https://nas.local:5001/api".to_owned(), ..Setup::default() };
    let pin = |host: &str, fingerprint: String| [(host.to_owned(), fingerprint)].into();
    let typed = format!("sha256 Fingerprint={}", ["AB"; 32].join(":"));
    let allowed = with_trust(nas.clone(), &["NAS.local:5001".to_owned()], &pin("nas.local:5001", typed)).unwrap();
    assert_eq!(allowed.pinned_certificates, pin("https://nas.local:5001", "ab".repeat(32)));
    let passes = |setup: &Setup, url: &str| rules("").for_setup(setup).check_url(&url.parse().unwrap()).is_ok();
    assert!(passes(&allowed, "https://nas.local:5001/x") && !passes(&nas, "https://nas.local:5001/x"));
    assert!(!passes(&allowed, "https://nas.local:22") && !passes(&allowed, "http://nas.local:5001"));

    assert_eq!(with_trust(nas.clone(), &["other.local".to_owned()], &[].into()).unwrap_err().field, "privateHosts");
    assert_eq!(with_trust(nas, &[], &pin("nas.local:5001", "ab".repeat(20))).unwrap_err().field, "pinnedCertificates");
}

#[tokio::test]
async fn the_admin_is_offered_a_name_only_where_it_leads_into_a_private_network() {
    let proposal =
        Proposal::from_json(&json!({ "vendor": "v", "primaryHost": "http://nas.example.com", "scheme": "none" }))
            .unwrap();
    let agent = |owner_is_admin| Proposer::Agent { owner_is_admin };
    let at_home = resolving(config(""), &["192.168.1.20"]);
    let setup = at_home.check_proposal(&proposal, agent(true)).await.unwrap();
    assert!(setup.private_hosts.is_empty());
    assert_eq!(at_home.hosts_to_allow(&setup).await, ["http://nas.example.com"]);
    assert_eq!(at_home.check_proposal(&proposal, Proposer::Admin).await.unwrap_err().field, "privateHosts");
    assert_eq!(at_home.check_proposal(&proposal, agent(false)).await.unwrap_err().field, "primaryHost");
    let public = resolving(config(""), &["93.184.216.34"]).check_proposal(&proposal, agent(true)).await;
    assert!(public.unwrap_err().message.contains("https://"));
}
