//! How Coracle's record of deletions reads.

use coracle_explain::Record;
use coracle_explain::words::count;
use coracle_object::time::{self, Timestamp};
use coracle_object::{Value, value};

use super::session::Session;
use super::text::{self, FAINT, STRONG, Text, age, branch, plain, styled};
use super::{Failure, Outcome};

pub const FORBIDDEN: &str = "you may not read who deleted what: that needs get on the URL /coracle/v1/deletions";

pub async fn explain_unserved(session: &Session, kind: &str, name: &str, unknown: Failure) -> Outcome {
    for namespace in [session.namespace.as_str(), ""] {
        let record = session.source.deletions_of_unserved(kind, namespace, name).await?;
        if matches!(&record, Record::Read(record) if !record["items"].is_zero()) {
            return explain_gone(session, &record, String::new());
        }
    }
    Err(unknown)
}

/// `not_found` is the error to give if nothing is known.
pub fn explain_gone(session: &Session, record: &Record, not_found: String) -> Outcome {
    let recorded = match record {
        Record::NotKept => Err("only Coracle keeps a record of what was deleted".to_owned()),
        Record::Forbidden => Err(FORBIDDEN.to_owned()),
        Record::Read(record) if record["items"].is_zero() => {
            Err(format!("no deletion of it is in the record, which begins at {}", record["oldest"].str()))
        }
        Record::Read(record) => Ok(&record["items"]),
    };
    let recorded = recorded.map_err(|why| format!("{not_found}; {why}"))?;
    let lines = || {
        let (last, now) = (&recorded[0], session.now);
        let home = last["namespace"].str();
        let mut head = object(last, home).and(" is gone");
        if let Some(at) = last["removedAt"].time() {
            head = head.and(format_args!(": it went {} ago", age(at, now)));
        }
        if let Some(user) = last["removedBy"].as_str() {
            head = head.and(format_args!(", when {} let it go", who(user)));
        }
        let earlier = recorded.items()[1..]
            .iter()
            .take(3)
            .flat_map(|it| story("An earlier object of this name was deleted", it, home, now));
        [head.and(".")].into_iter().chain(story("How it went", last, home, now)).chain(earlier).collect()
    };
    session.answer(value!({ "state": "Gone", "deletions": recorded }), lines, &[], &[])
}

fn object(deletion: &Value, home: &str) -> Text {
    text::named(deletion["kind"].str(), deletion["namespace"].str(), deletion["name"].str(), home)
}

fn who(user: &str) -> &str {
    match user.strip_prefix("system:serviceaccount:kube-system:") {
        Some("generic-garbage-collector") => "the garbage collector",
        Some("namespace-controller") => "the namespace controller",
        _ => user,
    }
}

/// From the delete that somebody asked for, down through the owners to this one.
pub fn story(title: &str, deletion: &Value, home: &str, now: Timestamp) -> Vec<Text> {
    let chain: Vec<_> = std::iter::successors(Some(deletion), |it| it.get("because")).collect();
    let (mut lines, mut stem) = (vec![Text::default(), styled(STRONG, title)], "  ".to_owned());
    for it in chain.into_iter().rev() {
        let (user, policy) = (who(it["user"].str()), it["policy"].str());
        let Some(link) = it["link"].as_str() else {
            let tool = it["manager"]
                .as_str()
                .filter(|it| !it.is_empty())
                .map(|it| format!(", using {it}"))
                .unwrap_or_default();
            let when = it["requestedAt"]
                .time()
                .map(|at| format!(" {} ago ({})", age(at, now), time::format(at)))
                .unwrap_or_default();
            let line = plain(&stem).then(object(it, home)).and(" was deleted by ").with(STRONG, user);
            lines.push(line.and(format_args!("{tool},{when}, with policy {policy}")));
            continue;
        };
        if let Some(skipped) = it["skippedOwners"].as_int().and_then(|number| usize::try_from(number).ok()) {
            let (lead, below) = branch(&stem, true);
            lines.push(lead.with(FAINT, format_args!("… through {}", count(skipped, "more owner"))));
            stem = below;
        }
        let (lead, below) = branch(&stem, true);
        let how = match link {
            "namespace" => "was in it",
            "definition" => "was of its kind",
            _ => "was its dependent",
        };
        lines.push(lead.then(object(it, home)).and(format_args!(" {how}, so {user} deleted it ({policy})")));
        stem = below;
    }
    lines
}
