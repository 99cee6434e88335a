//! What a history is made of.

use proptest::prelude::*;

pub(super) const AGENTS: usize = 3;

/// Something that happens to one agent, or to all of them.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub(super) agent: usize,
    pub(super) action: Action,
}

/// An `ask` counts from the newest one that the action can be about.
#[derive(Clone, Debug)]
pub(super) enum Action {
    Call {
        repo: u8,
        n: u8,
        client: Client,
    },
    /// The agent's last call again.
    Repeat,
    /// Different calls at once, which race for a counted yes.
    Burst {
        repo: u8,
        count: u8,
    },
    Collect {
        ask: usize,
    },
    ListPending,
    CancelPending {
        ask: usize,
    },
    Answer {
        ask: usize,
        reply: Reply,
        then_restart: bool,
    },
    YesAhead(Limits),
    NoAhead {
        minutes: u32,
    },
    Withdraw,
    AskEveryTime(bool),
    GoOn,
    Republish(u8),
    RevokeAndRestore,
    Minutes(u32),
    Restart,
}

/// What a client does about its call.
#[derive(Clone, Debug)]
pub(super) enum Client {
    /// It takes a link at once.
    Leaves,
    /// Its connection drops while it waits for an answer, or when its write reaches the vendor.
    HangsUp,
    /// It gives the call up while it waits.
    Cancels,
    WaitsFor(Reply),
}

/// The owner's answer to a card.
#[derive(Clone, Debug)]
pub(super) struct Reply {
    pub(super) allow: bool,
    /// Absent for an answer that is only for the calls shown.
    pub(super) limits: Option<Limits>,
    /// A bit for each of the agent's other open calls, set if the answer is for that one too.
    pub(super) ticks: u8,
    /// An answer from a channel, at the same moment.
    pub(super) rival: Option<bool>,
    /// How the vendor takes the first write after it.
    pub(super) vendor: Mood,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Limits {
    pub(super) repo: Option<u8>,
    pub(super) minutes: Option<u32>,
    pub(super) uses: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Mood {
    #[default]
    Accepts,
    AsksForPause,
    DropsConnection,
}

/// Single actions, among which are a few runs of actions that chance would rarely line up.
pub(super) fn history() -> impl Strategy<Value = Vec<Step>> {
    let actions = prop_oneof![20 => action().prop_map(|action| vec![action]), 2 => held_calls(), 1 => lost_reply(), 1 => narrow_yes()];
    // One agent acts most, so that its steps follow each other closely enough to bear on each other.
    let agent = prop_oneof![2 => Just(0), 1 => 1..AGENTS];
    let steps = |(agent, actions): (usize, Vec<Action>)| actions.into_iter().map(move |action| Step { agent, action });
    prop::collection::vec((agent, actions), 35..60).prop_map(move |parts| parts.into_iter().flat_map(steps).collect())
}

/// A yes to several calls, of which the first holds the others back, and two things that happen to those.
fn held_calls() -> impl Strategy<Value = Vec<Action>> {
    let vendor = prop_oneof![Just(Mood::AsksForPause), Just(Mood::DropsConnection)];
    let meanwhile = || {
        prop_oneof![
            3 => Just(Action::CancelPending { ask: 0 }),
            3 => Just(Action::GoOn),
            1 => (0..2u8).prop_map(Action::Republish),
            1 => Just(Action::Withdraw),
            4 => action(),
        ]
    };
    (reply(), vendor, any::<bool>(), meanwhile(), meanwhile()).prop_map(|(reply, vendor, then_restart, one, two)| {
        let reply = Reply { allow: true, ticks: u8::MAX, rival: None, vendor, ..reply };
        let answer = Action::Answer { ask: 0, reply, then_restart };
        vec![Action::Withdraw, Action::Burst { repo: 0, count: 4 }, answer, one, two]
    })
}

/// A write under a standing yes whose client hangs up, and the same call a little later.
fn lost_reply() -> impl Strategy<Value = Vec<Action>> {
    let meanwhile = prop_oneof![Just(Action::Restart), (1..15u32).prop_map(Action::Minutes), action()];
    (limits(), meanwhile).prop_map(|(limits, meanwhile)| {
        let call = Action::Call { repo: limits.repo.unwrap_or(0), n: 4, client: Client::HangsUp };
        vec![Action::ListPending, Action::YesAhead(limits), call, meanwhile, Action::Repeat]
    })
}

/// A yes for one repo on one of several cards, after which the agent sends those calls again, and others.
fn narrow_yes() -> impl Strategy<Value = Vec<Action>> {
    (reply(), limits()).prop_map(|(reply, limits)| {
        let limits = Some(Limits { repo: Some(0), ..limits });
        let reply = Reply { allow: true, limits, ticks: 0, rival: None, ..reply };
        let burst = |repo| Action::Burst { repo, count: 3 };
        let answer = Action::Answer { ask: 0, reply, then_restart: false };
        vec![Action::Withdraw, burst(0), answer, Action::ListPending, burst(0), burst(1)]
    })
}

fn action() -> impl Strategy<Value = Action> {
    let ask = || prop_oneof![2 => Just(0), 1 => 1..4usize];
    let client = prop_oneof![
        4 => Just(Client::Leaves),
        4 => Just(Client::HangsUp),
        1 => Just(Client::Cancels),
        2 => reply().prop_map(Client::WaitsFor),
    ];
    prop_oneof![
        18 => (0..2u8, 0..4u8, client).prop_map(|(repo, n, client)| Action::Call { repo, n, client }),
        12 => Just(Action::Repeat),
        9 => (0..2u8, 2..5u8).prop_map(|(repo, count)| Action::Burst { repo, count }),
        4 => ask().prop_map(|ask| Action::Collect { ask }),
        3 => Just(Action::ListPending),
        4 => ask().prop_map(|ask| Action::CancelPending { ask }),
        16 => (ask(), reply(), prop::bool::weighted(0.15))
            .prop_map(|(ask, reply, then_restart)| Action::Answer { ask, reply, then_restart }),
        3 => limits().prop_map(Action::YesAhead),
        1 => (1..20u32).prop_map(|minutes| Action::NoAhead { minutes }),
        5 => Just(Action::Withdraw),
        2 => prop::bool::weighted(0.3).prop_map(Action::AskEveryTime),
        3 => Just(Action::GoOn),
        2 => (0..2u8).prop_map(Action::Republish),
        1 => Just(Action::RevokeAndRestore),
        5 => prop_oneof![2 => 1..15u32, 1 => 1300..1800u32].prop_map(Action::Minutes),
        2 => Just(Action::Restart),
    ]
}

fn reply() -> impl Strategy<Value = Reply> {
    let vendor = prop_oneof![3 => Just(Mood::Accepts), 1 => Just(Mood::AsksForPause), 1 => Just(Mood::DropsConnection)];
    let ticks = prop_oneof![Just(0), Just(u8::MAX), any::<u8>()];
    let rival = prop::option::weighted(0.25, prop::bool::weighted(0.7));
    (prop::bool::weighted(0.8), prop::option::weighted(0.5, limits()), ticks, rival, vendor)
        .prop_map(|(allow, limits, ticks, rival, vendor)| Reply { allow, limits, ticks, rival, vendor })
}

fn limits() -> impl Strategy<Value = Limits> {
    (prop::option::weighted(0.4, 0..2u8), prop::option::weighted(0.4, 1..12u32), prop::option::weighted(0.5, 1..3u32))
        .prop_map(|(repo, minutes, uses)| Limits { repo, minutes, uses })
}
