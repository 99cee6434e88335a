use std::sync::atomic::{AtomicBool, Ordering};

use graft_actors::Parked;

use super::*;
use crate::support::{eventually, within};

/// The ask's actor calls `patience` in its handler, so this makes the actor panic, once.
#[derive(Default)]
struct Trap(Arc<AtomicBool>);

impl ReplyHandle for Trap {
    fn patience(&self, _: &Ask) -> Option<Duration> {
        assert!(self.0.swap(true, Ordering::SeqCst), "the test makes the ask's actor panic");
        None
    }
}

#[tokio::test]
async fn an_ask_actor_that_panics_is_restarted_and_loses_nothing() {
    let mut rig = Rig::start(DAY / 2).await;
    rig.publish("/orders").await;
    let earlier = rig.call(1);
    let ask = rig.waiting().await;

    let sprung = Arc::new(AtomicBool::new(false));
    let later = rig.call_as(rig.caller(Trap(Arc::clone(&sprung))), 1);
    let offered = within("the second call's offer", rig.waiting()).await;
    assert_eq!((offered.id, offered.state, offered.expires_at), (ask.id, ask.state, ask.expires_at));
    assert!(sprung.load(Ordering::SeqCst));

    rig.channel.answer(rig.answer(ask.id, true)).await.unwrap();
    earlier.await.unwrap().unwrap();
    later.await.unwrap().unwrap();
    assert_eq!(rig.vendor.writes().len(), 1, "identical calls share one run");
    assert_eq!(rig.settled().await.id, ask.id);
    assert_eq!(rig.owner.parked(), []);
}

#[tokio::test]
async fn an_actor_that_keeps_failing_is_parked_while_its_siblings_go_on() {
    let mut rig = Rig::start(DAY / 2).await;
    rig.graft.add_adapter("broken", || -> Box<dyn Receiver> {
        Box::new(Adapter(|_| panic!("the test makes this adapter panic")))
    });
    let parked = eventually("the adapter to be parked", async || rig.owner.parked().pop()).await;
    assert_eq!(parked, Parked { family: "adapters", key: "\"broken\"".into() });

    rig.publish("/orders").await;
    let call = rig.call(1);
    let ask = rig.waiting().await;
    rig.channel.answer(rig.answer(ask.id, true)).await.unwrap();
    call.await.unwrap().unwrap();
}
