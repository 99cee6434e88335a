//! One suite, run on SQLite and on PostgreSQL.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt as _;
use std::time::Duration;

use serde_json::json;
use sqlx::Connection as _;
use tempfile::TempDir;

use crate::db::sql;
use crate::*;

macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $test() {
                super::$test(super::TestDatabase::sqlite()).await;
            }
        )*}

        mod postgres {$(
            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn $test() {
                super::$test(super::TestDatabase::postgres().await).await;
            }
        )*}
    };
}

on_both_databases! {
    records_come_back_whole_after_reopening,
    one_person_finds_nothing_of_anothers,
    a_credential_opens_only_in_its_own_row,
    a_wrong_key_stops_the_start,
    a_store_from_a_newer_release_is_refused,
    one_question_has_one_open_ask,
    the_first_of_many_answers_wins,
    transactions_of_one_person_do_not_interleave,
    only_committed_changes_reach_the_feed,
    activity_is_paged_newest_first,
}

/// An empty database.
pub(crate) struct TestDatabase {
    database: Database,
    folder: TempDir,
}

impl TestDatabase {
    pub(crate) fn sqlite() -> Self {
        let folder = tempfile::Builder::new().prefix("a b?#%é").tempdir().unwrap();
        Self { database: Database::Sqlite(folder.path().join("graft.db")), folder }
    }

    pub(crate) async fn postgres() -> Self {
        let server = std::env::var("GRAFT_TEST_POSTGRES_URL").expect("GRAFT_TEST_POSTGRES_URL names a server");
        let name = random_token("graft_");
        let mut admin = sqlx::PgConnection::connect(&server).await.unwrap();
        sqlx::raw_sql(sqlx::AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut admin).await.unwrap();
        let mut url = url::Url::parse(&server).unwrap();
        url.set_path(&name);
        Self { database: Database::Postgres(url.as_str().into()), folder: TempDir::new().unwrap() }
    }

    fn keyring(&self) -> Keyring {
        Keyring::File(self.folder.path().join("key"))
    }

    pub(crate) async fn open(&self) -> Store {
        Store::open_beside(&self.database, &self.keyring()).await.unwrap()
    }
}

struct Sample {
    person: PersonId,
    agent: Agent,
    connection: Connection,
    tool: Tool,
}

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_millis(1_800_000_000_000 + seconds * 1000)
}

async fn sample(store: &Store) -> Sample {
    let id = PersonId::generate();
    let person = Person { id, email: format!("{id}@example.com"), admin: false, disabled: false, created_at: at(0) };
    let mut connection: Connection = serde_json::from_value(json!({
        "id": ConnectionId::generate(), "personId": id, "vendor": "acme", "displayName": "Acme \0 é",
        "primaryHost": "https://api.acme.example/v1", "hosts": [], "scheme": "api_key_header",
        "schemeConfig": { "headerName": "X-Key" }, "health": "working", "revision": 0, "credentialRevision": 0,
        "createdAt": at(0),
    }))
    .unwrap();
    let agent = Agent {
        id: AgentId::generate(),
        person_id: id,
        name: "agent".into(),
        harness: Harness::Hermes,
        cards: Cards::All,
        scope: Scope::Only([connection.id].into()),
        result_cap: None,
        build_approvals: BTreeSet::new(),
        created_at: at(0),
        revoked_at: None,
    };
    let current = Version {
        number: 1,
        digest: Digest::of_token("code"),
        description: "Creates an order".into(),
        input_schema: json!({ "type": "object" }),
        methods: Methods::of(["post"]),
        published_by: None,
        published_at: at(0),
        imported: false,
        served: None,
    };
    let vendor = "acme".into();
    let name = "create-order".into();
    let tool = Tool { id: ToolId::generate(), person_id: id, vendor, name, connection_id: connection.id, current };
    let credential = Credential { secrets: [("apiKey".into(), "the-clear-key".into())].into(), tokens: None };

    let mut tx = store.begin(id).await.unwrap();
    tx.insert_person(&person, "hash").await.unwrap();
    tx.put_agent(&agent).await.unwrap();
    tx.put_credential(&mut connection, Some(&credential)).await.unwrap();
    tx.put_tool(&tool).await.unwrap();
    tx.promote(&agent, tool.id, at(0)).await.unwrap();
    tx.commit().await.unwrap();
    Sample { person: id, agent, connection, tool }
}

impl Sample {
    async fn ask(&self, store: &Store) -> Result<Ask, StoreError> {
        let facts = RunFacts {
            tool_id: self.tool.id,
            tool: self.tool.wire_name(),
            version: 1,
            digest: self.tool.current.digest.clone(),
            methods: self.tool.current.methods.clone(),
            description: String::new(),
            input: json!({ "id": u64::MAX, "price": 0.1, "text": "\0" }),
            ask_every_time: false,
            last_approved_version: None,
            preview: Preview::default(),
            asks_because: None,
            needs_own_answer: false,
            script: None,
            calls_in_script: 0,
            author: Default::default(),
            call: CallProgress::default(),
        };
        let ask = Ask {
            id: AskId::generate(),
            person_id: self.person,
            agent_id: self.agent.id,
            agent_name: self.agent.name.clone(),
            connection_id: Some(self.connection.id),
            connection_revision: 0,
            connection: self.connection.setup.clone(),
            question: Question::Run(Box::new(facts)),
            key: Digest::of_token("question"),
            state: AskState::Open,
            asked_at: at(0),
            expires_at: at(60),
            settlement: None,
            last_attempt: None,
        };
        let mut tx = store.begin(self.person).await?;
        tx.insert_ask(&ask).await?;
        tx.commit().await?;
        Ok(ask)
    }
}

async fn records_come_back_whole_after_reopening(place: TestDatabase) {
    let store = place.open().await;
    let ours = sample(&store).await;
    let ask = ours.ask(&store).await.unwrap();
    store.close().await;

    let store = place.open().await;
    let person = ours.person;
    assert_eq!(store.read().agents(person).await.unwrap(), [ours.agent]);
    assert_eq!(store.read().tool_named(person, "Acme__create_order").await.unwrap(), Some(ours.tool.clone()));
    assert_eq!(store.read().next_version(&ours.tool).await.unwrap(), 2);
    assert_eq!(store.read().asks(person, AskFilter::open(), usize::MAX).await.unwrap().items, [ask]);
    let (connection, credential) =
        store.read().connection_with_credential(person, ours.connection.id).await.unwrap().unwrap();
    assert_eq!(connection, ours.connection);
    assert_eq!(credential.secret("apiKey"), Some("the-clear-key"));
    assert!(!format!("{credential:?}").contains("the-clear-key"));
}

async fn one_person_finds_nothing_of_anothers(place: TestDatabase) {
    let store = place.open().await;
    let ours = sample(&store).await;
    let other = sample(&store).await.person;
    let ask = ours.ask(&store).await.unwrap();
    assert_eq!(store.read().agent(other, ours.agent.id).await.unwrap(), None);
    assert_eq!(store.read().tool(other, ours.tool.id).await.unwrap(), None);
    assert_eq!(store.read().ask(other, ask.id).await.unwrap(), None);
    assert!(store.read().connection_with_credential(other, ours.connection.id).await.unwrap().is_none());
}

async fn a_credential_opens_only_in_its_own_row(place: TestDatabase) {
    let store = place.open().await;
    let ours = sample(&store).await;
    let theirs = sample(&store).await;
    let copy = "UPDATE connections SET credential = (SELECT credential FROM connections WHERE id = $1) WHERE id = $2";
    store.execute(sql!(copy, ours.connection.id, theirs.connection.id)).await.unwrap();
    let opened = store.read().connection_with_credential(theirs.person, theirs.connection.id).await;
    assert!(matches!(opened, Err(StoreError::Seal)));
}

async fn a_wrong_key_stops_the_start(place: TestDatabase) {
    place.open().await.close().await;
    let key_file = place.folder.path().join("key");
    assert_eq!(key_file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    for wrong in ["short", "a wrong secret that is too long to be stretched"] {
        let opened = Store::open(&place.database, &Keyring::Secret(wrong.into())).await;
        assert!(matches!(opened, Err(OpenError::WrongKey)));
    }

    let secret = std::fs::read_to_string(&key_file).unwrap();
    std::fs::remove_file(&key_file).unwrap();
    assert!(matches!(Store::open_beside(&place.database, &place.keyring()).await, Err(OpenError::KeyFileMissing(_))));
    assert!(!key_file.exists());
    assert!(Store::open_beside(&place.database, &Keyring::Secret(secret.into())).await.is_ok());
}

async fn a_store_from_a_newer_release_is_refused(place: TestDatabase) {
    let store = place.open().await;
    let newer = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
        SELECT 9999, description, success, checksum, 0 FROM _sqlx_migrations WHERE version = 1";
    store.execute(sql!(newer)).await.unwrap();
    assert!(matches!(Store::open(&place.database, &place.keyring()).await, Err(OpenError::Newer(9999))));
}

async fn one_question_has_one_open_ask(place: TestDatabase) {
    let store = place.open().await;
    let ours = sample(&store).await;
    let first = ours.ask(&store).await.unwrap();
    assert!(ours.ask(&store).await.is_err());

    let mut tx = store.begin(ours.person).await.unwrap();
    assert!(tx.update_open_ask(&Ask { state: AskState::Expired, ..first }).await.unwrap());
    tx.commit().await.unwrap();
    let second = ours.ask(&store).await.unwrap();
    assert_eq!(store.read().open_ask(ours.agent.id, &second.key).await.unwrap(), Some(second));
}

async fn the_first_of_many_answers_wins(place: TestDatabase) {
    let store = place.open().await;
    let ask = sample(&store).await.ask(&store).await.unwrap();
    let mut answers = tokio::task::JoinSet::new();
    for state in [AskState::Approved, AskState::Declined].repeat(5) {
        let store = store.clone();
        let ask = Ask { state, ..ask.clone() };
        answers.spawn(async move {
            let mut tx = store.begin(ask.person_id).await.unwrap();
            let won = tx.update_open_ask(&ask).await.unwrap();
            tx.commit().await.unwrap();
            won.then_some(state)
        });
    }
    let winners: Vec<_> = answers.join_all().await.into_iter().flatten().collect();
    assert_eq!(winners, [store.read().ask(ask.person_id, ask.id).await.unwrap().unwrap().state]);
}

async fn transactions_of_one_person_do_not_interleave(place: TestDatabase) {
    let nodes = [place.open().await, place.open().await];
    let ours = sample(&nodes[0]).await;
    let person = ours.person;
    let id = ours.connection.id;
    let mut writers = tokio::task::JoinSet::new();
    for store in (0..20).map(|n| nodes[n % 2].clone()) {
        writers.spawn(async move {
            let mut tx = store.begin(person).await.unwrap();
            let mut connection = tx.read().connection(person, id).await.unwrap().unwrap();
            connection.revision += 1;
            tx.put_connection(&connection).await.unwrap();
            tx.commit().await.unwrap();
        });
    }
    writers.join_all().await;
    assert_eq!(nodes[0].read().connection(person, id).await.unwrap().unwrap().revision, 20);
}

async fn only_committed_changes_reach_the_feed(place: TestDatabase) {
    let store = place.open().await;
    let ours = sample(&store).await;
    let mut feed = store.feed();
    let before = store.generation();
    store.begin(ours.person).await.unwrap().put_agent(&ours.agent).await.unwrap();
    assert_eq!(store.generation(), before);

    let mut tx = store.begin(ours.person).await.unwrap();
    tx.put_tool(&ours.tool).await.unwrap();
    tx.commit().await.unwrap();
    assert_eq!(feed.next().await, Some(Change::Tools(ours.person)));
    assert_eq!(store.generation(), before.map(|generation| generation + 1));
}

async fn activity_is_paged_newest_first(place: TestDatabase) {
    let store = place.open().await;
    let ours = sample(&store).await;
    for second in 0..100 {
        let mut row = Activity::new(ours.person, ActivityKind::Run, "ok", at(second));
        row.agent_id = (second % 2 == 1).then_some(ours.agent.id);
        store.queue_activity(row, Some(ours.tool.id));
    }
    let mut filter = ActivityFilter { agent: Some(ours.agent.id), ..ActivityFilter::default() };
    let first = store.activity(ours.person, &filter, 25).await.unwrap();
    filter.before = first.next;
    let second = store.activity(ours.person, &filter, 25).await.unwrap();
    let times: Vec<_> = first.items.iter().chain(&second.items).map(|row| row.at).collect();
    assert_eq!(times, (0..50).rev().map(|n| at(n * 2 + 1)).collect::<Vec<_>>());
    assert_eq!(second.next, None);
    assert_eq!(store.read().working_set(ours.agent.id).await.unwrap()[0].used_at, at(99));
}

#[tokio::test]
async fn a_second_server_on_one_sqlite_file_is_refused() {
    let place = TestDatabase::sqlite();
    let _first = Store::open(&place.database, &place.keyring()).await.unwrap();
    assert!(matches!(Store::open(&place.database, &place.keyring()).await, Err(OpenError::InUse(_))));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nodes_share_the_feed_and_the_leases() {
    let place = TestDatabase::postgres().await;
    let one = place.open().await;
    let two = place.open().await;
    let mut feed = two.feed();
    let person = sample(&one).await.person;
    assert_eq!(feed.next().await, Some(Change::Person(person)));

    let span = Duration::from_secs(10);
    assert!(one.take_lease("work", at(0), span).await.unwrap());
    assert!(!two.take_lease("work", at(9), span).await.unwrap());
    assert!(two.take_lease("work", at(10), span).await.unwrap());
    two.release_lease("work").await.unwrap();
    assert!(one.take_lease("work", at(11), span).await.unwrap());
}
