//! A set of ordinals in which the next one that is absent is found at once.

use std::collections::BTreeMap;
use std::iter::successors;
use std::ops::Range;

/// The end of each unbroken run, by its start.
#[derive(Default)]
pub struct Runs(BTreeMap<i64, i64>);

impl Runs {
    fn around(&self, number: i64) -> Option<Range<i64>> {
        self.0.range(..=number).next_back().map(|(&start, &end)| start..end).filter(|run| run.contains(&number))
    }

    pub fn insert(&mut self, number: i64) {
        if self.around(number).is_none() {
            let start = self.around(number - 1).map_or(number, |run| run.start);
            let end = self.0.remove(&(number + 1)).unwrap_or(number + 1);
            self.0.insert(start, end);
        }
    }

    pub fn remove(&mut self, number: i64) {
        let Some(run) = self.around(number) else { return };
        self.0.remove(&run.start);
        let parts = [run.start..number, number + 1..run.end].into_iter().filter(|part| !part.is_empty());
        self.0.extend(parts.map(|part| (part.start, part.end)));
    }

    pub fn absent_upwards(&self, range: Range<i64>) -> impl Iterator<Item = i64> {
        let skip = |number| self.around(number).map_or(number, |run| run.end);
        successors(Some(skip(range.start)), move |last| Some(skip(last + 1))).take_while(move |it| *it < range.end)
    }

    pub fn absent_downwards(&self, range: Range<i64>) -> impl Iterator<Item = i64> {
        let skip = |number| self.around(number).map_or(number, |run| run.start - 1);
        successors(Some(skip(range.end - 1)), move |last| Some(skip(last - 1))).take_while(move |it| *it >= range.start)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use coracle_object::Entropy;

    use super::*;

    #[test]
    fn runs_agree_with_a_plain_set() {
        let (entropy, mut runs, mut plain) = (Entropy::from_seed(1), Runs::default(), BTreeSet::new());
        let any = || entropy.below(12) as i64;
        for _ in 0..2000 {
            let number = any();
            if any() < 7 {
                runs.insert(number);
                plain.insert(number);
            } else {
                runs.remove(number);
                plain.remove(&number);
            }
            let range = any()..any();
            let absent = range.clone().filter(|number| !plain.contains(number));
            assert!(runs.absent_upwards(range.clone()).eq(absent.clone()));
            assert!(runs.absent_downwards(range).eq(absent.rev()));
        }
    }
}
