//! Decides whether a proposal is met by one of the owner's connections, or which ask it needs.

use graft_domain::{CodeFlow, Connection, Health, Scheme, Scope, Setup};
use graft_proxy::{MAX_HOSTS, Proposal};

#[derive(Debug, PartialEq)]
pub(super) enum Route<'a> {
    Connected(&'a Connection),
    Scope(&'a Connection),
    Credential { connection: &'a Connection, added_scopes: Vec<String> },
    Widen { connection: &'a Connection, added_hosts: Vec<String> },
    Connect,
}

/// Which of the owner's accounts at a vendor a proposal means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Account {
    Any,
    /// The one with the proposal's `displayName`, and no other.
    Named,
}

impl Account {
    /// A name that only spells the vendor's, such as "GitHub", names no account.
    pub(super) fn meant_by(proposal: &Proposal, setup: &Setup) -> Self {
        let name = folded(proposal.display_name.as_deref().unwrap_or_default());
        let is_given = proposal.display_name.as_deref().is_some_and(|given| !given.trim().is_empty());
        if proposal.new_account || (is_given && name != folded(&setup.vendor)) { Self::Named } else { Self::Any }
    }
}

fn folded(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether a `connect` card offers this connection instead of the proposed one.
pub(crate) fn is_like(connection: &Connection, proposed: &Setup) -> bool {
    let own = &connection.setup;
    connection.health != Health::Revoked
        && own.mcp_url.is_some() == proposed.mcp_url.is_some()
        && (own.vendor == proposed.vendor || own.primary_host == proposed.primary_host)
}

pub(super) fn route<'a>(proposed: &Setup, account: Account, scope: &Scope, owned: &'a [Connection]) -> Route<'a> {
    let is_meant = |connection: &&Connection| {
        let is_named = connection.setup.display_name.to_lowercase() == proposed.display_name.to_lowercase();
        connection.setup.vendor == proposed.vendor && (account == Account::Any || is_named)
    };
    let candidates = owned.iter().filter(is_meant);
    let routes = candidates.filter_map(|connection| through(connection, proposed, scope.covers(connection.id)));
    let rank = |route: &Route| match route {
        Route::Connected(_) => 0,
        Route::Scope(_) => 1,
        Route::Credential { connection, .. } => 2 + u8::from(!scope.covers(connection.id)),
        Route::Widen { .. } | Route::Connect => 4,
    };
    routes.min_by_key(rank).unwrap_or(Route::Connect)
}

fn through<'a>(connection: &'a Connection, proposed: &Setup, in_scope: bool) -> Option<Route<'a>> {
    let lacks = |origin: &&str| !connection.setup.origins().any(|own| own == *origin);
    let added_hosts: Vec<_> = proposed.origins().filter(lacks).map(str::to_owned).collect();
    let keyless = connection.setup.scheme == Scheme::None;
    // No credential can be entered for a keyless connection, so a proposal with a key must make a new one.
    if keyless && !matches!(proposed.scheme, Scheme::None | Scheme::McpOauth) {
        return None;
    }
    if connection.setup.mcp_url != proposed.mcp_url {
        return None;
    }
    // Two base paths that part ways on one host, such as `/accounts/1` and `/accounts/2`, are two accounts.
    let [own, wanted] = [&connection.setup, proposed].map(|setup| format!("{}/", setup.primary_host));
    let is_same_host = connection.setup.origins().next() == proposed.origins().next();
    if is_same_host && !own.starts_with(&wanted) && !wanted.starts_with(&own) {
        return None;
    }
    // A recipe's download hosts are not the agent's wish, so a connection without them will do.
    let lacks_download = |host| !connection.setup.download_hosts.contains(host);
    if proposed.recipe.is_none() && proposed.download_hosts.iter().any(lacks_download) {
        return None;
    }
    if !added_hosts.is_empty() {
        let has_room = connection.setup.hosts.len() + added_hosts.len() <= MAX_HOSTS;
        let widens = keyless && in_scope && has_room && connection.health != Health::Revoked;
        return widens.then_some(Route::Widen { connection, added_hosts });
    }
    let added_scopes = match (connection.setup.scheme.token_endpoint(), proposed.scheme.token_endpoint()) {
        (Some(own), Some(wanted)) => {
            wanted.scopes.iter().filter(|scope| !own.scopes.contains(scope)).cloned().collect()
        }
        _ => Vec::new(),
    };
    let works = match connection.health {
        Health::Rejected => keyless,
        Health::Working | Health::NotTried => true,
        Health::NeedsReconnect | Health::Revoked => false,
    };
    Some(match (works && added_scopes.is_empty(), in_scope) {
        (true, true) => Route::Connected(connection),
        (true, false) => Route::Scope(connection),
        (false, _) => Route::Credential { connection, added_scopes },
    })
}

/// Returns the settings with more OAuth scopes added, and all of them sorted.
pub(crate) fn with_scopes(setup: &Setup, added: &[String]) -> Setup {
    let mut setup = setup.clone();
    if let Scheme::ClientCredentials(endpoint) | Scheme::AuthorizationCode(CodeFlow { endpoint, .. }) =
        &mut setup.scheme
    {
        endpoint.scopes.extend_from_slice(added);
        endpoint.scopes.sort();
    }
    setup
}

#[cfg(test)]
mod tests {
    use graft_storage::{ConnectionId, PersonId, Timestamp, TokenEndpoint};

    use super::*;

    fn setup(scheme: Scheme, hosts: &[&str]) -> Setup {
        let vendor = "acme".into();
        let display_name = "Acme".into();
        let primary_host = "https://api.acme.example/v1".into();
        Setup {
            vendor,
            display_name,
            primary_host,
            hosts: hosts.iter().map(|&host| host.into()).collect(),
            scheme,
            ..Setup::default()
        }
    }

    fn owned(setup: Setup, health: Health) -> [Connection; 1] {
        [Connection {
            id: ConnectionId::generate(),
            person_id: PersonId::generate(),
            setup,
            health,
            health_note: None,
            oauth_client_id: None,
            revision: 0,
            credential_revision: 0,
            grant_revision: 0,
            created_at: Timestamp::from_millis(0),
            skipped_tools: None,
        }]
    }

    fn oauth(scopes: &[&str]) -> Setup {
        let scopes = scopes.iter().map(|&scope| scope.into()).collect();
        setup(
            Scheme::ClientCredentials(TokenEndpoint {
                token_url: "https://id.example/t".into(),
                scopes,
                ..TokenEndpoint::default()
            }),
            &[],
        )
    }

    const FILES: &str = "https://files.acme.example";

    #[test]
    fn a_connection_that_fits_is_used_or_asked_for() {
        let bearer = setup(Scheme::Bearer, &[]);
        let nothing = Scope::Only([].into());
        let working = owned(setup(Scheme::Bearer, &[FILES]), Health::Working);
        assert_eq!(route(&bearer, Account::Any, &Scope::All, &working), Route::Connected(&working[0]));
        assert_eq!(route(&bearer, Account::Any, &nothing, &working), Route::Scope(&working[0]));
        assert_eq!(
            route(&Setup { vendor: "other".into(), ..bearer.clone() }, Account::Any, &Scope::All, &working),
            Route::Connect
        );
        for health in [Health::Rejected, Health::NeedsReconnect, Health::Revoked] {
            let broken = owned(bearer.clone(), health);
            let expected = Route::Credential { connection: &broken[0], added_scopes: vec![] };
            assert_eq!(route(&bearer, Account::Any, &Scope::All, &broken), expected);
        }
    }

    #[test]
    fn a_missing_oauth_scope_asks_for_the_credential() {
        let narrow = owned(oauth(&["read"]), Health::Working);
        let expected = Route::Credential { connection: &narrow[0], added_scopes: vec!["write".into()] };
        assert_eq!(route(&oauth(&["read", "write"]), Account::Any, &Scope::All, &narrow), expected);
    }

    #[test]
    fn only_a_keyless_connection_in_scope_is_widened() {
        let keyless = owned(setup(Scheme::None, &[]), Health::Working);
        let keyed = owned(setup(Scheme::Bearer, &[]), Health::Working);
        let wider = setup(Scheme::None, &[FILES]);
        let expected = Route::Widen { connection: &keyless[0], added_hosts: vec![FILES.into()] };
        assert_eq!(route(&wider, Account::Any, &Scope::All, &keyless), expected);
        assert_eq!(route(&wider, Account::Any, &Scope::Only([].into()), &keyless), Route::Connect);
        assert_eq!(route(&wider, Account::Any, &Scope::All, &keyed), Route::Connect);
        assert_eq!(route(&setup(Scheme::Bearer, &[FILES]), Account::Any, &Scope::All, &keyless), Route::Connect);
    }

    #[test]
    fn a_connection_is_not_widened_past_the_most_hosts() {
        let hosts: Vec<_> = (0..MAX_HOSTS).map(|n| format!("https://h{n}.acme.example")).collect();
        let with = |count: usize| Setup { hosts: hosts[..count].to_vec(), ..setup(Scheme::None, &[]) };
        let wider = setup(Scheme::None, &[FILES]);
        let roomy = owned(with(MAX_HOSTS - 1), Health::Working);
        let full = owned(with(MAX_HOSTS), Health::Working);
        assert!(matches!(route(&wider, Account::Any, &Scope::All, &roomy), Route::Widen { .. }));
        assert_eq!(route(&wider, Account::Any, &Scope::All, &full), Route::Connect);
    }

    #[test]
    fn a_keyless_connection_never_answers_a_proposal_with_a_key() {
        for health in [Health::NotTried, Health::Working, Health::Rejected, Health::Revoked] {
            let keyless = owned(setup(Scheme::None, &[]), health);
            assert_eq!(route(&setup(Scheme::Bearer, &[]), Account::Any, &Scope::All, &keyless), Route::Connect);
        }
    }

    #[test]
    fn a_new_name_never_gets_another_account() {
        let first = owned(setup(Scheme::Bearer, &[]), Health::Working);
        let second = Setup { display_name: "Acme at work".into(), ..first[0].setup.clone() };
        assert_eq!(route(&second, Account::Named, &Scope::All, &first), Route::Connect);
        assert_eq!(route(&first[0].setup, Account::Named, &Scope::All, &first), Route::Connected(&first[0]));

        let meant = |name: Option<&str>, new_account| {
            let proposal = Proposal { display_name: name.map(str::to_owned), new_account, ..Proposal::default() };
            Account::meant_by(&proposal, &second)
        };
        assert_eq!([meant(None, false), meant(Some(" ACME"), false)], [Account::Any; 2]);
        assert_eq!(
            [meant(None, true), meant(Some("Acme at work"), false), meant(Some("🏠"), false)],
            [Account::Named; 3]
        );
    }
}
