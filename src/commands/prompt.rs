//! Secrets come from a hidden prompt or from stdin, never from an argument, which would show in the process list.

use std::io::{self, IsTerminal as _, Read as _, Write as _};

use secrecy::{ExposeSecret as _, SecretString};
use serde_json::Value;

use crate::error::{About, Result};
use crate::text;

/// One secret for each name: asked for on a terminal, and otherwise a line each on stdin.
pub fn secrets(names: &[impl AsRef<str>]) -> Result<Vec<SecretString>> {
    let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
    if names.is_empty() || io::stdin().is_terminal() {
        return names.iter().map(|name| Ok(rpassword::prompt_password(format!("{name}: "))?.into())).collect();
    }
    let mut bytes = Vec::new();
    io::stdin().take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    let text = text::decode(&bytes).about("stdin")?;
    let mut lines: Vec<_> = text.lines().collect();
    while lines.len() > names.len() && lines.last().is_some_and(|line| line.trim().is_empty()) {
        lines.pop();
    }
    if lines.len() != names.len() || bytes.len() as u64 > MOST_BYTES {
        return Err(format!("expected exactly these lines on stdin: {}", names.join(", then ")).into());
    }
    Ok(lines.into_iter().map(Into::into).collect())
}

/// Reads one secret for each name, and returns them as the API's `secrets` object.
pub fn named_secrets(names: &[impl AsRef<str>]) -> Result<Value> {
    let secrets = secrets(names)?;
    Ok(names.iter().zip(&secrets).map(|(name, secret)| (name.as_ref(), secret.expose_secret())).collect())
}

pub fn password(label: &str) -> Result<SecretString> {
    Ok(secrets(&[label])?.pop().unwrap_or_default())
}

/// A password that is being chosen. A terminal asks twice.
pub fn new_password() -> Result<SecretString> {
    let new = password("New password")?;
    if io::stdin().is_terminal() && password("Once more")?.expose_secret() != new.expose_secret() {
        return Err("the two passwords differ".into());
    }
    Ok(new)
}

/// Asks on a terminal for what `flag` would have given.
pub fn line(label: &str, flag: &str) -> Result<String> {
    if !io::stdin().is_terminal() {
        return Err(format!("{flag} is required when stdin is not a terminal").into());
    }
    write!(io::stderr(), "{label}: ")?;
    Ok(io::stdin().lines().next().transpose()?.unwrap_or_default())
}

const MOST_BYTES: u64 = 1 << 20;
