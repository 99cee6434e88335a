//! Passes a change on to the open streams whose tool list it may alter, and to no others.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use graft_actors::AgentDoor;
use graft_domain::{Agent, AgentAccess, AgentId, Digest, PersonId};
use graft_storage::Change;
use tokio::sync::watch;

/// The tool lists that have an open stream on this node. Clones share them.
#[derive(Clone, Default)]
pub(super) struct ListChanges(Arc<Mutex<HashMap<PersonId, ListsByAccess>>>);

type ListsByAccess = HashMap<AgentAccess, Weak<FollowedList>>;

/// The tool list that all streams of one token or OAuth grant follow.
pub(super) struct FollowedList {
    /// How many changes may have altered it.
    changes: watch::Sender<u64>,
    /// The list's digest after that many changes, so that one stream reads it for all.
    last_read: tokio::sync::Mutex<Option<(u64, Digest)>>,
    state: Mutex<ListState>,
}

struct ListState {
    agent: Agent,
    /// Its promoted tools as they stood at the last publish, unless anything else has changed since.
    promoted: Option<Vec<String>>,
}

impl ListChanges {
    pub(super) fn start(door: AgentDoor) -> Self {
        let lists = Self::default();
        let mut feed = door.feed();
        let relay = lists.clone();
        tokio::spawn(door.closing().clone().run_until_cancelled_owned(async move {
            while let Some(change) = feed.next().await {
                relay.pass_on(&door, change).await;
            }
        }));
        lists
    }

    pub(super) fn follow(&self, agent: &Agent, access: AgentAccess) -> Arc<FollowedList> {
        let mut people = lock(&self.0);
        let lists = people.entry(agent.person_id).or_default();
        lists.get(&access).and_then(Weak::upgrade).unwrap_or_else(|| {
            let list = Arc::new(FollowedList {
                changes: watch::Sender::new(0),
                last_read: Default::default(),
                state: Mutex::new(ListState { agent: agent.clone(), promoted: None }),
            });
            lists.retain(|_, list| list.strong_count() > 0);
            lists.insert(access, Arc::downgrade(&list));
            list
        })
    }

    async fn pass_on(&self, door: &AgentDoor, change: Change) {
        let wake = |person, is_concerned: &dyn Fn(&Agent) -> bool| {
            for list in self.lists(person) {
                let mut state = lock(&list.state);
                if is_concerned(&state.agent) {
                    state.promoted = None;
                    list.wake();
                }
            }
        };
        match change {
            Change::Agent(person, id) | Change::WorkingSet(person, id) | Change::Approvals(person, id) => {
                wake(Some(person), &|agent| agent.id == id)
            }
            Change::Connection(person, id) => wake(Some(person), &|agent| agent.scope.covers(id)),
            Change::Person(person) => wake(Some(person), &|_| true),
            Change::Missed => wake(None, &|_| true),
            Change::Tools(person) => self.pass_on_publish(door, person).await,
            _ => {}
        }
    }

    /// One query tells which of the person's agents have a changed tool in their lists.
    async fn pass_on_publish(&self, door: &AgentDoor, person: PersonId) {
        let lists = self.lists(Some(person));
        if lists.is_empty() {
            return;
        }
        let promoted = door.promoted_stamps(person).await.ok().map(|stamps| {
            let mut promoted: HashMap<AgentId, Vec<String>> = HashMap::new();
            stamps.into_iter().for_each(|(agent, stamp)| promoted.entry(agent).or_default().push(stamp));
            promoted
        });
        for list in lists {
            let mut state = lock(&list.state);
            let now = promoted.as_ref().map(|all| all.get(&state.agent.id).cloned().unwrap_or_default());
            if now.is_none() || now != state.promoted {
                state.promoted = now;
                list.wake();
            }
        }
    }

    /// The followed lists of one person, or of all.
    fn lists(&self, person: Option<PersonId>) -> Vec<Arc<FollowedList>> {
        let people = lock(&self.0);
        match person {
            Some(person) => {
                people.get(&person).into_iter().flat_map(HashMap::values).filter_map(Weak::upgrade).collect()
            }
            None => people.values().flat_map(HashMap::values).filter_map(Weak::upgrade).collect(),
        }
    }
}

impl FollowedList {
    pub(super) fn subscribe(&self) -> watch::Receiver<u64> {
        self.changes.subscribe()
    }

    /// The list's digest after the latest change. `read` is awaited only if no other stream has done that.
    pub(super) async fn digest(&self, read: impl Future<Output = Option<(Agent, Digest)>>) -> Option<Digest> {
        let mut last_read = self.last_read.lock().await;
        let changes = *self.changes.borrow();
        if last_read.as_ref().is_none_or(|(after, _)| *after != changes) {
            let (agent, digest) = read.await?;
            self.set_agent(agent);
            *last_read = Some((changes, digest));
        }
        last_read.as_ref().map(|(_, digest)| digest.clone())
    }

    /// Notes the agent's present scope, by which the changes of connections are judged.
    pub(super) fn set_agent(&self, agent: Agent) {
        let mut state = lock(&self.state);
        // A connection that is new to the scope may have changed while the old scope was still held against it.
        if std::mem::replace(&mut state.agent, agent).scope != state.agent.scope {
            self.wake();
        }
    }

    fn wake(&self) {
        self.changes.send_modify(|changes| *changes += 1);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
