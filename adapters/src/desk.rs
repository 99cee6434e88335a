//! Lets an adapter read its asks and record answers to them.

use std::sync::Arc;

use graft_actors::{Answer, ChannelChoices, ChannelHandle, Error};
use graft_domain::{Ask, AskId};
use graft_storage::StoreError;
use serde::{Deserialize, Serialize};

use crate::offer::Offer;

/// Records one channel's answers. It reaches only the asks that apply to that channel.
#[derive(Clone)]
pub struct Desk {
    graft: ChannelHandle,
    channel: &'static str,
    applies: Arc<dyn Fn(&Ask) -> bool + Send + Sync>,
}

/// What became of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ack {
    /// The answer is stored, and it decided the ask.
    Recorded,
    /// Another answer came first, or the ask was closed.
    AlreadySettled,
    Expired,
    /// There is no such ask for this channel.
    NotOffered,
    /// Only the console can answer this kind of ask, or it cannot take a yes for one call.
    NotAnswerable,
    /// Graft could not store the answer. Sending it again is safe.
    #[serde(other)]
    Failed,
}

impl Desk {
    pub(crate) fn new(
        graft: ChannelHandle,
        channel: &'static str,
        applies: impl Fn(&Ask) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { graft, channel, applies: Arc::new(applies) }
    }

    /// Records a person's yes or no. The note of a no reaches the agent, cut to 2,000 characters.
    pub async fn answer(&self, ask: AskId, allow: bool, note: Option<&str>) -> Ack {
        self.answer_with(ask, &[], allow, note, ChannelChoices::default()).await
    }

    /// Works like [`Self::answer`], but the answer holds only for the call that the ask shows.
    pub async fn answer_once(&self, ask: AskId, allow: bool, note: Option<&str>) -> Ack {
        self.answer_with(ask, &[], allow, note, ChannelChoices { once: true, ..ChannelChoices::default() }).await
    }

    /// Gives one answer to the calls of one card. If any of them is no longer open, none is answered.
    pub async fn answer_all(&self, asks: &[AskId], allow: bool, once: bool) -> Ack {
        let Some((first, also)) = asks.split_first() else { return Ack::NotOffered };
        self.answer_with(*first, also, allow, None, ChannelChoices { once, ..ChannelChoices::default() }).await
    }

    async fn answer_with(
        &self,
        ask: AskId,
        also: &[AskId],
        allow: bool,
        note: Option<&str>,
        choices: ChannelChoices,
    ) -> Ack {
        self.record_together(ask, also, allow, note, choices).await.unwrap_or_else(|error| {
            tracing::error!(channel = self.channel, %ask, %error, "an answer could not be recorded");
            Ack::Failed
        })
    }

    /// The ask as it now stands, if it applies to this channel.
    pub async fn ask(&self, id: AskId) -> Result<Option<Ask>, StoreError> {
        Ok(self.graft.read().any_ask(id).await?.filter(|ask| self.applies(ask)))
    }

    /// Every open ask that applies to this channel, oldest first.
    pub async fn open_asks(&self) -> Result<Vec<Ask>, StoreError> {
        let mut open = self.graft.read().all_open_asks().await?;
        open.sort_by_key(|ask| ask.id);
        let mut asks = Vec::new();
        for ask in open {
            asks.extend(self.ask(ask.id).await?.filter(|ask| ask.is_open(self.graft.now())));
        }
        Ok(asks)
    }

    pub(crate) async fn record_together(
        &self,
        id: AskId,
        also: &[AskId],
        allow: bool,
        note: Option<&str>,
        choices: ChannelChoices,
    ) -> Result<Ack, Error> {
        let Some(ask) = self.ask(id).await? else { return Ok(Ack::NotOffered) };
        for other in also {
            if self.ask(*other).await?.is_none() {
                return Ok(Ack::NotOffered);
            }
        }
        // A yes to an `acquire` ask always stands, so taking one that was meant once would give more than was said.
        let would_widen = choices.once && allow && ask.run().is_none();
        if would_widen || (ask.run().is_none() && !also.is_empty()) || !ask.question.is_answerable_by_channel() {
            return Ok(Ack::NotAnswerable);
        }
        // A note that is too long is cut, because refusing it would lose the person's answer.
        let note = note.map(|note| note.trim().chars().take(NOTE_CHARS).collect());
        let answer = Answer { person: ask.person_id, ask: id, channel: self.channel.to_owned(), allow, note };
        match self.graft.answer_together(answer, choices, also.to_vec()).await {
            Ok(_) => Ok(Ack::Recorded),
            Err(Error::Settled(_) | Error::Conflict(_)) => Ok(Ack::AlreadySettled),
            Err(Error::Invalid { .. }) => Ok(Ack::NotAnswerable),
            Err(Error::Expired) => Ok(Ack::Expired),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn applies(&self, ask: &Ask) -> bool {
        (self.applies)(ask)
    }

    pub(crate) fn graft(&self) -> &ChannelHandle {
        &self.graft
    }

    pub(crate) fn offer(&self, ask: Arc<Ask>) -> Offer {
        Offer { url: page_of(&self.graft, &ask), ask, call: None }
    }
}

/// An ask's page in the console.
pub(crate) fn page_of(graft: &ChannelHandle, ask: &Ask) -> String {
    graft.url(&format!("/pending/{}", ask.id))
}

const NOTE_CHARS: usize = 2000;
