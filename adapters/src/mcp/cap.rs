//! How long a result may be, counted as the agent's harness counts it.

use graft_domain::{Agent, Harness};

#[derive(Clone, Copy, Debug)]
pub(super) struct Cap {
    /// The text of a result, with its note, may cost this much.
    pub(super) chars: usize,
    measure: Measure,
}

/// How a client measures a result's text.
#[derive(Clone, Copy, Debug)]
pub(super) enum Measure {
    Characters,
    Bytes,
    /// It is put into a JSON string first.
    Escaped,
    /// The characters of Chinese, Japanese and Korean are also weighed by the tokens that they take.
    EscapedAndWeighed,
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
        let (measure, chars) = match harness {
            Harness::Hermes => (Measure::Escaped, harness.default_result_cap()),
            Harness::OpenClaw => (Measure::EscapedAndWeighed, harness.default_result_cap()),
            Harness::Other if is_named("codex") => (Measure::Bytes, CODEX_BYTES),
            Harness::Other => (Measure::Characters, harness.default_result_cap()),
        };
        Self::new(measure, agent.result_cap.unwrap_or(chars))
    }

    pub(super) const fn new(measure: Measure, chars: usize) -> Self {
        Self { chars, measure }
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

    fn weight(self, c: char) -> usize {
        match (self.measure, c) {
            (Measure::Characters, _) => 1,
            (Measure::Bytes, _) => c.len_utf8(),
            (_, '"' | '\\' | '\n' | '\r' | '\t') => 2,
            (_, ..' ') => 6,
            (Measure::Escaped, _) => 1,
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

/// With a model that it does not know, Codex cuts a result at 12,000 bytes.
const CODEX_BYTES: usize = 11_000;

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
            for measure in [Measure::Characters, Measure::Bytes, Measure::Escaped, Measure::EscapedAndWeighed] {
                let cap = Cap::new(measure, 1000);
                let quoted = json!(cap.head(&text, room)).to_string();
                prop_assert!(cap.cost(&quoted) <= room + cap.cost("\"\""));
            }
        }
    }
}
