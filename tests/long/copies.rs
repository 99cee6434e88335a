//! Copies of a real ask, which fill a store faster than calls do.

use graft_storage::{Ask, AskId, Digest, Question};

use crate::support::json;

/// Another call of the same tool. Its input has `copy` as one more field.
pub(super) fn copy_of_ask(ask: &Ask, copy: usize) -> Ask {
    let mut ask = Ask { id: AskId::generate(), key: Digest::of_json(&json!(copy)), ..ask.clone() };
    let Question::Run(run) = &mut ask.question else { panic!("{ask:?} holds no call") };
    run.input["copy"] = json!(copy);
    ask
}
