use graft_actors::{Choices, Error, LinkRefusal, WORKING_SET_IDLE};
use graft_storage::AskState;

use super::*;

const MOMENT: Duration = Duration::from_millis(5);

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
    asks.dedup();
    assert_eq!(asks.len(), 1);

    let answered = rig.channel.answer(rig.answer(asks[0], true)).await.unwrap();
    assert!(answered.settlement.unwrap().call_waiting);
    for call in calls {
        assert_eq!(&*call.await.unwrap().unwrap().json, r#"{"method":"POST","path":"/orders"}"#);
    }
    let mut sent: Vec<_> = rig.vendor.writes().iter().map(|write| write.json()["n"].as_u64().unwrap()).collect();
    sent.sort_unstable();
    assert_eq!(sent, [1, 2], "identical calls share one run");
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_runs_nothing_and_leaves_the_yes_for_its_retry() {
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
    assert_eq!(rig.vendor.writes().len(), 0);
    rig.call(1).await.unwrap().unwrap();
    assert_eq!(rig.vendor.writes().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_ask_expires_after_24_hours_whatever_restarts_between() {
    let mut rig = Rig::start(Duration::ZERO).await;
    rig.publish("/orders").await;
    let (ask, url) = awaiting(rig.call(1).await.unwrap());
    rig.advance(DAY / 2).await;
    rig.restart().await;
    rig.advance(DAY / 2 - MOMENT).await;
    assert_eq!(awaiting(rig.call(1).await.unwrap()).0, ask);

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
