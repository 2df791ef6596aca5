//! The lines that stand for a reply in a script.

use anyhow::Result;
use coracle_object::Value;

use crate::condition::holds;
use crate::outline::{changes, outline, readable};
use crate::path::{map_entries, pick, remove, segments};
use crate::script::{Step, View};
use crate::variables::Variables;
use crate::{Mask, Reply};

/// What every object has. Only a path that asks for one of these shows it.
const ROUTINE_METADATA: [&str; 4] = ["creationTimestamp", "managedFields", "resourceVersion", "uid"];

pub(crate) struct Exchange<'a> {
    pub step: &'a Step,
    /// The object in the request, if it held a whole one.
    pub sent: Option<&'a Value>,
    pub reply: &'a Reply,
    pub mask: &'a Mask,
    pub variables: &'a Variables,
}

impl Exchange<'_> {
    pub fn answer(&self) -> Result<Vec<String>> {
        let mut body = self.mask.value(&self.reply.body);
        self.step.hidden.iter().for_each(|path| remove(&mut body, &segments(path)));
        let refused = !self.reply.is_success();
        let mut lines = vec![self.reply.code.to_string()];
        if refused && let Some(reason) = body["reason"].as_str() {
            lines[0] += &format!(" {reason}");
        }
        // Some warnings come out of a Go map.
        let mut warnings: Vec<_> = self.reply.warnings().iter().map(|text| self.mask.text(text)).collect();
        warnings.sort();
        lines.extend(warnings.iter().map(|text| format!("warning: {text}")));
        for view in &self.step.views {
            lines.extend(self.view(view, &body)?);
        }
        if self.step.views.iter().all(|view| matches!(view, View::Header(_))) {
            lines.extend(if refused && body["kind"] == "Status" { refusal(&body) } else { self.acceptance(&body) });
        }
        Ok(lines.iter().map(|line| one_line(line)).collect())
    }

    fn view(&self, view: &View, body: &Value) -> Result<Vec<String>> {
        // Picking by a name or a UID needs them as they are after masking.
        let at = |value: &Value, path: &str| self.variables.text(path).map(|path| pick(value, &self.mask.text(&path)));
        Ok(match view {
            View::Nothing => Vec::new(),
            View::Path(path) => outline(path.trim_start_matches('.'), &at(body, path)?),
            View::Header(name) => vec![format!("{name}: {}", self.mask.text(&self.reply.header(name).join(", ")))],
            View::Check(condition) => vec![format!("{condition}: {}", holds(condition, self.reply, self.variables)?)],
            View::Rows { list, columns, sorted } => {
                let row = |item| {
                    let cells = columns.iter().map(|column| Ok(readable(&at(item, column)?)));
                    Ok(format!("- {}", cells.collect::<Result<Vec<_>>>()?.join(" ")))
                };
                let mut rows = at(body, list)?.items().iter().map(row).collect::<Result<Vec<_>>>()?;
                if *sorted {
                    rows.sort();
                }
                rows
            }
        })
    }

    fn acceptance(&self, body: &Value) -> Vec<String> {
        let body = without_routine(body);
        if self.step.is_watch() {
            let event = |event: &Value| match event["type"].str() {
                "ERROR" => format!("ERROR {} {}", event["object"]["code"], event["object"]["reason"].str()),
                other => format!("{other} {}", event.at("object.metadata.name").str()),
            };
            return body.items().iter().map(event).collect();
        }
        let Some(sent) = self.sent.filter(|_| body["metadata"].is_set() && body["kind"] != "Status") else {
            return outline("", &body);
        };
        let mut sent = without_routine(&self.mask.value(sent));
        self.step.hidden.iter().for_each(|path| remove(&mut sent, &segments(path)));
        for implied in ["apiVersion", "kind"] {
            sent.set_default(implied, &body[implied]);
        }
        let lines = changes(&sent, &body).into_iter().flat_map(|change| match change.to {
            Some(to) => outline(&format!("{} {}", if change.from.is_some() { '~' } else { '+' }, change.path), &to),
            None => vec![format!("- {}", change.path)],
        });
        lines.collect()
    }
}

/// An Invalid's message only repeats its causes, in an order that upstream does not keep.
fn refusal(status: &Value) -> Vec<String> {
    let causes = status["details"]["causes"].items();
    let message = (causes.is_empty() || status["reason"] != "Invalid").then(|| status["message"].str().to_owned());
    let cause =
        |cause: &Value| format!("{} {}: {}", cause["reason"].str(), cause["field"].str(), cause["message"].str());
    message.into_iter().chain(causes.iter().map(cause)).collect()
}

fn without_routine(value: &Value) -> Value {
    map_entries(value, &|key, mut child| {
        // A template's metadata has no UID, and what it holds is never routine.
        let is_stored = child["uid"].is_set() || child["resourceVersion"].is_set();
        if key == "metadata" && is_stored {
            child.map_mut().retain(|key, _| !ROUTINE_METADATA.contains(&key.as_str()));
        }
        if key == "metadata" && child["namespace"] == "$ns" {
            child.remove("namespace");
        }
        Some(child)
    })
}

/// Keeps a line whole in a file, and safe in a terminal.
fn one_line(text: &str) -> String {
    let escape = |character: char| match character {
        _ if character.is_control() => character.escape_default().to_string(),
        _ => character.to_string(),
    };
    text.chars().map(escape).collect::<String>().trim_end().to_owned()
}
