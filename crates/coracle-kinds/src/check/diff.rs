//! The unified diff that some refusals of an update end with.
//!
//! Its hunks come from matching the longest common run first, which a shortest-edit diff would not reproduce.

use std::fmt::Write as _;
use std::ops::Range;

use coracle_object::Value;
use coracle_schema::{Shape, go_json};
use rustc_hash::FxHashMap;

const CONTEXT: usize = 3;
/// Comparisons allowed in one diff. Whatever is left then shows as replaced.
const BUDGET: usize = 2_000_000;

/// Lines of the old text, and of the new.
type Span = (Range<usize>, Range<usize>);

pub(crate) fn diff(shape: &Shape, old: &Value, new: &Value) -> String {
    diff_json(&go_json(shape, old), &go_json(shape, new))
}

/// As [`diff`], for values that are already compact JSON.
pub(crate) fn diff_json(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(indented);
    unified(&old.lines().collect::<Vec<_>>(), &new.lines().collect::<Vec<_>>())
}

fn indented(json: &str) -> String {
    let (mut out, mut depth, mut in_string, mut previous) = (String::new(), 0, false, ' ');
    for character in json.chars() {
        let (opened, closes) = (matches!(previous, '{' | '['), matches!(character, '}' | ']'));
        if !in_string {
            depth = depth + usize::from(opened) - usize::from(closes);
            if previous == ',' || opened != closes {
                let _ = write!(out, "\n{:depth$}", "");
            } else if previous == ':' {
                out.push(' ');
            }
        }
        out.push(character);
        let escaped = previous == '\\';
        in_string ^= character == '"' && !escaped;
        previous = if escaped { ' ' } else { character };
    }
    out
}

struct Matcher<'a> {
    old: &'a [&'a str],
    new: &'a [&'a str],
    /// Where each line is in the new text, unless it is too common to tell anything.
    places: FxHashMap<&'a str, Vec<usize>>,
    budget: usize,
}

impl Matcher<'_> {
    /// The starts and the length of the first longest run that both sides of the span hold.
    fn longest_run(&mut self, (old, new): &Span) -> (usize, usize, usize) {
        let (mut left, mut right, mut length) = (old.start, new.start, 0);
        let mut runs = FxHashMap::<usize, usize>::default();
        for line in old.clone() {
            let places = self.places.get(self.old[line]).map_or(&[][..], |places| places);
            self.budget = self.budget.saturating_sub(places.len() + 1);
            if self.budget == 0 {
                break;
            }
            let before = std::mem::take(&mut runs);
            for &place in places.iter().filter(|place| new.contains(place)) {
                let run = before.get(&place).unwrap_or(&0) + 1;
                runs.insert(place + 1, run);
                if run > length {
                    (left, right, length) = (line + 1 - run, place + 1 - run, run);
                }
            }
        }
        let same = |(a, b): &(usize, usize)| self.old[*a] == self.new[*b];
        let back = (old.start..left).rev().zip((new.start..right).rev()).take_while(same).count();
        let on = (left + length..old.end).zip(right + length..new.end).take_while(same).count();
        (left - back, right - back, back + length + on)
    }

    fn changes(&mut self) -> Vec<Span> {
        let (mut pending, mut changes) = (vec![(0..self.old.len(), 0..self.new.len())], Vec::new());
        while let Some(span) = pending.pop() {
            match (self.longest_run(&span), span) {
                ((.., 0), (old, new)) => changes.extend((old.len() + new.len() > 0).then_some((old, new))),
                ((left, right, length), (old, new)) => {
                    pending.push((left + length..old.end, right + length..new.end));
                    pending.push((old.start..left, new.start..right));
                }
            }
        }
        changes
    }
}

fn unified(old: &[&str], new: &[&str]) -> String {
    let mut places = FxHashMap::<_, Vec<_>>::default();
    new.iter().enumerate().for_each(|(place, line)| places.entry(*line).or_default().push(place));
    places.retain(|_, places| new.len() < 200 || places.len() <= new.len() / 100 + 1);
    let changes = Matcher { old, new, places, budget: BUDGET }.changes();
    let mut out = String::new();
    for hunk in changes.chunk_by(|one, next| next.0.start - one.0.end <= 2 * CONTEXT) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (lead, trail) = (first.0.start.min(CONTEXT), (old.len() - last.0.end).min(CONTEXT));
        let heading = |start: usize, end: usize| format!("{},{}", start - lead + 1, end + trail + lead - start);
        let _ = writeln!(out, "@@ -{} +{} @@", heading(first.0.start, last.0.end), heading(first.1.start, last.1.end));
        let mut print = |mark: char, lines: &[&str]| lines.iter().for_each(|line| _ = writeln!(out, "{mark}{line}"));
        let mut shown = first.0.start - lead;
        for (removed, added) in hunk {
            print(' ', &old[shown..removed.start]);
            print('-', &old[removed.clone()]);
            print('+', &new[added.clone()]);
            shown = removed.end;
        }
        print(' ', &old[shown..shown + trail]);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_in_strings_and_empty_collections_stay_on_their_line() {
        assert_eq!(
            indented(r#"{"a":"{\",\\","b":[{},[]]}"#),
            "{\n \"a\": \"{\\\",\\\\\",\n \"b\": [\n  {},\n  []\n ]\n}"
        );
    }

    #[test]
    fn distant_changes_get_a_hunk_each() {
        let lines = |text: &'static str| text.split(' ').collect::<Vec<_>>();
        let shown = unified(&lines("a b c d e f g h i j"), &lines("A b c d e f g h i j k"));
        assert_eq!(shown, "@@ -1,4 +1,4 @@\n-a\n+A\n b\n c\n d\n@@ -8,3 +8,4 @@\n h\n i\n j\n+k\n");
    }
}
