//! `shardSelector`: the objects whose UID or namespace hashes into some ranges.

use std::ops::Range;
use std::str::FromStr;

use coracle_object::Value;

/// Such as `shardRange(object.metadata.uid, '0x0', '0x8000000000000000')`, with `||` between several.
pub(super) struct Shard(Vec<(&'static str, Range<u128>)>);

impl Shard {
    pub fn holds(&self, object: &Value) -> bool {
        self.0.iter().any(|(field, range)| range.contains(&fnv_1a(object["metadata"][*field].str()).into()))
    }
}

fn fnv_1a(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |sum, byte| (sum ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

fn bound(literal: &str) -> Option<u128> {
    let digits = literal.trim_matches(['\'', '"']).strip_prefix("0x")?;
    u128::from_str_radix(digits, 16).ok().filter(|bound| *bound <= 1 << 64)
}

fn range(call: &str) -> Option<(&'static str, Range<u128>)> {
    let arguments = call.trim().strip_prefix("shardRange(")?.strip_suffix(')')?;
    let [path, start, end] = arguments.split(',').map(str::trim).collect::<Vec<_>>()[..] else { return None };
    let field = ["uid", "namespace"].into_iter().find(|field| path.strip_prefix("object.metadata.") == Some(field))?;
    Some((field, bound(start)?..bound(end)?)).filter(|(_, range)| !range.is_empty())
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Shard, String> {
        let expected = "expected shardRange(object.metadata.uid or object.metadata.namespace, '0xSTART', '0xEND')";
        let parse = |call: &str| range(call).ok_or_else(|| format!("invalid shard selector {call:?}: {expected}"));
        text.split("||").map(parse).collect::<Result<_, _>>().map(Shard)
    }
}
