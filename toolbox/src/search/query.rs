//! Scores candidates by the terms of a query. The caller says how strongly each candidate matches each term.

/// The distinct terms of a query, in their order.
pub(crate) struct Query(Vec<String>);

impl Query {
    pub fn new(terms: Vec<String>) -> Self {
        let mut distinct = Vec::new();
        for term in terms {
            if distinct.len() < MAX_TERMS && !distinct.contains(&term) {
                distinct.push(term);
            }
        }
        Self(distinct)
    }

    /// How strongly one candidate matches each term: 0 for not at all, and 1 or more for a clear match.
    pub fn strengths(&self, strength: impl Fn(&String) -> f64) -> Vec<f64> {
        self.0.iter().map(strength).collect()
    }

    /// Each candidate's score, from its [`Self::strengths`]. A term counts for more when few candidates match it.
    pub fn scores(&self, candidates: &[Vec<f64>]) -> Vec<f64> {
        let rarity_of = |term: usize| {
            rarity(candidates.iter().filter(|strengths| strengths[term] >= 1.0).count(), candidates.len())
        };
        let rarities: Vec<f64> = (0..self.0.len()).map(rarity_of).collect();
        let score =
            |strengths: &Vec<f64>| strengths.iter().zip(&rarities).map(|(strength, rarity)| strength * rarity).sum();
        candidates.iter().map(score).collect()
    }
}

/// What a term counts when `matching` of the candidates match it clearly.
fn rarity(matching: usize, candidates: usize) -> f64 {
    // Adding a twentieth of the candidates keeps one very rare term from outweighing all the others.
    (1.0 + candidates as f64 / (matching + candidates / 20 + 1) as f64).ln()
}

const MAX_TERMS: usize = 32;
