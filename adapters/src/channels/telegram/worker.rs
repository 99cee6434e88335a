//! One bot's loop. It works only while this node holds the bot's lease, so one node polls and writes.

use std::sync::Arc;
use std::time::Duration;

use graft_actors::Error;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::api::{ApiError, PATIENCE, Update};
use super::bot::{Bot, back_off};
use super::inbox;
use super::outbox::Outbox;
use super::state::{CHANNEL, State};

/// Runs until Graft stops, or the bot is removed or set up anew.
pub(super) async fn run(bot: Bot, woken: Arc<Notify>, stop: CancellationToken) {
    let lease = format!("{CHANNEL} {}", bot.person);
    let mut shift: Option<Shift> = None;
    let mut polled = None;
    while !stop.is_cancelled() {
        let due = match work(&bot, &lease, &mut shift, polled.take()).await {
            Ok(due) => due,
            Err(Error::NotFound(_)) => break,
            Err(error) => {
                tracing::warn!(person = %bot.person, %error, "a Telegram bot cannot go on just now");
                shift = None;
                Instant::now() + LEASE_CHECK
            }
        };
        tokio::select! {
            () = stop.cancelled() => {}
            () = sleep_until(due) => {}
            Some(ended) = async { shift.as_mut()?.poll.join_next().await } => polled = ended.ok(),
            () = woken.notified() => {
                // A burst of changes then leads to one look.
                sleep(Duration::from_millis(50)).await;
                shift.iter_mut().for_each(|shift| shift.outbox.look_again());
            }
        }
    }
    drop(shift);
    bot.graft.release_lease(&lease).await.ok();
}

/// Does what is due, and returns when to come back. The lease is extended first, and outlasts any one request.
async fn work(bot: &Bot, lease: &str, shift: &mut Option<Shift>, polled: Option<Polled>) -> Result<Instant, Error> {
    let state = bot.state().await?;
    let check_at = Instant::now() + LEASE_CHECK;
    if !bot.graft.take_lease(lease, PATIENCE * 2).await? {
        *shift = None;
        return Ok(check_at);
    }
    let shift = shift.get_or_insert_with(Shift::new);
    if let Some(polled) = polled {
        shift.receive(bot, &state, polled).await?;
        return Ok(Instant::now());
    }
    let wants_updates = state.chat.is_some() || state.awaits_code(bot.graft.now());
    if wants_updates && shift.poll.is_empty() && shift.poll_at <= Instant::now() {
        shift.start_poll(bot, &state);
    }
    shift.outbox.advance(bot, &state).await?;
    let poll_at = if wants_updates && shift.poll.is_empty() { shift.poll_at } else { check_at };
    Ok(check_at.min(poll_at).min(shift.outbox.due_at()))
}

type Polled = Result<Vec<Value>, ApiError>;

/// What a node keeps in memory while it holds the lease.
struct Shift {
    outbox: Outbox,
    /// It holds the one poll that is under way, which ends when this is dropped.
    poll: JoinSet<Polled>,
    poll_at: Instant,
    /// Telegram forgets the updates before this id when the next poll names it.
    offset: Option<i64>,
    failures: u32,
    /// When another poller was last noticed, and how many times in a row.
    conflicts: Option<(Instant, usize)>,
}

impl Shift {
    fn new() -> Self {
        let poll = JoinSet::new();
        Self { outbox: Outbox::new(), poll, poll_at: Instant::now(), offset: None, failures: 0, conflicts: None }
    }

    fn start_poll(&mut self, bot: &Bot, state: &State) {
        // A poll that does not wait shows at once that a failure is over. Another poller shows only during a wait.
        let is_recovering = state.poll_problem.as_ref().is_some_and(|it| *it != ApiError::InUse.to_string());
        let timeout = if is_recovering { 0 } else { POLL_SECONDS };
        let mut parameters = json!({ "timeout": timeout, "allowed_updates": ["message", "callback_query"] });
        if let Some(offset) = self.offset {
            parameters["offset"] = offset.into();
        }
        let api = bot.api.clone();
        self.poll.spawn(async move { api.call("getUpdates", &parameters).await });
    }

    async fn receive(&mut self, bot: &Bot, state: &State, polled: Polled) -> Result<(), Error> {
        let updates = match polled {
            Ok(updates) => updates,
            Err(error) => return self.note_failure(bot, state, error).await,
        };
        self.failures = 0;
        let is_over = |problem: &String| updates.is_empty() || *problem != ApiError::InUse.to_string();
        if state.poll_problem.as_ref().is_some_and(is_over) {
            bot.change(|state| state.poll_problem = None).await?;
        }
        if updates.is_empty() {
            // After a quiet week Telegram picks the next id at random, so it may be lower than the last.
            self.offset = None;
            self.poll_at = Instant::now() + Duration::from_millis(100);
        }
        for update in updates {
            let id = update["update_id"].as_i64();
            // An update in a form that is not known here is skipped, so that it holds up no other.
            if let Ok(update) = serde_json::from_value::<Update>(update) {
                inbox::receive(bot, &mut self.outbox, update).await?;
            }
            self.offset = id.map(|id| id + 1).or(self.offset);
        }
        Ok(())
    }

    async fn note_failure(&mut self, bot: &Bot, state: &State, error: ApiError) -> Result<(), Error> {
        self.failures += 1;
        let mut is_first_conflict = false;
        let pause = match error {
            ApiError::RateLimited(pause) => pause,
            // Each poll cuts off the other program's, and takes its updates, so Graft tries less and less often.
            ApiError::InUse => {
                let earlier = self.conflicts.filter(|(at, _)| at.elapsed() < CONFLICT_MEMORY).map_or(0, |(_, n)| n);
                self.conflicts = Some((Instant::now(), earlier + 1));
                is_first_conflict = earlier == 0;
                Duration::from_secs([5, 30, 120].get(earlier).copied().unwrap_or(600))
            }
            _ => back_off(self.failures),
        };
        self.poll_at = Instant::now() + pause;
        let problem = error.to_string();
        if state.poll_problem.as_ref() == Some(&problem) {
            return Ok(());
        }
        tracing::warn!(person = %bot.person, %error, "a Telegram bot cannot be polled");
        bot.change(|state| {
            state.chat.iter_mut().filter(|_| is_first_conflict).for_each(|chat| chat.add_notice(&problem));
            state.poll_problem = Some(problem);
        })
        .await
    }
}

const POLL_SECONDS: u64 = 25;
const LEASE_CHECK: Duration = Duration::from_secs(3);
const CONFLICT_MEMORY: Duration = Duration::from_secs(30 * 60);
