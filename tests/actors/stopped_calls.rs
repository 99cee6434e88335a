//! Calls that stop before they have sent all that their module wants to.

use graft_storage::AskState;
use tokio::net::TcpSocket;

use super::*;

/// A stand-in reply has no `path`, so the preview shows one write and the real run wants two.
const WRITES_MORE_THAN_SHOWN: &str = "export default async function (_: Input, ctx: Context) {
  const order: any = await (await ctx.fetch('/orders', { method: 'POST' })).json();
  if (order.path) await ctx.fetch('/receipts', { method: 'POST' });
}";

/// Gives the approved ask, and the one that took its place.
async fn stop_beyond_card(rig: &Rig) -> (AskId, AskId) {
    rig.publish_source(WRITES_MORE_THAN_SHOWN.to_owned()).await;
    let approved = rig.approve_once(&[1]).await[0];
    rig.queue_at_rest(rig.agent.id).await;
    let stopped = rig.handle.ask(approved).await.unwrap().unwrap();
    (approved, stopped.call().unwrap().asked_again.unwrap())
}

#[tokio::test]
async fn a_no_to_the_new_card_still_tells_the_agent_what_was_sent() {
    let rig = Rig::start(Duration::ZERO).await;
    let (approved, new) = stop_beyond_card(&rig).await;
    rig.channel.answer(rig.answer(new, false)).await.unwrap();

    let failure = failed(rig.handle.collect(approved).await, Reason::ApprovalWithdrawn);
    assert_eq!(failure.help["writesDone"][0]["path"], "/orders");
    assert!(failure.message.contains("declined"), "{failure:?}");
    assert_eq!(rig.vendor.writes().len(), 1);
}

#[tokio::test]
async fn cancelling_a_stopped_call_closes_its_new_card() {
    let rig = Rig::start(Duration::ZERO).await;
    let (approved, new) = stop_beyond_card(&rig).await;

    rig.handle.cancel_pending(approved).await.unwrap();
    assert_eq!(rig.handle.ask(new).await.unwrap().unwrap().state, AskState::Closed);
    assert_eq!(rig.handle.pending_call_ids().await.unwrap(), [approved], "its write has yet to be heard of");
}

#[tokio::test]
async fn a_write_that_never_left_is_tried_again_after_a_restart() {
    // A port that is bound and not listened on refuses every connection.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let mut rig = Rig::start(Duration::ZERO).await;
    let host = format!("http://{}", socket.local_addr().unwrap());
    let proposal = Proposal::from_json(&json!({ "vendor": "acme", "primaryHost": host, "scheme": "none" })).unwrap();
    rig.connection = rig.owner.create_connection(rig.agent.person_id, &proposal, [].into()).await.unwrap().id;
    rig.say_yes_ahead(&rig.publish("/orders").await, YesLimits::default()).await;

    let first = failed(rig.call(1).await.unwrap(), Reason::VendorError);
    rig.restart().await;
    assert_eq!(failed(rig.call(1).await.unwrap(), Reason::VendorError), first);
}
