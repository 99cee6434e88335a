//! What an author of a channel supplies to the kit.

use graft_domain::AskId;

use super::stage::{Raised, Stage};
use crate::adapter::ChannelError;

/// The person's end of a channel, which the kit uses to see asks and answer them.
pub trait FarEnd {
    /// Registers a new adapter on the stage's Graft, for the asks of the stage's person alone. It is called at the
    /// start and after each restart; what the person has seen must outlast that.
    fn attach(&mut self, stage: &Stage) -> impl Future<Output = Result<(), ChannelError>>;

    /// Returns what the person now sees of this ask. The kit polls it.
    fn sees(&mut self, ask: AskId) -> impl Future<Output = Seen>;

    /// Answers as the person would. It must reach the adapter even for an ask that is settled, or was never shown.
    /// It is not called under [`Profile::Notifies`].
    fn press(&mut self, _ask: AskId, _allow: bool) -> impl Future<Output = Result<(), ChannelError>> {
        async { Err("this far end cannot answer".into()) }
    }

    /// Breaks the channel, or mends it. The kit cuts all connections to [`Stage::url`] itself.
    fn set_down(&mut self, _down: bool) -> impl Future<Output = Result<(), ChannelError>> {
        async { Ok(()) }
    }

    /// Makes this ask's call through the agent's harness, without waiting. Only a channel that uses the harness needs
    /// it.
    fn call(&mut self, _stage: &Stage, _raised: &Raised) -> impl Future<Output = Result<(), ChannelError>> {
        async { Ok(()) }
    }
}

/// What a person sees of an ask.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Seen {
    #[default]
    Nothing,
    Open,
    Settled,
}

/// What is expected of an adapter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// The adapter shows asks and takes answers.
    Answers,
    /// The adapter shows asks, and takes no answers.
    Notifies,
}
