//! A weighted semaphore that serves first whoever holds least of it.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use graft_domain::AgentId;
use graft_proxy::HeldRoom;
use tokio::sync::oneshot;

use crate::supervisor::lock;

/// An agent, or `None` for the owners' own work.
pub(crate) type Holder = Option<AgentId>;

/// Clones share the pool.
#[derive(Clone)]
pub(crate) struct FairPool(Arc<Mutex<State>>);

struct State {
    capacity: usize,
    /// The most that one holder gets, unless it takes more in one piece while it holds nothing.
    share: usize,
    used: usize,
    held: HashMap<Holder, usize>,
    /// Each holder's waiters in order. The holder that was served last comes last.
    waiting: VecDeque<(Holder, VecDeque<Waiter>)>,
}

struct Waiter {
    amount: usize,
    granted: oneshot::Sender<Reservation>,
}

/// A part of the budget. Dropping it gives it back.
pub struct Reservation {
    pool: FairPool,
    holder: Holder,
    amount: usize,
}

impl FairPool {
    pub(crate) fn new(capacity: usize, share: usize) -> Self {
        Self(Arc::new(Mutex::new(State { capacity, share, used: 0, held: HashMap::new(), waiting: VecDeque::new() })))
    }

    /// Takes `amount` if it is free and nobody else is due. More than the capacity counts as all of it.
    pub(crate) fn try_take(&self, holder: Holder, amount: usize) -> Option<Reservation> {
        let mut state = lock(&self.0);
        let amount = amount.clamp(1, state.capacity);
        let is_free = state.used + amount <= state.capacity && state.is_within_share(holder, amount);
        (is_free && state.next_due().is_none()).then(|| self.grant(&mut state, holder, amount))
    }

    /// Waits for `amount`. It is safe to cancel.
    pub(crate) async fn take(&self, holder: Holder, amount: usize) -> Reservation {
        // A large waiter that gives up may have kept smaller ones waiting.
        let _serve_others = ServeOnDrop(self);
        let (granted, grant) = oneshot::channel();
        {
            let mut state = lock(&self.0);
            let waiter = Waiter { amount: amount.clamp(1, state.capacity), granted };
            match state.waiting.iter_mut().find(|(other, _)| *other == holder) {
                Some((_, waiters)) => waiters.push_back(waiter),
                None => state.waiting.push_back((holder, [waiter].into())),
            }
        }
        self.serve();
        grant.await.expect("a waiter leaves the pool only with its grant, or after it has given up")
    }

    pub(crate) fn share(&self) -> usize {
        lock(&self.0).share
    }

    fn serve(&self) {
        let mut grants = Vec::new();
        let mut state = lock(&self.0);
        while let Some((place, amount)) = state.next_due()
            && state.used + amount <= state.capacity
            && let Some((holder, mut waiters)) = state.waiting.remove(place)
            && let Some(waiter) = waiters.pop_front()
        {
            grants.push((waiter.granted, self.grant(&mut state, holder, amount)));
            state.waiting.push_back((holder, waiters));
        }
        // A grant that nobody receives is dropped, which takes the lock.
        drop(state);
        for (granted, reservation) in grants {
            granted.send(reservation).ok();
        }
    }

    fn grant(&self, state: &mut State, holder: Holder, amount: usize) -> Reservation {
        state.used += amount;
        *state.held.entry(holder).or_default() += amount;
        Reservation { pool: self.clone(), holder, amount }
    }
}

impl State {
    /// The place and the amount of the waiter whose turn it is. Nobody passes it, so a large amount is not starved.
    fn next_due(&mut self) -> Option<(usize, usize)> {
        self.waiting.retain_mut(|(_, waiters)| {
            while waiters.front().is_some_and(|waiter| waiter.granted.is_closed()) {
                waiters.pop_front();
            }
            !waiters.is_empty()
        });
        let firsts = self.waiting.iter().enumerate().filter_map(|(place, (holder, waiters))| {
            let amount = waiters.front()?.amount;
            self.is_within_share(*holder, amount).then(|| (self.held_by(*holder), place, amount))
        });
        firsts.min().map(|(_, place, amount)| (place, amount))
    }

    fn is_within_share(&self, holder: Holder, amount: usize) -> bool {
        let held = self.held_by(holder);
        held == 0 || held + amount <= self.share
    }

    fn held_by(&self, holder: Holder) -> usize {
        self.held.get(&holder).copied().unwrap_or_default()
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

impl HeldRoom for Reservation {
    fn shrink_to(&mut self, amount: usize) {
        let freed = self.amount.saturating_sub(amount);
        self.amount -= freed;
        let mut state = lock(&self.pool.0);
        state.used -= freed;
        match state.held_by(self.holder) - freed {
            0 => state.held.remove(&self.holder),
            rest => state.held.insert(self.holder, rest),
        };
        drop(state);
        self.pool.serve();
    }
}

struct ServeOnDrop<'a>(&'a FairPool);

impl Drop for ServeOnDrop<'_> {
    fn drop(&mut self) {
        self.0.serve();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt as _;
    use futures_util::future::BoxFuture;
    use proptest::prelude::*;

    use super::*;

    fn agent() -> Holder {
        Some(AgentId::generate())
    }

    fn waiter(pool: &FairPool, holder: Holder, amount: usize) -> BoxFuture<'_, Reservation> {
        let mut waiter = pool.take(holder, amount).boxed();
        assert!((&mut waiter).now_or_never().is_none());
        waiter
    }

    #[test]
    fn a_newcomer_is_served_before_an_earlier_flood() {
        let pool = FairPool::new(2, 2);
        let flooder = agent();
        let mut held = vec![pool.try_take(flooder, 1), pool.try_take(flooder, 1)];
        let mut flood = waiter(&pool, flooder, 1);
        let newcomer = waiter(&pool, agent(), 1);
        held.pop();
        assert!((&mut flood).now_or_never().is_none());
        assert!(newcomer.now_or_never().is_some());
        assert!(flood.now_or_never().is_some());
    }

    #[test]
    fn a_holder_past_its_share_keeps_nobody_else_waiting() {
        let pool = FairPool::new(10, 4);
        let greedy = agent();
        let _held = pool.try_take(greedy, 4).unwrap();
        let _more = waiter(&pool, greedy, 1);
        assert!(pool.try_take(agent(), 6).is_some());
    }

    #[test]
    fn small_amounts_do_not_pass_a_large_one_until_it_gives_up() {
        let pool = FairPool::new(10, 10);
        let _held = pool.try_take(agent(), 5).unwrap();
        let large = waiter(&pool, agent(), 100);
        let small = waiter(&pool, agent(), 1);
        drop(large);
        assert!(small.now_or_never().is_some());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_capacity_is_never_passed_and_every_waiter_is_served(
            steps in prop::collection::vec((0..3usize, 0..4usize, 1..14usize), 0..60),
        ) {
            let pool = FairPool::new(10, 5);
            let holders = [None, agent(), agent(), agent()];
            let mut waiting = Vec::new();
            let mut held: Vec<Reservation> = Vec::new();
            for (step, holder, amount) in steps {
                match step {
                    0 if !held.is_empty() => drop(held.remove(amount % held.len())),
                    1 if !waiting.is_empty() => drop(waiting.remove(amount % waiting.len())),
                    _ => waiting.push(pool.take(holders[holder], amount).boxed()),
                }
                waiting.retain_mut(|waiter| waiter.now_or_never().map(|grant| held.push(grant)).is_none());
                prop_assert!(held.iter().map(|grant| grant.amount).sum::<usize>() <= 10);
            }
            held.clear();
            while !waiting.is_empty() {
                let before = waiting.len();
                waiting.retain_mut(|waiter| waiter.now_or_never().is_none());
                prop_assert!(waiting.len() < before);
            }
            prop_assert_eq!(lock(&pool.0).used, 0);
        }
    }
}
