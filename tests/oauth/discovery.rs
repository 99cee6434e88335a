//! From the address of `/mcp` to the authorization server.

use reqwest::Method;

use super::*;

/// Follows the challenge of a request with this `Host`, and gives both documents.
async fn discover(server: &Server, host: &str) -> (Value, Value) {
    let get = |path: &str| http().get(format!("{}{path}", server.url)).header("host", host);
    let refused = get("/mcp").send().await.unwrap();
    assert_eq!(refused.status(), 401);
    let challenge = refused.headers()["www-authenticate"].to_str().unwrap();
    let named = challenge.split("resource_metadata=\"").nth(1).unwrap().split('"').next().unwrap();
    let named = url::Url::parse(named).unwrap();
    let resource = OAuthClient::reply_to(get(named.path())).await.ok();
    assert_eq!(resource, OAuthClient::reply_to(get("/.well-known/oauth-protected-resource")).await.ok());
    let issuer = OAuthClient::reply_to(get("/.well-known/oauth-authorization-server")).await.ok();
    assert_eq!(resource["authorization_servers"], json!([issuer["issuer"]]));
    assert_eq!(issuer["issuer"], named.origin().ascii_serialization());
    (resource, issuer)
}

#[tokio::test]
async fn a_client_finds_the_authorization_server_under_the_name_that_it_was_given() {
    let mut server = Server::start().await;
    let own = server.url.replace("http://", "");
    for host in [own.clone(), own.replace("127.0.0.1", "localhost")] {
        let (resource, issuer) = discover(&server, &host).await;
        assert_eq!(resource["resource"], format!("http://{host}/mcp"));
        assert_eq!(issuer["registration_endpoint"], format!("http://{host}/oauth/register"));
        assert_eq!(issuer["code_challenge_methods_supported"], json!(["S256"]));
    }
    // A reverse proxy may pass on its upstream's address as the host.
    server.set("GRAFT_PUBLIC_URL", "https://graft.test");
    server.restart().await;
    assert_eq!(discover(&server, &own).await.0["resource"], "https://graft.test/mcp");
}

#[tokio::test]
async fn any_page_may_sign_in_but_only_an_allowed_one_may_call_mcp() {
    let server = Server::builder().env("GRAFT_ALLOWED_HOSTS", "app.test").start().await;
    let from = async |origin: &str, method: Method, path: &str| {
        let request = http().request(method, format!("{}{path}", server.url));
        let reply = OAuthClient::reply_to(request.header("origin", origin)).await;
        assert!(!reply.headers.contains_key("access-control-allow-credentials"));
        (reply.status, reply.headers.contains_key("access-control-allow-origin"))
    };
    for path in ["/.well-known/oauth-authorization-server", "/oauth/register", "/oauth/token", "/oauth/revoke"] {
        assert_eq!(from("https://other.test", Method::OPTIONS, path).await, (204, true), "{path}");
        let renamed = http().get(format!("{}{path}", server.url)).header("host", "other.test");
        assert_eq!(refusal(OAuthClient::reply_to(renamed).await, 403), "invalid_request");
    }
    assert_eq!(from("https://other.test", Method::POST, "/oauth/token").await, (400, true));
    assert_eq!(from("https://other.test", Method::OPTIONS, "/mcp").await, (403, false));
    assert_eq!(from("https://app.test", Method::OPTIONS, "/mcp").await, (204, true));
    assert_eq!(from("https://app.test", Method::POST, "/mcp").await, (401, true));
    assert_eq!(from("https://app.test", Method::POST, "/oauth/authorize").await, (403, false));
    assert_eq!(from("https://app.test", Method::GET, "/api/v1/agents").await, (401, false));
}
