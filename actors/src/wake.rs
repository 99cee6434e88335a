//! Wakes actors when their rows change, here or on another node.

use std::collections::HashSet;
use std::time::Duration;

use graft_storage::{Change, Feed, StoreError};

use crate::adapter::message::Notice;
use crate::agent::message::AgentMessage;
use crate::ask::message::AskMessage;
use crate::connection::message::ConnectionMessage;
use crate::queue::message::QueueMessage;
use crate::system::System;

pub(crate) async fn start(system: &System) -> Result<(), StoreError> {
    // The subscription comes before the read, so that no ask is missed between the two.
    let feed = system.store.feed();
    for open in system.store.read().all_open_asks().await? {
        system.asks.send((open.person_id, open.id), AskMessage::Restore { expires_at: open.expires_at });
    }
    wake_queues(system).await?;
    let system = system.clone();
    tokio::spawn(async move { system.closing.run_until_cancelled(follow(&system, feed)).await });
    Ok(())
}

async fn follow(system: &System, mut feed: Feed) {
    while let Some(change) = feed.next().await {
        match change {
            Change::Ask(person, id) => system.asks.send((person, id), AskMessage::Read),
            Change::Connection(person, id) => system.connections.wake(&(person, id), ConnectionMessage::Read),
            Change::Call(queue, _) => system.queues.send(queue, QueueMessage::Changed),
            Change::Agent(person, id) => system.agents.wake(&(person, id), AgentMessage::Read),
            Change::Missed => {
                while let Err(error) = catch_up(system).await {
                    tracing::warn!(%error, "cannot catch up with missed changes yet");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
            _ => {}
        }
    }
}

async fn catch_up(system: &System) -> Result<(), StoreError> {
    let open = system.store.read().all_open_asks().await?;
    // Only asks that have ended read their rows again. If all did, calls would wait for a database connection.
    let still_open: HashSet<_> = open.iter().map(|open| open.id).collect();
    system.asks.wake_those(|(_, id)| !still_open.contains(id), || AskMessage::Read);
    system.connections.wake_all(|| ConnectionMessage::Read);
    for open in open {
        system.asks.send((open.person_id, open.id), AskMessage::Restore { expires_at: open.expires_at });
    }
    system.agents.wake_all(|| AgentMessage::Read);
    system.notify(&Notice::CatchUp);
    wake_queues(system).await
}

async fn wake_queues(system: &System) -> Result<(), StoreError> {
    for queue in system.store.read().busy_queues().await? {
        system.queues.send(queue, QueueMessage::Changed);
    }
    Ok(())
}
