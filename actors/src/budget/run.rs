//! One run's use of the budget, and its clock, which stands still while the run waits for its part.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt as _;
use futures_util::future::BoxFuture;
use graft_domain::{AgentId, Failure};
use graft_proxy::{HeldRoom, MEDIUM_REPLY_BYTES, ReplyRoom, off_runtime};
use graft_toolbox::sandbox::{Limits, ResultCheck, Room, write_grace};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::fair_pool::Reservation;
use super::parts::Budget;
use crate::supervisor::lock;

pub(crate) struct RunBudget {
    budget: Budget,
    agent: Option<AgentId>,
    timeout: Duration,
    /// A run can always have one request under way.
    first_request: Arc<Semaphore>,
    clock: Mutex<RunClock>,
    result: Mutex<Option<Reservation>>,
}

#[derive(Default)]
struct RunClock {
    started: Option<Instant>,
    /// The length of the stops that have ended.
    stopped: Duration,
    /// When the present stop began, and how many waits keep it up.
    stop: Option<(Instant, usize)>,
    /// The time that moving files has earned.
    transferring: Duration,
}

impl RunBudget {
    pub(crate) fn new(budget: &Budget, agent: Option<AgentId>, timeout: Duration) -> Arc<Self> {
        Arc::new(Self {
            budget: budget.clone(),
            agent,
            timeout,
            first_request: Arc::new(Semaphore::new(1)),
            clock: Mutex::default(),
            result: Mutex::default(),
        })
    }

    /// Waits for a worker, and then starts the run's clock.
    pub(crate) async fn start(&self) -> Reservation {
        let parts = &self.budget.0;
        let place = tokio::select! {
            biased;
            place = parts.first_runs.take(self.agent, 1) => place,
            place = parts.further_runs.take(self.agent, 1) => place,
        };
        lock(&self.clock).started = Some(Instant::now());
        place
    }

    pub(crate) fn is_out_of_time(&self) -> bool {
        let started = lock(&self.clock).started;
        started.is_some_and(|started| started.elapsed() >= self.timeout + self.time_queued() + self.time_transferring())
    }

    /// Each byte that moves earns time, but never more than has passed. So a transfer that stalls or trickles ends the
    /// run within its time limit. Returns the time that these bytes earned.
    pub(crate) fn earn_time(&self, bytes: usize, most: Duration) -> Duration {
        let queued = self.time_queued();
        let mut clock = lock(&self.clock);
        let passed = clock.started.map(|started| started.elapsed().saturating_sub(queued)).unwrap_or_default();
        let room = passed.min(most).saturating_sub(clock.transferring);
        let earned = Duration::from_secs_f64(bytes as f64 / SLOWEST_BYTES_A_SECOND).min(room);
        clock.transferring += earned;
        earned
    }

    /// Waits until one more body with files may stream to a vendor.
    pub(crate) async fn file_out(&self) -> Reservation {
        self.queue(self.budget.0.files_out.take(self.agent, 1)).await
    }

    /// Waits until one more file may be written.
    pub(crate) async fn file_in(&self) -> Reservation {
        self.queue(self.budget.0.files_in.take(self.agent, 1)).await
    }

    /// Hands over the room that the run's result takes.
    pub(crate) fn take_result_room(&self) -> Option<Reservation> {
        lock(&self.result).take()
    }

    /// Stops the clock until `wait` has ended.
    async fn queue<T>(&self, wait: impl Future<Output = T>) -> T {
        lock(&self.clock).stop.get_or_insert_with(|| (Instant::now(), 0)).1 += 1;
        let _stop = ClockStop(&self.clock);
        wait.await
    }
}

impl Limits for RunBudget {
    fn request_turn(&self) -> BoxFuture<'_, Room> {
        let turn = async {
            tokio::select! {
                biased;
                first = Arc::clone(&self.first_request).acquire_owned() => Box::new(first) as Room,
                further = self.budget.0.further_requests.take(self.agent, 1) => Box::new(further),
            }
        };
        self.queue(turn).boxed()
    }

    fn room_for_request(&self, bytes: usize) -> BoxFuture<'_, Room> {
        self.queue(self.budget.0.request_bodies.take(self.agent, bytes)).map(|room| Box::new(room) as Room).boxed()
    }

    fn room_for_result(&self, bytes: usize) -> BoxFuture<'_, ()> {
        self.queue(self.budget.result(self.agent, bytes)).map(|room| *lock(&self.result) = Some(room)).boxed()
    }

    fn time_queued(&self) -> Duration {
        let clock = lock(&self.clock);
        let present = clock.stop.map(|(since, _)| since.elapsed()).unwrap_or_default();
        (clock.stopped + present).min(longest_extension(self.timeout))
    }

    fn time_transferring(&self) -> Duration {
        lock(&self.clock).transferring
    }

    fn check_result(&self, bytes: usize, check: ResultCheck) -> BoxFuture<'_, Result<String, Failure>> {
        self.queue(off_runtime(bytes, check)).boxed()
    }
}

impl ReplyRoom for RunBudget {
    fn reserve(&self, bytes: usize) -> BoxFuture<'_, Box<dyn HeldRoom>> {
        let parts = &self.budget.0;
        let pool = if bytes <= MEDIUM_REPLY_BYTES { &parts.medium_replies } else { &parts.large_replies };
        self.queue(pool.take(self.agent, bytes)).map(|room| Box::new(room) as _).boxed()
    }
}

struct ClockStop<'a>(&'a Mutex<RunClock>);

impl Drop for ClockStop<'_> {
    fn drop(&mut self) {
        let mut clock = lock(self.0);
        match clock.stop.take() {
            Some((since, waits @ 2..)) => clock.stop = Some((since, waits - 1)),
            Some((since, _)) => clock.stopped += since.elapsed(),
            None => {}
        }
    }
}

/// How long a run's clock may stand still in all. Other nodes need a bound to tell when a run must have ended.
pub(crate) fn longest_extension(timeout: Duration) -> Duration {
    write_grace(timeout)
}

const SLOWEST_BYTES_A_SECOND: f64 = 8192.0;
/// A run that has no worker after this long is refused.
pub(crate) const LONGEST_WAIT_TO_START: Duration = Duration::from_secs(25);

#[cfg(test)]
mod tests {
    use tokio::time::{sleep, timeout};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn run(budget: &Budget, agent: AgentId) -> Arc<RunBudget> {
        RunBudget::new(budget, Some(agent), 10 * SECOND)
    }

    #[tokio::test(start_paused = true)]
    async fn an_agent_gets_a_worker_however_many_the_others_hold() {
        let budget = Budget::default();
        let mut held = Vec::new();
        for agent in std::iter::repeat_with(AgentId::generate).take(200) {
            while let Ok(place) = timeout(SECOND, run(&budget, agent).start()).await {
                held.push(place);
            }
        }
        assert_eq!(held.len(), 200 + 128);
    }

    #[test]
    fn streams_leave_sockets_for_calls_and_for_other_agents() {
        let budget = Budget::new(32 << 20, 128);
        let open_all = |agent| std::iter::from_fn(|| budget.try_stream(agent)).collect::<Vec<_>>();
        let held = [(); 4].map(|()| open_all(AgentId::generate()));
        assert_eq!(held.each_ref().map(Vec::len), [32, 32, 32, 0]);
    }

    #[tokio::test(start_paused = true)]
    async fn waiting_for_room_is_not_taken_from_the_deadline_up_to_a_bound() {
        let budget = Budget::default();
        let _all = run(&budget, AgentId::generate()).reserve(usize::MAX).await;
        let run = run(&budget, AgentId::generate());
        let _place = run.start().await;
        let both = futures_util::future::join(run.reserve(9 << 20), run.reserve(9 << 20));
        assert!(timeout(20 * SECOND, both).await.is_err());
        sleep(9 * SECOND).await;
        assert_eq!(run.time_queued().as_secs(), 20);
        assert!(!run.is_out_of_time());
        assert!(timeout(20 * SECOND, run.reserve(9 << 20)).await.is_err());
        assert!(run.is_out_of_time());
    }
}
