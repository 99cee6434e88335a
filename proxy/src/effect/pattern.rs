//! A rule's path, with its wildcards.

use super::spelling;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Piece {
    Byte(u8),
    /// Any text within one segment.
    InSegment,
    /// Any text, with slashes too.
    Anything,
}

/// A set of paths. One path is the set that has only it.
#[derive(Clone, Debug)]
pub(super) struct Pattern(Vec<Piece>);

impl Pattern {
    pub fn of_path(path: &str) -> Self {
        Self(path.bytes().map(Piece::Byte).collect())
    }

    /// Reads `{name}` as any text within a segment, and `**` as any text. A lone `*` is the second if `star_crosses`.
    pub fn parse(mut text: &str, star_crosses: bool, folds_case: bool) -> Self {
        let mut pieces = Vec::new();
        while !text.is_empty() {
            if text.starts_with('*') {
                pieces.push(if star_crosses || text.starts_with("**") { Piece::Anything } else { Piece::InSegment });
                text = text.trim_start_matches('*');
            } else if let Some((_, rest)) = text.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
                pieces.push(Piece::InSegment);
                text = rest;
            } else {
                let wildcard = text.char_indices().skip(1).find(|(_, c)| matches!(c, '*' | '{'));
                let (literal, rest) = text.split_at(wildcard.map_or(text.len(), |(at, _)| at));
                let literal = spelling::exact(literal);
                pieces.extend(Self::of_path(&if folds_case { spelling::folded(&literal) } else { literal }).0);
                text = rest;
            }
        }
        Self(pieces)
    }

    /// The pattern for paths whose empty segments have been dropped.
    pub fn without_empty_segments(mut self) -> Self {
        self.0.dedup_by(|next, before| *next == SLASH && *before == SLASH);
        if self.0.len() > 1 && self.0.last() == Some(&SLASH) {
            self.0.pop();
        }
        self
    }

    /// The pattern for these paths followed by a format, such as `.json`, which many frameworks route alike. One that
    /// the pattern ends with is dropped, since it may be left out too.
    pub fn with_any_format(&self) -> [Self; 2] {
        let format = [".json", ".xml"].map(Self::of_path).into_iter().find(|format| self.0.ends_with(&format.0));
        let stem = &self.0[..self.0.len() - format.map_or(0, |format| format.0.len())];
        [Self(stem.to_vec()), Self([stem, &[Piece::Byte(b'.'), Piece::InSegment]].concat())]
    }

    /// Whether each of the other's paths is one of these. The time is at most the product of the two lengths.
    pub fn covers(&self, other: &Self) -> bool {
        // Most patterns differ from a path at its start or its end, which is quick to see.
        let is_same_byte = |(own, other): (&Piece, &Piece)| own == other;
        let is_byte = |(own, _): &(&Piece, &Piece)| matches!(own, Piece::Byte(_));
        if !self.0.iter().zip(&other.0).take_while(is_byte).all(is_same_byte)
            || !self.0.iter().rev().zip(other.0.iter().rev()).take_while(is_byte).all(is_same_byte)
        {
            return false;
        }
        // `reached[n]` says that the first `n` pieces of this pattern cover what has been read of the other.
        let mut reached = vec![false; self.0.len() + 1];
        reached[0] = true;
        for (n, own) in self.0.iter().enumerate() {
            reached[n + 1] = reached[n] && !matches!(own, Piece::Byte(_));
        }
        for &piece in &other.0 {
            let mut before = std::mem::take(&mut reached[0]);
            for (n, &own) in self.0.iter().enumerate() {
                let was_reached = reached[n + 1];
                reached[n + 1] = match own {
                    Piece::Byte(_) => before && own == piece,
                    Piece::InSegment => reached[n] || (was_reached && piece != SLASH && piece != Piece::Anything),
                    Piece::Anything => reached[n] || was_reached,
                };
                before = was_reached;
            }
        }
        reached[self.0.len()]
    }

    /// For a pattern that ends with `/**`, the path that it starts with.
    pub fn without_rest(&self) -> Option<Self> {
        self.0.strip_suffix(&[SLASH, Piece::Anything]).map(|start| Self(start.to_vec()))
    }
}

const SLASH: Piece = Piece::Byte(b'/');

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(pattern: &str, other: &str) -> bool {
        Pattern::parse(pattern, false, false).covers(&Pattern::parse(other, false, false))
    }

    #[test]
    fn a_star_stays_in_its_segment_and_two_do_not() {
        assert!(covers("/indexes/*/search", "/indexes/books/search") && covers("/get*", "/get"));
        assert!(!covers("/indexes/*/search", "/indexes/a/b/search") && !covers("/a", "/a/a") && !covers("/a/a", "/a"));
        assert!(covers("/indexes/**/search", "/indexes/a/b/search") && covers("/*.{id}.x", "/a.b.c.x"));
        assert!(covers("/caf%C3%A9/%2A", "/café/%2a") && !covers("/%2A", "/a"));
    }

    #[test]
    fn a_pattern_covers_narrower_ones() {
        assert!(covers("/**", "/*.list") && covers("/*", "/chat.*") && covers("/a/*", "/a/{id}"));
        assert!(!covers("/*", "/**") && !covers("/*.list", "/chat.*") && !covers("/chat.*", "/*.list"));
    }
}
