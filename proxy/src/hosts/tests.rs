//! Nothing here dials: the rules are pure, and names go to a stand-in resolver.

use graft_domain::Reason;
use serde_json::json;

use super::*;
use crate::testing::{config, resolving, rules, setup};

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
    let setup = setup(json!({ "vendor": "v", "primaryHost": "api.example.com", "scheme": "none" }));
    let check = async |named, addresses: &[&str]| resolving(config(named), addresses).check_addresses(&setup).await;
    assert_eq!(check("", &["93.184.216.34"]).await, Ok(()));
    assert_eq!(check("", &[]).await, Ok(()));
    assert_eq!(check("api.example.com", &["10.0.0.1", "fe80::1"]).await, Ok(()));
    assert!(check("api.example.com", &["fe80::1"]).await.is_err());
    let invalid = check("", &["93.184.216.34", "10.0.0.1"]).await.unwrap_err();
    assert_eq!((invalid.reason, invalid.field.as_str()), (Reason::HostNotAllowed, "primaryHost"));
    assert!(invalid.message.contains("adds api.example.com to GRAFT_PRIVATE_HOSTS"));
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
