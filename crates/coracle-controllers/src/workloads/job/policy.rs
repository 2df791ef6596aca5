//! What a Job's failure policy makes of a Pod, and its success policy of the finished indexes.

use coracle_kinds::batch::Indexes;
use coracle_object::Value;

use super::{Job, pods};

#[derive(Debug, PartialEq)]
pub enum Ruling {
    Count,
    Ignore,
    FailIndex,
    /// With the message for the Job's condition.
    FailJob(String),
}

/// The first rule that matches decides.
pub fn judge(job: Job, pod: &Value) -> Ruling {
    let ruling = job.failure_rules().iter().enumerate().find_map(|(position, rule)| {
        let evidence =
            by_exit_code(&rule["onExitCodes"], pod).or_else(|| by_condition(&rule["onPodConditions"], pod))?;
        Some(match rule["action"].str() {
            "Ignore" => Ruling::Ignore,
            "FailIndex" => Ruling::FailIndex,
            "FailJob" => Ruling::FailJob(format!("{evidence} matching FailJob rule at index {position}")),
            _ => Ruling::Count,
        })
    });
    ruling.unwrap_or(Ruling::Count)
}

fn by_exit_code(requirement: &Value, pod: &Value) -> Option<String> {
    pods::container_statuses(pod).filter(|_| requirement.is_set()).find_map(|status| {
        let (name, code) = (status["name"].str(), &status["state"]["terminated"]["exitCode"]);
        let meant = requirement["containerName"].as_str().is_none_or(|only| only == name);
        let matches = requirement["values"].items().contains(code) == (requirement["operator"] == "In");
        (meant && matches && !code.is_zero())
            .then(|| format!("Container {name} for pod {} failed with exit code {code}", pod.meta().key()))
    })
}

fn by_condition(patterns: &Value, pod: &Value) -> Option<String> {
    let fits = |found: &&Value| {
        patterns.items().iter().any(|pattern| pattern["type"] == found["type"] && pattern["status"] == found["status"])
    };
    let found = pod["status"]["conditions"].items().iter().find(fits)?;
    Some(format!("Pod {} has condition {}", pod.meta().key(), found["type"].str()))
}

/// The position of the first success rule that is met.
pub fn met_success_rule(job: Job, succeeded: &Indexes) -> Option<usize> {
    succeeded.first()?;
    job.success_rules().iter().position(|rule| match rule["succeededIndexes"].as_str() {
        None => succeeded.count() >= rule["succeededCount"].int(),
        Some(listed) => {
            let listed = Indexes::below(listed, job.completions().unwrap_or(0));
            let needed = rule["succeededCount"].as_int().unwrap_or(listed.count());
            listed.count() > 0 && listed.intersection(succeeded).count() >= needed
        }
    })
}
