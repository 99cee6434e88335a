//! Every recipe signs in and makes its test request to a stand-in, which expects what the vendor's docs say.

use std::collections::BTreeSet;

use graft_proxy::Recipe;

use super::*;

/// A recipe, its test request under the base path, and the start of a header that it must carry. `KEY` is the secret.
const EXPECTED: &[(&str, &str, &str)] = &[
    ("airtable", "GET /v0/meta/whoami", BEARER),
    ("asana", "GET /users/me", BEARER),
    ("caldav", "PROPFIND /", BASIC),
    ("cloudflare", "GET /user/tokens/verify", BEARER),
    ("datadog", "GET /api/v2/validate_keys", "dd-application-key: KEY"),
    ("discord", "GET /users/@me", "authorization: Bot KEY"),
    ("gitea", "GET /user", BEARER),
    ("github", "GET /user", BEARER),
    ("gitlab", "GET /user", BEARER),
    ("gmail", "GET /gmail/v1/users/me/profile", GRANTED),
    ("google-calendar", "GET /users/me/calendarList?maxResults=1", GRANTED),
    ("google-drive", "GET /about?fields=user", GRANTED),
    ("google-sheets", "GET /v4/spreadsheets/0", GRANTED),
    ("home-assistant", "GET /api/", BEARER),
    ("hubspot", "GET /account-info/v3/details", BEARER),
    ("jira", "GET /rest/api/3/myself", BASIC),
    ("linear", "POST /graphql", "authorization: KEY"),
    ("linkedin", "GET /v2/userinfo", GRANTED),
    ("meilisearch", "POST /multi-search", BEARER),
    ("microsoft-graph", "GET /me", GRANTED),
    ("notion", "GET /v1/users/me", BEARER),
    ("pagerduty", "GET /abilities", "authorization: Token token=KEY"),
    ("s3", "GET /", "authorization: AWS4-HMAC-SHA256 Credential=someone/"),
    ("sentry", "GET /api/0/organizations/", BEARER),
    ("shopify", "POST /admin/api/2026-07/graphql.json", "x-shopify-access-token: granted-0001"),
    ("slack", "GET /auth.test", BEARER),
    ("spotify", "GET /me", GRANTED),
    ("strava", "GET /athlete", GRANTED),
    ("stripe", "GET /v1/balance", BEARER),
    ("telegram", "GET /botKEY/getMe", "host: "),
    ("todoist", "GET /projects?limit=1", BEARER),
    ("trello", "GET /members/me?key=KEY&token=KEY", "host: "),
    ("twilio", "GET /2010-04-01/Accounts.json?PageSize=1", BASIC),
];
const BEARER: &str = "authorization: Bearer KEY";
const BASIC: &str = "authorization: Basic c29tZW9uZT";
const GRANTED: &str = "authorization: Bearer granted-0001";

fn secrets_for(recipe: &Recipe, key: &str) -> Value {
    match recipe.scheme.as_str() {
        "bearer" => json!({ "token": key }),
        "basic" => json!({ "username": "someone", "password": key }),
        "aws_sigv4" => json!({ "accessKeyId": "someone", "secretAccessKey": key }),
        "api_keys" => {
            recipe.scheme_config["keys"].as_array().unwrap().iter().map(|it| (text(&it["name"]), key)).collect()
        }
        oauth if oauth.starts_with("oauth") => json!({ "clientId": "someone", "clientSecret": key }),
        _ => json!({ "apiKey": key }),
    }
}

#[tokio::test]
async fn every_recipe_makes_its_test_request_with_its_credential() {
    let bench = Bench::open().await;
    let listed: BTreeSet<_> = bench.server.list("/recipes").await.iter().map(|recipe| text(&recipe["name"])).collect();
    assert_eq!(listed, EXPECTED.iter().map(|(name, ..)| (*name).to_owned()).collect());
    let owner = Session::of(&bench.server).await;
    for path in ["/token", "/admin/oauth/access_token"] {
        bench.vendor.reply("POST", path, 200, json!({ "access_token": "granted-0001", "token_type": "bearer" }));
    }
    for (name, request, header) in EXPECTED {
        let recipe = Recipe::named(name).unwrap();
        let key = graft_storage::random_token("key_");
        let url = &bench.vendor.url;
        let signs_in = recipe.scheme == "oauth_authorization_code";
        let config =
            signs_in.then(|| json!({ "authorizeUrl": format!("{url}/consent"), "tokenUrl": format!("{url}/token") }));
        let base = if recipe.name == "shopify" { "" } else { "/base" };
        let fields = json!({
            "vendor": name, "primaryHost": format!("{url}{base}"), "schemeConfig": config, "secrets": secrets_for(recipe, &key),
        });
        let id = text(&bench.server.post("/connections", fields).await.ok()["id"]);
        if signs_in {
            owner.sign_in_at_vendor(&bench.server, &id).await;
        }
        assert_eq!(bench.health(&id).await, "working", "{name}");
        assert_eq!(bench.server.post(&format!("/connections/{id}/test"), json!({})).await.ok()["ok"], true, "{name}");

        let sent = bench.vendor.requests().pop().unwrap();
        let line = format!("{} {}?{}", sent.method, sent.path.strip_prefix(base).unwrap(), sent.query);
        assert_eq!(line.trim_end_matches('?'), request.replace("KEY", &key), "{name}");
        let (header, start) = header.split_once(": ").unwrap();
        assert!(sent.header(header).unwrap_or_default().starts_with(&start.replace("KEY", &key)), "{name}");
    }
}

#[tokio::test]
async fn health_says_only_what_the_vendor_showed() {
    let bench = Bench::open().await;
    bench.vendor.reply("GET", "/auth.test", 503, json!({}));
    let slack = bench.connect("slack").await;
    assert_eq!(bench.health(&slack.id).await, "not_tried");

    // Slack refuses a key with the status 200.
    let dead = json!({ "ok": false, "error": "invalid_auth" });
    let save = async || {
        let secrets = json!({ "secrets": { "token": graft_storage::random_token("key_") } });
        bench.server.patch(&format!("/connections/{}", slack.id), secrets).await.ok()["health"].clone()
    };
    bench.vendor.reply("GET", "/auth.test", 200, dead.clone());
    assert_eq!(save().await, "rejected");
    bench.vendor.reply("GET", "/auth.test", 200, json!({ "ok": true }));
    assert_eq!(save().await, "working");

    bench.vendor.reply("GET", "/conversations.list", 200, dead);
    let failed = bench.run("slack__list_channels", json!({})).await;
    assert!(failed.is_error && failed.json.to_string().contains("request_credential"), "{failed:?}");
    assert_eq!(bench.health(&slack.id).await, "rejected");
}

#[tokio::test]
async fn neither_a_sign_in_page_nor_a_public_path_makes_a_key_working() {
    let bench = Bench::open().await;
    bench.vendor.on("GET", "/api/v4/user", |_| axum::response::Html("<form>Sign in</form>"));
    assert_eq!(bench.health(&bench.connect("gitlab").await.id).await, "not_tried");

    bench.vendor.reply("GET", "/user", 401, json!({}));
    let github = bench.connect("github").await;
    bench.server.tool(&github, "zen", &module("GET", "/zen"), &[]).await;
    bench.run("github__zen", json!({})).await.value();
    bench.server.patch(&format!("/connections/{}", github.id), json!({ "secrets": { "token": "" } })).await.ok();
    assert_eq!(bench.health(&github.id).await, "rejected");
    bench.vendor.reply("GET", "/user", 200, json!({}));
    bench.run("github__zen", json!({})).await.value();
    assert_eq!(bench.health(&github.id).await, "working");
}
