//! A failure's text is masked before it is cut, so that no part of a key is left at the cut.

use axum::body::Bytes;

use super::*;

#[tokio::test]
async fn no_part_of_a_key_survives_wherever_the_text_is_cut() {
    let shop = Shop::open(Server::builder()).await;
    let key = &shop.connection.key;
    let reversed = Bytes::from(key.bytes().rev().collect::<Vec<_>>());
    shop.vendor.on("GET", "/echo", move |_| reversed.clone());
    let body = "const key = [...(await (await ctx.fetch('/echo')).text())].reverse().join('');
        const { pad, times, returns } = input as any;
        console.log(key.repeat(times) + '.'.repeat(pad));
        const text = '.'.repeat(pad) + key.repeat(times);
        if (returns) return new Response(text, { status: 500 });
        throw new Error(text);";
    shop.tool("leak", body).await;
    let cuts = [(1875, 1), (1970, 1), (3970, 1), (11_970, 1), (20, 400)];
    for ((pad, times), returns) in cuts.into_iter().flat_map(|cut| [(cut, false), (cut, true)]) {
        let input = json!({ "pad": pad, "times": times, "returns": returns });
        let failure = shop.mcp.call("acme__leak", input).await.failed("tool_threw").to_string();
        let shown = (0..key.len() - 8).find(|at| failure.contains(&key[*at..at + 8]));
        assert_eq!(shown, None, "{failure}");
    }
}
