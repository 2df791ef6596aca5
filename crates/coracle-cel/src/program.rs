//! From source text to something that runs.

use crate::check::{Variables, check, precompute};
use crate::dialect::Dialect;
use crate::issue::report;
use crate::syntax::{Node, parse};

/// Parses and checks. The error lists every issue under its line of source.
pub(crate) fn typed(source: &str, variables: &Variables, dialect: Dialect) -> Result<Node, String> {
    let parsed = parse(source, dialect);
    parsed
        .and_then(|mut root| check(&mut root, variables, dialect).map(|()| root))
        .map_err(|issues| report(source, issues))
}

/// Readies a checked expression to run.
pub(crate) fn instantiate(mut root: Node) -> Result<Node, String> {
    precompute(&mut root).map(|()| root).map_err(|problem| format!("instantiation failed: {problem}"))
}
