//! What an author of a channel supplies to the kit.

use graft_domain::AskId;

use super::stage::{Raised, Stage};
use crate::adapter::ChannelError;

/// The person's end of a channel, as the kit works it.
pub trait FarEnd {
    /// Registers a new adapter on the stage's Graft, for the asks of the stage's person alone. It is called at the
    /// start and after each restart; what the person has seen must outlast that.
    fn attach(&mut self, stage: &Stage) -> impl Future<Output = Result<(), ChannelError>>;

    /// What the person now sees of this ask. The kit asks again and again.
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

    /// For a channel that runs through the agent's harness: makes the call of this ask through it, without waiting.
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
    /// It shows asks and takes answers.
    Answers,
    /// It only shows them.
    Notifies,
}
