//! The one search, over any number of indexes.
//!
//! Each item that shares a word with a goal gets a rough score, from those words and its action. The best few hundred
//! are then compared with the goal word by word.

use std::collections::HashSet;

use super::goal::{Goal, GoalWord, Role, goals};
use super::index::{Index, PLACE_BITS};
use super::item::{Item, key};
use super::score::Scorer;
use super::verbs::Verb;
use super::vocabulary::{derivations, synonyms};
use super::weights;

/// What a search found.
pub struct Ranked<'a> {
    /// The best comes first. No two have the same vendor and name.
    pub hits: Vec<Hit<'a>>,
    /// How many match in all.
    pub total: usize,
    /// How many goals the query has. The best hit of each comes before all others.
    pub goals: usize,
}

pub struct Hit<'a> {
    pub vendor: &'a str,
    pub name: &'a str,
    /// Its position in its own index.
    pub position: usize,
}

/// The best `limit` of the entries that share a word with `query`. A query without words matches all, by name.
pub fn search<'a>(
    indexes: &[&'a Index],
    query: &str,
    is_wanted_vendor: impl Fn(&str) -> bool,
    limit: usize,
) -> Ranked<'a> {
    let pool = Pool::new(indexes, &is_wanted_vendor);
    let goals = goals(query, &|stem| indexes.iter().any(|index| index.vendor_stems.contains(stem)));
    let mut matches = vec![goals.is_empty(); pool.items.len()];
    let mut lists: Vec<Vec<usize>> = goals.iter().map(|goal| pool.rank(goal, limit, &mut matches)).collect();
    if goals.is_empty() {
        let by_name = |a: &usize, b: &usize| pool.names(*a).cmp(&pool.names(*b));
        lists.push(best(pool.wanted().collect(), limit.saturating_mul(2), by_name));
    }
    lists.insert(0, pool.named(query).inspect(|at| matches[*at] = true).collect());
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    let in_turns = (0..longest).flat_map(|rank| lists.iter().filter_map(move |list| list.get(rank).copied()));
    let mut seen = HashSet::new();
    let hits = in_turns.filter(|at| seen.insert(pool.items[*at].item.key)).take(limit).map(|at| {
        let (vendor, name) = pool.names(at);
        Hit { vendor, name, position: at - pool.starts[pool.items[at].index as usize] }
    });
    Ranked { hits: hits.collect(), total: pool.count_distinct(&matches), goals: goals.len().max(1) }
}

/// The items of all the indexes, in one row.
struct Pool<'a, 'b> {
    indexes: &'b [&'a Index],
    /// Where each index's items start.
    starts: Vec<usize>,
    items: Vec<Candidate<'a>>,
}

struct Candidate<'a> {
    item: &'a Item,
    index: u32,
    is_wanted: bool,
}

impl<'a, 'b> Pool<'a, 'b> {
    fn new(indexes: &'b [&'a Index], is_wanted_vendor: &dyn Fn(&str) -> bool) -> Self {
        let mut starts = Vec::new();
        let mut items = Vec::with_capacity(indexes.iter().map(|index| index.items.len()).sum());
        for (index, own) in (0..).zip(indexes) {
            starts.push(items.len());
            let wanted: Vec<bool> = own.vendors.iter().map(|vendor| is_wanted_vendor(vendor)).collect();
            items.extend(own.items.iter().map(|item| Candidate {
                item,
                index,
                is_wanted: wanted[item.vendor as usize],
            }));
        }
        Self { indexes, starts, items }
    }

    fn wanted(&self) -> impl Iterator<Item = usize> {
        (0..self.items.len()).filter(|at| self.items[*at].is_wanted)
    }

    /// How many tools the marked items stand for. Only a vendor that is in several indexes can have a name twice.
    fn count_distinct(&self, is_marked: &[bool]) -> usize {
        let mut seen = HashSet::new();
        let all_vendors = self.indexes.iter().flat_map(|index| &index.vendors);
        let shared: HashSet<&String> = all_vendors.filter(|vendor| !seen.insert(*vendor)).collect();
        let is_shared = |index: &&Index| index.vendors.iter().map(|vendor| shared.contains(vendor)).collect();
        let is_shared: Vec<Vec<bool>> = self.indexes.iter().map(is_shared).collect();
        let mut keys = Vec::new();
        let mut others = 0;
        for (Candidate { item, index, is_wanted }, is_marked) in self.items.iter().zip(is_marked) {
            match is_shared[*index as usize][item.vendor as usize] {
                _ if !(*is_wanted && *is_marked) => {}
                true => keys.push(item.key),
                false => others += 1,
            }
        }
        keys.sort_unstable();
        keys.dedup();
        keys.len() + others
    }

    /// An item's vendor and name.
    fn names(&self, at: usize) -> (&'a str, &'a str) {
        let Candidate { item, index, .. } = self.items[at];
        (&self.indexes[index as usize].vendors[item.vendor as usize], &item.name)
    }

    /// The items whose whole wire name is the query.
    fn named(&self, query: &str) -> impl Iterator<Item = usize> {
        let wanted = key(query);
        self.wanted().filter(move |at| self.items[*at].item.key == wanted)
    }

    /// The best items for one goal. It marks all that match.
    fn rank(&self, goal: &Goal, limit: usize, matches: &mut [bool]) -> Vec<usize> {
        let alike: Vec<_> = (0..goal.words.len()).map(|at| self.alike(goal, at)).collect();
        let scorer = Scorer::new(goal, &alike);
        let order = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        let count = limit.max(FINALISTS);
        let mut finalists = Vec::new();
        // The list is cut whenever it has doubled, so that most items of a large pool are dropped by one comparison.
        let mut least = f32::MIN;
        for (at, words) in self.word_scores(goal, &alike).into_iter().enumerate().filter(|(_, words)| *words > 0.0) {
            matches[at] = true;
            let score = words + scorer.rough(self.items[at].item);
            if score > least {
                finalists.push((score, at));
            }
            if finalists.len() / 2 >= count {
                finalists = best(finalists, count, order);
                least = finalists[count - 1].0;
            }
        }
        let mut finalists = best(finalists, count, order);
        for (score, at) in &mut finalists {
            let Candidate { item, index, .. } = self.items[*at];
            *score += scorer.fine(item, self.indexes[index as usize]);
        }
        // Ties go by name, so that the order does not depend on how the indexes were built.
        finalists.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| self.names(a.1).cmp(&self.names(b.1))));
        finalists.into_iter().map(|(_, at)| at).collect()
    }

    /// The stems that may stand for a word of the goal, each with how like the word it is.
    fn alike(&self, goal: &Goal, at: usize) -> Vec<(String, f32)> {
        let GoalWord { stem, role } = &goal.words[at];
        let mut alike = vec![(stem.clone(), 1.0)];
        alike.extend(synonyms(stem).iter().map(|other| (other.clone(), weights::SYNONYM)));
        alike.extend(derivations(stem).into_iter().map(|other| (other, weights::DERIVED)));
        // What "unassign" undoes is an assignment, and what "resend" does again is to send.
        let root = stem.strip_prefix("un").or_else(|| stem.strip_prefix("re"));
        if let Some(root) = root.filter(|root| *role == Role::Verb && Verb::of(root).is_some()) {
            alike.extend(derivations(root).into_iter().chain([root.to_owned()]).map(|other| (other, weights::ROOT)));
        }
        if *role == Role::Verb && goal.verb.is_plain {
            alike.extend(goal.verb.stems().map(|other| (other, weights::SYNONYM)));
        }
        // Two words may be written as one, as "work log" and "log work" are in `worklog`.
        let neighbours = [at.checked_sub(1), Some(at + 1)].into_iter().filter_map(|at| goal.words.get(at?));
        for GoalWord { stem: other, .. } in neighbours {
            for joined in [
                format!("{stem}{other}"),
                format!("{other}{stem}"),
                format!("{stem}e{other}"),
                format!("{other}e{stem}"),
            ] {
                alike.extend(synonyms(&joined).iter().map(|other| (other.clone(), weights::PHRASE)));
                alike.push((joined, 1.0));
            }
        }
        let longer: HashSet<&str> =
            self.indexes.iter().flat_map(|index| index.longer_stems(stem).take(MOST_LONGER)).collect();
        let mut longer = Vec::from_iter(longer);
        longer.sort_unstable_by_key(|other| (other.len(), *other));
        alike.extend(longer.into_iter().take(MOST_LONGER).map(|other| (other.to_owned(), weights::LONGER)));
        alike
    }

    /// For each item, the weighted share of the goal's words that it has. A word counts for more when few have it.
    fn word_scores(&self, goal: &Goal, alike: &[Vec<(String, f32)>]) -> Vec<f32> {
        let by_places: [f32; 1 << PLACE_BITS] = std::array::from_fn(strength);
        let candidates = self.wanted().count() as f32;
        let mut scores = vec![0.0; self.items.len()];
        let mut strengths = vec![0.0_f32; self.items.len()];
        let mut whole = 0.0;
        for (word, stems) in goal.words.iter().zip(alike) {
            let mut found = Vec::new();
            for (index, start) in self.indexes.iter().zip(&self.starts) {
                for (stem, likeness) in stems {
                    for posting in index.postings(stem) {
                        let at = start + posting.item();
                        if strengths[at] == 0.0 && self.items[at].is_wanted {
                            found.push(at);
                        }
                        strengths[at] = strengths[at].max(likeness * by_places[posting.places()]);
                    }
                }
            }
            let frequency: f32 = found.iter().map(|at| strengths[*at].min(1.0)).sum();
            let rarity = (1.0 + candidates / (frequency + candidates * weights::RARITY_FLOOR + 1.0)).ln();
            let weight = rarity * role_weight(word.role);
            whole += if found.is_empty() { 0.0 } else { weight };
            for at in found {
                scores[at] += weight * std::mem::take(&mut strengths[at]);
            }
        }
        let scale = weights::WORDS / whole.max(f32::EPSILON).powf(weights::LENGTH);
        scores.iter_mut().for_each(|score| *score *= scale);
        scores
    }
}

/// What a word counts when it is in these places: its best place in full, and a part of each other.
fn strength(places: usize) -> f32 {
    let all = [
        weights::TITLE,
        weights::NAME,
        weights::PATH,
        weights::TAGS,
        weights::DESCRIPTION,
        weights::FIELDS,
        weights::VENDOR,
    ];
    let own = all.into_iter().enumerate().filter(|(place, _)| places & (1 << place) != 0).map(|(_, weight)| weight);
    let best = own.clone().fold(0.0, f32::max);
    best + (own.sum::<f32>() - best) * weights::FURTHER_PLACES
}

fn role_weight(role: Role) -> f32 {
    match role {
        Role::Verb => weights::VERB,
        Role::Head => 1.0,
        Role::Modifier => weights::MODIFIER,
        Role::Context => weights::CONTEXT,
        Role::Qualifier => weights::QUALIFIER,
        Role::Implied => weights::IMPLIED,
    }
}

/// The first `count` in this order.
fn best<T>(mut all: Vec<T>, count: usize, order: impl Fn(&T, &T) -> std::cmp::Ordering) -> Vec<T> {
    if all.len() > count {
        all.select_nth_unstable_by(count, &order);
        all.truncate(count);
    }
    all.sort_unstable_by(order);
    all
}

const FINALISTS: usize = 500;
const MOST_LONGER: usize = 24;
