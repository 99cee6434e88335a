use graft_domain::{RuleEffect, Setup};
use serde_json::{Value, json};

use super::*;
use crate::testing::rules;
use crate::{Invalid, Proposal, Reply};

fn check(fields: Value) -> Result<Setup, Invalid> {
    Proposal::from_json(&fields)?.check(&rules(""))
}

#[test]
fn every_recipe_is_whole_and_cites_its_source() {
    assert!(Recipe::all().len() >= 30);
    for recipe in Recipe::all() {
        let name = &recipe.name;
        assert!(recipe.primary_host.is_some() != recipe.host_example.is_some(), "{name}");
        assert!(!recipe.checked_against.is_empty(), "{name}");
        for url in recipe.checked_against.iter().chain(&recipe.key_url).chain([&recipe.docs_url]) {
            assert_eq!(url::Url::parse(url).unwrap().scheme(), "https", "{name}");
        }
        assert!((2..=3).contains(&recipe.help.split(". ").count()), "{name}");
        for spelling in recipe.names() {
            assert_eq!(&Recipe::named(spelling).unwrap().name, name);
        }
        for (_, line) in recipe.rules() {
            assert!(matches!(line.split(' ').collect::<Vec<_>>()[..], [_, path] if path.starts_with('/')), "{line}");
        }
    }
}

#[test]
fn every_recipe_gives_a_setup_that_survives_its_form() {
    for recipe in Recipe::all() {
        let host = recipe
            .host_example
            .as_ref()
            .map(|example| example.replace("http://", "https://").replace(".local", ".example"));
        let setup = check(json!({ "vendor": recipe.title, "primaryHost": host }));
        let setup = setup.unwrap_or_else(|invalid| panic!("{}: {invalid}", recipe.name));
        assert_eq!((&setup.vendor, setup.recipe.as_ref()), (&recipe.name, Some(&recipe.name)));
        assert_eq!(check(json!(Proposal::of(&setup))).as_ref(), Ok(&setup));
        assert!(
            !recipe_notes(&setup).iter().any(|note| note.contains("does not name")) || recipe.name == "meilisearch"
        );
    }
}

#[test]
fn a_recipe_fills_in_only_what_is_left_out() {
    let gmail = check(json!({ "vendor": "gmail", "scope": "a", "displayName": "Work" })).unwrap();
    assert_eq!(gmail.scheme.token_endpoint().unwrap().scopes, ["a"]);
    assert_eq!(gmail.display_name, "Work");
    assert_eq!(check(json!({ "vendor": "gmail", "scheme": "bearer" })).unwrap().scheme.name(), "bearer");

    let whole = check(json!({ "vendor": "gitea", "primaryHost": "git.acme.com", "scheme": "bearer" })).unwrap();
    assert_eq!((whole.primary_host.as_str(), whole.recipe), ("https://git.acme.com", None));
    for (fields, primary_host) in [
        (json!({ "vendor": "gitea", "primaryHost": "git.acme.com/" }), "https://git.acme.com/api/v1"),
        (json!({ "recipe": "GitLab", "primaryHost": "git.acme.com" }), "https://git.acme.com/api/v4"),
        (json!({ "recipe": "gitlab", "primaryHost": "acme.com/git/api/v4" }), "https://acme.com/git/api/v4"),
        (json!({ "vendor": "slack", "primaryHost": "slack.com" }), "https://slack.com/api"),
    ] {
        assert_eq!(check(fields).unwrap().primary_host, primary_host);
    }
    let shop = check(json!({ "vendor": "shopify", "primaryHost": "mugs.myshopify.com" })).unwrap();
    assert_eq!(shop.scheme.token_endpoint().unwrap().token_url, "https://mugs.myshopify.com/admin/oauth/access_token");
}

#[test]
fn an_s3_region_and_its_host_follow_each_other() {
    let by_region = check(json!({ "vendor": "s3", "schemeConfig": { "region": "eu-west-1" } })).unwrap();
    assert_eq!(by_region.primary_host, "https://s3.eu-west-1.amazonaws.com");
    assert_eq!(check(json!({ "vendor": "s3", "primaryHost": "s3.eu-west-1.amazonaws.com" })), Ok(by_region));
}

#[test]
fn a_recipe_that_cannot_be_used_says_what_to_give() {
    for (fields, field, remedy) in [
        (json!({ "vendor": "jira" }), "primaryHost", "your-site.atlassian.net"),
        (json!({ "vendor": "acme" }), "primaryHost", "no recipe"),
        (json!({ "recipe": "gitbub" }), "recipe", "github"),
        (json!({ "recipe": "meilisearch", "primaryHost": "api.stripe.com" }), "recipe", "Stripe"),
    ] {
        let invalid = check(fields).unwrap_err();
        assert_eq!(invalid.field, field);
        assert!(invalid.message.contains(remedy), "{invalid}");
    }
}

#[test]
fn rules_hold_at_a_vendors_hosts_and_move_with_the_base_path_elsewhere() {
    let has = |fields: Value, origin: &str, path: &str, effect| {
        let rules = recipe_rules(&check(fields).unwrap(), origin);
        rules.iter().any(|rule| rule.path == path && rule.effect == effect)
    };
    let earlier = |host| json!({ "vendor": "chat", "primaryHost": host, "scheme": "bearer" });
    assert!(has(earlier("slack.com"), "https://slack.com", "/api/*", RuleEffect::Write));
    assert!(has(earlier("acme.com"), "https://acme.slack.com", "/api/*", RuleEffect::Write));
    assert!(!has(earlier("notslack.com"), "https://notslack.com", "/api/*", RuleEffect::Write));
    let moved = json!({ "recipe": "gitlab", "primaryHost": "acme.com/git/api/v4" });
    assert!(has(moved.clone(), "https://acme.com", "/git/api/v4/markdown", RuleEffect::Read));
    assert!(has(moved.clone(), "https://acme.com", "/git/api/graphql", RuleEffect::Graphql));
    assert_eq!(recipe_rules(&check(moved).unwrap(), "https://other.acme.com"), []);
}

#[test]
fn the_owner_is_told_where_a_proposal_leaves_its_recipe() {
    let notes = |fields| recipe_notes(&check(fields).unwrap()).join("\n");
    assert_eq!(notes(json!({ "vendor": "github" })), "");
    let elsewhere = notes(json!({ "vendor": "notion", "primaryHost": "bank.acme.com" }));
    assert!(elsewhere.contains("goes to bank.acme.com") && elsewhere.contains("POST /v1/search"), "{elsewhere}");
    assert!(notes(json!({ "vendor": "github", "hosts": ["acme.com"] })).contains("goes to acme.com"));
    let other_token_url = notes(json!({ "vendor": "gmail", "tokenUrl": "acme.com/token" }));
    assert!(other_token_url.contains("goes to acme.com") && other_token_url.contains("7 days"));
}

#[test]
fn a_dead_key_is_known_by_the_vendors_own_signs() {
    let verdict = |vendor: &str, status, body: &'static str| {
        Verdict::of(
            &check(json!({ "vendor": vendor })).unwrap(),
            &Reply { status, body: body.into(), ..Reply::default() },
        )
    };
    assert_eq!(verdict("slack", 200, r#"{"ok":false,"error":"token_revoked"}"#), Verdict::Refused);
    assert_eq!(verdict("slack", 200, r#"{"ok":false,"error":"channel_not_found"}"#), Verdict::Unknown);
    assert_eq!(verdict("slack", 200, r#"{"ok":true,"text":"invalid_auth"}"#), Verdict::Accepted);
    assert_eq!(verdict("github", 200, r#"{"ok":false,"error":"token_revoked"}"#), Verdict::Accepted);
    assert_eq!([401, 403].map(|status| verdict("github", status, "")), [Verdict::Refused, Verdict::Unknown]);
}

#[test]
fn a_search_names_a_recipe_by_whole_words() {
    assert!(recipe_hint("my Google-Calendar events", &[]).unwrap().contains(r#"{"vendor":"google-calendar"}"#));
    assert!(recipe_hint("jira__search", &[]).unwrap().contains("primaryHost"));
    assert_eq!(recipe_hint("slacken the stripes", &[]), None);
}

#[test]
fn settings_that_depend_on_the_host_follow_an_edit_of_it() {
    let edited = |vendor: &str, host: &str, edit: &dyn Fn(&mut Proposal)| {
        let mut proposal = Proposal::of(&check(json!({ "vendor": vendor, "primaryHost": host })).unwrap());
        edit(&mut proposal);
        proposal.check(&rules(""))
    };
    let shop = edited("shopify", "wrong.myshopify.com", &|it| it.primary_host = "right.myshopify.com".into()).unwrap();
    assert_eq!(shop.scheme.token_url(), Some("https://right.myshopify.com/admin/oauth/access_token"));
    let sentry = edited("sentry", "", &|it| it.primary_host = "errors.example.com".into()).unwrap();
    assert_eq!(sentry.hosts, [""; 0]);

    let set_region = |it: &mut Proposal| drop(it.scheme_config.insert("region".into(), "eu-west-1".into()));
    let by_region = edited("s3", "", &set_region).unwrap();
    assert_eq!(by_region.primary_host, "https://s3.eu-west-1.amazonaws.com");
    assert_eq!(edited("s3", "", &|it| it.primary_host = by_region.primary_host.clone()).unwrap(), by_region);
    assert_eq!(edited("s3", "s3.eu-north-1.amazonaws.com", &set_region).unwrap_err().field, "schemeConfig.region");
}
