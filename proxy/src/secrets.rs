//! Cleans and checks the secrets that a person pastes.

use graft_domain::text::is_invisible;
use graft_domain::{Scheme, Secrets};
use secrecy::ExposeSecret;

use crate::Invalid;

/// The scheme's secrets, trimmed, complete and fit to send. An error never repeats one.
pub fn check_secrets(scheme: &Scheme, secrets: Secrets) -> Result<Secrets, Invalid> {
    let names = scheme.secret_names();
    let typed = |name: &str| secrets.get(name).map_or("", |secret| trim_invisible(secret.expose_secret()));
    if secrets.keys().any(|name| !names.contains(&name.as_str()) && !typed(name).is_empty()) {
        let takes = if names.is_empty() { "no secrets".to_owned() } else { format!("only {}", names.join(" and ")) };
        return Err(Invalid::input("secrets", format!("The scheme {} takes {takes}.", scheme.name())));
    }
    // Stripe wants its key as the user name alone, Azure DevOps as the password alone.
    let may_be_empty = *scheme == Scheme::Basic && names.iter().any(|name| !typed(name).is_empty());
    let check = |name: &&str| {
        let value = without_prefix(scheme, typed(name));
        let fault = if value.is_empty() && !may_be_empty { Some("is required") } else { fault(scheme, name, value) };
        match fault {
            Some(fault) => Err(Invalid::input(&format!("secrets.{name}"), format!("`{name}` {fault}."))),
            None => Ok(((*name).to_owned(), value.into())),
        }
    };
    names.iter().map(check).collect()
}

/// Text without the white space and zero-width characters that copying often adds at its ends.
pub(crate) fn trim_invisible(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || is_unprintable(c))
}

/// Whether `c` has no place in a secret or a name: a line break, a tab or an invisible character. The two selectors
/// that are part of many emoji are allowed, since a password or a display name may hold one.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control() || (is_invisible(c) && !matches!(c, '\u{fe0e}' | '\u{fe0f}'))
}

/// Removes a header's name and prefix from a secret. People often copy a header's whole value, or its whole line, from
/// a vendor's example.
fn without_prefix<'a>(scheme: &Scheme, value: &'a str) -> &'a str {
    let (header, prefix) = match scheme {
        Scheme::Bearer => ("Authorization", Some("Bearer ")),
        Scheme::ApiKeyHeader { header_name, prefix } => (header_name.as_str(), prefix.as_deref()),
        _ => return value,
    };
    let value = without_start(value, &format!("{header}:"));
    prefix.filter(|prefix| prefix.ends_with([' ', '='])).map_or(value, |prefix| without_start(value, prefix))
}

fn without_start<'a>(value: &'a str, unwanted: &str) -> &'a str {
    match value.split_at_checked(unwanted.len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(unwanted) => trim_invisible(rest),
        _ => value,
    }
}

fn fault(scheme: &Scheme, name: &str, value: &str) -> Option<&'static str> {
    let in_header = matches!(scheme, Scheme::Bearer | Scheme::ApiKeyHeader { .. });
    if value.len() > MAX_SECRET_BYTES {
        Some("is longer than 16 KiB")
    } else if value.chars().any(is_unprintable) {
        Some("has a line break or an invisible character inside it. Copy it again")
    } else if in_header && !value.is_ascii() {
        Some("has a character that cannot be sent in a header. Copy it again, in full")
    } else if name == "username" && value.contains(':') {
        Some("cannot hold a colon. Put what follows it in the password")
    } else {
        None
    }
}

const MAX_SECRET_BYTES: usize = 16 << 10;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::secrets;

    fn checked(scheme: &Scheme, typed: &[(&str, &str)]) -> Result<Vec<String>, Invalid> {
        Ok(check_secrets(scheme, secrets(typed))?.values().map(|value| value.expose_secret().to_owned()).collect())
    }

    #[test]
    fn a_pasted_token_loses_what_surrounds_it() {
        for typed in ["tok-1", " tok-1\r\n", "\u{feff}tok-1\u{200b}", "\u{a0}tok-1\t", "bearer  tok-1"] {
            assert_eq!(checked(&Scheme::Bearer, &[("token", typed)]).unwrap(), ["tok-1"], "{typed:?}");
        }
    }

    #[test]
    fn a_pasted_header_line_leaves_the_key_alone() {
        assert_eq!(checked(&Scheme::Bearer, &[("token", "authorization: Bearer tok-1")]).unwrap(), ["tok-1"]);
        for (prefix, typed, key) in [
            (None, "X-Key: tok-1", "tok-1"),
            (None, "Bearer tok-1", "Bearer tok-1"),
            (Some("Token token="), "X-Key: Token token=tok-1", "tok-1"),
            (Some("tok-"), "tok-1", "tok-1"),
        ] {
            let scheme = Scheme::ApiKeyHeader { header_name: "X-Key".to_owned(), prefix: prefix.map(str::to_owned) };
            assert_eq!(checked(&scheme, &[("apiKey", typed)]).unwrap(), [key], "{typed}");
        }
    }

    #[test]
    fn a_token_that_cannot_be_sent_is_refused_without_being_repeated() {
        for typed in ["hush\nhush", "hush\u{200b}hush", "hush…", "  ", &"hush".repeat(5000)] {
            let invalid = checked(&Scheme::Bearer, &[("token", typed)]).unwrap_err();
            assert_eq!(invalid.field, "secrets.token");
            assert!(!invalid.message.contains("hush"));
        }
    }

    #[test]
    fn basic_needs_only_one_of_its_halves() {
        assert_eq!(checked(&Scheme::Basic, &[("username", "sk_1")]).unwrap(), ["", "sk_1"]);
        assert_eq!(checked(&Scheme::Basic, &[("password", "pä ss")]).unwrap(), ["pä ss", ""]);
        assert!(checked(&Scheme::Basic, &[]).is_err());
        assert!(checked(&Scheme::Basic, &[("username", "a:b")]).is_err());
    }

    #[test]
    fn a_password_keeps_its_emoji_whole() {
        assert_eq!(checked(&Scheme::Basic, &[("password", "a❤\u{fe0f}")]).unwrap(), ["a❤\u{fe0f}", ""]);
    }

    #[test]
    fn another_schemes_secret_is_refused_unless_it_is_blank() {
        assert!(checked(&Scheme::Bearer, &[("token", "t"), ("apiKey", "")]).is_ok());
        let invalid = checked(&Scheme::Bearer, &[("apiKey", "t")]).unwrap_err();
        assert_eq!(invalid.message, "The scheme bearer takes only token.");
    }
}
