//! A pattern that matches one name. A version lists a field such as `$filter` by such a pattern.

/// The pattern that matches only this name.
pub fn name_pattern(name: &str) -> String {
    let escape = |c: char| if is_special(&c) { format!("\\{c}") } else { c.to_string() };
    format!("^{}$", name.chars().map(escape).collect::<String>())
}

/// The name from which [`name_pattern`] makes this pattern, if there is one.
pub(crate) fn only_name_of(pattern: &str) -> Option<String> {
    let mut rest = pattern.strip_prefix('^')?.strip_suffix('$')?.chars();
    let mut name = String::new();
    while let Some(c) = rest.next() {
        name.push(if c == '\\' { rest.next().filter(is_special)? } else { Some(c).filter(|c| !is_special(c))? });
    }
    Some(name)
}

fn is_special(c: &char) -> bool {
    r"\^$.*+?()[]{}|".contains(*c)
}
