//! The signed link to an ask, which can be opened once. Opening it shows a page and does not answer the ask.

use graft_domain::{Ask, AskId, PersonId, random_bytes};

use crate::error::Error;
use crate::handles::owner::OwnerHandle;
use crate::system::System;

/// Why a link does not open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkRefusal {
    Tampered,
    Expired,
    Used,
}

impl OwnerHandle {
    /// Marks a link as used by the signed-in person. If anyone but the ask's owner opens it, it stays unused.
    pub async fn open_link(&self, person: PersonId, ask: AskId, token: &str) -> Result<Result<(), LinkRefusal>, Error> {
        let signed = |(nonce, signature): &(&str, &str)| {
            self.system.store.vault().verify(PURPOSE, &format!("{ask} {nonce}"), signature)
        };
        let Some((nonce, _)) = token.split_at_checked(NONCE_DIGITS).filter(signed) else {
            return Ok(Err(LinkRefusal::Tampered));
        };
        let ask = self.system.store.read().ask(person, ask).await?.ok_or(Error::NotFound("ask"))?;
        if ask.expires_at <= self.system.now() {
            return Ok(Err(LinkRefusal::Expired));
        }
        Ok(if self.system.store.open_link(ask.id, nonce).await? { Ok(()) } else { Err(LinkRefusal::Used) })
    }
}

/// Makes a new link. Its token is lower-case hex, since harnesses mask anything that looks like a key.
pub(crate) fn new_link(system: &System, ask: &Ask) -> String {
    let nonce = hex::encode(random_bytes::<{ NONCE_DIGITS / 2 }>());
    let signature = system.store.vault().sign(PURPOSE, &format!("{} {nonce}", ask.id));
    system.url(&format!("/pending/{}?t={nonce}{signature}", ask.id))
}

const PURPOSE: &str = "link";
const NONCE_DIGITS: usize = 16;
