//! Keys in the path, several keys at once, and AWS signatures.

use super::*;

#[tokio::test]
async fn a_key_in_the_path_reaches_the_vendor_and_nobody_else() {
    let bench = Bench::open().await;
    bench.echo();
    let key = format!("123456:{}", bench.secret());
    let secrets = json!({ "apiKey": format!("bot{key}\n") });
    let config = json!({ "pathPrefix": "bot" });
    let connection =
        bench.connect(json!({ "scheme": "api_key_path", "schemeConfig": config, "secrets": secrets })).await;

    assert!(text(&bench.get("/getMe?a=1").await.value()).starts_with("/bot[redacted]/getMe?a=1 "));
    bench.approved("acme__post", json!({ "path": "/sendMessage", "body": "hi" })).await.value();
    assert_eq!(bench.vendor.writes()[0].path, format!("/bot{key}/sendMessage"));
    bench.assert_nothing_shows_a_secret(&connection).await;
}

#[tokio::test]
async fn a_key_that_is_typed_into_a_base_path_is_refused() {
    let bench = Bench::open().await;
    let url = &bench.vendor.url;
    let proposal =
        bench.fields(json!({ "primaryHost": format!("{url}/bot123456:{}", bench.secret()), "scheme": "none" }));
    let failure = bench.mcp.call("request_connection", proposal.clone()).await.failed("input_invalid");
    assert!(text(&failure["message"]).contains("api_key_path"), "{failure}");
    assert!(bench.server.post("/connections", proposal).await.problem(422).contains("api_key_path"));

    // This one does not look like a key, but it is the connection's secret.
    let plain = json!({ "primaryHost": format!("{url}/open-sesame-now"), "secrets": { "token": "open-sesame-now" } });
    assert!(bench.server.post("/connections", bench.fields(plain)).await.problem(422).contains("api_key_path"));
    assert!(bench.server.list("/connections").await.is_empty() && bench.server.open_asks().await.is_empty());
}

#[tokio::test]
async fn several_keys_go_each_to_its_place_over_the_tools_own() {
    let bench = Bench::open().await;
    bench.echo();
    let [header, query, body] = [(); 3].map(|()| bench.secret());
    let keys = json!([
        { "in": "header", "name": "X-Org-Key" }, { "in": "query", "name": "clientId" }, { "in": "body", "name": "secret" },
    ]);
    let mut fields = json!({ "scheme": "api_keys", "schemeConfig": { "keys": keys } });
    fields["secrets"] = json!({ "X-Org-Key": header, "clientId": query });
    assert!(
        bench
            .server
            .post("/connections", bench.fields(fields.clone()))
            .await
            .problem(422)
            .contains("`secret` is required")
    );
    fields["secrets"]["secret"] = json!(body);
    let connection = bench.connect(fields).await;

    let headers = json!({ "x-org-key": "mine", "content-type": "application/json" });
    let input = json!({ "path": "/items?clientId=mine&n=1", "headers": headers, "body": r#"{"secret":"mine","n":1}"# });
    bench.approved("acme__post", input).await.value();
    let sent = &bench.vendor.writes()[0];
    assert_eq!(sent.headers.get_all("x-org-key").iter().collect::<Vec<_>>(), [&header]);
    assert_eq!(sent.query, format!("n=1&clientId={query}"));
    assert_eq!(sent.json(), json!({ "n": 1, "secret": body }));

    let refused = bench.get("/items").await;
    assert!(refused.is_error && refused.json.to_string().contains("use POST"), "{}", refused.json);
    bench.assert_nothing_shows_a_secret(&connection).await;
}

#[tokio::test]
async fn an_aws_secret_never_leaves_and_its_session_token_never_returns() {
    let bench = Bench::open().await;
    bench.echo();
    let secret = bench.secret();
    let session = bench.secret();
    let secrets = json!({ "accessKeyId": "AKIDEXAMPLE", "secretAccessKey": secret, "sessionToken": session });
    let config = json!({ "region": "eu-west-1", "service": "s3" });
    let connection = bench.connect(json!({ "scheme": "aws_sigv4", "schemeConfig": config, "secrets": secrets })).await;

    let input = json!({ "path": "/bucket/a", "headers": { "x-amz-date": "19990101T000000Z" } });
    bench.mcp.call("acme__get", input).await.value();
    let sent = bench.vendor.request_to("/bucket/a").await;
    assert!(sent.header("authorization").unwrap().contains("/eu-west-1/s3/aws4_request"));
    assert_eq!(sent.header("x-amz-security-token"), Some(&*session));
    assert!(!format!("{sent:?}").contains(&secret) && !format!("{sent:?}").contains("19990101"));
    bench.assert_nothing_shows_a_secret(&connection).await;
}

#[tokio::test]
async fn a_setting_that_the_scheme_would_not_use_is_refused() {
    let bench = Bench::open().await;
    let fields = json!({ "schemeConfig": { "headerName": "X-Key" }, "secrets": { "token": bench.secret() } });
    assert!(bench.server.post("/connections", bench.fields(fields)).await.problem(422).contains("headerName"));
}
