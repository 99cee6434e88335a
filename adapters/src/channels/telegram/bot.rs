//! What a worker's parts share: one person's bot, as it was set up when the worker started.

use std::time::Duration;

use graft_actors::{ChannelHandle, Error};
use graft_domain::{Ask, AskId, PersonId};

use super::api::{Api, ApiConfig};
use super::state::{CHANNEL, Chat, State};
use crate::adapter::ChannelError;
use crate::desk::Desk;

pub(super) struct Bot {
    pub(super) person: PersonId,
    pub(super) graft: ChannelHandle,
    pub(super) desk: Desk,
    pub(super) api: Api,
    code: String,
}

impl Bot {
    pub(super) async fn of(
        person: PersonId,
        graft: &ChannelHandle,
        desk: &Desk,
        config: &ApiConfig,
    ) -> Result<Option<Self>, ChannelError> {
        let Some(state) = graft.read().adapter_state::<State>(CHANNEL, person).await? else { return Ok(None) };
        let api = Api::new(config, state.token.into())?;
        Ok(Some(Self { person, graft: graft.clone(), desk: desk.clone(), api, code: state.code }))
    }

    /// Reads the state. It fails with [`Error::NotFound`] once the bot has been removed or set up anew.
    pub(super) async fn state(&self) -> Result<State, Error> {
        let state = self.graft.read().adapter_state::<State>(CHANNEL, self.person).await?;
        state.filter(|state| state.code == self.code).ok_or(GONE)
    }

    /// Changes the state, or fails as [`Self::state`] does.
    pub(super) async fn change(&self, change: impl FnOnce(&mut State) + Send) -> Result<(), Error> {
        let if_unchanged =
            |state: &mut Option<State>| state.as_mut().filter(|state| state.code == self.code).map(change).ok_or(GONE);
        self.graft.change_state(CHANNEL, self.person, if_unchanged).await
    }

    pub(super) async fn change_chat(&self, change: impl FnOnce(&mut Chat) + Send) -> Result<(), Error> {
        self.change(|state| {
            if let Some(chat) = &mut state.chat {
                change(chat);
            }
        })
        .await
    }

    /// Reads the owner's asks with these ids. One that retention has deleted is left out.
    pub(super) async fn asks(&self, ids: &[AskId]) -> Result<Vec<Ask>, Error> {
        let mut asks = Vec::new();
        for id in ids {
            asks.extend(self.graft.read().ask(self.person, *id).await?);
        }
        Ok(asks)
    }
}

/// Returns the pause after this many failed requests in a row.
pub(super) fn back_off(failures: u32) -> Duration {
    Duration::from_secs(1 << failures.saturating_sub(1).min(5))
}

const GONE: Error = Error::NotFound("Telegram bot");
