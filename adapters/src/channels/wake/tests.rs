use graft_domain::ask_life::{Ending, settle};
use graft_domain::{Ask, CallState, Hold, Question, ScriptId, Timestamp};
use graft_storage::OwedAsk;

use super::due::Unanswered::{Nothing, OtherAsks, RestOfScript};
use super::due::{Step, Unanswered, next_step, sift};
use super::words::Message;
use crate::testing::{run_ask, run_mut};

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_millis(seconds * 1000)
}

fn approved(ask: &Ask, seconds: i64, call_waiting: bool) -> Ask {
    let channel = "api".to_owned();
    let yes = Ending::Answered { allow: true, channel, note: None, one_call: false, call_waiting, yes: None };
    settle(ask, yes, at(seconds)).unwrap()
}

fn queued(seconds: i64) -> Ask {
    approved(&run_ask(), seconds, false)
}

fn done(mut ask: Ask, seconds: i64) -> Ask {
    let call = &mut run_mut(&mut ask).call;
    call.state = CallState::Done;
    call.ended_at = Some(at(seconds));
    ask
}

/// How many asks the agent is woken for at this time.
fn woken(owed: &[&Ask], unanswered: Unanswered, seconds: i64) -> usize {
    match next_step(owed.iter().copied().cloned().collect(), unanswered, at(seconds)) {
        Step::Wake(asks) => asks.len(),
        Step::LookAgain(again) => {
            assert!(again > at(seconds));
            0
        }
        Step::Rest => panic!("something is owed"),
    }
}

#[test]
fn a_group_is_told_of_only_when_its_last_call_has_ended() {
    let first = done(queued(0), 1);
    assert_eq!(woken(&[&first, &queued(0)], Nothing, 3600), 0);
    assert_eq!([3601, 3602].map(|now| woken(&[&first, &done(queued(0), 3600)], Nothing, now)), [0, 2]);
}

#[test]
fn a_slow_group_does_not_hold_up_a_later_answer() {
    assert_eq!([105, 111].map(|now| woken(&[&queued(0), &done(queued(100), 101)], Nothing, now)), [0, 1]);
}

#[test]
fn an_unknown_outcome_is_told_although_the_calls_behind_it_wait() {
    let mut unknown = done(queued(0), 1);
    run_mut(&mut unknown).call.hold = Some(Hold::OutcomeUnknown);
    assert_eq!(woken(&[&unknown, &queued(0)], Nothing, 11), 1);
}

#[test]
fn further_answers_and_a_waiting_call_are_given_time() {
    assert_eq!([10, 11].map(|now| woken(&[&done(queued(0), 1)], OtherAsks, now)), [0, 1]);
    let awaited = done(approved(&run_ask(), 0, true), 1);
    assert_eq!([10, 11].map(|now| woken(&[&awaited], Nothing, now)), [0, 1]);
}

#[test]
fn what_the_agent_has_heard_or_can_no_longer_collect_is_no_news() {
    let request = |call_waiting| approved(&Ask { question: Question::Scope, ..run_ask() }, 0, call_waiting);
    let is_news = |ask, is_told, now| sift(vec![OwedAsk { ask, is_told }], at(now)).1.is_empty();
    assert!(is_news(request(false), false, 5) && is_news(queued(0), false, 200_000));
    assert!(!is_news(request(true), false, 5) && !is_news(done(queued(0), 1), true, 5));
    assert!(!is_news(done(queued(0), 1), false, 86_401));
}

#[test]
fn the_message_for_a_thousand_calls_is_short_and_names_nothing_of_theirs() {
    let asks: Vec<_> = (0..1000).map(|_| done(queued(0), 1)).collect();
    let text = Message::about(&asks).text;
    assert!(text.len() < 600 && text.contains("1000 done") && text.contains("and 995 more"), "{text}");
    assert!(["acme", "Acme", "tea", "Helper"].iter().all(|word| !text.contains(word)), "{text}");
}

#[test]
fn a_script_that_is_answered_in_parts_is_one_group() {
    let mut parts = [done(queued(0), 1), queued(30)];
    let script = Some(ScriptId::generate());
    parts.iter_mut().for_each(|ask| run_mut(ask).script = script);
    let [first, second] = parts;
    assert_eq!([60, 61].map(|now| woken(&[&first], RestOfScript, now)), [0, 1]);
    assert_eq!(woken(&[&first, &second], Nothing, 500), 0);
    assert_eq!(woken(&[&first, &done(second, 500)], Nothing, 502), 2);
}
