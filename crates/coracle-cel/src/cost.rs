//! What a call costs, in upstream's units: at most, from the sizes of its arguments, and in fact.

use crate::syntax::Loop;
use crate::value::Val;

/// How a function's cost grows. Sizes are those of the arguments, the target first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cost {
    Fixed(u64),
    Index,
    Equal,
    Compare,
    Concat,
    JoinLists,
    InList,
    Affix,
    Contains,
    Matches,
    Encode,
    Decode,
    Quote,
    Template,
    /// Every item of one list against every item of the other, so many times.
    Pairs(u64),
    Find,
    Traverse,
    /// One pass over a string, whose result is no longer.
    Rewrite,
    /// So many passes over a string.
    Parse(u8),
    Replace,
    Split,
    Join,
    /// Comparing addresses, and parsing the second if it is text.
    Within {
        base: u64,
        text: bool,
    },
    Validate,
    Selector,
    /// A part of a URL, at most so many times as long as the whole.
    UrlPart(u64),
    List(Listing),
}

/// The functions that make a new list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Listing {
    Range,
    Slice,
    Reverse,
    Flatten,
    Distinct,
    Sort,
}

impl Listing {
    /// The cost, and the size of the result as upstream estimates it. `numbers` are the arguments that are known
    /// integers, by their place.
    pub fn cost_and_size(self, size: u64, is_text: bool, numbers: &[Option<u64>]) -> (u64, u64) {
        let (factor, size) = match (self, numbers) {
            (Listing::Range, [count]) => (1.0, count.unwrap_or(u64::MAX)),
            (Listing::Slice, [_, start, end]) => (1.0, end.unwrap_or(size).saturating_sub(start.unwrap_or(0))),
            (Listing::Flatten, [_, depth]) => (depth.unwrap_or(u64::MAX) as f64, size),
            (Listing::Distinct | Listing::Sort, _) => (if is_text { 2.1 } else { 2.0 }, size.saturating_mul(size)),
            _ => (1.0, size),
        };
        (scaled(size, factor).saturating_add(11), size)
    }
}

/// A negative one counts as zero.
pub(crate) fn count_in(value: &Val) -> Option<u64> {
    if let Val::Int(number) = value { Some(u64::try_from(*number).unwrap_or(0)) } else { None }
}

pub(crate) fn scaled(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}

pub(crate) fn pass(size: u64) -> u64 {
    scaled(size, 0.1)
}

impl Cost {
    /// For the costs that depend on nothing but the first two sizes.
    pub fn by_size(self, first: u64, second: u64) -> u64 {
        match self {
            Cost::Fixed(cost) => cost,
            Cost::Index | Cost::JoinLists | Cost::UrlPart(_) => 1,
            Cost::Equal | Cost::Compare => pass(first.min(second)),
            Cost::Concat => pass(first.saturating_add(second)),
            Cost::InList => second,
            Cost::Contains => pass(first).saturating_mul(pass(second)),
            Cost::Matches | Cost::Find => pass(first.saturating_add(1)).saturating_mul(scaled(second, 0.25)),
            Cost::Pairs(times) => first.saturating_mul(second).saturating_mul(times).saturating_add(1),
            Cost::Parse(passes) => scaled(first, f64::from(passes) * 0.1),
            Cost::Replace | Cost::Split => scaled(first, 0.2),
            Cost::Within { base, text } => base + if text { pass(second) } else { 0 },
            Cost::Selector => scaled(scaled(second, 0.5), 50.0).saturating_add(pass(second) + 10),
            _ => pass(first),
        }
    }

    /// The standard library charges one unit when its overload is chosen at run time.
    pub fn of_call(self, args: &[Val], ambiguous: bool) -> u64 {
        let size = |index: usize| args.get(index).map_or(0, Val::size);
        match (self, args) {
            (Cost::Fixed(cost), _) => cost,
            (Cost::Index, _) => 1,
            (Cost::Compare | Cost::Concat | Cost::InList | Cost::Encode | Cost::Decode, _) if ambiguous => 1,
            // Counting the characters of the longer string would take longer than is charged.
            (Cost::Equal | Cost::Compare, [a, b]) => pass(if a.weight() < b.weight() { size(0) } else { size(1) }),
            (Cost::Traverse, [target, ..]) => traversal(target),
            (Cost::Join, [Val::List(list), ..]) => {
                let separators = size(1).saturating_mul(size(0).saturating_sub(1));
                scaled(list.iter().map(|item| item.size()).fold(separators, u64::saturating_add), 0.2)
            }
            (Cost::List(listing), [.., last]) => {
                let is_text =
                    matches!(last, Val::List(list) if matches!(list.get(0), Some(Val::Text(_) | Val::Bytes(_))));
                listing.cost_and_size(size(0), is_text, &args.iter().map(count_in).collect::<Vec<_>>()).0
            }
            (Cost::Validate, [Val::Format(format), _]) => Cost::Matches.by_size(size(1), format.pattern_size),
            _ => self.by_size(size(0), size(1)),
        }
    }
}

fn traversal(value: &Val) -> u64 {
    match value {
        Val::Text(_) | Val::Bytes(_) => value.weight() as u64 / 10,
        Val::List(list) => list.iter().map(|item| traversal(&item)).sum(),
        Val::Map(map) => map.iter().map(|(key, value)| traversal(&key) + traversal(&value)).sum(),
        _ => 1,
    }
}

impl Loop {
    /// What one step costs besides its filter and body.
    pub fn step_cost(self) -> u64 {
        match self {
            Loop::ExistsOne | Loop::ToEntries => 2,
            Loop::All | Loop::ToMap => 3,
            Loop::Exists => 4,
            Loop::ToList => 12,
        }
    }
}
