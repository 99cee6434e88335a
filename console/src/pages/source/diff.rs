//! The changes between two versions of a file.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::line::SourceLine;
use crate::pages::ui::Html;

/// The changed lines with two lines around them. A [`SourceLine::Gap`] stands for those between.
pub(super) fn lines(old: &str, new: &str, to_markup: fn(&str) -> Vec<Html>) -> Vec<SourceLine> {
    // Split here, since the differ would also end a line at a lone carriage return.
    let old_lines = split(old);
    let new_lines = split(new);
    let diff = TextDiff::configure().timeout(Duration::from_millis(200)).diff_slices(&old_lines, &new_lines);
    let old = to_markup(old);
    let new = to_markup(new);
    let mut lines = Vec::new();
    for (index, group) in diff.grouped_ops(2).iter().enumerate() {
        lines.extend((index > 0).then_some(SourceLine::Gap));
        lines.extend(group.iter().flat_map(|op| diff.iter_changes(op)).filter_map(|change| {
            let (at, side) = change.new_index().map(|at| (at, &new)).or(change.old_index().map(|at| (at, &old)))?;
            let number = at + 1;
            let code = side.get(at)?.clone();
            Some(match change.tag() {
                ChangeTag::Equal => SourceLine::Kept(number, code),
                ChangeTag::Insert => SourceLine::Added(number, code),
                ChangeTag::Delete => SourceLine::Removed(number, code),
            })
        }));
    }
    lines
}

fn split(text: &str) -> Vec<&str> {
    text.split_terminator('\n').collect()
}

#[cfg(test)]
mod tests {
    use super::super::highlight::prose;
    use super::*;

    #[test]
    fn only_changes_and_their_surroundings_are_listed() {
        let shown =
            lines("a\nb\nc\nd\ne\nf\ng\nh\n", "A\nb\nc\nd\ne\nf\ng\nh\ni", prose).into_iter().map(|line| match line {
                SourceLine::Kept(number, code) => format!("{number} {code}"),
                SourceLine::Added(number, code) => format!("{number}+{code}"),
                SourceLine::Removed(number, code) => format!("{number}-{code}"),
                SourceLine::Gap => "…".to_owned(),
            });
        assert_eq!(shown.collect::<Vec<_>>(), ["1-a", "1+A", "2 b", "3 c", "…", "7 g", "8 h", "9+i"]);
        assert!(lines("a\n", "a", prose).is_empty());
    }
}
