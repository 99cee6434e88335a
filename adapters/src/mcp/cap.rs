//! How long a result may be, counted as the agent's harness counts it.

use graft_domain::{Agent, Harness};

#[derive(Clone, Copy, Debug)]
pub(super) struct Cap {
    /// The text of a result, with its note, may cost this much.
    pub(super) chars: usize,
    harness: Harness,
}

impl Cap {
    /// If the owner named no harness, the name that the client gives itself may tell.
    pub(super) fn of(agent: &Agent, client_name: &str) -> Self {
        let is_named = |word| client_name.to_ascii_lowercase().contains(word);
        let harness = match agent.harness {
            Harness::Other if is_named("openclaw") => Harness::OpenClaw,
            Harness::Other if is_named("hermes") => Harness::Hermes,
            harness => harness,
        };
        Self::new(harness, agent.result_cap.unwrap_or(harness.default_result_cap()))
    }

    pub(super) const fn new(harness: Harness, chars: usize) -> Self {
        Self { chars, harness }
    }

    /// What a text takes of the cap. The count stops soon after it has passed the cap.
    pub(super) fn cost(self, text: &str) -> usize {
        text.chars().take(self.chars + 1).map(|c| self.weight(c)).sum()
    }

    pub(super) fn fits(self, text: &str) -> bool {
        self.cost(text) <= self.chars
    }

    /// The longest start of `text` that costs at most `room` once it is written as a JSON string.
    pub(super) fn head(self, text: &str, room: usize) -> &str {
        let mut used = 0;
        let overflows = |c: char| {
            used += match c {
                '"' | '\\' => 2 * self.weight(c),
                '\n' | '\r' | '\t' => self.weight('\\') + 1,
                ..' ' => self.weight('\\') + 5,
                _ => self.weight(c),
            };
            used > room
        };
        &text[..text.find(overflows).unwrap_or(text.len())]
    }

    /// Hermes and OpenClaw put a result into a JSON string before they measure it. OpenClaw also weighs the characters
    /// of Chinese, Japanese and Korean by the tokens that they take.
    fn weight(self, c: char) -> usize {
        match (self.harness, c) {
            (Harness::Other, _) => 1,
            (_, '"' | '\\' | '\n' | '\r' | '\t') => 2,
            (_, ..' ') => 6,
            (Harness::Hermes, _) => 1,
            (_, '\u{b7}' | '\u{3000}'..='\u{319f}' | '\u{4e00}'..='\u{9fa5}') => 4,
            (_, '\u{ac00}'..='\u{d7af}' | '\u{ff01}'..='\u{ff60}') => 4,
            (_, '\u{2c7}'..='\u{323}' | '\u{1100}'..='\u{11ff}' | '\u{2e80}'..='\u{fdff}') => 12,
            (_, '\u{fe10}'..='\u{ffef}') => 8,
            (_, '\u{16fe0}'..='\u{1f2ff}' | '\u{20000}'..) => 16,
            _ => c.len_utf16(),
        }
    }
}

/// Whether an image block reaches the client's model as a picture. At its default settings OpenClaw writes every block
/// into one JSON text, where a picture's base64 would fill the cap and show nothing.
pub(super) fn takes_image_blocks(client_name: &str) -> bool {
    !client_name.to_ascii_lowercase().contains("openclaw")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_head_fits_its_room_as_a_json_string(text in "[a\"\\\\\n\u{1}\u{8}é語😀𠀀]{0,60}", room in 0..200usize) {
            for harness in [Harness::Hermes, Harness::OpenClaw, Harness::Other] {
                let cap = Cap::new(harness, 1000);
                let quoted = json!(cap.head(&text, room)).to_string();
                prop_assert!(cap.cost(&quoted) <= room + cap.cost("\"\""));
            }
        }
    }
}
