//! A file on disk is a row of chunks, each sealed under the file's own key with its number as the nonce. The sealed
//! row has the size, so a chunk that is changed, moved or missing fails the read.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use crate::StoreError;

pub(super) struct Cipher(LessSafeKey);

impl Cipher {
    pub(super) fn new(key: &[u8; 32]) -> Self {
        Self(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).expect("an AES-256 key has 32 bytes")))
    }

    pub(super) fn seal(&self, number: u64, chunk: &mut Vec<u8>) -> Result<(), StoreError> {
        self.0.seal_in_place_append_tag(nonce(number), Aad::empty(), chunk).map_err(|_| StoreError::Seal)
    }

    pub(super) fn open(&self, number: u64, chunk: &mut Vec<u8>) -> Result<(), StoreError> {
        let length = self.0.open_in_place(nonce(number), Aad::empty(), chunk).map_err(|_| StoreError::Seal)?.len();
        chunk.truncate(length);
        Ok(())
    }
}

fn nonce(number: u64) -> Nonce {
    let mut nonce = [0; NONCE_LEN];
    nonce[..8].copy_from_slice(&number.to_le_bytes());
    Nonce::assume_unique_for_key(nonce)
}

/// Both sizes are part of the stored format.
pub(super) const CHUNK_BYTES: u64 = 128 << 10;
pub(super) const TAG_BYTES: u64 = 16;
