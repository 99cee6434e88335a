//! What the owner has allowed one agent and what that agent has been told. Each of its writes must fit both.

use std::time::Duration;

use graft_storage::{AskId, Timestamp};
use serde_json::Value;

use super::steps::{Limits, Mood};

/// The behaviours that the histories must reach.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Path {
    SentOnCard,
    SentUnderYes,
    SentAgainUnderYes,
    HeldOverRestart,
    GroupedAnswer,
    RacedAnswer,
    AnswerWhileWaiting,
    AskedOutsideOnly,
    AskedAfterUntil,
    AskedAfterUses,
    Declined,
    HungUpWhileWaiting,
    HungUpAtWrite,
    RepeatGotApprovedResult,
    RepeatGotLostReply,
    ToldAlreadyRan,
    CollectedById,
    CollectedFromList,
    CancelledWhileWaiting,
    CancelledOpenCall,
    CancelledApprovedCall,
    HeldByPause,
    HeldByUnknownOutcome,
    WentOn,
    ClosedByRepublish,
    Expired,
}

impl Path {
    pub(super) const ALL: [Self; 26] = [
        Self::SentOnCard,
        Self::SentUnderYes,
        Self::SentAgainUnderYes,
        Self::HeldOverRestart,
        Self::GroupedAnswer,
        Self::RacedAnswer,
        Self::AnswerWhileWaiting,
        Self::AskedOutsideOnly,
        Self::AskedAfterUntil,
        Self::AskedAfterUses,
        Self::Declined,
        Self::HungUpWhileWaiting,
        Self::HungUpAtWrite,
        Self::RepeatGotApprovedResult,
        Self::RepeatGotLostReply,
        Self::ToldAlreadyRan,
        Self::CollectedById,
        Self::CollectedFromList,
        Self::CancelledWhileWaiting,
        Self::CancelledOpenCall,
        Self::CancelledApprovedCall,
        Self::HeldByPause,
        Self::HeldByUnknownOutcome,
        Self::WentOn,
        Self::ClosedByRepublish,
        Self::Expired,
    ];
}

#[derive(Default)]
pub(super) struct Ledger {
    yeses: Vec<Yes>,
    no_until: Option<Timestamp>,
    pub(super) asks_every_time: bool,
    /// The inputs that the owner declined alone, which ask again under any yes.
    pub(super) declined_once: Vec<Value>,
    pub(super) approved: Vec<ApprovedCall>,
    /// The writes that the agent has not heard of, each with the time until which Graft must not send it again.
    unheard: Vec<(Write, Timestamp)>,
    paused_until: Option<Timestamp>,
    pub(super) awaits_go_on: bool,
    pub(super) paths: Vec<Path>,
}

/// An entry of the vendor's log.
#[derive(Clone, Debug)]
pub(super) struct Write {
    /// Its place in the log, which the vendor's reply gives.
    pub(super) serial: usize,
    pub(super) code: u8,
    pub(super) input: Value,
    pub(super) mood: Mood,
}

/// A call that asked, and may be sent once.
#[derive(Debug)]
pub(super) struct ApprovedCall {
    pub(super) ask: AskId,
    pub(super) code: u8,
    pub(super) input: Value,
    /// Without a yes to its card, it rests on the standing yes under which its agent sent it again.
    pub(super) on_card: bool,
    pub(super) withdrawn: bool,
    pub(super) write: Option<Write>,
}

struct Yes {
    code: u8,
    repo: Option<u8>,
    until: Timestamp,
    uses: Option<u32>,
}

pub(super) const PAUSE: Duration = Duration::from_secs(150);

impl Ledger {
    pub(super) fn say_yes(&mut self, code: u8, limits: &Limits, now: Timestamp) {
        self.no_until = None;
        self.yeses.retain(|yes| (yes.code, yes.repo) != (code, limits.repo));
        let until = limits.until(now).unwrap_or(Timestamp::LAST);
        self.yeses.push(Yes { code, repo: limits.repo, until, uses: limits.uses });
    }

    pub(super) fn say_no(&mut self, until: Option<Timestamp>) {
        self.yeses.clear();
        self.no_until = Some(until.unwrap_or(Timestamp::LAST));
    }

    pub(super) fn withdraw(&mut self) {
        self.no_until = None;
        self.declined_once.clear();
        self.forget_yeses();
    }

    /// Ends the standing yeses, and those to calls that have not been sent.
    pub(super) fn forget_yeses(&mut self) {
        self.yeses.clear();
        self.approved.iter_mut().filter(|call| call.write.is_none()).for_each(|call| call.withdrawn = true);
    }

    pub(super) fn set_ask_every_time(&mut self, on: bool) {
        if std::mem::replace(&mut self.asks_every_time, on) != on {
            self.yeses.clear();
        }
    }

    pub(super) fn says_no(&self, now: Timestamp) -> bool {
        self.no_until.is_some_and(|until| now < until)
    }

    /// The calls that the owner approved by their cards, and that Graft has yet to send.
    pub(super) fn due(&self) -> impl Iterator<Item = &ApprovedCall> {
        self.approved.iter().filter(|call| call.on_card && !call.withdrawn && call.write.is_none())
    }

    /// Takes a use of the standing yes that covers this call, and fails if none does.
    pub(super) fn spend_yes(&mut self, code: u8, input: &Value, now: Timestamp) {
        let covering = self.yeses.iter_mut().filter(|yes| yes.code == code && yes.passed_by(input, now).is_none());
        let yes = covering.min_by_key(|yes| yes.uses.is_some()).unwrap_or_else(|| panic!("no yes covers {input}"));
        yes.uses = yes.uses.map(|uses| uses - 1);
    }

    /// Fails if a call that asked had no need to, or should have been refused.
    pub(super) fn check_ask(&mut self, code: u8, input: &Value, now: Timestamp) {
        assert!(!self.says_no(now), "{input} asked under a standing no");
        for yes in self.yeses.iter().filter(|yes| yes.code == code) {
            let passed = yes.passed_by(input, now);
            assert!(passed.is_some() || self.declined_once.contains(input), "{input} asked though a yes covers it");
            self.paths.extend(passed);
        }
    }

    /// Checks a write that the call's own request sent.
    pub(super) fn check_covered_write(&mut self, write: Write, now: Timestamp) {
        self.spend_yes(write.code, &write.input, now);
        self.paths.push(Path::SentUnderYes);
        self.check_not_repeated(write, now, Duration::from_secs(600));
    }

    /// Checks the write of the approved call at this place.
    pub(super) fn check_approved_write(&mut self, place: usize, write: Write, now: Timestamp) {
        let call = &self.approved[place];
        assert!(!call.withdrawn, "{call:?} was sent after its yes was taken back");
        assert_eq!(write.code, call.code, "{call:?} ran other code than its card showed");
        assert!(self.due().all(|other| other.ask >= call.ask), "{call:?} was sent before an earlier call");
        assert!(self.paused_until.is_none_or(|until| until <= now), "{call:?} was sent during the vendor's pause");
        assert!(!self.awaits_go_on, "{call:?} was sent after an unknown outcome, without the owner's word");
        let yes_stands = || self.yeses.iter().any(|yes| yes.code == call.code && now < yes.until);
        assert!(call.on_card || yes_stands(), "{call:?} was sent after its standing yes had ended");
        self.paths.push(if call.on_card { Path::SentOnCard } else { Path::SentAgainUnderYes });

        self.approved[place].write = Some(write.clone());
        let others_wait = self.due().next().is_some();
        match write.mood {
            Mood::Accepts => {}
            Mood::AsksForPause => {
                self.paused_until = Some(now + PAUSE);
                self.paths.extend(others_wait.then_some(Path::HeldByPause));
            }
            Mood::DropsConnection => {
                self.awaits_go_on = others_wait;
                self.paths.extend(others_wait.then_some(Path::HeldByUnknownOutcome));
            }
        }
        self.check_not_repeated(write, now, Duration::from_secs(24 * 3600));
    }

    fn check_not_repeated(&mut self, write: Write, now: Timestamp, kept_for: Duration) {
        self.unheard.retain(|(_, until)| now < *until);
        let earlier = self.unheard.iter().find(|(earlier, _)| earlier.input == write.input);
        assert!(earlier.is_none(), "{write:?} repeats a write that its agent has not heard of: {earlier:?}");
        self.unheard.push((write, now + kept_for));
    }

    /// Notes that the agent has been given this write's outcome, so that an identical call is a new one.
    pub(super) fn hear(&mut self, write: &Write) {
        self.unheard.retain(|(unheard, _)| unheard.serial != write.serial);
    }
}

impl Yes {
    fn passed_by(&self, input: &Value, now: Timestamp) -> Option<Path> {
        if self.repo.is_some_and(|repo| input["repo"] != repo) {
            Some(Path::AskedOutsideOnly)
        } else if self.until <= now {
            Some(Path::AskedAfterUntil)
        } else {
            (self.uses == Some(0)).then_some(Path::AskedAfterUses)
        }
    }
}

impl Limits {
    pub(super) fn until(&self, now: Timestamp) -> Option<Timestamp> {
        self.minutes.map(|minutes| now + Duration::from_secs(u64::from(minutes) * 60))
    }
}
