use axum::http::StatusCode;
use graft_actors::{Error, LinkRefusal, WORKING_SET_IDLE};
use graft_storage::{AskState, CallState};

use super::*;

const MOMENT: Duration = Duration::from_millis(5);
const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test(start_paused = true)]
async fn a_call_waits_25_seconds_and_then_returns_a_link() {
    let mut rig = Rig::start(WAIT).await;
    rig.publish("/orders").await;
    let call = rig.call(1);
    let ask = rig.waiting().await;

    rig.advance(WAIT - MOMENT).await;
    assert!(!call.is_finished());
    rig.advance(2 * MOMENT).await;
    let (told, url) = awaiting(call.await.unwrap());
    assert_eq!((told.id, told.expires_at), (ask.id, ask.asked_at + DAY));
    assert!(url.starts_with(&format!("https://graft.example/pending/{}?t=", ask.id)));
    assert_eq!(rig.vendor.requests().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_answer_releases_waiting_calls_while_the_clock_stands_still() {
    let mut rig = Rig::start(WAIT).await;
    rig.publish("/orders").await;
    let calls = [rig.call(1), rig.call(1), rig.call(1), rig.call(2)];
    let mut asks = Vec::new();
    for _ in &calls {
        asks.push(rig.waiting().await.id);
    }
    asks.sort_unstable();
    asks.dedup();
    assert_eq!(asks.len(), 2, "identical calls share one ask");

    let both = Choices { also: vec![asks[1]], ..Choices::default() };
    let answered = rig.owner.answer_as_owner(rig.answer(asks[0], true), both).await.unwrap();
    assert!(answered.settlement.unwrap().call_waiting);
    for call in calls {
        assert_eq!(&*call.await.unwrap().unwrap().json, r#"{"method":"POST","path":"/orders"}"#);
    }
    let mut sent = numbers_sent(&rig);
    sent.sort_unstable();
    assert_eq!(sent, [1, 2], "identical calls share one run");
}

#[tokio::test(start_paused = true)]
async fn a_yes_sends_a_call_whose_client_has_gone_and_its_retry_gets_the_result() {
    let mut rig = Rig::start(WAIT).await;
    rig.publish("/orders").await;
    let cancelled = CancellationToken::new();
    let call = rig.call_as(rig.handle.for_call(cancelled.clone(), Arc::new(())), 1);
    let ask = rig.waiting().await;
    cancelled.cancel();

    let once = Choices { ask_every_time: Some(true), ..Choices::default() };
    let answered = rig.owner.answer_as_owner(rig.answer(ask.id, true), once).await.unwrap();
    assert!(!answered.settlement.unwrap().call_waiting);
    assert!(matches!(call.await.unwrap(), Err(Stop::Failed(_))));
    rig.queue_at_rest(rig.agent.id).await;
    assert_eq!(rig.vendor.writes().len(), 1);
    assert!(rig.call(1).await.unwrap().unwrap().note.unwrap().contains("earlier call"));
    assert_eq!(rig.vendor.writes().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_result_stays_uncollected_for_24_hours_at_most() {
    let mut rig = Rig::start(Duration::ZERO).await;
    rig.publish("/orders").await;
    let asks = rig.approve_once(&[1, 2]).await;
    rig.queue_at_rest(rig.agent.id).await;
    rig.advance(DAY - MOMENT).await;
    rig.restart().await;
    assert_eq!(rig.handle.pending_call_ids().await.unwrap(), asks);
    assert!(rig.call(1).await.unwrap().unwrap().note.unwrap().contains("earlier call"));

    rig.advance(MOMENT).await;
    assert_eq!(rig.handle.pending_call_ids().await.unwrap(), []);
    assert_ne!(awaiting(rig.call(2).await.unwrap()).0.id, asks[1], "the identical call is a new one");
    assert_eq!(&*rig.handle.collect(asks[1]).await.unwrap().json, r#"{"method":"POST","path":"/orders"}"#);
    assert_eq!(rig.vendor.writes().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_write_whose_reply_was_lost_is_not_sent_again_for_ten_minutes() {
    let mut rig = Rig::start(Duration::ZERO).await;
    rig.say_yes_ahead(&rig.publish("/orders").await, YesLimits::default()).await;
    for n in [1, 2] {
        let gone = CancellationToken::new();
        let caller = rig.handle.for_call(gone.clone(), Arc::new(()));
        rig.vendor.on("POST", "/orders", move |_| gone.cancel());
        rig.call_as(caller, n).await.unwrap().unwrap();
    }
    rig.advance(10 * MINUTE - MOMENT).await;
    rig.restart().await;
    assert!(rig.call(1).await.unwrap().unwrap().note.unwrap().contains("earlier call"));
    assert_eq!(rig.vendor.writes().len(), 2);
    assert_eq!(rig.call(1).await.unwrap().unwrap().note, None, "that reply arrived, so this call is a new one");

    rig.advance(MOMENT).await;
    assert_eq!(rig.call(2).await.unwrap().unwrap().note, None);
    assert_eq!(numbers_sent(&rig), [1, 2, 1, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_yes_ends_at_its_until() {
    let rig = Rig::start(Duration::ZERO).await;
    let until = rig.clock.now() + 60 * MINUTE;
    rig.say_yes_ahead(&rig.publish("/orders").await, YesLimits { until: Some(until), ..YesLimits::default() }).await;
    rig.advance(60 * MINUTE - MOMENT).await;
    rig.call(1).await.unwrap().unwrap();

    rig.advance(MOMENT).await;
    let (ask, _) = awaiting(rig.call(2).await.unwrap());
    assert_eq!(ask.run().unwrap().asks_because, Some(format!("Your yes ended at {until}.")));
    assert_eq!(numbers_sent(&rig), [1]);
}

#[tokio::test(start_paused = true)]
async fn a_no_ends_at_its_until() {
    let rig = Rig::start(Duration::ZERO).await;
    rig.publish("/orders").await;
    let (ask, _) = awaiting(rig.call(1).await.unwrap());
    let limits = YesLimits { until: Some(rig.clock.now() + 60 * MINUTE), ..YesLimits::default() };
    rig.owner.answer_as_owner(rig.answer(ask.id, false), Choices { limits, ..Choices::default() }).await.unwrap();
    rig.advance(60 * MINUTE - MOMENT).await;
    assert!(matches!(rig.call(2).await.unwrap(), Err(Stop::Declined { .. })));

    rig.advance(MOMENT).await;
    awaiting(rig.call(2).await.unwrap());
    assert!(matches!(rig.handle.collect(ask.id).await, Err(Stop::Declined { .. })), "a declined call stays declined");
    assert_eq!(rig.vendor.writes().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_429_holds_the_other_approved_calls_for_its_retry_after() {
    let mut rig = Rig::start(Duration::ZERO).await;
    rig.publish("/orders").await;
    rig.vendor.on("POST", "/orders", |write| {
        let status = if write.json()["n"] == 1 { StatusCode::TOO_MANY_REQUESTS } else { StatusCode::OK };
        (status, [("retry-after", "120")])
    });
    let asks = rig.approve_once(&[1, 2, 3]).await;
    rig.queue_at_rest(rig.agent.id).await;
    rig.advance(MINUTE).await;
    rig.restart().await;
    assert!(matches!(rig.handle.collect(asks[1]).await, Err(Stop::Unfinished { state: CallState::Queued, .. })));
    rig.advance(MINUTE - MOMENT).await;
    assert_eq!(numbers_sent(&rig), [1]);

    rig.advance(2 * MOMENT).await;
    rig.queue_at_rest(rig.agent.id).await;
    assert_eq!(numbers_sent(&rig), [1, 2, 3], "the refused write is not repeated");
}

#[tokio::test(start_paused = true)]
async fn an_ask_expires_after_24_hours_whatever_restarts_between() {
    let mut rig = Rig::start(Duration::ZERO).await;
    rig.publish("/orders").await;
    let (ask, url) = awaiting(rig.call(1).await.unwrap());
    rig.advance(DAY / 2).await;
    rig.restart().await;
    rig.advance(DAY / 2 - MOMENT).await;
    let (joined, _) = awaiting(rig.call(1).await.unwrap());
    assert_eq!((joined.id, joined.state, joined.expires_at), (ask.id, AskState::Open, ask.expires_at));

    rig.advance(2 * MOMENT).await;
    let expired = rig.settled().await;
    assert_eq!((expired.id, expired.state), (ask.id, AskState::Expired));
    assert!(matches!(rig.channel.answer(rig.answer(ask.id, true)).await, Err(Error::Expired)));
    let opened = rig.owner.open_link(ask.person_id, ask.id, url.split_once("?t=").unwrap().1).await;
    assert_eq!(opened.unwrap(), Err(LinkRefusal::Expired));
    assert_ne!(awaiting(rig.call(1).await.unwrap()).0.id, ask.id, "expiry is not a no");
}

#[tokio::test(start_paused = true)]
async fn an_idle_tool_is_demoted_and_still_runs() {
    let rig = Rig::start(Duration::ZERO).await;
    rig.publish("/orders").await;
    rig.advance(WORKING_SET_IDLE - MOMENT).await;
    assert_eq!(rig.handle.working_set().await.unwrap().len(), 1);
    rig.advance(MOMENT).await;
    assert_eq!(rig.handle.working_set().await.unwrap().len(), 0);

    let (ask, _) = awaiting(rig.call(1).await.unwrap());
    rig.channel.answer(rig.answer(ask.id, true)).await.unwrap();
    rig.call(1).await.unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_hands_waiting_calls_their_links() {
    let mut rig = Rig::start(WAIT).await;
    rig.publish("/orders").await;
    let call = rig.call(1);
    let ask = rig.waiting().await;
    rig.graft.drain().await;
    assert_eq!(awaiting(call.await.unwrap()).0.id, ask.id);
}

fn numbers_sent(rig: &Rig) -> Vec<u64> {
    rig.vendor.writes().iter().map(|write| write.json()["n"].as_u64().unwrap()).collect()
}
