//! Begins a sign-in at a vendor, and opens it in a browser.

use std::time::Duration;

use graft_domain::{
    Ask, AskId, ConnectionId, Consent, ConsentId, Credential, Failure, PersonId, Purpose, Question, Scheme, Secrets,
    Setup, TokenId,
};
use graft_proxy::{PipedreamLink, Proposal, RenewError, check_secrets, consent_url};
use secrecy::ExposeSecret;
use url::Url;

use super::state;
use crate::adapter::message::Answer;
use crate::ask::answer::Choices;
use crate::connection::grant::Grant;
use crate::connection::route::with_scopes;
use crate::connection::secrets::grant_for_ask;
use crate::error::Error;
use crate::handles::owner::OwnerHandle;
use crate::upstream::sign_in::check_and_discover;

/// What came of the owner's yes to a `connect` or `credential` ask.
pub enum Accepted {
    Settled(Box<Ask>),
    /// The ask stays open until this sign-in at the vendor is finished.
    SignIn(Box<Consent>),
}

impl OwnerHandle {
    /// The one redirect URI, which the person registers with the vendor.
    pub fn redirect_uri(&self) -> String {
        self.system.url("/api/oauth/callback")
    }

    /// Returns the URL that the owner's browser opens to sign in at the vendor.
    pub fn consent_link(&self, consent: &Consent) -> String {
        self.system.url(&format!("/consent/{}", consent.id))
    }

    /// Says yes to a `connect` or `credential` ask, or begins the sign-in that will. A `connect` ask that Pipedream
    /// covers goes through it unless `choices` has a proposal.
    pub async fn accept(
        &self,
        person: PersonId,
        id: AskId,
        channel: &str,
        choices: Choices,
    ) -> Result<Accepted, Error> {
        let answer = Answer { person, ask: id, channel: channel.to_owned(), allow: true, note: None };
        if choices.use_connection.is_some() {
            return Ok(Accepted::Settled(self.answer_as_owner(answer, choices).await?.into()));
        }
        let ask = self.answerable(person, id).await?;
        let setup = self.setup_for(&ask, &choices).await?;
        if setup.scheme.signs_in() {
            return Ok(Accepted::SignIn(self.begin_for_ask(&ask, setup, choices).await?.into()));
        }
        let Choices { approve_build, secrets, share_with, .. } = choices;
        let grant = Some(self.tried(grant_for_ask(&self.system, &ask, setup, secrets).await?).await?);
        Ok(Accepted::Settled(
            self.answer_as_owner(answer, Choices { approve_build, grant, share_with, ..Choices::default() })
                .await?
                .into(),
        ))
    }

    /// Works like [`Self::accept`], but refuses an ask that needs no sign-in.
    pub async fn begin_consent(&self, person: PersonId, id: AskId, choices: Choices) -> Result<Consent, Error> {
        let ask = self.answerable(person, id).await?;
        let setup = self.setup_for(&ask, &choices).await?;
        if !setup.scheme.signs_in() {
            return Err(Error::Conflict(
                "This ask has no sign-in at the vendor: answer it with its secrets.".to_owned(),
            ));
        }
        self.begin_for_ask(&ask, setup, choices).await
    }

    /// Begins a sign-in that gives a connection a new credential. Secrets that are left out stay as they are.
    pub async fn reconnect(&self, person: PersonId, id: ConnectionId, secrets: Secrets) -> Result<Consent, Error> {
        let connection = self.system.store.read().connection(person, id).await?.ok_or(Error::NotFound("connection"))?;
        if !connection.setup.scheme.signs_in() {
            return Err(Error::Conflict(
                "This connection has no sign-in at the vendor: give it new secrets.".to_owned(),
            ));
        }
        self.begin(
            person,
            Purpose::Connection { id, revision: connection.revision },
            Some(id),
            connection.setup,
            secrets,
        )
        .await
    }

    /// Ties a consent to the first browser that opens it, and returns its settings and the URL of the vendor's page.
    pub async fn open_consent(
        &self,
        person: PersonId,
        id: ConsentId,
        browser: TokenId,
        popup: bool,
    ) -> Result<(Setup, Url), Error> {
        let mut tx = self.system.store.begin(person).await?;
        let (mut consent, credential) = tx.read().consent(person, id, self.system.now()).await?.ok_or_else(gone)?;
        if *consent.browser.get_or_insert(browser) != browser {
            return Err(other_browser());
        }
        consent.popup = popup;
        tx.put_consent(&consent, &credential).await?;
        tx.commit().await?;

        let state = state::sign(self.system.store.vault(), &consent)?;
        let url = match &consent.setup.scheme {
            Scheme::AuthorizationCode(flow) => {
                let client_id = credential.secret("clientId");
                let verifier = state::verifier(self.system.store.vault(), &consent);
                consent_url(flow, client_id.unwrap_or_default(), &self.redirect_url()?, &state, &verifier)?
            }
            Scheme::Pipedream { app } => {
                let back = |more| {
                    self.system
                        .url(&format!("/api/pipedream/return?state={state}{more}"))
                        .parse()
                        .map_err(Failure::internal)
                };
                let on_success = &back("")?;
                let on_error = &back("&error=failed")?;
                self.system
                    .proxy
                    .pipedream_link(PipedreamLink { person, app, on_success, on_error, lifetime: LASTS })
                    .await?
            }
            _ => return Err(gone()),
        };
        Ok((consent.setup, url))
    }

    /// Notes on its ask that a consent's window was closed early. The consent stays good, since some vendors' pages
    /// make an open window look closed.
    pub async fn consent_window_closed(&self, person: PersonId, id: ConsentId) -> Result<(), Error> {
        match self.system.store.read().consent(person, id, self.system.now()).await? {
            Some((consent, _)) => {
                self.note_failure(&consent, "The sign-in window was closed before the sign-in was finished.").await
            }
            None => Ok(()),
        }
    }

    async fn setup_for(&self, ask: &Ask, choices: &Choices) -> Result<Setup, Error> {
        let edited = choices.proposal.as_ref();
        Ok(match (&ask.question, edited) {
            (Question::Connect { pipedream_app: Some(app), .. }, None) => {
                Setup { scheme: Scheme::Pipedream { app: app.clone() }, ..ask.connection.clone() }
            }
            (Question::Connect { .. }, _) => {
                let proposal = edited.cloned().unwrap_or_else(|| Proposal::of(&ask.connection));
                check_and_discover(&self.system, ask.person_id, &proposal, &choices.secrets, None).await?
            }
            (Question::Credential { added_scopes, .. }, _) => with_scopes(&ask.connection, added_scopes),
            _ => return Err(Error::Conflict(format!("A {} ask takes no credential.", ask.question.kind()))),
        })
    }

    /// Tries OAuth client credentials or a key file at once, so that a mistyped secret can be corrected on the form.
    async fn tried(&self, mut grant: Grant) -> Result<Grant, Error> {
        if grant.setup.scheme.fetches_tokens() {
            let is_client = grant.setup.scheme.token_endpoint().is_some();
            let field = if is_client { "secrets.clientSecret" } else { "secrets.keyFile" };
            match self.system.proxy.renew(&grant.setup, &grant.credential).await {
                Ok(tokens) => grant.credential.tokens = Some(tokens),
                Err(RenewError::Refused(why)) => return Err(Error::invalid(field, why)),
                Err(RenewError::Passing(_)) => {}
            }
        }
        Ok(grant)
    }

    async fn begin_for_ask(&self, ask: &Ask, setup: Setup, choices: Choices) -> Result<Consent, Error> {
        let purpose = Purpose::Ask { id: ask.id, approve_build: choices.approve_build, share_with: choices.share_with };
        let consent = self.begin(ask.person_id, purpose, ask.connection_id, setup, choices.secrets).await?;
        if ask.last_attempt.is_some() {
            self.note_attempt(ask.person_id, ask.id, "").await?;
        }
        Ok(consent)
    }

    async fn begin(
        &self,
        person_id: PersonId,
        purpose: Purpose,
        connection_id: Option<ConnectionId>,
        setup: Setup,
        typed: Secrets,
    ) -> Result<Consent, Error> {
        let secrets = check_secrets(&setup.scheme, self.client_for(person_id, connection_id, &setup, typed).await?)?;
        let known_accounts = match &setup.scheme {
            Scheme::Pipedream { app } => self.system.proxy.pipedream_accounts(person_id, app).await?,
            _ => Vec::new(),
        };
        let id = ConsentId::generate();
        let now = self.system.now();
        let expires_at = now + LASTS;
        let consent = Consent {
            id,
            person_id,
            purpose,
            connection_id,
            setup,
            browser: None,
            popup: false,
            known_accounts,
            expires_at,
        };

        let mut tx = self.system.store.begin(person_id).await?;
        for (newer, old) in tx.read().consents(person_id).await?.iter().enumerate() {
            if old.expires_at <= now || newer >= MOST_AT_ONCE {
                tx.delete_consent(old).await?;
            }
        }
        tx.put_consent(&consent, &Credential { secrets, tokens: None }).await?;
        tx.commit().await?;
        Ok(consent)
    }

    /// Finds the OAuth client for a sign-in. Where Graft registers its own, each sign-in gets a new one, since the vendor
    /// may have forgotten the last, and the browser would learn that on a page with no way back.
    async fn client_for(
        &self,
        person: PersonId,
        id: Option<ConnectionId>,
        setup: &Setup,
        typed: Secrets,
    ) -> Result<Secrets, Error> {
        let stored = self.with_kept(person, id, setup, Secrets::new()).await?;
        let client = self.with_kept(person, id, setup, typed).await?;
        let id_in = |secrets: &Secrets| secrets.get("clientId").map(|id| id.expose_secret().trim().to_owned());
        if setup.scheme.registration_url().is_none() || id_in(&client) != id_in(&stored) {
            return Ok(client);
        }
        let registered = self.system.proxy.register_client(setup, &self.redirect_url()?).await;
        registered.map_err(|failure| Error::Conflict(failure.message))
    }

    /// Fills in the stored client id. The stored secret is filled in too, if the client and token endpoint are the
    /// same.
    async fn with_kept(
        &self,
        person: PersonId,
        id: Option<ConnectionId>,
        setup: &Setup,
        mut typed: Secrets,
    ) -> Result<Secrets, Error> {
        typed.retain(|_, secret| !secret.expose_secret().trim().is_empty());
        let Some(id) = id else { return Ok(typed) };
        let found = self.system.store.read().connection_with_credential(person, id).await?;
        let (connection, mut credential) = found.ok_or(Error::NotFound("connection"))?;
        let Some(kept_id) = connection.oauth_client_id else { return Ok(typed) };
        let client_id = typed.entry("clientId".to_owned()).or_insert_with(|| kept_id.as_str().into());
        let token_url = |setup: &Setup| setup.scheme.token_endpoint().map(|endpoint| endpoint.token_url.clone());
        if client_id.expose_secret().trim() == kept_id
            && token_url(setup) == token_url(&connection.setup)
            && let Some((name, secret)) = credential.secrets.remove_entry("clientSecret")
        {
            typed.entry(name).or_insert(secret);
        }
        Ok(typed)
    }

    /// Notes on the consent's ask why the sign-in failed, unless the ask has ended meanwhile.
    pub(super) async fn note_failure(&self, consent: &Consent, reason: &str) -> Result<(), Error> {
        let Purpose::Ask { id, .. } = consent.purpose else { return Ok(()) };
        match self.note_attempt(consent.person_id, id, reason).await {
            Err(Error::Settled(_) | Error::Expired) => Ok(()),
            outcome => outcome,
        }
    }

    pub(super) fn redirect_url(&self) -> Result<Url, Failure> {
        self.redirect_uri().parse().map_err(Failure::internal)
    }
}

pub(super) fn gone() -> Error {
    Error::Conflict(
        "This sign-in was already used, or is more than 30 minutes old. Start it again from Graft.".to_owned(),
    )
}

pub(super) fn other_browser() -> Error {
    Error::Conflict("This sign-in began in another browser. Start it again from Graft, in this one.".to_owned())
}

const LASTS: Duration = Duration::from_secs(30 * 60);
const MOST_AT_ONCE: usize = 20;
