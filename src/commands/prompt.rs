//! Secrets come from a hidden prompt or from stdin, never from an argument, which would show in the process list.

use std::io::{self, IsTerminal as _, Read as _, Write as _};

use graft_domain::Scheme;
use secrecy::{ExposeSecret as _, SecretString};
use serde_json::Value;

use crate::error::{About, Result};
use crate::text;

/// One secret for each name: asked for on a terminal, and otherwise a line each on stdin.
pub fn secrets(names: &[impl AsRef<str>]) -> Result<Vec<SecretString>> {
    read_lines(&names.iter().map(|name| name.as_ref().to_owned()).collect::<Vec<_>>(), names.len())
}

/// Reads a scheme's secrets, and returns them as the API's `secrets` object. A key file is the whole of stdin.
pub fn scheme_secrets(scheme: &Scheme) -> Result<Value> {
    // Graft registers its own client with an MCP server, so there is nothing to ask for.
    let names = if *scheme == Scheme::McpOauth { Vec::new() } else { scheme.secret_names() };
    if let Some(field) = names.iter().filter_map(|name| scheme.secret_field(name)).find(|field| field.is_file) {
        let file = match io::stdin().is_terminal() {
            true => {
                text::read(line("Path of the key file", "the key file")?.trim().trim_matches(['"', '\'']).as_ref())?
            }
            false => read_stdin()?,
        };
        return Ok(Value::from_iter([(field.name, file)]));
    }
    let is_optional = |name: &str| scheme.secret_field(name).is_some_and(|field| field.is_optional);
    let label = |name: &String| if is_optional(name) { format!("{name} (if any)") } else { name.clone() };
    let required = names.iter().filter(|name| !is_optional(name)).count();
    let secrets = read_lines(&names.iter().map(label).collect::<Vec<_>>(), required)?;
    Ok(names.iter().zip(&secrets).map(|(name, secret)| (name.as_str(), secret.expose_secret())).collect())
}

/// On stdin, the lines after the first `required` may be left out.
fn read_lines(labels: &[String], required: usize) -> Result<Vec<SecretString>> {
    if labels.is_empty() || io::stdin().is_terminal() {
        return labels.iter().map(|label| Ok(rpassword::prompt_password(format!("{label}: "))?.into())).collect();
    }
    let text = read_stdin()?;
    let mut lines: Vec<_> = text.lines().collect();
    while lines.len() > labels.len() && lines.last().is_some_and(|line| line.trim().is_empty()) {
        lines.pop();
    }
    if !(required..=labels.len()).contains(&lines.len()) {
        return Err(format!("expected exactly these lines on stdin: {}", labels.join(", then ")).into());
    }
    Ok(lines.into_iter().map(Into::into).collect())
}

fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err("stdin holds more than 1 MiB".into());
    }
    text::decode(&bytes).about("stdin")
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
