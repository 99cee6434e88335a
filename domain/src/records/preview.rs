use serde::{Deserialize, Serialize};

use super::file::FileFacts;
use super::sent_write::SentWrite;
use crate::digest::Digest;
use crate::effect::{Effect, EffectRule};

/// What a call would send, from a dry run. No model sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Preview {
    /// The card shows these writes, in order. If there are too many to show, deletes are kept before other writes.
    pub writes: Vec<PlannedWrite>,
    /// How many writes the dry run made in all.
    pub write_count: usize,
    /// This holds [`PlannedWrite::identity`] for each delete that the dry run made.
    pub deletes: Vec<Digest>,
    /// If the dry run reached its end, the real run may send at most `write_count` writes, and only these `deletes`.
    pub complete: bool,
    /// This says what went wrong in the dry run. A stopped write gets a made-up reply, and a module that throws on such
    /// a reply has not failed: its preview is only incomplete.
    pub failure: Option<String>,
    /// The writes that the call had sent when it was stopped to ask again.
    pub sent_before: Vec<SentWrite>,
    /// How many of those the dry run came to. They are not among `writes`.
    pub replayed: usize,
    /// The stored files that the call's input names.
    pub files: Vec<FileFacts>,
    /// The SHA-256 of each file in the dry run's writes. If it reached its end, the real run may send no other.
    pub sent_files: Vec<String>,
}

impl Preview {
    /// Makes the preview of a dry run that stopped these writes.
    pub fn new(all: Vec<PlannedWrite>, reached_end: bool, failure: Option<String>) -> Self {
        // A stopped write's made-up reply has none of the vendor's fields, so a URL built from it is not the real URL.
        let rests_on_stand_in = all.iter().skip(1).any(|write| write.url.contains("undefined"));
        let deletes: Vec<_> = all.iter().filter(|write| write.is_delete()).map(PlannedWrite::identity).collect();
        let write_count = all.len();
        let sent_files = all.iter().flat_map(|write| &write.files).map(|file| file.sha256.clone()).collect();
        let mut ranked: Vec<_> = all.into_iter().enumerate().collect();
        ranked.sort_by_key(|(_, write)| !write.is_delete());
        // The card shows every delete, because a yes lets the run send each of them.
        ranked.truncate(SHOWN_WRITES.max(deletes.len() + 1));
        ranked.sort_by_key(|(place, _)| *place);
        let writes = ranked.into_iter().map(|(_, write)| write).collect();
        let complete = reached_end && !rests_on_stand_in;
        Self { writes, write_count, deletes, sent_files, complete, failure, ..Self::default() }
    }

    /// The gravest effect among the dry run's requests.
    pub fn effect(&self) -> Effect {
        self.gravest_write().map_or(Effect::Read, PlannedWrite::effect)
    }

    /// Returns the write that a card names first, which is a delete if there is one.
    pub fn gravest_write(&self) -> Option<&PlannedWrite> {
        self.writes.iter().find(|write| write.is_delete()).or(self.writes.first())
    }
}

/// A write that a dry run stopped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlannedWrite {
    pub method: String,
    /// Where this is absent, the method tells.
    pub effect: Option<Effect>,
    /// The URL without the credential.
    pub url: String,
    pub content_type: Option<String>,
    /// This is the start of the body. It is absent when the body is empty or not text.
    pub body: Option<String>,
    /// The whole body's size.
    pub body_bytes: usize,
    /// The rule that would make this request a read, if a card may offer one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_rule: Option<EffectRule>,
    /// The files that the body holds, whole or in part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileFacts>,
}

impl PlannedWrite {
    pub fn effect(&self) -> Effect {
        self.effect.unwrap_or_else(|| Effect::of_method(&self.method))
    }

    /// Whether the write is destructive, by any method.
    pub fn is_delete(&self) -> bool {
        self.effect() == Effect::Destructive
    }

    /// Returns a digest that is equal for two writes if a card would show them alike.
    pub fn identity(&self) -> Digest {
        Digest::of_parts([
            &self.method,
            &self.url,
            self.body.as_deref().unwrap_or_default(),
            &self.body_bytes.to_string(),
        ])
    }
}

const SHOWN_WRITES: usize = 20;

#[cfg(test)]
mod tests {
    use super::*;

    fn write(method: &str, path: &str) -> PlannedWrite {
        let url = format!("https://acme.example/{path}");
        PlannedWrite { method: method.into(), url, ..PlannedWrite::default() }
    }

    #[test]
    fn a_cut_list_keeps_its_count_and_every_delete() {
        let posts = (0..150).map(|n| write("POST", &n.to_string()));
        let preview = Preview::new(posts.chain([write("DELETE", "account")]).collect(), true, None);
        assert_eq!((preview.write_count, preview.writes.len(), preview.complete), (151, 20, true));
        assert_eq!(preview.gravest_write(), Some(&write("DELETE", "account")));
        assert_eq!(preview.writes[0], write("POST", "0"));

        let sweep = Preview::new((0..30).map(|n| write("DELETE", &n.to_string())).collect(), true, None);
        assert_eq!((sweep.writes.len(), sweep.deletes.len()), (30, 30));
    }

    #[test]
    fn a_url_that_was_built_from_a_stand_in_reply_makes_it_incomplete() {
        assert!(!Preview::new(vec![write("POST", "drafts"), write("DELETE", "drafts/undefined")], true, None).complete);
    }
}
