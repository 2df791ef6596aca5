//! What `@until` waits for and `@check` reports.

use anyhow::{Result, bail};

use crate::Reply;
use crate::path::pick;
use crate::variables::Variables;

/// `404`, `PATH`, `!PATH`, or `PATH OPERATOR VALUE`.
pub(crate) fn holds(condition: &str, reply: &Reply, variables: &Variables) -> Result<bool> {
    if let Ok(code) = condition.parse::<u16>() {
        return Ok(reply.code == code);
    }
    let at = |path: &str| Ok::<_, anyhow::Error>(pick(&reply.body, &variables.text(path)?));
    let mut words = condition.splitn(3, ' ');
    let (path, operator, wanted) = (words.next().unwrap_or_default(), words.next(), words.next());
    let (Some(operator), Some(wanted)) = (operator, wanted) else {
        let holds = match path.strip_prefix('!') {
            Some(path) => at(path)?.is_null(),
            None => at(path)?.is_set(),
        };
        return Ok(holds && reply.is_success());
    };
    let (found, wanted) = (at(path)?, variables.value(wanted)?);
    let holds = match operator {
        "=" => found == wanted,
        "!=" => found != wanted,
        ">=" => found.int() >= wanted.int(),
        "<=" => found.int() <= wanted.int(),
        "has" => found.items().contains(&wanted) || wanted.as_str().is_some_and(|part| found.str().contains(part)),
        _ => bail!("`{operator}` is not one of = != >= <= has"),
    };
    // An error says nothing about the object, unless the condition is about the error itself.
    Ok(holds && (reply.is_success() || found.is_set()))
}
