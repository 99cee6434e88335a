//! Sockets that do nothing are closed, and a low limit on descriptors is raised.

use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::TcpStream;

use super::*;

#[tokio::test]
async fn a_silent_socket_and_a_stalled_upload_are_closed_and_a_stream_is_not() {
    let shop = Shop::open(Server::builder()).await;
    let mut stream = shop.mcp.listen().await;
    let address = shop.server.url.trim_start_matches("http://");
    let answer_to = async |sent: String| {
        let mut socket = TcpStream::connect(address).await.unwrap();
        socket.write_all(sent.as_bytes()).await.unwrap();
        let mut answer = String::new();
        within("the socket to be closed", socket.read_to_string(&mut answer)).await.unwrap();
        answer
    };
    let stalled = |path: &str, token: &str| {
        let head = format!("host: {address}\r\nauthorization: Bearer {token}\r\ncontent-type: application/json");
        format!("POST {path} HTTP/1.1\r\n{head}\r\ncontent-length: 1000\r\n\r\n{{")
    };
    let (silent, half_a_head, call, api) = tokio::join!(
        answer_to(String::new()),
        answer_to("GET / HT".to_owned()),
        answer_to(stalled("/mcp", &shop.agent.token)),
        answer_to(stalled("/api/v1/agents", &shop.server.token)),
    );
    assert_eq!([silent, half_a_head], ["", ""]);
    assert!(call.contains("too slowly"), "{call}");
    assert!(api.starts_with("HTTP/1.1 4"), "{api}");

    shop.tool("another", "return 1;").await;
    assert_eq!(stream.next().await.unwrap()["method"], "notifications/tools/list_changed");
}

#[tokio::test]
async fn more_sockets_are_served_than_the_soft_limit_allowed() {
    let shop = Shop::open(constrained()).await;
    let mut streams = Vec::new();
    for _ in 0..260 {
        streams.push(within("a stream", shop.mcp.listen()).await);
    }
    shop.mcp.call("acme__list", json!({})).await.value();
}
