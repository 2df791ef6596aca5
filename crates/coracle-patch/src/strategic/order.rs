//! Where a strategic patch puts the items of a merged list.

use std::collections::HashMap;

use coracle_object::text::go_value;
use coracle_object::{Status, Value};

/// What tells items apart: the field that is their merge key, or else their whole value.
#[derive(Clone, Copy)]
pub(super) struct Identity<'a>(pub(super) Option<&'a str>);

/// The first position of each identity in a list.
pub(super) type Ranks = HashMap<String, usize>;

impl Identity<'_> {
    pub(super) fn of(self, item: &Value) -> Result<String, Status> {
        let Some(key) = self.0 else { return Ok(item.to_string()) };
        item.get(key).map(Value::to_string).ok_or_else(|| {
            Status::unexplained(format!("map: {} does not contain declared merge key: {key}", go_value(item)))
        })
    }

    fn ranks(self, items: &[Value]) -> Result<Ranks, Status> {
        items.iter().enumerate().rev().map(|(index, item)| Ok((self.of(item)?, index))).collect()
    }
}

/// Puts the items that `wanted` names in its order. Each of the others goes in front of the first named item that
/// it stood before in `before`; new items wait for none of them.
pub(super) fn arrange(
    identity: Identity,
    items: &[Value],
    wanted: &[Value],
    before: &[Value],
) -> Result<Vec<Value>, Status> {
    let (wanted, before) = (identity.ranks(wanted)?, identity.ranks(before)?);
    let (mut named, mut others) = (Vec::new(), Vec::new());
    for item in items {
        let key = identity.of(item)?;
        let old_rank = before.get(&key).copied();
        match wanted.get(&key) {
            Some(&rank) => named.push((rank, old_rank, item)),
            None => others.push((old_rank.unwrap_or(usize::MAX), item)),
        }
    }
    named.sort_by_key(|&(rank, ..)| rank);
    others.sort_by_key(|&(rank, _)| rank);

    let (mut others, mut arranged) = (others.into_iter().peekable(), Vec::with_capacity(items.len()));
    for (_, old_rank, item) in named {
        while let Some((_, other)) = others.next_if(|&(rank, _)| Some(rank) < old_rank) {
            arranged.push(other.clone());
        }
        arranged.push(item.clone());
    }
    arranged.extend(others.map(|(_, other)| other.clone()));
    Ok(arranged)
}
