//! What an agent gets when it comes back for a call, or sends it again.

use tokio::sync::Semaphore;

use super::*;

#[tokio::test]
async fn the_identical_call_gets_the_uncollected_result_and_is_a_new_call_after_that() {
    let office = Office::open().await;
    office.server.answer(&office.ask([1]).await[0], true).await;
    office.runs(1).await;
    let repeat = office.say(1).await;
    assert!(repeat.note.unwrap().contains("earlier call") && office.sent() == [1]);
    assert_eq!((office.say(1).await.note, office.sent()), (None, vec![1, 1]));
}

#[tokio::test]
async fn a_reworded_call_is_told_once_of_each_call_that_has_run() {
    let office = Office::open().await;
    let asks = office.ask([1, 2]).await;
    office.server.answer_with(&asks[0], json!({ "allow": true, "also": [asks[1]] })).await.ok();
    office.runs(2).await;
    let told = office.say(3).await.failed("already_ran");
    assert_eq!((&told["input"], &told["result"]["path"]), (&json!({ "n": 1 }), &json!("/notes")));
    assert!(text(&told["message"]).contains("1 more") && office.sent() == [1, 2]);
    assert_eq!(office.say(3).await.failed("already_ran")["input"], json!({ "n": 2 }));
    office.say(3).await.value();
}

#[tokio::test]
async fn calls_that_share_a_run_are_each_told_so_and_hold_up_no_other_call() {
    static GATE: Semaphore = Semaphore::const_new(0);
    let office = Office::on(Server::builder().waiting()).await;
    office.vendor.on_async("POST", "/notes", async |request| {
        if request.json()["n"] == 1 {
            drop(GATE.acquire().await);
        }
    });
    let start = || {
        office.mcp.start_request(
            "tools/call",
            json!({ "name": SAY, "arguments": { "n": 1 }, "_meta": { "progressToken": 1 } }),
        )
    };
    let mut calls = [start(), start()];
    for call in &mut calls {
        call.next().await.unwrap();
    }
    office.server.answer(&office.server.next_ask().await, true).await;
    office.vendor.request_to("/notes").await;
    office.say(2).await.value();
    GATE.add_permits(1);
    for call in &mut calls {
        assert!(call.outcome().await.note.unwrap().contains("sent once"));
    }
    assert_eq!(office.sent(), [1, 2]);
}

#[tokio::test]
async fn only_a_call_that_failed_before_any_write_is_tried_again() {
    let office = Office::open().await;
    let body = "const look = await ctx.fetch('/look');
        return look.ok ? ctx.fetch('/notes', { method: 'POST', body: JSON.stringify(input) }) : look;";
    office.tool("pay", body).await;
    let ask = [office.mcp.call("acme__pay", json!({ "n": 1 })).await.awaiting().id];
    office.vendor.reply("GET", "/look", 503, json!({}));
    office.approve_once(&ask).await;
    office.collect(&ask[0]).await.failed("vendor_error");
    office.vendor.reply("GET", "/look", 200, json!({}));
    office.vendor.reply("POST", "/notes", 422, json!({}));
    office.collect(&ask[0]).await.failed("vendor_error");
    office.vendor.reply("POST", "/notes", 200, json!({}));
    office.collect(&ask[0]).await.failed("vendor_error");
    assert_eq!(office.sent(), [1]);
}

#[tokio::test]
async fn a_cancelled_call_is_never_sent_and_leaves_the_list() {
    let office = Office::open().await;
    let ask = &office.ask([1]).await[0];
    let cancel = json!({ "pendingActionId": ask });
    office.server.agent("other").await.connect().await.call("cancel_pending", cancel.clone()).await.failed("not_found");
    office.mcp.call("cancel_pending", cancel).await.value();
    office.server.answer_with(ask, json!({ "allow": true })).await.problem(409);
    office.collect(ask).await.failed("cancelled");
    assert!(office.pending().await.is_empty() && office.sent().is_empty());
}

#[tokio::test]
async fn a_long_list_comes_in_parts_and_only_what_was_shown_counts_as_collected() {
    let office = Office::open().await;
    let mut asks = Vec::new();
    for n in 0..12 {
        asks.push(office.mcp.call(SAY, json!({ "n": n, "words": "long ".repeat(1000) })).await.awaiting().id);
    }
    office.approve_once(&asks).await;
    office.runs(12).await;
    let mut parts = Vec::new();
    while let part @ [_, ..] = &office.pending().await[..] {
        parts.push(part.iter().map(|item| text(&item["pendingActionId"])).collect::<Vec<_>>());
    }
    assert!(parts.len() > 1 && parts.concat() == asks, "{parts:?}");
}

#[tokio::test]
async fn under_a_standing_yes_a_write_whose_reply_was_lost_is_not_sent_again() {
    static GATE: Semaphore = Semaphore::const_new(0);
    let office = Office::open().await;
    office.vendor.on_async("POST", "/notes", async |_| {
        drop(GATE.acquire().await);
        axum::Json(json!({ "id": 7 }))
    });
    office.server.put(&office.approval(SAY), json!({ "uses": 1 })).await.ok();
    let mut first = office.mcp.start(SAY, json!({ "n": 1 }));
    office.vendor.request_to("/notes").await;
    office.mcp.cancel(&first).await;
    let mut resent = office.mcp.start(SAY, json!({ "n": 1 }));
    GATE.add_permits(1);
    first.next().await;
    let outcome = resent.outcome().await;
    assert!(outcome.note.as_ref().unwrap().contains("was not sent"), "{outcome:?}");
    assert_eq!((outcome.value(), office.sent()), (json!({ "id": 7 }), vec![1]));
    office.say(1).await.awaiting();
}

#[tokio::test]
async fn a_covered_write_that_a_crash_cut_off_is_unknown_to_its_resending() {
    let mut office = Office::open().await;
    office.vendor.on_async("POST", "/notes", |_| std::future::pending::<()>());
    office.server.put(&office.approval(SAY), json!({})).await.ok();
    let _lost = office.mcp.start(SAY, json!({ "n": 1 }));
    office.vendor.request_to("/notes").await;
    office.server.restart().await;
    office.vendor.reply("POST", "/notes", 200, json!({}));
    office.say(1).await.failed("outcome_unknown");
    assert_eq!(office.sent(), [1]);

    // Replies that were delivered are not owed, also after a restart.
    office.say(1).await.value();
    office.server.stop().await;
    office.server.restart().await;
    office.say(1).await.value();
    assert_eq!(office.sent(), [1, 1, 1]);
}

#[tokio::test]
async fn each_unseen_result_stops_one_reworded_call() {
    let office = Office::open().await;
    let asks = office.ask(0..3).await;
    office.server.answer_with(&asks[0], json!({ "allow": true, "also": asks[1..] })).await.ok();
    office.runs(3).await;
    for n in 0..3 {
        assert_eq!(office.say(10 + n).await.json["input"]["n"], n);
    }
    office.say(20).await.value();
    assert_eq!(office.sent(), [0, 1, 2, 20]);
}

#[tokio::test]
async fn already_ran_does_not_pass_a_refused_write_off_as_done() {
    let office = Office::open().await;
    office.vendor.reply("POST", "/notes", 403, json!({}));
    office.tool("post", "await ctx.fetch('/notes', { method: 'POST' }); return 'posted';").await;
    let ask = office.mcp.call("acme__post", json!({ "n": 1 })).await.awaiting().id;
    office.server.answer(&ask, true).await;
    office.runs(1).await;
    let told = office.mcp.call("acme__post", json!({ "n": 2 })).await.json;
    assert!(text(&told["message"]).contains("did not fully succeed") && text(&told["note"]).contains("403"), "{told}");
}

#[tokio::test]
async fn a_long_list_of_open_calls_goes_on_at_an_offset() {
    let office = Office::open().await;
    let asks = office.ask(0..3).await;
    let listed = office.mcp.call("list_pending", json!({ "offset": 2 })).await.value();
    assert_eq!((&listed["items"][0]["pendingActionId"], &listed["more"]), (&json!(asks[2]), &json!(0)));
}
