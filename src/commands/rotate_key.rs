//! `graft rotate-key`.

use graft_storage::{Rotation, rotate_key};

use super::archive::key_name;
use crate::error::Result;
use crate::output::say;
use crate::settings::store::StoreLocations;
use crate::settings::{Setting, Source};

pub async fn run(settings: Source) -> Result {
    let locations = StoreLocations::read(&settings)?.existing()?;
    let new = settings.secret(NEW_SECRET)?;
    let next = match new {
        Some(_) => "Set GRAFT_KEYRING_SECRET to the new secret, on every node, and start Graft.".to_owned(),
        None => format!("Keep a copy of the new {}, and start Graft.", key_name(&locations.keyring)),
    };
    let rotation = rotate_key(&locations.database, &locations.keyring, new).await?;
    let Rotation::Done { old_key, new_key, resealed, retired, unscrubbed } = rotation else {
        say(&format!("The new secret opens this store already, so nothing was changed. {next}"));
        return Ok(());
    };
    say(&format!("Replaced key {old_key} with key {new_key}. Secrets sealed again: {resealed}."));
    say(&next);
    say("Open asks stay open, but their earlier links no longer work, and people sign in again.");
    say(&match retired {
        Some(file) => format!("Earlier backups need the old key, now in {}. Delete it with them.", file.display()),
        None => "Earlier backups need the old secret. Keep it for as long as you keep them.".to_owned(),
    });
    say("No credential itself has changed. If the old key and a backup leaked, replace each at its vendor.");
    if let Some(cause) = unscrubbed {
        say(&format!("WARNING: free space in the database may hold what the old key opens. Run VACUUM: {cause}"));
    }
    Ok(())
}

/// Only this command reads the setting, so it is not in the server's list.
const NEW_SECRET: Setting = Setting::secret("GRAFT_NEW_KEYRING_SECRET", "The secret to rotate to");
