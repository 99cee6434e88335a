//! What a script's calls leave for its end: the asks to open, and the replies that are owed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use graft_domain::{ActivityId, Ask, AskId, Digest, Failure, Reason};

use crate::supervisor::lock;

/// One call's place in its script.
#[derive(Clone)]
pub(crate) struct ScriptCall {
    pub(crate) held: Arc<Held>,
    /// The id of its ask, if it opens one. It is made as the call arrives, since approved calls run in the order of ids.
    pub(crate) ask: AskId,
}

#[derive(Default)]
pub(crate) struct Held(Mutex<State>);

#[derive(Default)]
struct State {
    asks: HashMap<Digest, HeldAsk>,
    input_bytes: usize,
    owed: Vec<ActivityId>,
    has_ended: bool,
}

pub(super) struct HeldAsk {
    pub(super) ask: Arc<Ask>,
    /// An earlier call opened it, and the script takes it over.
    pub(super) is_stored: bool,
}

impl Held {
    /// Returns the ask that stands for this one, which is another if the script has made an identical call.
    pub(super) fn add(&self, ask: Ask, is_stored: bool) -> Result<Arc<Ask>, Failure> {
        let bytes = ask.run().map_or(0, |run| run.input.to_string().len());
        let mut state = lock(&self.0);
        if let Some(identical) = state.asks.get(&ask.key) {
            return Ok(Arc::clone(&identical.ask));
        }
        if state.has_ended {
            return Err(Failure::new(Reason::Cancelled, "The script had ended, so this call did not ask."));
        }
        if state.input_bytes + bytes > INPUT_MIB << 20 {
            let message = format!("The calls that a script leaves waiting may hold {INPUT_MIB} MiB of input.");
            return Err(Failure::new(Reason::TooLarge, message));
        }
        state.input_bytes += bytes;
        let ask = Arc::new(ask);
        state.asks.insert(ask.key.clone(), HeldAsk { ask: Arc::clone(&ask), is_stored });
        Ok(ask)
    }

    /// How many asks the script's end will add, apart from one with this key.
    pub(super) fn unopened_besides(&self, key: &Digest) -> usize {
        lock(&self.0).asks.values().filter(|held| !held.is_stored && held.ask.key != *key).count()
    }

    /// Takes on a run's reply, unless the script has ended.
    pub(crate) fn owe(&self, run: ActivityId) -> bool {
        let mut state = lock(&self.0);
        let is_running = !state.has_ended;
        state.owed.extend(is_running.then_some(run));
        is_running
    }

    /// Gives the asks, oldest first, and the runs whose replies are owed. Nothing can be added afterwards.
    pub(super) fn end(&self) -> (Vec<HeldAsk>, Vec<ActivityId>) {
        let state = std::mem::replace(&mut *lock(&self.0), State { has_ended: true, ..State::default() });
        let mut asks: Vec<_> = state.asks.into_values().collect();
        asks.sort_by_key(|held| held.ask.id);
        (asks, state.owed)
    }
}

const INPUT_MIB: usize = 16;
