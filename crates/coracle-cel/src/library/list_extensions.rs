//! The functions that make one list from another.

use std::cmp::Ordering;

use crate::cost::{Cost, Listing};
use crate::eval::{Error, HEAVIEST_VALUE, Outcome};
use crate::syntax::descend;
use crate::value::Seq;
use crate::value::Val::{self, Int, List};

functions! {
    "lists::range(int) list<int>", Cost::List(Listing::Range), [Int(count)] => (0..*count).collect::<Val>();
    "list<A>.slice(int, int) list<A>", Cost::List(Listing::Slice), [List(list), Int(start), Int(end)] => slice(list, *start, *end)?;
    "list<A>.reverse() list<A>", Cost::List(Listing::Reverse), [List(list)] => list.iter().rev().collect::<Val>();
    "list<list<A>>.flatten() list<A>", Cost::List(Listing::Flatten), [List(list)] => flatten(list, 1)?;
    "list<dyn>.flatten(int) list<dyn>", Cost::List(Listing::Flatten), [List(list), Int(depth)] => flatten(list, *depth)?;
    "list<A>.distinct() list<A>", Cost::List(Listing::Distinct), [List(list)] => distinct(list);
    "{int|uint|double|bool|duration|timestamp|string|bytes} list<$>.sort() list<$>", Cost::List(Listing::Sort),
        [List(list)] => sort(list, list)?;
    "{int|uint|double|bool|duration|timestamp|string|bytes} list<A>.@sortByAssociatedKeys(list<$>) list<A>",
        Cost::List(Listing::Sort), [List(list), List(keys)] => sort(list, keys)?;
}

fn slice(list: &Seq, start: i64, end: i64) -> Outcome {
    let problem = match (usize::try_from(start), usize::try_from(end)) {
        (Ok(start), Ok(end)) if start > end => "start index must be less than or equal to end index".to_owned(),
        (Ok(_), Ok(end)) if end > list.len() => format!("list is length {}", list.len()),
        (Ok(start), Ok(end)) => return Ok((start..end).filter_map(|index| list.get(index)).collect()),
        _ => "negative indexes not supported".to_owned(),
    };
    Err(format!("cannot slice({start}, {end}), {problem}").into())
}

fn flatten(list: &Seq, depth: i64) -> Outcome {
    /// `visited` bounds the work, which the cost does not: that counts only the outer list.
    fn gather(list: &Seq, depth: i64, items: &mut Vec<Val>, visited: &mut usize) -> Result<(), Error> {
        *visited += list.len();
        if *visited > HEAVIEST_VALUE / size_of::<Val>() {
            return Err(Error::CostLimit);
        }
        for item in list.iter() {
            match item {
                List(inner) if depth > 0 => descend(|| gather(&inner, depth - 1, items, visited))?,
                item => items.push(item),
            }
        }
        Ok(())
    }
    if depth < 0 {
        return Err("level must be non-negative".into());
    }
    let mut items = Vec::new();
    gather(list, depth, &mut items, &mut 0)?;
    Ok(items.into_iter().collect())
}

fn distinct(list: &Seq) -> Val {
    let mut kept = Vec::new();
    for item in list.iter() {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept.into_iter().collect()
}

fn sort(list: &Seq, keys: &Seq) -> Outcome {
    let mut pairs: Vec<_> = keys.iter().zip(list.iter()).collect();
    let type_name = pairs.first().map(|(key, _)| key.type_name());
    if pairs.iter().any(|(key, _)| key.compare(key).is_none()) {
        return Err("list elements must be comparable".into());
    }
    if pairs.iter().any(|(key, _)| Some(key.type_name()) != type_name) {
        return Err("list elements must have the same type".into());
    }
    pairs.sort_by(|(a, _), (b, _)| a.compare(b).unwrap_or(Ordering::Equal));
    Ok(pairs.into_iter().map(|(_, item)| item).collect())
}
