//! The real harnesses, with the smallest models that they take, cut none of the longest results that Graft gives.

use super::*;

/// Each result fills the cap, with the characters that a harness counts as more than one, and ends in a mark.
async fn nothing_is_cut(harness: &str, driver: impl Fn(&Agent) -> Driver) {
    let shop = Shop::open().await;
    let agent = shop.server.agent(harness).await;
    let mcp = agent.connect().await;
    let mut driver = driver(&agent);
    for unit in ["x", "\"\\\n", "語한", "ｶ𠀀😀"] {
        shop.vendor.reply("GET", "/orders", 200, json!(unit.repeat(60_000)));
        let cut = mcp.call("run_tool", json!({ "name": "acme__list" })).await.value();
        driver = driver.call("read_result", json!({ "resultId": cut["resultId"] }));
        // Hermes and OpenClaw also bound all the results of one turn together.
        driver = if harness == "other" { driver } else { driver.new_turn() };
    }
    shop.vendor.reply("GET", "/orders", 200, issues());
    let chat = driver.call("run_tool", json!({ "name": "acme__list" })).run().await;
    let (last, pages) = chat.results.split_last().unwrap();
    assert!(last.contains("resultId") && last.contains("200 ×"), "{last}");
    for page in pages {
        let is_cut = ["truncated", "omitted", "persisted"].iter().any(|word| page.to_lowercase().contains(word));
        assert!(
            !is_cut && page.contains(" goes on."),
            "{}",
            page.replace(['x', '語', '한', '\\', 'ｶ', '𠀀', '😀'], "")
        );
    }
    assert!(pages[0].len() > 9_000);
}

#[tokio::test]
#[ignore = "needs Hermes"]
async fn hermes_cuts_no_result() {
    let config = json!({ "model": { "context_length": 64_000 } }).to_string();
    nothing_is_cut("hermes", |agent| Driver::hermes(agent, "once").arguments(&["--config", &config])).await;
}

#[tokio::test]
#[ignore = "needs Codex"]
async fn codex_cuts_no_result() {
    nothing_is_cut("other", Driver::codex).await;
}

mod long {
    use super::*;

    #[tokio::test]
    #[ignore = "takes minutes, and needs OpenClaw"]
    async fn openclaw_cuts_no_result() {
        nothing_is_cut("openclaw", |agent| Driver::openclaw(agent).arguments(&["--context", "96000"])).await;
    }
}
