//! For each word, a list of the entries that have it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;

use super::entry::Entry;
use super::item::{Item, Term};
use super::weights;
use super::words::{Kind, words};

/// The words of some tools or operations. It holds no description and no schema.
#[derive(Default)]
pub struct Index {
    pub(super) items: Vec<Item>,
    pub(super) vendors: Vec<String>,
    /// The stems of the vendors' names.
    pub(super) vendor_stems: BTreeSet<String>,
    postings: BTreeMap<String, Vec<Posting>>,
    /// How many items have each word in their path.
    in_paths: HashMap<Term, u32>,
}

/// An item's position, and a bit for each `Place` where it has the word. They share a number to save memory.
#[derive(Clone, Copy)]
pub(super) struct Posting(u32);

impl Posting {
    pub fn item(self) -> usize {
        (self.0 >> PLACE_BITS) as usize
    }

    pub fn places(self) -> usize {
        (self.0 & ((1 << PLACE_BITS) - 1)) as usize
    }

    fn new(item: usize, places: usize) -> Self {
        Self((item << PLACE_BITS | places) as u32)
    }
}

impl Index {
    /// Adds an entry, at the next position.
    pub fn add(&mut self, vendor: &str, entry: &Entry) {
        let known = self.vendors.iter().rposition(|known| known == vendor);
        let vendor_at = known.unwrap_or_else(|| {
            self.vendor_stems.extend(words(vendor).into_iter().map(|word| word.stem));
            self.vendors.push(vendor.to_owned());
            self.vendors.len() - 1
        });
        let (item, places) = Item::of((vendor_at as u32, vendor), entry);
        let at = self.items.len();
        item.path.iter().for_each(|word| *self.in_paths.entry(*word).or_default() += 1);
        self.items.push(item);
        for (place, words) in places {
            let bit = 1 << place as usize;
            for word in words.into_iter().filter(|word| word.kind == Kind::Content) {
                let postings = self.postings.entry(word.stem).or_default();
                match postings.last_mut() {
                    Some(last) if last.item() == at => *last = Posting::new(at, last.places() | bit),
                    _ => postings.push(Posting::new(at, bit)),
                }
            }
        }
    }

    /// Keeps the entries whose positions are marked. They keep their order.
    pub(super) fn retain(&mut self, is_kept: &[bool]) {
        if !is_kept.contains(&false) {
            return;
        }
        let mut kept = 0..;
        let moved: Vec<Option<usize>> = is_kept.iter().map(|is| if *is { kept.next() } else { None }).collect();
        let mut marks = is_kept.iter();
        for item in self.items.extract_if(.., |_| marks.next() != Some(&true)) {
            item.path.iter().for_each(|word| *self.in_paths.entry(*word).or_insert(1) -= 1);
        }
        self.postings.retain(|_, postings| {
            postings.retain_mut(|old| moved[old.item()].map(|at| *old = Posting::new(at, old.places())).is_some());
            !postings.is_empty()
        });
    }

    /// How usual the word is in the paths, from 0 to 1. One that many have says little about any of them.
    pub(super) fn usualness(&self, word: Term) -> f32 {
        let count = self.in_paths.get(&word).copied().unwrap_or(0) as f32;
        count / (count + self.items.len() as f32 * weights::USUAL_SHARE)
    }

    pub(super) fn postings(&self, stem: &str) -> &[Posting] {
        self.postings.get(stem).map_or(&[], Vec::as_slice)
    }

    /// The longer stems that start with this one, or that hold it anywhere if its script has no spaces.
    pub(super) fn longer_stems<'a>(&'a self, stem: &'a str) -> impl Iterator<Item = &'a str> {
        let start = if stem.is_ascii() { Bound::Excluded(stem) } else { Bound::Unbounded };
        let later = self.postings.range::<str, _>((start, Bound::Unbounded)).map(|(word, _)| word.as_str());
        let near = later.take_while(move |word| stem.len() >= 3 && (!stem.is_ascii() || word.starts_with(stem)));
        near.filter(move |word| word.len() > stem.len() && word.contains(stem))
    }
}

pub(super) const PLACE_BITS: usize = 7;
