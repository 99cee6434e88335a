//! A change reaches every stream that it concerns, and no other.

use super::*;

#[tokio::test]
async fn each_stream_of_an_agent_hears_of_its_own_tools_alone() {
    let shop = Shop::open(Server::builder()).await;
    let other = shop.server.agent("other").await;
    let mut others_stream = other.connect().await.listen().await;
    let mut streams = Vec::new();
    for _ in 0..20 {
        streams.push(shop.mcp.listen().await);
    }
    // Each is a new version of a listed tool, with another label.
    for method in ["POST", "DELETE"] {
        shop.server.tool(&shop.connection, "unlisted", &module(method, "/orders"), &[]).await;
        shop.server.tool(&shop.connection, "list", &module(method, "/orders"), &[]).await;
        for stream in &mut streams {
            assert_eq!(stream.next().await.unwrap()["method"], "notifications/tools/list_changed");
        }
    }
    shop.server.post(&format!("/agents/{}/token", other.id), json!({})).await.ok();
    assert_eq!(others_stream.next().await, None);
    shop.server.post(&format!("/agents/{}/token", shop.agent.id), json!({})).await.ok();
    for stream in &mut streams {
        assert_eq!(stream.next().await, None);
    }
}
