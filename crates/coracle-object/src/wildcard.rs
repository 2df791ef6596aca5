//! Patterns in which `*` stands for any text.

pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    inside.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text_and_parts_do_not_overlap() {
        assert!(["*", "a/b:1", "a/*", "*:1", "a*b*1", "a/b:1*"].iter().all(|pattern| matches(pattern, "a/b:1")));
        assert!(["", "a/b", "b*", "a/b*b:1", "*:*/*"].iter().all(|pattern| !matches(pattern, "a/b:1")));
    }
}
