use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;

use super::*;
use crate::testing::{Peer, Seen, config, credential, pairs, proxy, reach, request, resolving, setup};
use crate::{ProxyConfig, Request};

const KEY: &str = "s3cr3t/k+y=0123456789";

fn keyed(host: &str) -> Value {
    json!({ "vendor": "v", "primaryHost": host, "scheme": "bearer" })
}

/// Sends the request in a task of its own, which also shows that the future is `Send`.
async fn send(proposal: Value, request: Request) -> Result<Reply, Failure> {
    let setup = setup(proposal);
    let names = setup.scheme.secret_names();
    let secrets: Vec<_> =
        names.iter().map(|name| (name.as_str(), if name == "username" { "ada-l" } else { KEY })).collect();
    let credential = credential(&secrets);
    let mask = Mask::of(&setup.scheme, &credential);
    let checked = reach(setup).normalise(request).unwrap();
    tokio::spawn(async move { proxy().send(checked, &credential, &mask, &mut ()).await }).await.unwrap()
}

fn redirect(status: u16, location: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), [("location", location)]).into_response()
}

#[tokio::test]
async fn each_scheme_adds_its_credential_and_an_echo_reveals_none() {
    let echo = |seen: &Seen| {
        (
            [("x-echo", seen.target.clone()), ("set-cookie", "id=1".into())],
            format!("ada-l {} {:?}", seen.target, seen.headers),
        )
    };
    let vendor = Peer::start(echo).await;
    for (scheme, config) in [
        ("bearer", json!({})),
        ("api_key_header", json!({ "headerName": "X-Key", "prefix": "Token" })),
        ("api_key_query", json!({ "queryParam": "key" })),
        ("basic", json!({})),
    ] {
        let proposal = json!({ "vendor": "v", "primaryHost": vendor.url(), "scheme": scheme, "schemeConfig": config });
        let request = Request { headers: pairs(&[("x-key", "mine")]), ..request("GET", "/a%2Fb?key=mine&q=%7e+x") };
        let reply = send(proposal, request).await.unwrap();
        let all = format!("{reply:?}");
        assert!(all.contains("[redacted]") && all.contains("ada-l") && reply.header("set-cookie").is_none(), "{all}");
        assert!(!all.contains("0123456789") && !all.contains("YWRhLWw6"), "{all}");
    }
    let seen = vendor.seen();
    assert_eq!(seen[0].header("authorization").unwrap(), format!("Bearer {KEY}"));
    assert_eq!(seen[0].target, "/a%2Fb?key=mine&q=%7e+x");
    assert!(seen[0].header("user-agent").unwrap().starts_with("graft/"));
    assert_eq!(seen[1].headers.get_all("x-key").iter().collect::<Vec<_>>(), [&format!("Token {KEY}")]);
    assert_eq!(seen[2].target, "/a%2Fb?q=%7e+x&key=s3cr3t%2Fk%2By%3D0123456789");
    assert_eq!(seen[3].header("authorization"), Some("Basic YWRhLWw6czNjcjN0L2sreT0wMTIzNDU2Nzg5"));
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_connections_hosts() {
    let other = Peer::start(|_| "there").await;
    let location = format!("{}/file", other.url());
    let vendor = Peer::start(move |_| redirect(302, &location)).await;

    let reply = send(keyed(&vendor.url()), request("GET", "/")).await.unwrap();
    assert_eq!((reply.status, reply.foreign_redirect), (302, Some(other.url())));
    assert!(other.seen().is_empty());

    let mut both = keyed(&vendor.url());
    both["hosts"] = json!([other.url()]);
    let reply = send(both, request("GET", "/")).await.unwrap();
    assert_eq!((reply.body, reply.url), ("there".into(), format!("{}/file", other.url())));
}

#[tokio::test]
async fn a_redirect_never_repeats_a_write() {
    for (status, ends_with) in [(301, 301), (302, 200), (303, 200), (307, 307), (308, 308)] {
        let answer = move |seen: &Seen| if seen.target == "/" { redirect(status, "/next") } else { ().into_response() };
        let vendor = Peer::start(answer).await;
        let reply = send(keyed(&vendor.url()), Request { body: "once".into(), ..request("POST", "/") }).await.unwrap();
        assert_eq!(reply.status, ends_with);
        assert!(vendor.seen()[1..].iter().all(|seen| seen.method == Method::GET && seen.body.is_empty()));
    }
}

#[tokio::test]
async fn a_redirect_cannot_loop_or_turn_a_read_into_a_write() {
    let vendor =
        Peer::start(|seen| redirect(302, if seen.target == "/loop" { "/loop" } else { "/x?_method=DELETE" })).await;
    assert_eq!(send(keyed(&vendor.url()), request("GET", "/")).await.unwrap_err().reason, Reason::MethodNotAllowed);
    assert_eq!(vendor.seen().len(), 1);
    assert_eq!(send(keyed(&vendor.url()), request("GET", "/loop")).await.unwrap_err().reason, Reason::VendorError);
}

#[tokio::test]
async fn a_write_that_is_cut_off_has_an_unknown_outcome_and_one_that_never_left_does_not() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proposal = json!({
        "vendor": "v", "primaryHost": listener.local_addr().unwrap().to_string(), "scheme": "api_key_query", "queryParam": "k",
    });
    let hang_up = async { assert!(listener.accept().await.unwrap().0.read(&mut [0; 512]).await.unwrap() > 0) };
    let (sent, ()) = tokio::join!(send(proposal, request("POST", "/")), hang_up);
    let failure = sent.unwrap_err();
    assert_eq!(failure.reason, Reason::OutcomeUnknown);
    assert!(!failure.message.contains("s3cr3t"));
    assert_eq!(send(keyed("unresolved.example"), request("POST", "/")).await.unwrap_err().reason, Reason::VendorError);
}

/// A gzip file of one stored block: enough to show that the reply is decoded before it is masked.
fn gzip(text: &[u8]) -> Vec<u8> {
    let step = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
    let crc = !text.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), step));
    let length = u16::try_from(text.len()).unwrap();
    let head = [&[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3, 1][..], &length.to_le_bytes(), &(!length).to_le_bytes()].concat();
    [&head, text, &crc.to_le_bytes(), &u32::from(length).to_le_bytes()].concat()
}

#[tokio::test]
async fn a_compressed_reply_is_decoded_or_refused() {
    let vendor = Peer::start(|seen| {
        let coding = seen.target[1..].to_owned();
        (AppendHeaders([("content-encoding", coding)]), gzip(format!("<{KEY}>").as_bytes()))
    })
    .await;
    let reply = send(keyed(&vendor.url()), request("GET", "/gzip")).await.unwrap();
    assert_eq!((reply.header("content-encoding"), &*reply.body), (None, &b"<[redacted]>"[..]));
    assert_eq!(send(keyed(&vendor.url()), request("HEAD", "/gzip")).await.unwrap().status, 200);
    assert_eq!(send(keyed(&vendor.url()), request("GET", "/zstd")).await.unwrap_err().reason, Reason::VendorError);
}

#[tokio::test]
async fn a_reply_over_the_limit_is_refused() {
    let vendor = Peer::start(|_| vec![b'a'; MAX_BODY_BYTES + 1]).await;
    let failure = send(keyed(&vendor.url()), request("GET", "/")).await.unwrap_err();
    assert!(failure.reason == Reason::TooLarge && failure.message.contains("10 MiB"), "{failure}");
}

#[tokio::test]
async fn a_name_is_dialled_only_where_its_address_is_allowed() {
    let docs = Peer::start(|_| "the docs").await;
    let url = |scheme| format!("{scheme}://docs.example.com:{}/", docs.address.port());
    let strict = resolving(config(""), &["127.0.0.1"]);
    assert_eq!(
        strict.fetch_page(&Setup::default(), &url("https"), 99).await.unwrap_err().reason,
        Reason::HostNotAllowed
    );
    assert_eq!(
        strict.post_notice(&url("https"), &[], Vec::new(), Bytes::new()).await.unwrap_err().reason,
        Reason::HostNotAllowed
    );
    assert!(docs.seen().is_empty());
    let page = resolving(config("docs.example.com"), &["127.0.0.1"])
        .fetch_page(&Setup::default(), &url("http"), 99)
        .await
        .unwrap();
    assert_eq!(page.body, "the docs");
}

#[tokio::test]
async fn a_page_is_judged_at_every_redirect_and_a_notice_follows_none() {
    let hidden = Peer::start(|_| "hidden").await;
    let location = hidden.url();
    let named = Peer::start(move |_| redirect(307, &location)).await;
    let proxy = resolving(config(&named.address.to_string()), &[]);
    assert_eq!(proxy.fetch_page(&Setup::default(), &named.url(), 99).await.unwrap_err().reason, Reason::HostNotAllowed);
    assert_eq!(proxy.post_notice(&named.url(), &[], pairs(&[("Title", "é")]), "hi".into()).await.unwrap().status, 307);
    assert!(hidden.seen().is_empty());
}

#[tokio::test]
async fn a_named_upstream_proxy_carries_the_request() {
    let upstream = Peer::start(|seen| seen.target.clone()).await;
    let config = ProxyConfig { upstream: upstream.url().parse().ok(), ..config("docs.example") };
    let proxy = resolving(config, &["127.0.0.1"]);
    assert_eq!(
        proxy.fetch_page(&Setup::default(), "http://docs.example/a", 99).await.unwrap().body,
        "http://docs.example/a"
    );
    assert_eq!(
        proxy.fetch_page(&Setup::default(), "https://other.example/", 99).await.unwrap_err().reason,
        Reason::HostNotAllowed
    );
    assert_eq!(upstream.seen().len(), 1);
}

#[tokio::test]
async fn a_wildcard_download_host_is_dialled_under_the_address_rules_and_without_the_key() {
    let store = Peer::start(|_| "the file").await;
    let port = store.address.port();
    let vendor =
        Peer::start(move |seen| redirect(302, &format!("http://{}.files.example:{port}/", &seen.target[1..]))).await;
    let download_hosts = vec![format!("http://*.files.example:{port}")];
    let reach = reach(Setup { download_hosts, ..setup(keyed(&vendor.url())) });
    let proxy = resolving(config("127.0.0.1, a.files.example"), &["127.0.0.1"]);
    let credential = credential(&[("token", KEY)]);
    let get = async |path| {
        proxy.send(reach.normalise(request("GET", path)).unwrap(), &credential, &Mask::default(), &mut ()).await
    };
    assert_eq!(get("/a").await.unwrap().body, "the file");
    assert_eq!(get("/b").await.unwrap_err().reason, Reason::HostNotAllowed);
    assert_eq!(store.seen().iter().map(|seen| seen.header("authorization")).collect::<Vec<_>>(), [None]);
}
