//! Finds tools by words, through a list of the tools that have each word.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;

use graft_domain::{ToolId, Version};

use super::query::{Query, rarity};
use super::tools::{synonyms, words};

/// The words of a toolbox. It holds no description and no schema.
#[derive(Default)]
pub struct ToolIndex {
    entries: Vec<Entry>,
    /// For each word, the entries that have it, each with the bits of the [`WEIGHTS`] where it does.
    postings: BTreeMap<String, Vec<(u32, u8)>>,
}

struct Entry {
    id: ToolId,
    version: u32,
    vendor: String,
    name: String,
    name_words: usize,
}

impl ToolIndex {
    /// Adds a tool that the index does not have.
    pub fn add(&mut self, id: ToolId, vendor: &str, name: &str, version: &Version) {
        let fields = version.input_schema["properties"].as_object().into_iter().flatten();
        let fields = fields.flat_map(|(name, _)| words(name)).collect();
        let places = [words(name), words(vendor), words(&version.description), fields];
        let entry = self.entries.len() as u32;
        self.entries.push(Entry {
            id,
            version: version.number,
            vendor: vendor.to_owned(),
            name: name.to_owned(),
            name_words: places[0].len(),
        });
        for (place, words) in places.into_iter().enumerate() {
            for word in words {
                let postings = self.postings.entry(word).or_default();
                match postings.last_mut() {
                    Some((last, places)) if *last == entry => *places |= 1 << place,
                    _ => postings.push((entry, 1 << place)),
                }
            }
        }
    }

    /// Drops the tools that are gone or have another current version, and returns those that must now be added.
    pub fn keep_only(&mut self, pointers: &HashMap<ToolId, i64>) -> Vec<ToolId> {
        let mut lacking = pointers.clone();
        let mut new_places = Vec::new();
        let mut kept = 0;
        self.entries.retain(|entry| {
            let is_current =
                pointers.get(&entry.id) == Some(&entry.version.into()) && lacking.remove(&entry.id).is_some();
            new_places.push(is_current.then_some(kept));
            kept += u32::from(is_current);
            is_current
        });
        if self.entries.len() < new_places.len() {
            self.postings.retain(|_, postings| {
                postings.retain_mut(|(entry, _)| new_places[*entry as usize].map(|place| *entry = place).is_some());
                !postings.is_empty()
            });
        }
        let mut lacking: Vec<ToolId> = lacking.into_keys().collect();
        // Ids grow with time, so in this order the database reads each of its pages once.
        lacking.sort_unstable();
        lacking
    }

    /// The best `limit` of the tools that share a word with `query`, and the number of all that do. A query without
    /// words matches every tool.
    pub fn search(&self, query: &str, is_wanted_vendor: impl Fn(&str) -> bool, limit: usize) -> (Vec<ToolId>, usize) {
        let query = Query::new(words(query));
        let is_wanted: Vec<bool> = self.entries.iter().map(|entry| is_wanted_vendor(&entry.vendor)).collect();
        let candidates = is_wanted.iter().filter(|is| **is).count();
        let mut scores = vec![0.0; self.entries.len()];
        for term in query.terms() {
            let mut strengths = self.strengths(term);
            strengths.retain(|(entry, _)| is_wanted[*entry]);
            let rarity = rarity(strengths.iter().filter(|(_, strength)| *strength >= 1.0).count(), candidates);
            strengths.into_iter().for_each(|(entry, strength)| scores[entry] += strength * rarity);
        }
        let lists_all = query.terms().is_empty();
        let scored = scores.into_iter().zip(&self.entries).zip(is_wanted);
        let mut hits: Vec<(f64, &Entry)> = scored
            .filter(|((score, _), is_wanted)| *is_wanted && (lists_all || *score > 0.0))
            .map(|(hit, _)| hit)
            .collect();
        let total = hits.len();
        let order = |(a_score, a): &(f64, &Entry), (b_score, b): &(f64, &Entry)| {
            let by_focus = (!lists_all).then(|| a.name_words.cmp(&b.name_words));
            let by_name = || (&a.vendor, &a.name).cmp(&(&b.vendor, &b.name));
            b_score.total_cmp(a_score).then(by_focus.unwrap_or(std::cmp::Ordering::Equal)).then_with(by_name)
        };
        if total > limit {
            hits.select_nth_unstable_by(limit, order);
            hits.truncate(limit);
        }
        hits.sort_by(order);
        (hits.into_iter().map(|(_, entry)| entry.id).collect(), total)
    }

    /// How strongly each entry that matches the term at all does so.
    fn strengths(&self, term: &str) -> Vec<(usize, f64)> {
        let mut similarities: HashMap<u32, [f64; 4]> = HashMap::new();
        for (postings, similarity) in self.similar_words(term) {
            for (entry, places) in postings {
                for (place, best) in similarities.entry(*entry).or_default().iter_mut().enumerate() {
                    if places & (1 << place) != 0 {
                        *best = best.max(similarity);
                    }
                }
            }
        }
        let strength =
            |places: [f64; 4]| places.iter().zip(WEIGHTS).map(|(similarity, weight)| similarity * weight).sum();
        similarities.into_iter().map(|(entry, places)| (entry as usize, strength(places))).collect()
    }

    fn similar_words(&self, term: &str) -> Vec<(&Vec<(u32, u8)>, f64)> {
        let mut similar = Vec::from_iter(self.postings.get(term).map(|postings| (postings, 1.0)));
        similar.extend(synonyms(term).filter_map(|verb| self.postings.get(&verb)).map(|postings| (postings, 0.6)));
        // A term also matches the start of a word, or any part of one in a script without spaces.
        if term.len() >= 3 && term.is_ascii() {
            let later = self.postings.range::<str, _>((Bound::Excluded(term), Bound::Unbounded));
            similar.extend(later.take_while(|(word, _)| word.starts_with(term)).map(|(_, postings)| (postings, 0.5)));
        } else if term.len() >= 3 {
            let longer = self.postings.iter().filter(|(word, _)| word.contains(term));
            similar.extend(longer.map(|(_, postings)| (postings, 0.5)));
        }
        similar
    }
}

/// What a word counts in a tool's name, its vendor, its description and its input's fields.
const WEIGHTS: [f64; 4] = [4.0, 3.0, 1.5, 0.5];

#[cfg(test)]
mod tests {
    use graft_domain::Tool;

    use super::super::tools::tests::toolbox;
    use super::*;

    fn index(tools: &[Tool]) -> ToolIndex {
        let mut index = ToolIndex::default();
        tools.iter().for_each(|tool| index.add(tool.id, &tool.vendor, &tool.name, &tool.current));
        index
    }

    #[test]
    fn the_best_match_comes_first_however_the_query_is_put() {
        let tools = toolbox();
        let index = index(&tools);
        let search = |query| index.search(query, |_| true, 1);
        let queries = [
            ("list issues", "list-issues"),
            ("issue list", "list-issues"),
            ("createIssue", "create-issue"),
            ("github__create_issue", "create-issue"),
            ("Add a new issue on GitHub", "create-issue"),
            ("comment", "list-issue-comments"),
            ("removing repositories", "delete_repo"),
            ("EMAILS", "send-message"),
            ("送信", "send-message"),
        ];
        for (query, best) in queries {
            assert_eq!(tools.iter().find(|tool| [tool.id] == *search(query).0).unwrap().name, best, "{query}");
        }
        assert_eq!(["email", "the weather in Oslo", " "].map(|query| search(query).1), [1, 0, tools.len()]);
        assert_eq!(index.search("", |vendor| vendor == "gmail", 9), (vec![tools[4].id], 1));
    }

    #[test]
    fn only_changed_tools_are_read_again() {
        let tools = toolbox();
        let mut index = index(&tools);
        let mut pointers: HashMap<_, _> = tools[1..].iter().map(|tool| (tool.id, 1)).collect();
        pointers.insert(tools[2].id, 2);
        assert_eq!(index.keep_only(&pointers), [tools[2].id]);
        assert_eq!(index.search("issues", |_| true, 9).0, [tools[1].id]);
        assert_eq!(index.search("email", |_| true, 9).0, [tools[4].id]);
    }
}
