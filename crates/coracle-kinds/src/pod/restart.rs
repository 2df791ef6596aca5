//! A container's own restart policy, and its rules by exit code.

use coracle_object::Value;
use coracle_release::Gate;

use super::is_sidecar;
use crate::check::At;

const ALL: &str = "RestartAllContainers";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Restart {
    No,
    Container,
    AllContainers,
}

/// What follows a container's exit: by its first rule that matches, or else its own policy, or else `pod_policy`.
pub fn restart_after(container: &Value, pod_policy: &str, exit_code: i64) -> Restart {
    let matches = |rule: &&Value| {
        let codes = &rule["exitCodes"];
        codes["values"].items().iter().any(|code| code.int() == exit_code) == (codes["operator"] == "In")
    };
    match container["restartPolicyRules"].items().iter().find(matches) {
        Some(rule) if rule["action"] == ALL => Restart::AllContainers,
        Some(_) => Restart::Container,
        None => match container["restartPolicy"].as_str().unwrap_or(pod_policy) {
            "Always" => Restart::Container,
            "OnFailure" if exit_code != 0 => Restart::Container,
            _ => Restart::No,
        },
    }
}

/// Where the gate is off, a policy that is still there is one that the old object had, or one that is refused.
fn allows_rules(container: At) -> bool {
    container.has(Gate::ContainerRestartRules) || container.has(Gate::ContainerRestartPolicyDropped)
}

pub(super) fn of_regular(container: At) {
    match allows_rules(container) {
        true => policy_and_rules(container),
        false => _ = container.forbids(&["restartPolicy"], "may not be set for non-init containers"),
    }
}

pub(super) fn of_init(container: At) {
    let policy = container.field("restartPolicy").if_set();
    if !allows_rules(container) {
        policy.one_of(&["Always"]);
    } else if is_sidecar(&container) && !container.has(Gate::RestartAllContainersOnContainerExits) {
        let rules = container.field("restartPolicyRules").optional();
        rules.forbidden("restartPolicyRules are not allowed for init containers with restart policy Always");
    } else {
        container.when(policy.is_set()).with(policy_and_rules);
    }
}

fn policy_and_rules(container: At) {
    let (policy, rules) = (container.field("restartPolicy"), container.field("restartPolicyRules"));
    policy.when(!rules.is_zero()).required_pointer("must specify restartPolicy when restart rules are used");
    policy.if_set().one_of(&["Always", "Never", "OnFailure"]);
    at_most(rules, 20).each(|rule| {
        let action = rule.field("action");
        let restarts_all =
            action.has(Gate::RestartAllContainersOnContainerExits) || *action == ALL && action.was_there();
        action.one_of(if restarts_all { &["Restart", ALL] } else { &["Restart"] });
        let codes = rule.field("exitCodes").required_pointer("must be specified");
        codes.field("operator").one_of(&["In", "NotIn"]);
        at_most(codes.field("values"), 255);
    });
}

fn at_most(list: At, most: usize) -> At {
    match list.has(Gate::RestartAllContainersOnContainerExits) {
        true => _ = list.at_most_items(most),
        false => list.when(list.len() > most).too_long(most),
    }
    list
}
