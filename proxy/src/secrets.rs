//! Cleans and checks the secrets that a person pastes.

use graft_domain::text::is_invisible;
use graft_domain::{Credential, KeyPlace, Scheme, Secrets, Setup};
use secrecy::ExposeSecret;
use url::Url;

use crate::Invalid;
use crate::auth::KeyFile;
use crate::hosts::{key_in_mcp_url, key_in_path};
use crate::mask::Mask;

/// The scheme's secrets, trimmed, complete and fit to send. An optional one that is empty is left out. An error never
/// repeats a secret.
pub fn check_secrets(scheme: &Scheme, secrets: Secrets) -> Result<Secrets, Invalid> {
    let names = scheme.secret_names();
    let typed = |name: &str| secrets.get(name).map_or("", |secret| trim_invisible(secret.expose_secret()));
    if secrets.keys().any(|name| !names.contains(name) && !typed(name).is_empty()) {
        let takes = if names.is_empty() { "no secrets".to_owned() } else { format!("only {}", names.join(" and ")) };
        return Err(Invalid::input("secrets", format!("The scheme {} takes {takes}.", scheme.name())));
    }
    // Stripe wants its key as the user name alone, Azure DevOps as the password alone.
    let may_be_empty = *scheme == Scheme::Basic && names.iter().any(|name| !typed(name).is_empty());
    let mut checked = Secrets::new();
    for name in names {
        let value = without_prefix(scheme, &name, without_quotes(scheme, typed(&name)));
        if value.is_empty() && scheme.secret_field(&name).is_some_and(|field| field.is_optional) {
            continue;
        }
        let fault = if value.is_empty() && !may_be_empty { Some("is required") } else { fault(scheme, &name, value) };
        if let Some(fault) = fault {
            return Err(Invalid::input(&format!("secrets.{name}"), format!("`{name}` {fault}.")));
        }
        checked.insert(name, value.into());
    }
    Ok(checked)
}

/// Refuses settings whose paths hold one of the connection's secrets, since agents and pages show the settings.
pub fn refuse_secret_in_setup(setup: &Setup, secrets: &Secrets) -> Result<(), Invalid> {
    let mask = Mask::of(&setup.scheme, &Credential { secrets: secrets.clone(), tokens: None });
    if Url::parse(&setup.primary_host).is_ok_and(|url| mask.changed_text(url.path()).is_some()) {
        return Err(key_in_path());
    }
    if setup.mcp_url.as_deref().is_some_and(|url| mask.changed_text(url).is_some()) {
        return Err(key_in_mcp_url());
    }
    match &setup.scheme {
        Scheme::ApiKeyPath { path_prefix } if mask.changed_text(path_prefix).is_some() => {
            let message = "`schemeConfig.pathPrefix` holds the key. Give only what comes before it, such as /bot.";
            Err(Invalid::input("schemeConfig.pathPrefix", message))
        }
        _ => Ok(()),
    }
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

/// A key that is copied from a settings file often has its quotes. A password's own are part of it.
fn without_quotes<'a>(scheme: &Scheme, value: &'a str) -> &'a str {
    let inside = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    inside.filter(|_| *scheme != Scheme::Basic).unwrap_or(value)
}

/// Removes a header's name and prefix from a secret. People often copy a header's whole value, or its whole line, from
/// a vendor's example.
fn without_prefix<'a>(scheme: &Scheme, name: &str, value: &'a str) -> &'a str {
    let (header, prefix) = match scheme {
        Scheme::Bearer => ("Authorization", Some("Bearer ")),
        Scheme::ApiKeyHeader { header_name, prefix } => (header_name.as_str(), prefix.as_deref()),
        Scheme::ApiKeys { keys } if scheme.sets(KeyPlace::Header, name) => {
            (name, keys.iter().find(|key| key.name == name).and_then(|key| key.prefix.as_deref()))
        }
        Scheme::ApiKeyPath { path_prefix } => return without_path_prefix(value, path_prefix),
        _ => return value,
    };
    let value = without_start(value, &format!("{header}:"));
    prefix.filter(|prefix| prefix.ends_with([' ', '='])).map_or(value, |prefix| without_start(value, prefix))
}

/// A key may itself begin with the prefix's letters, so without the slash they are removed only before a bot's number.
fn without_path_prefix<'a>(value: &'a str, prefix: &str) -> &'a str {
    let is_bot_token = |key: &&str| key.split_once(':').is_some_and(|(number, _)| number.parse::<u64>().is_ok());
    let key =
        value.strip_prefix(prefix).or_else(|| value.strip_prefix(prefix.trim_start_matches('/')).filter(is_bot_token));
    key.unwrap_or(value).trim_end_matches('/')
}

fn without_start<'a>(value: &'a str, unwanted: &str) -> &'a str {
    match value.split_at_checked(unwanted.len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(unwanted) => trim_invisible(rest),
        _ => value,
    }
}

fn fault(scheme: &Scheme, name: &str, value: &str) -> Option<&'static str> {
    let in_header = matches!(scheme, Scheme::Bearer | Scheme::ApiKeyHeader { .. } | Scheme::AwsSigv4 { .. })
        || scheme.sets(KeyPlace::Header, name);
    let in_path = matches!(scheme, Scheme::ApiKeyPath { .. });
    if value.len() > MAX_SECRET_BYTES {
        Some("is longer than 16 KiB")
    } else if let Scheme::JwtBearer(grant) = scheme {
        KeyFile::read(value, grant).err()
    } else if value.chars().any(is_unprintable) {
        Some("has a line break or an invisible character inside it. Copy it again")
    } else if in_header && !value.is_ascii() {
        Some("has a character that cannot be sent in a header. Copy it again, in full")
    } else if in_path && value.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
        Some("must be the key alone, without the rest of the address")
    } else if *scheme == Scheme::Basic && name == "username" && value.contains(':') {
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
        for typed in [
            "tok-1",
            " tok-1\r\n",
            "\u{feff}tok-1\u{200b}",
            "\u{a0}tok-1\t",
            "bearer  tok-1",
            "\"tok-1\"",
            "'Bearer tok-1'",
        ] {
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
