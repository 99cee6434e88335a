//! Holds the vendor's log against the owner's answers, what the agents were told, and Activity.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::ledger::{Entries, Mood, Order, Told, Write};
use crate::support::*;

/// What a run came to.
#[derive(Debug, Default)]
#[expect(dead_code, reason = "it is only printed")]
pub(super) struct Figures {
    answers: usize,
    grouped_answers: usize,
    counted_yeses: usize,
    collected_after_a_kill: usize,
    holds_lifted: usize,
    publishes: usize,
    lost_replies: usize,
    resent_calls_that_got_the_lost_outcome: usize,
    unknown_outcomes: usize,
    writes: usize,
    reads: usize,
    gaps: Gaps,
}

/// Where a kill keeps Activity from agreeing with the vendor.
#[derive(Debug, Default)]
struct Gaps {
    /// A write is put on record before it leaves, and a kill may come in between.
    writes_on_record_that_never_arrived: usize,
    /// A status is stored with the next write, or after the run's end.
    answered_writes_without_a_status: usize,
    /// The row of a run that has not written is stored only after its end.
    reads_off_the_record: usize,
}

/// Fails on any difference but the [`Gaps`].
pub(super) async fn audit(entries: Entries, owner: &Operator) -> Figures {
    let Entries { orders, answers, versions, groups, .. } = &entries;
    let mut rows = HashMap::<usize, Vec<Value>>::new();
    for row in owner.whole_list("/activity?kind=run").await {
        rows.entry(serde_json::from_value(row["input"]["order"].clone()).unwrap()).or_default().push(row);
    }
    let rows_of = |number: usize| rows.get(&number).map_or(&[][..], Vec::as_slice);
    let mut gaps = Gaps::default();
    for (number, order) in orders.iter().enumerate() {
        check_writes(number, order);
        check_activity(order, rows_of(number), &mut gaps);
    }
    for group in groups {
        // A call that failed before it wrote is tried again when its agent asks, and so after the others.
        let ran_once = |number: &&usize| rows_of(**number).iter().filter(|row| row["askId"].is_string()).count() == 1;
        let serials =
            group.iter().filter(ran_once).flat_map(|number| &orders[*number].writes).map(|write| write.serial);
        assert!(serials.is_sorted(), "the calls of one answer were sent out of order: {group:?}");
    }

    let asks = owner.whole_list("/asks?").await;
    let states: HashSet<_> = asks.iter().map(|ask| (text(&ask["id"]), text(&ask["state"]))).collect();
    for (ask, allow) in answers {
        let state = if *allow { "approved" } else { "declined" };
        assert!(states.contains(&(ask.clone(), state.to_owned())), "a lost answer: {ask} was {state}");
    }
    for (path, source) in versions {
        assert_eq!(&owner.get(path).await.ok()["files"][0]["content"], source, "a lost version: {path}");
    }
    let sum = |of: fn(&Order) -> usize| orders.iter().map(of).sum();
    Figures {
        answers: answers.len(),
        grouped_answers: groups.iter().filter(|group| group.len() > 1).count(),
        counted_yeses: entries.counted_yeses,
        collected_after_a_kill: entries.collected_after_a_kill,
        holds_lifted: entries.holds_lifted,
        publishes: versions.len(),
        lost_replies: sum(|order| order.lost_replies),
        resent_calls_that_got_the_lost_outcome: sum(|order| order.got_lost_reply.into()),
        unknown_outcomes: sum(|order| (order.told == Some(Told::Unknown)).into()),
        writes: sum(|order| order.writes.len()),
        reads: sum(|order| order.reads),
        gaps,
    }
}

fn check_writes(number: usize, order: &Order) {
    assert!(order.writes.iter().all(|write| write.was_allowed), "a write without a yes: {number} {order:?}");
    let methods: Vec<_> = order.writes.iter().map(|write| write.method.as_str()).collect();
    assert!(["POST", "PUT"].starts_with(&methods), "a repeated write: {number} {order:?}");
    let is_true = match order.told {
        None => methods.is_empty(),
        Some(Told::Done) => methods.len() == 2,
        Some(Told::Writes(count)) => methods.len() == count,
        Some(Told::Unknown) => true,
    };
    assert!(is_true, "the agent was told something else than happened: {number} {order:?}");
}

/// Compares the rows of one order's runs with what reached the vendor, request for request.
fn check_activity(order: &Order, rows: &[Value], gaps: &mut Gaps) {
    let mut rows = rows.to_vec();
    // Of two rows that name the same write, the one that got further sent it.
    rows.sort_by_key(|row| Reverse(sent_lines(row).filter(|line| !line["status"].is_null()).count()));
    let mut arrived = order.writes.iter().peekable();
    let mut reads = 0;
    for row in &rows {
        let lines: Vec<_> = sent_lines(row).collect();
        reads += lines.iter().filter(|line| line["method"] == "GET" && line["status"] == 200).count();
        for (place, line) in lines.iter().enumerate().filter(|(_, line)| line["method"] != "GET") {
            assert_eq!(lines[0]["method"], "GET", "a run that wrote lacks its read: {row}");
            assert!(row["approval"].is_object(), "a write names no yes: {row}");
            let write = arrived.next_if(|write| is_line_of(line, write));
            let was_answered = write.is_some_and(|write| write.mood == Mood::Answers);
            if !line["status"].is_null() {
                assert!(line["status"] == 200 && was_answered, "a status that the vendor never gave: {row} {order:?}");
                continue;
            }
            let is_last = place + 1 == lines.len();
            assert!(is_last && row["outcome"] == "outcome_unknown", "a run went on without a reply: {row}");
            gaps.writes_on_record_that_never_arrived += usize::from(write.is_none());
            gaps.answered_writes_without_a_status += usize::from(was_answered);
        }
    }
    assert!(arrived.next().is_none(), "a write off the record: {order:?} {rows:?}");
    assert!(reads <= order.reads, "a read that the vendor never saw: {order:?} {rows:?}");
    gaps.reads_off_the_record += order.reads - reads;
}

/// A row's requests, without those that it says never left.
fn sent_lines(row: &Value) -> impl Iterator<Item = &Value> {
    row["requests"].as_array().unwrap().iter().filter(|line| line["notSent"].is_null())
}

fn is_line_of(line: &Value, write: &Write) -> bool {
    let query = line["query"].as_str().map(|query| format!("?{query}")).unwrap_or_default();
    line["method"] == write.method
        && text(&line["path"]) + &query == write.target
        && line["body"].as_str().unwrap_or_default() == write.body
}
