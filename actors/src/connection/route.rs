//! Decides whether a proposal is met by one of the owner's connections, or which ask it needs.

use graft_domain::{CodeFlow, Connection, Health, Scheme, Scope, Setup};
use graft_proxy::MAX_HOSTS;

#[derive(Debug, PartialEq)]
pub(super) enum Route<'a> {
    Connected(&'a Connection),
    Scope(&'a Connection),
    Credential { connection: &'a Connection, added_scopes: Vec<String> },
    Widen { connection: &'a Connection, added_hosts: Vec<String> },
    Connect,
}

pub(super) fn route<'a>(proposed: &Setup, new_account: bool, scope: &Scope, owned: &'a [Connection]) -> Route<'a> {
    let is_named =
        |connection: &Connection| connection.setup.display_name.to_lowercase() == proposed.display_name.to_lowercase();
    let mut candidates: Vec<_> = owned.iter().filter(|connection| connection.setup.vendor == proposed.vendor).collect();
    // Where a proposal names one of several accounts, it means that one.
    if new_account
        || (candidates.iter().any(|c| is_named(c)) && !proposed.display_name.eq_ignore_ascii_case(&proposed.vendor))
    {
        candidates.retain(|connection| is_named(connection));
    }
    let routes =
        candidates.into_iter().filter_map(|connection| through(connection, proposed, scope.covers(connection.id)));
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
    let wants_a_key = proposed.scheme != Scheme::None;
    if !added_hosts.is_empty() {
        let has_room = connection.setup.hosts.len() + added_hosts.len() <= MAX_HOSTS;
        let widens = keyless && !wants_a_key && in_scope && has_room && connection.health != Health::Revoked;
        return widens.then_some(Route::Widen { connection, added_hosts });
    }
    let added_scopes = match (connection.setup.scheme.token_endpoint(), proposed.scheme.token_endpoint()) {
        (Some(own), Some(wanted)) => {
            wanted.scopes.iter().filter(|scope| !own.scopes.contains(scope)).cloned().collect()
        }
        _ => Vec::new(),
    };
    let works = match connection.health {
        // No credential can be entered for a keyless connection, so the proposal must make a new one.
        Health::Rejected if keyless && wants_a_key => return None,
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

/// Returns the settings with more OAuth scopes added.
pub(crate) fn with_scopes(setup: &Setup, added: &[String]) -> Setup {
    let mut setup = setup.clone();
    if let Scheme::ClientCredentials(endpoint) | Scheme::AuthorizationCode(CodeFlow { endpoint, .. }) =
        &mut setup.scheme
    {
        endpoint.scopes.extend_from_slice(added);
        // The scopes are normalised, so that the next edit does not look like a change of scopes.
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
            created_at: Timestamp::from_millis(0),
        }]
    }

    fn oauth(scopes: &[&str]) -> Setup {
        let scopes = scopes.iter().map(|&scope| scope.into()).collect();
        setup(
            Scheme::ClientCredentials(TokenEndpoint {
                token_url: "https://id.example/t".into(),
                scopes,
                client_auth: None,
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
        assert_eq!(route(&bearer, false, &Scope::All, &working), Route::Connected(&working[0]));
        assert_eq!(route(&bearer, false, &nothing, &working), Route::Scope(&working[0]));
        assert_eq!(
            route(&Setup { vendor: "other".into(), ..bearer.clone() }, false, &Scope::All, &working),
            Route::Connect
        );
        for health in [Health::Rejected, Health::NeedsReconnect, Health::Revoked] {
            let broken = owned(bearer.clone(), health);
            let expected = Route::Credential { connection: &broken[0], added_scopes: vec![] };
            assert_eq!(route(&bearer, false, &Scope::All, &broken), expected);
        }
    }

    #[test]
    fn a_missing_oauth_scope_asks_for_the_credential() {
        let narrow = owned(oauth(&["read"]), Health::Working);
        let expected = Route::Credential { connection: &narrow[0], added_scopes: vec!["write".into()] };
        assert_eq!(route(&oauth(&["read", "write"]), false, &Scope::All, &narrow), expected);
    }

    #[test]
    fn only_a_keyless_connection_in_scope_is_widened() {
        let keyless = owned(setup(Scheme::None, &[]), Health::Working);
        let keyed = owned(setup(Scheme::Bearer, &[]), Health::Working);
        let wider = setup(Scheme::None, &[FILES]);
        let expected = Route::Widen { connection: &keyless[0], added_hosts: vec![FILES.into()] };
        assert_eq!(route(&wider, false, &Scope::All, &keyless), expected);
        assert_eq!(route(&wider, false, &Scope::Only([].into()), &keyless), Route::Connect);
        assert_eq!(route(&wider, false, &Scope::All, &keyed), Route::Connect);
        assert_eq!(route(&setup(Scheme::Bearer, &[FILES]), false, &Scope::All, &keyless), Route::Connect);
    }

    #[test]
    fn a_connection_is_not_widened_past_the_most_hosts() {
        let hosts: Vec<_> = (0..MAX_HOSTS).map(|n| format!("https://h{n}.acme.example")).collect();
        let with = |count: usize| Setup { hosts: hosts[..count].to_vec(), ..setup(Scheme::None, &[]) };
        let wider = setup(Scheme::None, &[FILES]);
        let roomy = owned(with(MAX_HOSTS - 1), Health::Working);
        let full = owned(with(MAX_HOSTS), Health::Working);
        assert!(matches!(route(&wider, false, &Scope::All, &roomy), Route::Widen { .. }));
        assert_eq!(route(&wider, false, &Scope::All, &full), Route::Connect);
    }

    #[test]
    fn a_second_account_needs_a_new_name() {
        let first = owned(setup(Scheme::Bearer, &[]), Health::Working);
        let second = Setup { display_name: "Acme at work".into(), ..first[0].setup.clone() };
        assert_eq!(route(&second, true, &Scope::All, &first), Route::Connect);
        assert_eq!(route(&second, false, &Scope::All, &first), Route::Connected(&first[0]));
        assert_eq!(route(&first[0].setup, true, &Scope::All, &first), Route::Connected(&first[0]));
    }
}
