//! Origins, the cookie, the return after sign-in, and what one person sees of another.

use reqwest::Method;
use tokio_tungstenite::tungstenite::{ClientRequestBuilder, Error};

use super::*;

#[tokio::test]
async fn the_cookie_is_http_only_lax_and_lasts_thirty_days() {
    let server = Server::start().await;
    let fields = [("email", " Admin@Example.com "), ("password", PASSWORD)];
    let page = Session::nobody(&server.url).post("/login", &fields).await;
    assert!(page.header("set-cookie").ends_with("; Path=/; Max-Age=2592000; HttpOnly; SameSite=Lax"));
}

#[tokio::test]
async fn behind_https_the_cookie_is_secure_and_there_is_no_loopback_warning() {
    let server = Server::builder().env("GRAFT_PUBLIC_URL", "https://graft.example").start().await;
    let sign_in =
        Session::nobody(&server.url).request(Method::POST, "/login").header("origin", "https://graft.example");
    let page = Page::of(sign_in.form(&[("email", ADMIN_EMAIL), ("password", PASSWORD)])).await;
    assert!(page.header("set-cookie").ends_with("; Secure"));
    assert!(!Session::of(&server).await.get("/pending").await.words().contains("phone"));
}

#[tokio::test]
async fn sign_in_returns_only_to_this_server() {
    let server = Server::start().await;
    let nobody = Session::nobody(&server.url);
    let owner = Session::of(&server).await;
    let foreign = ["https://other.example", "//other.example", "/\\other.example", "/.//other.example"];
    for (next, expected) in foreign.map(|next| (next, "/pending")).into_iter().chain([("/agents?a=1", "/agents?a=1")]) {
        let page = nobody.post("/login", &[("email", ADMIN_EMAIL), ("password", PASSWORD), ("next", next)]).await;
        assert_eq!(page.header("location"), expected);
        let signed_in = Page::of(owner.request(Method::GET, "/login").query(&[("next", next)])).await;
        assert_eq!(signed_in.header("location"), expected);
    }
}

#[tokio::test]
async fn every_page_forbids_framing_inline_script_and_caching() {
    let server = Server::start().await;
    let nobody = Session::nobody(&server.url);
    let owner = Session::of(&server).await;
    for page in [nobody.get("/login").await, nobody.get("/nothing").await, owner.get("/pending").await] {
        let policy = page.header("content-security-policy");
        assert!(policy.contains("script-src 'self';") && policy.contains("frame-ancestors 'none'"), "{policy}");
        assert!(!policy.contains("unsafe"));
        assert_eq!((page.header("x-frame-options"), page.header("cache-control")), ("DENY", "no-store"));
    }
}

#[tokio::test]
async fn a_form_or_websocket_from_another_origin_is_refused() {
    let shop = Shop::open().await;
    let ask = shop.create().await.awaiting();
    let owner = Session::of(&shop.server).await;
    let socket = async |(name, value): (&str, &str)| {
        let url = format!("{}/live", shop.server.url.replace("http", "ws")).parse().unwrap();
        let request = ClientRequestBuilder::new(url).with_header("cookie", &owner.cookie).with_header(name, value);
        match tokio_tungstenite::connect_async(request).await {
            Ok((_, response)) => response.status(),
            Err(Error::Http(response)) => response.status(),
            Err(error) => panic!("{error}"),
        }
    };
    let origins = [shop.vendor.url.as_str(), "https://other.example", "null"].map(|origin| ("origin", origin));
    for header in origins.into_iter().chain([("sec-fetch-site", "cross-site"), ("sec-fetch-site", "same-site")]) {
        for path in [&format!("/pending/{}/answer", ask.id), "/login", "/logout"] {
            let form = owner.request(Method::POST, path).header(header.0, header.1).form(&[("allow", "true")]);
            assert_eq!(Page::of(form).await.status, 403, "{header:?} {path}");
        }
        assert_eq!(socket(header).await, 403, "{header:?}");
    }
    assert_eq!(socket(("origin", &shop.server.url)).await, 101);
    assert_eq!(shop.server.open_asks().await.len(), 1);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_page_on_another_port_can_neither_answer_nor_listen_nor_frame() {
    let shop = Shop::open().await;
    let ask = shop.create().await.awaiting();
    let url = &shop.server.url;
    let html = format!(
        r#"<iframe src="{url}/pending"></iframe>
        <form method="post" action="{url}/pending/{}/answer"><button name="allow" value="true">Go</button></form>"#,
        ask.id
    );
    shop.vendor.on("GET", "/page", move |_| axum::response::Html(html.clone()));
    let browser = shop.browser("/pending").await;
    browser.goto(&format!("{}/page", shop.vendor.url)).await;
    assert_eq!(browser.run("return page.frames()[1].locator('.card').count()").await, 0);
    let listen = "return page.evaluate((url) => new Promise((end) => {
        Object.assign(new WebSocket(url), { onopen: () => end('open'), onerror: () => end('refused') }) }), arg)";
    assert_eq!(browser.run_with(listen, json!(format!("{}/live", url.replace("http", "ws")))).await, "refused");
    browser.press("Go").await;
    browser.see("came from another site").await;
    assert_eq!(shop.server.open_asks().await.len(), 1);
}

#[tokio::test]
async fn another_person_an_agent_and_nobody_get_nothing_from_these_pages() {
    let shop = Shop::open().await;
    let ask = shop.create().await.awaiting().id;
    let tool = shop.tool_path("create-order").await;
    let agent = format!("/agents/{}", shop.agent.id);
    let connection = &shop.connection.id;
    let reads = [
        format!("/pending/{ask}"),
        format!("/pending/{ask}/call"),
        agent.clone(),
        format!("{agent}/setup"),
        tool.clone(),
    ];
    let mut forms =
        vec![format!("/pending/{ask}/answer"), format!("{tool}/pointer"), format!("{agent}/builds/{connection}")];
    forms.extend(["scope", "promote", "name", "cards", "token", "revoke"].map(|form| format!("{agent}/{form}")));
    forms.extend(["demote", "approve", "withdraw", "ask-every-time"].map(|form| format!("{agent}{tool}/{form}")));
    let fields = [
        ("allow", "true"),
        ("version", "1"),
        ("on", "true"),
        ("scope", "all"),
        ("name", "x"),
        ("cards", "all"),
        ("digest", "0"),
        ("tool", tool.trim_start_matches("/tools/")),
    ];
    let owner = Session::of(&shop.server).await;
    let before = owner.get(&agent).await.html;

    let other = Session::of(&shop.server.invite("other@example.com").await).await;
    let mut as_agent = Session::nobody(&shop.server.url);
    as_agent.cookie = format!("{}={}", owner.cookie.split_once('=').unwrap().0, shop.agent.token);
    for (session, status) in [(&other, 404), (&as_agent, 303), (&Session::nobody(&shop.server.url), 303)] {
        for path in &reads {
            assert_eq!(session.get(path).await.status, status, "{path}");
        }
        for path in &forms {
            let page = session.post(path, &fields).await;
            assert!(page.status == status && (status == 404 || page.header("location") == "/login"), "{path}");
        }
    }
    let filtered = format!("/activity?agent={}", shop.agent.id);
    for list in ["/pending", "/agents", "/agents/new", "/tools", "/activity.csv", "/activity.jsonl", &filtered] {
        let words = other.get(list).await.says(200, &[]).words().to_lowercase();
        assert!(!words.contains("acme") && !words.contains("shop assistant"), "{list}");
    }
    other.get("/people").await.says(403, &["Only the admin"]);
    assert_eq!(owner.get(&agent).await.html, before);
}
