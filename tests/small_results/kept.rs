use super::*;
use crate::console::Session;

/// Reads every page of a kept result.
async fn pages(mcp: &Mcp, id: &Value, fields: Value) -> Vec<Outcome> {
    let mut pages = Vec::new();
    let mut offset = Some(0);
    while offset.is_some() {
        let page = mcp.call("read_result", json!({ "resultId": id, "fields": fields, "offset": offset })).await;
        assert!(!page.is_error && page.json.get("resultId").is_none(), "{page:?}");
        offset = next_offset(&page);
        pages.push(page);
    }
    pages
}

/// The length of a result as Hermes and OpenClaw count it, inside a JSON string.
fn wrapped_length(outcome: &Outcome) -> usize {
    json!([outcome.json.to_string(), outcome.note]).to_string().chars().count()
}

#[tokio::test]
async fn a_long_list_is_kept_and_read_whole_in_pages_under_each_harnesss_cap() {
    let shop = Shop::open().await;
    for (harness, cap) in [("hermes", 36_000), ("openclaw", 14_000)] {
        let mcp = shop.server.agent(harness).await.connect().await;
        shop.vendor.reply("GET", "/orders", 200, json!({ "total": 200, "items": issues() }));
        let cut = mcp.call("run_tool", json!({ "name": "acme__list" })).await.value();
        assert!(cut["truncated"] == true && cut.to_string().len() < 3000, "{cut}");
        assert!(text(&cut["head"]).starts_with(r#"{"total":200,"items":[{"number":0,"#));
        assert!(text(&cut["note"]).contains("items: [200 × {number: number, title: string, user: {login"), "{cut}");

        let pages = pages(&mcp, &cut["resultId"], Value::Null).await;
        assert!(pages.iter().all(|page| wrapped_length(page) <= cap && page.json["total"] == 200));
        assert!(wrapped_length(&pages[0]) > cap * 8 / 10);
        let read: Value = pages.iter().flat_map(|page| page.json["items"].as_array().unwrap().clone()).collect();
        assert_eq!(read, issues());
    }
}

#[tokio::test]
async fn a_long_text_and_an_item_longer_than_a_page_can_be_read_to_their_ends() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect().await;
    let long = "a \"line\" of 語 😀\n".repeat(6000);
    let cut = list(&shop, &mcp, &json!([{ "id": 0 }, { "id": 1, "body": long }, { "id": 2 }])).await.value();
    let whole = pages(&mcp, &cut["resultId"], Value::Null).await;
    assert_eq!([&whole[0].json, &whole[2].json], [&json!([{ "id": 0 }]), &json!([{ "id": 2 }])]);
    assert!(whole[1].json[0]["truncated"] == true && whole[1].note.as_ref().unwrap().contains(r#"the path "1""#));
    let item = pages(&mcp, &cut["resultId"], json!(["1"])).await;
    assert_eq!(item.iter().map(|page| text(&page.json[0]["body"])).collect::<String>(), long);
}

#[tokio::test]
async fn the_owner_sets_the_cap_in_the_api_and_on_the_agents_page() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect().await;
    let path = format!("/agents/{}", shop.agent.id);
    let is_cut = async |length| list(&shop, &mcp, &json!(["x".repeat(length)])).await.json["truncated"] == true;
    assert_eq!([is_cut(35_000).await, is_cut(37_000).await], [false, true]);
    assert_eq!(shop.server.patch(&path, json!({ "resultCap": 100_000 })).await.ok()["resultCap"], 100_000);
    assert_eq!([is_cut(99_000).await, is_cut(101_000).await], [false, true]);
    assert!(shop.server.patch(&path, json!({ "name": "New", "resultCap": 10 })).await.problem(422).contains("4000"));
    let agent = shop.server.patch(&path, json!({ "cards": "off" })).await.ok();
    assert_eq!((&agent["name"], &agent["resultCap"]), (&json!("hermes"), &json!(100_000)));

    let owner = Session::of(&shop.server).await;
    let form = format!("{path}/result-cap");
    assert_eq!(owner.post(&form, &[("resultCap", " 5,000 ")]).await.status, 303);
    assert_eq!(owner.get(&format!("{path}/setup")).await.values("resultCap"), ["5000"]);
    assert!(is_cut(5000).await);
    owner.post(&form, &[("resultCap", "lots")]).await.says(422, &["whole number"]);
    let stranger = Session::of(&shop.server.invite("other@example.com").await).await;
    assert_eq!(stranger.post(&form, &[("resultCap", "")]).await.status, 404);
    assert_eq!(shop.server.patch(&path, json!({ "resultCap": null })).await.ok()["resultCap"], Value::Null);
    assert!(!is_cut(5000).await);
}

#[tokio::test]
async fn failures_notes_sources_and_lists_fit_the_smallest_cap_too() {
    let shop = Shop::open().await;
    shop.server.patch(&format!("/agents/{}", shop.agent.id), json!({ "resultCap": 4000 })).await.ok();
    shop.server.approve_build(&shop.agent, &shop.connection).await;
    let noisy = "export default () => { console.log('\"'.repeat(5000)); throw new Error('\"'.repeat(5000)); };";
    shop.server.tool(&shop.connection, "noisy", &format!("{noisy}\n// {}", "\"".repeat(9000)), &[]).await;
    let mcp = shop.agent.connect().await;
    let long = json!({ "text": "\"".repeat(3000) });
    for n in 0..5 {
        mcp.call("acme__create", json!({ "n": n, "long": long })).await.awaiting();
    }
    let failed = mcp.call("run_tool", json!({ "name": "acme__noisy" })).await;
    for outcome in [
        failed.clone(),
        mcp.call("run_tool", json!({ "name": "acme__create", "input": long, "dryRun": true })).await,
        mcp.call("read_tool_source", json!({ "name": "acme__noisy" })).await,
        mcp.call("read_file", json!({ "path": "tools/acme/noisy/v1/index.ts" })).await,
        mcp.call("list_pending", json!({})).await,
        mcp.call("find_tool", json!({ "query": "acme" })).await,
    ] {
        assert!(wrapped_length(&outcome) <= 4020, "{outcome:?}");
    }
    let id = failed.failed("tool_threw")["resultId"].take();
    assert!(pages(&mcp, &id, json!(["logs"])).await.iter().any(|page| text(&page.json["logs"]).len() > 500));
}

#[tokio::test]
async fn a_kept_result_is_sealed_and_its_own_agents_until_its_token_ends() {
    let mut shop = Shop::open().await;
    let mcp = shop.agent.connect().await;
    let marked = json!(vec!["a-private-word"; 5000]);
    let id = list(&shop, &mcp, &marked).await.value()["resultId"].take();
    let read = json!({ "resultId": id });
    let stranger = shop.server.invite("other@example.com").await;
    for other in [shop.server.agent("other").await, stranger.agent("other").await] {
        other.connect().await.call("read_result", read.clone()).await.failed("not_found");
    }
    for file in std::fs::read_dir(shop.server.data_dir()).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains("a-private-word"));
    }
    shop.server.restart().await;
    let mcp = shop.agent.connect().await;
    assert_eq!(mcp.call("read_result", read.clone()).await.value()[0], "a-private-word");
    shop.agent.token =
        text(&shop.server.post(&format!("/agents/{}/token", shop.agent.id), json!({})).await.ok()["token"]);
    shop.agent.connect().await.call("read_result", read).await.failed("not_found");
}

/// Gives the id of a result that is still kept.
async fn oldest_results_give_way(shop: &Shop, reader: &Mcp) -> Value {
    shop.server.patch(&format!("/agents/{}", shop.agent.id), json!({ "resultCap": 4000 })).await.ok();
    let mcp = shop.agent.connect().await;
    let mut ids = Vec::new();
    for _ in 0..101 {
        ids.push(list(shop, &mcp, &json!(["x".repeat(4000)])).await.value()["resultId"].take());
    }
    reader.call("read_result", json!({ "resultId": ids[0] })).await.failed("not_found");
    reader.call("read_result", json!({ "resultId": ids[1] })).await.value();
    ids.swap_remove(1)
}

#[tokio::test]
async fn an_agent_keeps_a_hundred_results() {
    let shop = Shop::open().await;
    oldest_results_give_way(&shop, &shop.agent.connect().await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn another_node_reads_them_until_they_expire() {
    let shop = Shop::on(Server::builder().postgres()).await;
    let second = shop.server.sibling().start().await;
    let mut reader = shop.agent.connect().await;
    reader.url = format!("{}/mcp", second.url);
    let id = oldest_results_give_way(&shop, &reader).await;
    shop.server.sql("UPDATE kept_results SET expires_at = 1");
    reader.call("read_result", json!({ "resultId": id })).await.failed("not_found");
}

#[tokio::test]
async fn a_notes_path_names_the_item_that_was_picked() {
    let shop = Shop::open().await;
    let mcp = shop.agent.connect().await;
    let mail = |n: u8| json!({ "text": n.to_string().repeat(40_000), "html": "x".repeat(40_000) });
    let id = list(&shop, &mcp, &json!([mail(0), mail(1), mail(2)])).await.value()["resultId"].take();
    for (fields, path) in [(json!(["2"]), r#"path "2.text""#), (json!(["1", "2"]), r#"path "1""#)] {
        let note = mcp.call("read_result", json!({ "resultId": id, "fields": fields })).await.note.unwrap();
        assert!(note.contains(path), "{note}");
    }
}
