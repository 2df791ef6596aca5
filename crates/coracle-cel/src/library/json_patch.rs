//! For the paths of a mutation's JSON patch.

use crate::cost::Cost;
use crate::value::Val::{self, Text};

functions! {
    "jsonpatch::escapeKey(string) string", Cost::Rewrite, [Text(key)] => key.replace('~', "~0").replace('/', "~1");
}
