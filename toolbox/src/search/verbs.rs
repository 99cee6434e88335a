//! What English verbs ask of an API.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::words::stem;

/// What an operation does to its resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Read,
    Create,
    Update,
    Delete,
    /// It does something that has a name of its own, such as merging.
    Other,
}

/// Verbs that ask for the same kinds of operation.
pub(super) struct Verb {
    words: &'static str,
    /// How well each [`Action`] serves them, from 0 to 1.
    fit: [f32; 5],
    /// They name only an action, as "get" does, so an operation need not have the word.
    pub is_plain: bool,
}

impl Verb {
    pub fn of(word_stem: &str) -> Option<&'static Self> {
        static BY_STEM: LazyLock<HashMap<String, &Verb>> =
            LazyLock::new(|| VERBS.iter().flat_map(|verb| verb.stems().map(move |stem| (stem, verb))).collect());
        BY_STEM.get(word_stem).copied()
    }

    /// The verb that a goal starts with. One that is not listed undoes something if it starts with "un".
    pub fn or_guessed(word_stem: &str) -> &'static Self {
        Self::of(word_stem).unwrap_or(if word_stem.starts_with("un") { UNDO } else { &UNKNOWN })
    }

    pub fn stems(&self) -> impl Iterator<Item = String> + use<> {
        self.words.split_whitespace().map(stem)
    }

    pub fn fit(&self, action: Action) -> f32 {
        self.fit[action as usize]
    }

    /// The action of an operation that is named by this verb.
    pub fn action(&self) -> Action {
        let plain = [Action::Read, Action::Create, Action::Update, Action::Delete];
        let named = plain.into_iter().find(|action| self.fit(*action) == 1.0);
        named.filter(|action| self.is_plain || *action == Action::Read).unwrap_or(Action::Other)
    }

    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

const fn plain(fit: [f32; 5], words: &'static str) -> Verb {
    Verb { words, fit, is_plain: true }
}

const fn named(fit: [f32; 5], words: &'static str) -> Verb {
    Verb { words, fit, is_plain: false }
}

const READS: [f32; 5] = [1.0, 0.0, 0.0, 0.0, 0.1];
pub(super) static GET: &Verb = &VERBS[0];
pub(super) static LIST: &Verb = &VERBS[1];
pub(super) static SEARCH: &Verb = &VERBS[2];
pub(super) static CREATE: &Verb = &VERBS[3];
static UNDO: &Verb = &VERBS[11];
/// This stands for any verb that is not listed.
static UNKNOWN: Verb = named([0.15, 0.8, 0.8, 0.3, 0.9], "");

static VERBS: [Verb; 14] = [
    plain(READS, "get fetch read retrieve show view see display return describe inspect look lookup obtain tell check"),
    plain(READS, "list enumerate browse"),
    named(READS, "search find query filter locate"),
    plain([0.0, 1.0, 0.2, 0.0, 0.3], "create make insert"),
    plain([0.0, 1.0, 0.55, 0.0, 0.5], "add append"),
    plain([0.0, 0.2, 1.0, 0.0, 0.35], "update edit modify change patch alter adjust amend correct fix replace"),
    plain([0.0, 0.0, 0.2, 1.0, 0.3], "delete remove erase destroy drop discard purge wipe"),
    named([1.0, 0.1, 0.0, 0.0, 0.5], "download export count preview"),
    named([0.0, 0.5, 1.0, 0.0, 0.7], "set put"),
    named(
        [0.0, 1.0, 0.4, 0.0, 0.8],
        "send post write open start begin upload import invite schedule book register record log submit generate \
         compose draft attach save store share publish comment reply react raise file issue charge pay bill order \
         provision launch trigger place leave give grant subscribe declare refund backup buy purchase plan report \
         track build ask draw request produce",
    ),
    named(
        [0.0, 0.25, 1.0, 0.15, 0.8],
        "rename mark close reopen complete finish resolve acknowledge assign reassign move reschedule postpone enable \
         disable activate deactivate turn switch toggle increase decrease extend reorder rearrange upgrade downgrade \
         archive unarchive approve reject accept decline pause resume suspend configure reset resize hide mute",
    ),
    named(
        [0.0, 0.1, 0.5, 1.0, 0.8],
        "cancel revoke clear empty stop end terminate void trash kick unassign unfollow unsubscribe unpin unstar unwatch \
         unlink unblock unban unshare uninstall unlock unmute unlike untag detach disconnect withdraw dismiss undo",
    ),
    named(
        [0.0, 0.8, 0.8, 0.0, 1.0],
        "merge copy duplicate clone fork star watch follow pin lock block ban snooze link tag label like join \
         transfer restore run execute play skip sync refresh restart reboot retry convert transcribe translate \
         shutdown login logout resend queue rate vote scan forward notify remind",
    ),
    named([0.7, 0.5, 0.2, 0.0, 1.0], "verify validate test calculate estimate"),
];
