//! The pure parts, on records that are written by hand.

use std::sync::Arc;
use std::time::Duration;

use coracle_object::{GroupResource, Value, value};

use crate::baseline::Baseline;
use crate::judges::{Symptom, judge};
use crate::plan::{Perturbation, Plan, Stage};
use crate::planner;
use crate::record::{Actor, Event, Record, Request, Write};
use crate::report::{Finding, Report};
use crate::state::Id;
use crate::story::{Samples, Step};

const STORY: [Step; 2] = [Step::Start, Step::Apply(0)];

/// A run in which the operator creates these objects, each of the resource that its `kind` spells.
fn run(objects: &[Value]) -> Record {
    let mut record = Record { story: STORY.to_vec(), ..Record::default() };
    record.rests.push(record.state.clone());
    for (index, object) in objects.iter().enumerate() {
        let resource = GroupResource::parse(object["kind"].str());
        let request =
            Request { verb: "create".into(), subresource: "".into(), is_conditional: false, is_first_change: true };
        let write = Write {
            actor: Actor::Operator,
            user: "operator".into(),
            is_custom: resource.group == "example.com",
            id: Id { resource, key: object.meta().key() },
            revision: index as u64 + 1,
            old: None,
            new: Some(object.clone()),
            request: Some(request),
        };
        record.add(Duration::ZERO, Event::Write(Box::new(write)));
    }
    record.rests.push(record.state.clone());
    record
}

fn baseline(runs: &[&[Value]]) -> Baseline {
    Baseline::learn(runs.iter().map(|objects| Arc::new(run(objects))).collect())
}

fn wrong(baseline: &Baseline, objects: &[Value]) -> Vec<String> {
    let symptoms = judge(&Stage::like(&STORY, Some(Perturbation::Down)), &run(objects), baseline);
    symptoms.iter().map(|symptom| format!("{} {}", symptom.key(), symptom.detail)).collect()
}

fn config(name: &str, data: Value) -> Value {
    value!({ "kind": "configmaps", "metadata": { "name": name }, "data": data })
}

fn shop(status: Value) -> Value {
    value!({ "kind": "shops.example.com", "metadata": { "name": "a", "generation": 2 }, "status": status })
}

#[test]
fn what_varies_between_clean_runs_is_masked_and_nothing_else_is() {
    let made = |suffix: &str, password: &str, size: &str| {
        [
            config(&format!("web-{suffix}"), value!({ "password": password, "size": size })),
            config("web-main", value!({})),
        ]
    };
    let clean = baseline(&[&made("x1", "p", "3"), &made("y2", "q", "3")]);
    assert!(wrong(&clean, &made("z3", "r", "3")).is_empty());
    let differs = r#"differs configmaps web-* has .data.size "4", and "3" in the clean run"#;
    assert_eq!(wrong(&clean, &made("z3", "r", "4")), [differs]);
    assert_eq!(wrong(&clean, &made("z3", "r", "3")[..1]), ["differs configmaps web-main is missing"]);
    let without_password = [config("web-z3", value!({ "size": "3" })), config("web-main", value!({}))];
    assert_eq!(wrong(&clean, &without_password).len(), 1);
}

#[test]
fn times_prose_and_the_order_of_conditions_say_nothing_even_if_clean_runs_agree_on_them() {
    let (ready, synced) =
        (value!({ "type": "Ready", "status": "True" }), value!({ "type": "Synced", "status": "True" }));
    let usual = [shop(value!({ "at": "2030-01-01T00:00:00Z", "message": "made", "conditions": [&ready, &synced] }))];
    let clean = baseline(&[&usual, &usual]);
    let calm = value!({ "type": "Degraded", "status": "False" });
    let later =
        value!({ "at": 1_900_000_000, "message": "found", "resumed": true, "conditions": [calm, &synced, ready] });
    assert!(wrong(&clean, &[shop(later)]).is_empty());
    let unready = wrong(&clean, &[shop(value!({ "conditions": [synced] }))]);
    assert!(matches!(&unready[..], [only] if only.contains(".status.conditions[Ready].status unset")), "{unready:?}");
}

#[test]
fn two_copies_of_a_random_value_have_to_stay_equal() {
    let made = |one: &str, other: &str| [config("a", value!({ "key": one })), config("b", value!({ "key": other }))];
    let clean = baseline(&[&made("first-key", "first-key"), &made("second-key", "second-key")]);
    assert!(wrong(&clean, &made("third-key", "third-key")).is_empty());
    assert!(wrong(&clean, &made("third-key", "fourth-key"))[0].contains("in a clean run they are equal"));
}

#[test]
fn a_state_that_a_clean_run_reaches_late_is_no_finding() {
    let [pending, ready] = ["Pending", "Ready"].map(|phase| [shop(value!({ "phase": phase }))]);
    let clean = baseline(&[&pending, &pending]);
    assert_eq!(wrong(&clean, &ready).len(), 1);
    let mut control = run(&pending);
    control.late.push(run(&ready).state);
    assert!(wrong(&clean.with(Arc::new(control)), &ready).is_empty());
}

#[test]
fn a_sample_whose_spec_changes_even_at_the_second_reapply_is_fought_over() {
    let sample = |generation: i64, size: i64| value!({ "metadata": { "name": "a", "generation": generation }, "spec": { "size": size } });
    let reapplied = |story: &[Step]| {
        let mut record = Record { story: story.to_vec(), ..Record::default() };
        let write = Write {
            actor: Actor::Story,
            user: "story".into(),
            id: Id { resource: GroupResource::parse("shops.example.com"), key: sample(1, 1).meta().key() },
            is_custom: true,
            revision: 1,
            old: Some(sample(2, 3)),
            new: Some(sample(3, 1)),
            request: None,
        };
        record.add(Duration::ZERO, Event::Write(Box::new(write)));
        judge(&Plan::clean(story).stages[1], &record, &Baseline::default())
    };
    assert!(reapplied(&[Step::Apply(0), Step::Reapply]).is_empty());
    assert!(reapplied(&[Step::Reapply; 2])[0].detail.starts_with("has .spec.size changed each time"));
    // Or `--replay` would stop short of the finding.
    assert_ne!(Plan::clean(&[Step::Reapply]).name, Plan::clean(&[Step::Reapply; 2]).name);
}

fn workers(count: usize) -> Vec<Value> {
    let pod =
        |index| value!({ "kind": "pods", "metadata": { "name": format!("w-abcd{index}"), "generateName": "w-" } });
    (0..count).map(pod).collect()
}

#[test]
fn clean_runs_that_differ_in_most_of_what_they_make_cannot_be_judged_by() {
    assert_eq!(baseline(&[&workers(1), &workers(2)]).disagreement(&STORY), Some(vec!["pods w-*".to_owned()]));
    assert_eq!(baseline(&[&workers(2), &workers(2)]).disagreement(&STORY), None);
}

#[test]
fn of_many_like_writes_the_first_two_and_the_last_are_perturbed_and_only_conditional_ones_conflict() {
    let clean = baseline(&[&workers(6), &workers(6)]);
    let plans = planner::plan(&clean, &Samples::default(), &[STORY.to_vec()], false, true);
    let named = |kind: &str| Vec::from_iter(plans.iter().filter_map(|plan| plan.name.strip_prefix(kind)));
    assert_eq!(named("apply-1:crash:create:pods:w-*:"), ["1", "2", "6"]);
    assert!(named("apply-1:conflict").is_empty());
}

#[test]
fn the_operators_words_stay_text_in_every_form_of_the_report() {
    let mut record = run(&[]);
    record.story = vec![Step::Start];
    record.log = "\x1b[31m<script>alert(1)</script>\x07 & more".into();
    let symptoms = [Symptom::new(crate::judges::Judge::Differs, "<b>", "is \"odd\"")];
    let finding =
        Finding::of(&Plan::clean(&record.story), &record, &symptoms, &Baseline::default(), &Samples::default());
    let report = Report { findings: Vec::from_iter(finding), ..Report::default() };
    for page in [report.to_html(), report.to_junit()] {
        assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("&lt;b&gt; is") && !page.contains("<script"));
    }
    assert!(!report.to_text().contains(['\x1b', '\x07']));
    assert!(report.to_json().contains(r#""version": 1"#));
}
