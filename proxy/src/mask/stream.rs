//! Masks a body that is never whole in memory, with the same outcome as if it were.

use bytes::Bytes;
use encoding_rs::{Decoder, Encoding, UTF_8};
use futures_util::TryStreamExt as _;
use futures_util::stream::BoxStream;
use graft_domain::{Failure, Reason};

use super::needle::LABEL_WINDOW;
use super::spelling::LONGEST_CHARACTER;
use super::{Mask, declared_charset};

pub type ByteStream = BoxStream<'static, Result<Bytes, Failure>>;

/// The chunks of a body, with the secrets masked.
pub struct MaskedStream {
    chunks: ByteStream,
    /// This is absent after the last chunk.
    window: Option<Window>,
    is_changed: bool,
}

/// The bytes that have come and not yet been passed on, after a few that have.
struct Window {
    mask: Mask,
    bytes: Vec<u8>,
    passed: usize,
    /// A secret can start this far from the end and still be incomplete.
    held_back: usize,
    charset: Option<&'static Encoding>,
    /// For a charset other than UTF-8, its decoder and the end of the text so far.
    decoded: Option<(Decoder, String)>,
}

impl MaskedStream {
    pub fn new(chunks: ByteStream, mask: &Mask, content_type: &str) -> Self {
        let longest = mask.0.needles.iter().map(|needle| needle.text.len()).max().unwrap_or_default();
        let window = Window {
            mask: mask.clone(),
            bytes: Vec::new(),
            passed: 0,
            held_back: (longest + 1) * LONGEST_CHARACTER,
            charset: declared_charset(content_type),
            decoded: None,
        };
        Self { chunks, window: Some(window), is_changed: false }
    }

    pub async fn next_chunk(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        let Some(mut window) = self.window.take() else { return Ok(None) };
        let mut is_last = false;
        while !is_last && window.bytes.len() < window.passed + BATCH_BYTES + window.held_back {
            match self.chunks.try_next().await? {
                Some(chunk) => window.bytes.extend_from_slice(&chunk),
                None => is_last = true,
            }
        }
        let masking = tokio::task::spawn_blocking(move || (window.advance(is_last), window));
        let (advanced, window) = masking.await.map_err(Failure::internal)?;
        let (masked, is_changed) = advanced?;
        self.is_changed |= is_changed;
        self.window = (!is_last).then_some(window);
        Ok(Some(masked))
    }

    /// Whether a secret has been masked so far.
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }
}

impl Window {
    /// Gives the bytes that no later ones can change, and whether they held a secret.
    fn advance(&mut self, is_last: bool) -> Result<(Vec<u8>, bool), Failure> {
        if self.passed == 0 {
            let charset = Encoding::for_bom(&self.bytes).map(|(charset, _)| charset).or(self.charset);
            self.decoded = charset.filter(|charset| *charset != UTF_8).map(|it| (it.new_decoder(), String::new()));
        }
        let range = self.passed..if is_last { self.bytes.len() } else { self.bytes.len() - self.held_back };
        let replaced = self.mask.replace_within(&self.bytes, range.clone());
        let is_changed = replaced.is_some();
        let (masked, end) = replaced.unwrap_or_else(|| (self.bytes[range.clone()].to_vec(), range.end));
        self.passed = end.min(LABEL_WINDOW);
        self.bytes.drain(..end - self.passed);
        self.check_decoded(&masked, is_last)?;
        Ok((masked, is_changed))
    }

    /// Refuses a secret that shows only in the body's charset. To mask it would take recoding the whole file.
    fn check_decoded(&mut self, masked: &[u8], is_last: bool) -> Result<(), Failure> {
        let Some((decoder, text)) = &mut self.decoded else { return Ok(()) };
        text.reserve(decoder.max_utf8_buffer_length(masked.len()).unwrap_or_default());
        let _ = decoder.decode_to_string(masked, text, is_last);
        if self.mask.replace(text.as_bytes()).is_some() {
            let message = format!(
                "The file holds the connection's credential in {}, in which Graft cannot mask a file. No part of it was kept.",
                decoder.encoding().name()
            );
            return Err(Failure::new(Reason::VendorError, message));
        }
        text.drain(..text.floor_char_boundary(text.len().saturating_sub(self.held_back)));
        Ok(())
    }
}

const BATCH_BYTES: usize = 128 << 10;
