//! The browser's return from the vendor.

use graft_domain::{Consent, Credential, Failure, PersonId, Purpose, Scheme, TokenId};

use super::begin::{gone, other_browser};
use super::state;
use crate::adapter::message::Answer;
use crate::ask::answer::Choices;
use crate::connection::change::ConnectionChange;
use crate::connection::grant::Grant;
use crate::error::Error;
use crate::handles::owner::OwnerHandle;

/// The query that the browser came back with. It has no `Debug`, since the code is a secret.
#[derive(Default)]
pub struct VendorReturn {
    pub state: String,
    pub code: Option<String>,
    /// The `iss` parameter, by which a vendor names itself.
    pub issuer: Option<String>,
    pub error: Option<String>,
    pub error_description: Option<String>,
}

/// A consent that has ended.
pub struct Returned {
    pub consent: Consent,
    /// This says why the sign-in gave no credential. Its ask, if it has one, shows this too and stays open.
    pub problem: Option<String>,
}

impl OwnerHandle {
    /// Uses up the consent that `state` names, and stores its credential. After an error the consent is still unused.
    pub async fn finish_consent(
        &self,
        person: PersonId,
        browser: TokenId,
        back: VendorReturn,
    ) -> Result<Returned, Error> {
        let invalid =
            || Error::invalid("state", "This sign-in did not begin in your Graft console, so it was ignored.");
        let id = state::verify(self.system.store.vault(), person, &back.state).ok_or_else(invalid)?;
        let owner = self.clone();
        // This has its own task, because a code works only once and a window that closes now must not lose the tokens.
        let finishing = self.system.tasks.spawn(async move {
            let mut tx = owner.system.store.begin(person).await?;
            let (consent, client) = tx.read().consent(person, id, owner.system.now()).await?.ok_or_else(gone)?;
            if consent.browser != Some(browser) {
                return Err(other_browser());
            }
            tx.delete_consent(&consent).await?;
            tx.commit().await?;

            let problem = owner.complete(&consent, client, back).await.err().map(|error| Failure::from(error).message);
            if let Some(problem) = &problem {
                owner.note_failure(&consent, problem).await?;
            }
            Ok(Returned { consent, problem })
        });
        finishing.await.map_err(Failure::internal)?
    }

    async fn complete(&self, consent: &Consent, client: Credential, back: VendorReturn) -> Result<(), Error> {
        check_issuer(&consent.setup.scheme, back.issuer.as_deref())?;
        match (&consent.setup.scheme, back.error) {
            (Scheme::Pipedream { .. }, Some(_)) => Err(failed("The sign-in at Pipedream failed or was cancelled.")),
            (Scheme::Pipedream { app }, None) => self.complete_at_pipedream(consent, app).await,
            (_, Some(error)) => Err(turned_down(&error, back.error_description.as_deref())),
            (_, None) => match back.code {
                Some(code) => self.complete_by_code(consent, client, &code).await,
                None => Err(failed("The vendor sent the browser back without a code.")),
            },
        }
    }

    async fn complete_by_code(&self, consent: &Consent, client: Credential, code: &str) -> Result<(), Error> {
        // Redeeming a code can end the tokens in use, so it is not done for an ask that has been declined meanwhile.
        if let Purpose::Ask { id, .. } = consent.purpose {
            self.answerable(consent.person_id, id).await?;
        }
        let verifier = state::verifier(self.system.store.vault(), consent);
        let tokens = self.system.proxy.redeem(&consent.setup, &client, code, &verifier, &self.redirect_url()?).await;
        self.deliver(
            consent,
            Credential { tokens: Some(tokens.map_err(|error| failed(&error.to_string()))?), ..client },
        )
        .await
    }

    /// Finds the Pipedream account that is new or changed since the sign-in began. The browser's return is not trusted
    /// to name it.
    async fn complete_at_pipedream(&self, consent: &Consent, app: &str) -> Result<(), Error> {
        let person = consent.person_id;
        let mut replaced = None;
        let mut taken = Vec::new();
        for connection in self.system.store.read().connections(person).await? {
            let found = self.system.store.read().connection_with_credential(person, connection.id).await?;
            let account = found.and_then(|(_, credential)| credential.secret(ACCOUNT).map(str::to_owned));
            if Some(connection.id) == consent.connection_id { replaced = account } else { taken.extend(account) }
        }
        let listed = self.system.proxy.pipedream_accounts(person, app).await?;
        let fresh = listed
            .into_iter()
            .rfind(|account| !consent.known_accounts.contains(account) && !taken.contains(&account.0));
        let (account, _) = fresh.ok_or_else(|| failed("Pipedream lists no newly connected account. Try again."))?;

        let delivered = self.deliver(consent, holding(&account)).await;
        let unused = if delivered.is_ok() { replaced.as_ref() } else { Some(&account) };
        if let Some(unused) = unused.filter(|_| replaced.as_ref() != Some(&account))
            && let Err(error) = self.system.proxy.release(person, &consent.setup, &holding(unused)).await
        {
            tracing::warn!(%error, "a Pipedream account that is no longer used was not deleted");
        }
        delivered
    }

    async fn deliver(&self, consent: &Consent, credential: Credential) -> Result<(), Error> {
        let person = consent.person_id;
        let grant = Grant { setup: consent.setup.clone(), credential };
        match consent.purpose.clone() {
            Purpose::Ask { id, approve_build, share_with } => {
                let answer = Answer { person, ask: id, channel: "console".to_owned(), allow: true, note: None };
                self.answer_as_owner(
                    answer,
                    Choices { approve_build, grant: Some(grant), share_with, ..Choices::default() },
                )
                .await
                .map(drop)
            }
            Purpose::Connection { id, revision } => self
                .change_connection(person, id, ConnectionChange::Granted { revision, grant: grant.into() })
                .await
                .map(drop),
        }
    }
}

/// Refuses an answer from another issuer than the connection's, so that its code never reaches the wrong token endpoint
/// ([RFC 9207](https://www.rfc-editor.org/rfc/rfc9207#section-2.4)). Many vendors send no `iss`.
fn check_issuer(scheme: &Scheme, returned: Option<&str>) -> Result<(), Error> {
    let Scheme::AuthorizationCode(flow) = scheme else { return Ok(()) };
    match (&flow.issuer, returned) {
        (Some(expected), Some(returned)) if expected != returned => Err(failed(&format!(
            "The sign-in came back from the issuer “{returned:.200}”, and this connection's is {expected}, so it was ignored."
        ))),
        _ => Ok(()),
    }
}

fn holding(account: &str) -> Credential {
    Credential { secrets: [(ACCOUNT.to_owned(), account.into())].into(), tokens: None }
}

fn turned_down(error: &str, description: Option<&str>) -> Error {
    let said = description.map_or_else(|| error.to_owned(), |description| format!("{error}: {description}"));
    let lead = if error == "access_denied" { "Access was not granted" } else { "The sign-in failed" };
    failed(&format!("{lead}. The vendor said: “{said:.300}”"))
}

fn failed(why: &str) -> Error {
    Error::Conflict(why.to_owned())
}

const ACCOUNT: &str = "accountId";
