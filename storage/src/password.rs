//! Passwords, hashed with Argon2id off the runtime's threads.

use argon2::password_hash::{PasswordHash as Phc, PasswordHasher as _, PasswordVerifier as _, SaltString};
use argon2::{Algorithm, Argon2, Params, Version};
use secrecy::{ExposeSecret, SecretString};

use crate::{StoreError, random_bytes};

/// A password's hash, as a PHC string.
#[derive(Clone, PartialEq, Eq)]
pub struct PasswordHash(pub(crate) String);

impl PasswordHash {
    /// Hashes a password under a new salt.
    pub async fn of(password: &SecretString) -> Result<Self, StoreError> {
        let password = password.clone();
        let hashed = tokio::task::spawn_blocking(move || {
            let salt = SaltString::encode_b64(&random_bytes::<16>())?;
            let argon2 = Argon2::new(Algorithm::Argon2id, Version::V0x13, Params::new(MEMORY_KIB, 1, 1, None)?);
            argon2.hash_password(password.expose_secret().as_bytes(), &salt).map(|hash| Self(hash.to_string()))
        });
        hashed.await.map_err(|_| StoreError::Closed)?.map_err(|_| StoreError::Password)
    }

    /// Whether this is the hash of `password`.
    pub async fn matches(&self, password: &SecretString) -> Result<bool, StoreError> {
        let hash = self.0.clone();
        let password = password.clone();
        let checked = tokio::task::spawn_blocking(move || {
            Phc::new(&hash)
                .and_then(|hash| Argon2::default().verify_password(password.expose_secret().as_bytes(), &hash))
        });
        Ok(checked.await.map_err(|_| StoreError::Closed)?.is_ok())
    }

    /// The PHC string.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// This is the memory that OWASP recommends for a single pass. It is over 32 MiB, so glibc returns the block to the
/// system when it is freed.
const MEMORY_KIB: u32 = 46 * 1024;
