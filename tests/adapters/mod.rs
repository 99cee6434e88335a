//! The channels, and the kit that they pass.

mod built_in;
mod folder;
mod folder_kit;
mod page;
mod programs;
mod remote;
mod together;
mod webhook;

use graft_adapters::kit::{FarEnd, Kit, Profile};
use graft_adapters::remote::{Client, Offered, ToAdapter};

use crate::mcp::Shop;
use crate::support::*;

async fn assert_passes(profile: Profile, far_end: impl FarEnd) {
    let report = Kit::new(env!("CARGO_BIN_EXE_graft"), profile).run(far_end).await.unwrap();
    assert!(report.passed(), "{report}");
}

async fn remote_token(owner: &Operator, agents: Value) -> String {
    text(&owner.post("/remotes", json!({ "name": "Bot", "agents": agents })).await.ok()["token"])
}

/// A remote adapter that has just connected, and the asks that it was first offered.
async fn connect(server: &Server, token: &str) -> (Client, Vec<Offered>) {
    let mut client = Client::connect(&server.url.parse().unwrap(), token).await.unwrap();
    let mut offers = Vec::new();
    loop {
        match frame(&mut client).await {
            ToAdapter::Offer(offer) => offers.push(*offer),
            ToAdapter::Synced { open } => {
                assert_eq!(open, offers.iter().map(|offer| offer.id).collect::<Vec<_>>());
                return (client, offers);
            }
            other => panic!("{other:?} came before the whole set"),
        }
    }
}

async fn frame(client: &mut Client) -> ToAdapter {
    within("a frame", client.next()).await.unwrap()
}

/// Waits for the signed notices of one type, until there are `count`.
async fn notices(receiver: &Vendor, kind: &str, count: usize) -> Vec<Recorded> {
    let of_kind = |request: &Recorded| request.header("webhook-id").is_some() && request.json()["type"] == kind;
    eventually(&format!("{count} of {kind}"), async || {
        Some(receiver.requests().into_iter().filter(of_kind).collect::<Vec<_>>()).filter(|all| all.len() >= count)
    })
    .await
}

/// A module that sends 30 posts and then a delete.
const SWEEP: &str = "export default async function (input: Input, ctx: Context) {
    for (let n = 0; n < 30; n++) await ctx.fetch('/orders', { method: 'POST' });
    return ctx.fetch(`/orders/${input.n}`, { method: 'DELETE' });
}";
