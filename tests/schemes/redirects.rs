//! A credential stays on the origin that it was sent to.

use super::*;

#[tokio::test]
async fn no_schemes_credential_follows_a_redirect_to_another_origin() {
    for (scheme, config, names) in [
        ("bearer", json!({}), &["token"][..]),
        ("basic", json!({}), &["username", "password"]),
        ("api_key_header", json!({ "headerName": "X-Key" }), &["apiKey"]),
        ("api_key_query", json!({ "queryParam": "key" }), &["apiKey"]),
        ("api_key_path", json!({ "pathPrefix": "/bot" }), &["apiKey"]),
        ("api_keys", json!({ "keys": "header A\nquery b" }), &["A", "b"]),
        ("aws_sigv4", json!({ "region": "r", "service": "s3" }), &["secretAccessKey", "accessKeyId"]),
    ] {
        let bench = Bench::open().await;
        let other = Vendor::start().await;
        let there = other.url.clone();
        // Many front ends copy the query into the redirect.
        bench.vendor.on("GET", "*", move |request| redirect(&format!("{there}/file?{}", request.query)));
        let secrets: Value = names.iter().map(|name| (*name, bench.secret())).collect();
        bench
            .connect(json!({ "scheme": scheme, "schemeConfig": config, "secrets": secrets, "hosts": [other.url] }))
            .await;

        assert_eq!(bench.get("/file?page=2").await.value()["path"], "/file", "{scheme}");
        let sent = other.request_to("/file").await;
        assert_eq!((sent.query.as_str(), sent.header("authorization")), ("page=2", None), "{scheme}");
        bench.server.assert_no_secret(&format!("{sent:?}"));
    }
}

#[tokio::test]
async fn a_download_host_is_reached_only_by_a_reads_redirect_and_says_nothing_of_the_key() {
    let bench = Bench::open().await;
    let store = Vendor::start().await;
    let there = store.url.clone();
    bench.vendor.on("*", "/to/*", move |request| redirect(&format!("{there}{}?signature=abc", &request.path[3..])));
    let home = format!("{}/home", bench.vendor.url);
    store.on("GET", "/back", move |_| redirect(&home));
    store.reply("GET", "/expired", 401, json!({}));
    let connection =
        bench.connect(json!({ "downloadHosts": [store.url], "secrets": { "token": bench.secret() } })).await;

    bench.get("/items").await.value();
    assert_eq!(bench.get("/to/file").await.value()["path"], "/file");
    bench.get("/to/back").await.value();
    assert_eq!(bench.vendor.request_to("/home").await.header("authorization"), None);
    let expired = bench.get("/to/expired").await.failed("vendor_error");
    assert!(!expired.to_string().contains("request_credential"), "{expired}");
    assert_eq!(bench.health(&connection).await, "working");

    let source = "export default async (input: Input, ctx: Context) => ctx.fetch('/direct', { host: input.host });";
    bench.server.tool(&connection, "direct", source, &[&bench.agent]).await;
    bench.mcp.call("acme__direct", json!({ "host": store.url })).await.failed("host_not_allowed");
    bench.approved("acme__post", json!({ "path": "/to/written" })).await;
    let sent: Vec<_> =
        store.requests().iter().map(|sent| (sent.path.clone(), sent.headers.contains_key("authorization"))).collect();
    assert_eq!(sent, ["/file", "/back", "/expired"].map(|path| (path.to_owned(), false)));
}

#[tokio::test]
async fn a_key_in_the_path_follows_a_redirect_only_on_its_own_origin() {
    let bench = Bench::open().await;
    let other = Vendor::start().await;
    let key = bench.secret();
    let there = other.url.clone();
    bench.vendor.on("GET", &format!("/bot{key}/old"), |_| redirect("new"));
    bench.vendor.on("GET", &format!("/bot{key}/public"), |_| redirect("/files/1"));
    bench.vendor.on("GET", &format!("/bot{key}/moved"), move |request| redirect(&format!("{there}{}", request.path)));
    let fields =
        json!({ "scheme": "api_key_path", "pathPrefix": "/bot", "secrets": { "apiKey": key }, "hosts": [other.url] });
    bench.connect(fields).await;

    assert_eq!(bench.get("/old").await.value()["path"], "/bot[redacted]/new");
    assert_eq!(bench.get("/public").await.value()["path"], "/files/1");
    assert!(text(&bench.get("/moved").await.failed("host_not_allowed")["message"]).contains("holds the credential"));
    assert!(other.requests().is_empty());
}
