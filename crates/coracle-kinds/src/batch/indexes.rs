//! Sets of a Job's completion indexes, written as `1,3-5`.

use std::fmt;
use std::ops::RangeInclusive;

use coracle_object::text::quote;

/// Ranges in rising order, of which no two touch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Indexes(Vec<RangeInclusive<i64>>);

impl Indexes {
    /// Reads indexes that rise, and stay below `completions`.
    pub fn parse(text: &str, completions: i64) -> Result<Indexes, String> {
        let mut ranges: Vec<RangeInclusive<i64>> = Vec::new();
        for part in text.split(',').filter(|_| !text.is_empty()) {
            let range = parse_range(part, completions)?;
            if let Some(before) = ranges.last() {
                rising(*before.end(), *range.start())?;
            }
            ranges.push(range);
        }
        Ok(Indexes::of_ranges(ranges))
    }

    /// Reads those parts of a list that are valid on their own.
    pub(super) fn readable(text: &str, completions: i64) -> Indexes {
        Indexes::of_ranges(text.split(',').filter_map(|part| parse_range(part, completions).ok()).collect())
    }

    /// Reads a valid list, without the indexes that a smaller `completions` has since cut off.
    pub fn below(text: &str, completions: i64) -> Indexes {
        let all = Indexes::readable(text, i64::MAX).0.into_iter();
        let cut = all.map(|range| *range.start()..=(completions - 1).min(*range.end()));
        Indexes(cut.filter(|range| !range.is_empty()).collect())
    }

    fn of_ranges(mut ranges: Vec<RangeInclusive<i64>>) -> Indexes {
        ranges.sort_by_key(|range| *range.start());
        ranges.dedup_by(|later, earlier| {
            let touches = *later.start() <= earlier.end() + 1;
            if touches {
                *earlier = *earlier.start()..=*earlier.end().max(later.end());
            }
            touches
        });
        Indexes(ranges)
    }

    pub fn with(&self, more: impl IntoIterator<Item = i64>) -> Indexes {
        Indexes::of_ranges(self.0.iter().cloned().chain(more.into_iter().map(|index| index..=index)).collect())
    }

    pub fn union(&self, other: &Indexes) -> Indexes {
        Indexes::of_ranges([&self.0[..], &other.0].concat())
    }

    pub fn intersection(&self, other: &Indexes) -> Indexes {
        let overlaps = self.0.iter().flat_map(|own| {
            let near = other.from(*own.start()).iter().take_while(|range| range.start() <= own.end());
            near.map(|range| *own.start().max(range.start())..=*own.end().min(range.end()))
        });
        Indexes(overlaps.collect())
    }

    pub fn count(&self) -> i64 {
        self.0.iter().map(|range| range.end() - range.start() + 1).sum()
    }

    pub fn first(&self) -> Option<i64> {
        self.0.first().map(|range| *range.start())
    }

    pub fn contains(&self, index: i64) -> bool {
        self.from(index).first().is_some_and(|range| range.contains(&index))
    }

    /// The indexes below `completions` that are not in the set, lowest first.
    pub fn gaps(&self, completions: i64) -> impl Iterator<Item = i64> {
        let starts = std::iter::once(0).chain(self.0.iter().map(|range| range.end() + 1));
        let ends = self.0.iter().map(|range| *range.start()).chain([completions]);
        starts.zip(ends).flat_map(move |(start, end)| start..end.min(completions))
    }

    /// The ranges that reach `index` or lie beyond it.
    fn from(&self, index: i64) -> &[RangeInclusive<i64>] {
        &self.0[self.0.partition_point(|range| *range.end() < index)..]
    }
}

fn parse_range(text: &str, completions: i64) -> Result<RangeInclusive<i64>, String> {
    let index = |text: &str| match text.parse() {
        Ok(index) if index < completions => Ok(index),
        Ok(_) => Err(format!("too large index: {}", quote(text))),
        Err(_) => Err(format!("cannot convert string to integer for index: {}", quote(text))),
    };
    match text.split_once('-') {
        None => index(text).map(|only| only..=only),
        Some((_, last)) if last.contains('-') => Err(format!(
            "the fragment {} violates the requirement that an index interval can have at most two parts separated by '-'",
            quote(text)
        )),
        Some((first, last)) => {
            let (first, last) = (index(first)?, index(last)?);
            rising(first, last).map(|()| first..=last)
        }
    }
}

fn rising(previous: i64, current: i64) -> Result<(), String> {
    if previous < current {
        Ok(())
    } else {
        Err(format!("non-increasing order, previous: {previous}, current: {current}"))
    }
}

impl fmt::Display for Indexes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, range) in self.0.iter().enumerate() {
            write!(f, "{}{}", if position == 0 { "" } else { "," }, range.start())?;
            match range.end() - range.start() {
                0 => {}
                1 => write!(f, ",{}", range.end())?,
                _ => write!(f, "-{}", range.end())?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_join_and_only_three_in_a_row_print_as_a_range() {
        let set = Indexes::parse("0,2,6-8", 10).unwrap().with([1, 4, 7, 9]);
        assert_eq!((set.to_string(), set.count()), ("0-2,4,6-9".to_owned(), 8));
        assert_eq!(Indexes::below("0-2,4,6-9", 8).to_string(), "0-2,4,6,7");
    }

    #[test]
    fn gaps_and_overlaps_follow_the_ranges() {
        let set = Indexes::below("1-3,6", 9);
        assert_eq!(set.gaps(9).collect::<Vec<_>>(), [0, 4, 5, 7, 8]);
        assert_eq!(set.intersection(&Indexes::below("0,3-8", 9)).to_string(), "3,6");
        assert!(set.contains(2) && !set.contains(4));
    }
}
