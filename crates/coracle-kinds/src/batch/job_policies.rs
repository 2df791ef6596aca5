//! The rules of a Job's policies for failed Pods and for early success.

use coracle_object::{ErrorKind, Value, names};
use rustc_hash::FxHashSet;

use super::Indexes;
use super::job_spec::is_indexed;
use crate::check::At;

const MOST_RULES: usize = 20;

/// Tells an empty value from an unknown one.
fn named_one_of(word: At, supported: &[&str]) {
    if word.is_zero() {
        word.missing(format_args!("valid values: [\"{}\"]", supported.join("\" \"")));
    }
    word.optional().one_of(supported);
}

pub(super) fn pod_failure(spec: At) {
    let rules = spec.down("podFailurePolicy.rules").optional().at_most_items(MOST_RULES);
    rules.with(|rules| {
        let pod = spec.value().at("template.spec");
        let containers = pod["containers"].items().iter().chain(pod["initContainers"].items());
        let containers: FxHashSet<_> = containers.map(|container| container["name"].str()).collect();
        rules.each(|rule| failure_rule(rule, &spec, &containers));
    });
}

fn failure_rule(rule: At, spec: &Value, containers: &FxHashSet<&str>) {
    let action = rule.field("action");
    named_one_of(action, &["Count", "FailIndex", "FailJob", "Ignore"]);
    let lacks_limit = *action == "FailIndex" && spec["backoffLimitPerIndex"].is_null();
    action.ensure(!lacks_limit, "requires the backoffLimitPerIndex to be set");
    let codes = rule.field("onExitCodes").if_set().with(|codes| exit_codes(codes, containers));
    let patterns = rule.field("onPodConditions").at_most_items(MOST_RULES).each(|pattern| {
        pattern.field("type").is(names::qualified_name);
        named_one_of(pattern.field("status"), &["False", "True", "Unknown"]);
    });
    let problem = match (codes.is_set(), !patterns.is_zero()) {
        (true, true) => "specifying both OnExitCodes and OnPodConditions is not supported",
        (false, false) => "specifying one of OnExitCodes and OnPodConditions is required",
        _ => return,
    };
    rule.error(ErrorKind::Invalid, None, problem);
}

fn exit_codes(requirement: At, containers: &FxHashSet<&str>) {
    named_one_of(requirement.field("operator"), &["In", "NotIn"]);
    let name = requirement.field("containerName").if_set();
    name.ensure(
        containers.contains(name.str()),
        "must be one of the container or initContainer names in the pod template",
    );
    let (codes, mut seen) = (requirement.field("values"), FxHashSet::default());
    codes.ensure(!codes.is_zero(), "at least one value is required").at_most_items(255).each(|code| {
        code.ensure(code.int() != 0 || requirement["operator"] != "In", "must not be 0 for the In operator");
        code.when(!seen.insert(code.int())).duplicate();
    });
    codes.ensure(codes.value().items().is_sorted_by_key(Value::int), "must be ordered");
}

pub(super) fn success(spec: At) {
    let policy = spec.field("successPolicy").if_set();
    if !is_indexed(&spec) {
        return policy.invalid("requires indexed completion mode");
    }
    let rules = policy.field("rules");
    let rules = rules.required_because("at least one rules must be specified when the successPolicy is specified");
    rules.at_most_items(MOST_RULES).each(|rule| success_rule(rule, spec["completions"].int()));
}

fn success_rule(rule: At, completions: i64) {
    let (indexes, count) = (rule.field("succeededIndexes").if_set(), rule.field("succeededCount").if_set());
    rule.when(indexes.is_null() && count.is_null())
        .missing("at least one of succeededCount or succeededIndexes must be specified");
    let listed = Indexes::parse(indexes.at_most_bytes(64 * 1024).str(), completions)
        .inspect_err(|problem| indexes.invalid(format_args!("error parsing succeededIndexes: {problem}")))
        .map_or(0, |listed| listed.count());
    count.non_negative().ensure(
        count.int() <= completions,
        format_args!("must be less than or equal to {completions} (the number of specified completions)"),
    );
    count.when(indexes.is_set()).ensure(
        count.int() <= listed,
        format_args!(
            "must be less than or equal to {listed} (the number of indexes in the specified succeededIndexes field)"
        ),
    );
}
