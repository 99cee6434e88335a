//! `graft reset-password`, for an operator who can open the store but cannot sign in.

use clap::Args;
use graft_actors::accounts::Accounts;
use graft_storage::{Clock, Store};

use super::prompt;
use crate::error::Result;
use crate::output::say;
use crate::settings::Source;
use crate::settings::store::StoreLocations;

#[derive(Args)]
pub struct ResetPassword {
    /// The account's email
    email: String,
    #[command(flatten)]
    settings: Source,
}

pub async fn run(ResetPassword { email, settings }: ResetPassword) -> Result {
    let locations = StoreLocations::read(&settings)?.existing()?;
    let store = Store::open_beside(&locations.database, &locations.keyring).await?;
    let reset =
        Accounts::new(store.clone(), Clock::system(), "").reset_password(&email, &prompt::new_password()?).await;
    store.close().await;
    say(&format!("{} has a new password. Their sign-ins and operator tokens have ended.", reset?.email));
    Ok(())
}
