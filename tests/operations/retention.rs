use std::time::Duration;

use graft_storage::{
    Activity, ActivityKind, Clock, Database, Job, JobId, Keyring, Step, StepKind, Store, TranscriptEntry,
};

use super::archive::Archive;
use super::*;

#[tokio::test]
async fn old_activity_goes_and_what_still_counts_stays() {
    by_setting(keyed()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn old_activity_goes_on_postgres() {
    by_setting(keyed_postgres()).await;
}

async fn by_setting(builder: ServerBuilder) {
    let mut shop = Shop::start(builder.env(RETENTION, " Forever ")).await;
    shop.server.set(RETENTION, 0.000_001);
    shop.server.restart().await;
    eventually("the activity to go", async || shop.server.list("/activity").await.is_empty().then_some(())).await;
    // Neither has reached its deadline.
    assert_eq!(shop.server.list("/asks").await.len(), 2);
    shop.assert_is_on(&shop.server).await;
}

#[tokio::test]
async fn rows_go_in_small_batches_and_only_once_they_have_ended() {
    let mut shop = Shop::start(keyed()).await;
    shop.server.stop().await;
    let database = Database::Sqlite(shop.server.data_dir().join("graft.db"));
    let store = Store::open(&database, &Keyring::Secret(SECRET.into())).await.unwrap();
    let person = store.read().account(ADMIN_EMAIL).await.unwrap().unwrap().0.id;
    let now = Clock::system().now();
    for ask in store.read().asks(person, Default::default(), 10).await.unwrap().items {
        store.open_link(ask.id, "a nonce").await.unwrap();
    }
    let mut tx = store.begin(person).await.unwrap();
    for state in ["running", "failed"] {
        let job = json!({
            "id": JobId::generate(), "personId": person, "agentId": shop.agent.id, "connectionId": shop.connection.id,
            "goal": "", "model": "", "state": state, "progress": "", "attempts": 1, "entries": 1, "startedAt": now,
            "tokens": { "input": 0, "output": 0 },
        });
        let job: Job = serde_json::from_value(job).unwrap();
        tx.put_job(&job).await.unwrap();
        let entry = TranscriptEntry { number: 1, at: now, step: Step::new(StepKind::Progress, "") };
        tx.add_to_transcript(job.id, &entry).await.unwrap();
    }
    tx.commit().await.unwrap();
    (0..500).for_each(|_| store.queue_activity(Activity::new(person, ActivityKind::Run, "ok", now), None));
    store.flush_activity().await;

    let day = Duration::from_secs(86_400);
    assert_eq!(store.prune(now - day).await.unwrap(), 0);
    assert_eq!(store.prune(now + day * 2).await.unwrap(), 200);
    while store.prune(now + day * 2).await.unwrap() > 0 {}
    store.close().await;
    let rows = Archive::read(&shop.backup().await).rows();
    let count = |table: &str| rows.iter().filter(|row| row.starts_with(&format!("{table} "))).count();
    assert_eq!(["activity", "opened_links", "asks", "approvals", "tokens"].map(count), [0, 0, 1, 1, 1]);
    assert_eq!(["jobs", "transcripts"].map(count), [1, 1]);
    assert!(rows.iter().any(|row| row.starts_with("asks ") && row.contains(&shop.open.id)));
}

#[tokio::test]
async fn a_retention_that_is_no_number_of_days_stops_the_start() {
    for bad in ["-1", "30d", "NaN"] {
        assert_says(&Server::builder().env(RETENTION, bad).refusal().await, RETENTION);
    }
}

const RETENTION: &str = "GRAFT_ACTIVITY_RETENTION_DAYS";
