use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;

/// The secrets that a test gave to one server, or got from it. Clones share them.
#[derive(Clone, Default)]
pub(super) struct Secrets(Arc<Mutex<Vec<String>>>);

impl Secrets {
    /// A short one is left out, since it could turn up by chance.
    pub(super) fn add(&self, secret: &str) {
        if secret.trim().len() >= 10 {
            self.0.lock().unwrap().push(secret.trim().to_owned());
        }
    }

    /// Adds those in the body of an API request or reply.
    pub(super) fn add_from(&self, body: &Value) {
        let named = ["token", "apiKey", "password", "newPassword", "clientSecret"];
        let values = named.iter().flat_map(|name| [&body[name], &body["secrets"][name]]);
        values.filter_map(Value::as_str).for_each(|secret| self.add(secret));
    }

    #[track_caller]
    pub(super) fn assert_absent(&self, place: &str, bytes: &[u8]) {
        let secrets = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let text = String::from_utf8_lossy(bytes);
        if let Some(secret) = secrets.iter().find(|secret| text.contains(*secret)) {
            panic!("the secret {secret:?} is in {place}");
        }
    }

    pub(super) fn assert_absent_under(&self, folder: &Path) {
        // A server's child may still be tidying up, so a file can vanish.
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() && entry.file_name() != "node_modules" => {
                    self.assert_absent_under(&entry.path());
                }
                Ok(kind) if kind.is_file() => {
                    let bytes = std::fs::read(entry.path()).unwrap_or_default();
                    self.assert_absent(&entry.path().to_string_lossy(), &bytes);
                }
                _ => {}
            }
        }
    }
}
