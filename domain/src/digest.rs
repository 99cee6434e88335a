//! SHA-256 digests of bytes and of JSON values, and random tokens.

use std::fmt;

use aws_lc_rs::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A SHA-256 digest, in hex.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Digest(String);

impl Digest {
    /// Hashes a list of parts. Each part's length is hashed too, so `["ab", "c"]` and `["a", "bc"]` differ.
    pub fn of_parts<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Self {
        let mut context = Context::new(&SHA256);
        for part in parts {
            context.update(&(part.as_ref().len() as u64).to_be_bytes());
            context.update(part.as_ref());
        }
        Self(hex::encode(context.finish()))
    }

    /// The digest under which a token is stored.
    pub fn of_token(token: &str) -> Self {
        Self::of_parts([token.trim()])
    }

    /// Hashes a JSON value so that the order of keys does not matter, and `1.0` equals `1`.
    pub fn of_json(value: &Value) -> Self {
        Self::of_parts([canonical(value).to_string()])
    }

    /// Returns the digest as 64 hex digits.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Returns `N` bytes from the operating system's random number generator.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    // AWS-LC's generator is not used, because seeding it from CPU jitter would take most of Graft's start-up time.
    getrandom::fill(&mut bytes).expect("the system has a random number generator");
    bytes
}

/// Makes an unguessable token, which is `prefix` followed by 48 hex digits.
pub fn random_token(prefix: &str) -> String {
    format!("{prefix}{}", hex::encode(random_bytes::<24>()))
}

fn canonical(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(fields) => {
            let mut sorted: serde_json::Map<_, _> = fields.iter().map(|(k, v)| (k.clone(), canonical(v))).collect();
            sorted.sort_keys();
            Value::Object(sorted)
        }
        Value::Number(number) => match number.as_f64() {
            Some(float) if number.is_f64() && float.fract() == 0.0 && float.abs() < EXACT_INTEGERS => {
                Value::from(float as i64)
            }
            _ => value.clone(),
        },
        _ => value.clone(),
    }
}

const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn json_is_compared_as_values() {
        let digest = |text: &str| Digest::of_json(&serde_json::from_str(text).unwrap());
        assert_eq!(digest(r#"{"a":[{"x":1,"y":2}],"b":1.0}"#), digest(r#"{ "b":1, "a":[{"y":2,"x":1}] }"#));
        assert_ne!(digest("[1,2]"), digest("[2,1]"));
        assert_ne!(digest("9007199254740993"), digest("9007199254740992"));
        assert_ne!(Digest::of_json(&json!("1")), Digest::of_json(&json!(1)));
    }

    #[test]
    fn parts_do_not_run_together() {
        assert_ne!(Digest::of_parts(["ab", "c"]), Digest::of_parts(["a", "bc"]));
    }
}
