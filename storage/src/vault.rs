//! Seals secrets and signs tokens.
//!
//! The store's own key is random, and is kept sealed under the operator's secret, in a [`SealedKey`].

use std::io::{ErrorKind, Write as _};
use std::os::unix::fs::{MetadataExt as _, OpenOptionsExt as _, fchown};
use std::path::{Path, PathBuf};

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::{constant_time, hmac};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use encoding_rs::UTF_8;
use secrecy::{ExposeSecret, SecretSlice, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{OpenError, StoreError, random_bytes, random_token};

/// Where the operator's secret comes from.
#[derive(Clone, Debug)]
pub enum Keyring {
    Secret(SecretString),
    /// A key file, which is made with mode 0600 when the store is new.
    File(PathBuf),
}

/// The store's keys.
pub struct Vault {
    root: hmac::Key,
    cipher: LessSafeKey,
}

impl Vault {
    pub(crate) fn from_key(key: &[u8]) -> Self {
        let root = hmac::Key::new(hmac::HMAC_SHA256, key);
        let cipher = UnboundKey::new(&AES_256_GCM_SIV, hmac::sign(&root, b"seal").as_ref())
            .expect("an HMAC-SHA-256 tag is as long as an AES-256 key");
        Self { root, cipher: LessSafeKey::new(cipher) }
    }

    fn from_secret(secret: &SecretString, salt: &str) -> Result<Self, OpenError> {
        let secret = secret.expose_secret().trim().as_bytes();
        let mut key = [0; 32];
        if secret.len() < MIN_UNSTRETCHED_BYTES {
            // The parameters are part of the stored format, so they do not follow the crate's defaults.
            argon2::Params::new(19 * 1024, 2, 1, None)
                .map(|params| argon2::Argon2::new(argon2::Algorithm::Argon2id, argon2::Version::V0x13, params))
                .and_then(|argon2| argon2.hash_password_into(secret, salt.as_bytes(), &mut key))
                .map_err(|_| OpenError::WrongKey)?;
        } else {
            key.copy_from_slice(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, salt.as_bytes()), secret).as_ref());
        }
        Ok(Self::from_key(&key))
    }

    /// Encrypts `clear` so that it opens only under the same `binding`, which names its row.
    ///
    /// A column that stores the result has to be in the list of [`crate::rotate_key`].
    pub fn seal(&self, binding: &str, clear: &[u8]) -> Result<String, StoreError> {
        let nonce = random_bytes::<NONCE_LEN>();
        let mut text = clear.to_vec();
        self.cipher
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(binding), &mut text)
            .map_err(|_| StoreError::Seal)?;
        Ok(STANDARD.encode([&nonce[..], &text].concat()))
    }

    /// Decrypts what [`Self::seal`] encrypted under the same `binding`.
    pub fn open(&self, binding: &str, sealed: &str) -> Result<SecretSlice<u8>, StoreError> {
        let mut bytes = STANDARD.decode(sealed).map_err(|_| StoreError::Seal)?;
        let (nonce, text) = bytes.split_first_chunk_mut::<NONCE_LEN>().ok_or(StoreError::Seal)?;
        let clear = self.cipher.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(binding), text);
        Ok(clear.map_err(|_| StoreError::Seal)?.to_vec().into())
    }

    /// Seals a value as JSON.
    pub(crate) fn seal_json(&self, binding: &str, value: &impl Serialize) -> Result<String, StoreError> {
        self.seal(binding, &serde_json::to_vec(value)?)
    }

    /// The reverse of [`Self::seal_json`]. A parser's message could quote the secret, so it is not passed on.
    pub(crate) fn open_json<T: DeserializeOwned>(&self, binding: &str, sealed: &str) -> Result<T, StoreError> {
        serde_json::from_slice(self.open(binding, sealed)?.expose_secret()).map_err(|_| StoreError::Seal)
    }

    /// A key for one purpose, the same on every node and after a restart.
    pub fn key_for(&self, purpose: &str) -> SecretSlice<u8> {
        hmac::sign(&self.root, format!("key for {purpose}").as_bytes()).as_ref().to_vec().into()
    }

    /// A signature of `message`, good for one purpose: 32 lower-case hex digits.
    pub fn sign(&self, purpose: &str, message: &str) -> String {
        let tag = hmac::sign(&self.root, format!("sign {} {purpose} {message}", purpose.len()).as_bytes());
        hex::encode(&tag.as_ref()[..16])
    }

    /// Whether `signature` is [`Self::sign`]'s, compared in constant time.
    pub fn verify(&self, purpose: &str, message: &str, signature: &str) -> bool {
        constant_time::verify_slices_are_equal(self.sign(purpose, message).as_bytes(), signature.as_bytes()).is_ok()
    }
}

/// The store's key, sealed under the operator's secret. It is the vault's one row.
#[derive(Clone, Serialize, Deserialize)]
pub struct SealedKey {
    pub(crate) salt: String,
    pub(crate) sealed: String,
}

impl SealedKey {
    /// Makes a new key, and returns it both sealed and as a vault.
    pub(crate) fn create(secret: &SecretString) -> Result<(Self, Vault), OpenError> {
        let key = random_bytes::<32>();
        let salt = random_token("");
        let sealed = Vault::from_secret(secret, &salt)?.seal("vault", &key)?;
        Ok((Self { salt, sealed }, Vault::from_key(&key)))
    }

    /// A short name for the key, which reveals nothing about the key itself.
    pub fn key_id(&self) -> String {
        self.salt.chars().filter(char::is_ascii_hexdigit).take(8).collect()
    }

    /// Opens the key with the operator's secret. If a rotation has committed and its key file is not in place yet, this
    /// puts it there.
    pub fn unlock(&self, keyring: &Keyring) -> Result<Vault, OpenError> {
        let opened = self.open(&keyring.secret(false)?);
        let (Err(_), Some(file)) = (&opened, keyring.file()) else { return opened };
        let next = next_key_file(file);
        let Ok(secret) = Keyring::File(next.clone()).secret(false) else { return opened };
        let vault = self.open(&secret)?;
        std::fs::rename(&next, file).and_then(|()| sync_folder_of(file)).map_err(OpenError::at(file))?;
        Ok(vault)
    }

    pub(crate) fn open(&self, secret: &SecretString) -> Result<Vault, OpenError> {
        let key = Vault::from_secret(secret, &self.salt)?.open("vault", &self.sealed);
        Ok(Vault::from_key(key.map_err(|_| OpenError::WrongKey)?.expose_secret()))
    }
}

impl Keyring {
    /// The key file, if the secret comes from one.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Secret(_) => None,
            Self::File(path) => Some(path),
        }
    }

    pub(crate) fn secret(&self, may_create: bool) -> Result<SecretString, OpenError> {
        let path = match self {
            Self::Secret(secret) => return Ok(secret.clone()),
            Self::File(path) => path,
        };
        match std::fs::read_to_string(path) {
            Ok(text) if !text.trim().is_empty() => Ok(UTF_8.decode_with_bom_removal(text.as_bytes()).0.as_ref().into()),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(OpenError::at(path)(error)),
            _ if may_create => {
                let secret = hex::encode(random_bytes::<32>()).into();
                write_key_file(path, &secret, None).map(|()| secret)
            }
            _ => Err(OpenError::KeyFileMissing(path.clone())),
        }
    }
}

/// Where a rotation's key waits until the rows sealed under it have committed.
pub(crate) fn next_key_file(file: &Path) -> PathBuf {
    file.with_added_extension("next")
}

/// Writes and syncs a key file, so that it is on disk before anything is sealed under it. It gets the same owner as the
/// file `owner_of`, so that the server can read a file that root wrote.
pub(crate) fn write_key_file(path: &Path, secret: &SecretString, owner_of: Option<&Path>) -> Result<(), OpenError> {
    let write = || {
        let mut file = std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
        if let Some(owner_of) = owner_of {
            fchown(&file, Some(owner_of.metadata()?.uid()), None).ok();
        }
        writeln!(file, "{}", secret.expose_secret().trim())?;
        file.sync_all()?;
        sync_folder_of(path)
    };
    write().map_err(OpenError::at(path))
}

fn sync_folder_of(file: &Path) -> std::io::Result<()> {
    file.parent().filter(|folder| folder.is_dir()).map_or(Ok(()), |folder| std::fs::File::open(folder)?.sync_all())
}

/// A shorter secret may be guessable, so it is stretched with Argon2. A longer one is not, which keeps the start quick.
const MIN_UNSTRETCHED_BYTES: usize = 32;
