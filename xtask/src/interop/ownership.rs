//! The ownership commands, against Coracle and against upstream.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use coracle_object::Value;
use coracle_parity::{Needs, wait_until};
use coracle_scenarios::objects::{Build as _, config_map, object};
use coracle_scenarios::trials::{self, Examiner, Trial};
use coracle_scenarios::{PATIENCE, Stage, commands, habits, reap, records, why};

use super::tests;
use crate::cluster::{Cluster, Coracle, start_upstream, start_upstream_api_server};
use crate::install::{CURRENT, LEGACY};

/// Longer than the 16 seconds for which the namespace controller may sleep.
const QUIET: Duration = Duration::from_secs(20);

type Scenario = fn(&Stage) -> Result<()>;

const COMMANDS: &[(&str, Scenario)] = tests![
    commands::tree_shows_dependents_and_owners_under_any_of_kubectls_names,
    commands::history_shows_what_changed_between_revisions,
    commands::fields_names_each_manager_and_hides_a_secrets_values,
    commands::check_fails_on_each_kind_of_fault,
    commands::delete_previews_then_waits_until_nothing_is_left,
    reap::reaping_goes_on_once_a_controller_has_seen_the_scaling,
];

const WHY: &[(&str, Scenario)] = tests![
    why::a_namespace_is_held_by_a_custom_resources_finalizer,
    why::a_foreground_delete_is_held_three_levels_down,
    why::a_claim_is_in_use,
    why::a_dead_webhook_refuses_the_removal_of_a_finalizer,
    why::a_namespace_waits_for_an_unavailable_api,
];

/// Each needs a cluster of its own.
const ON_CORACLE: &[(&str, Scenario)] = tests![
    why::a_namespace_waits_for_an_unavailable_api,
    habits::what_a_user_may_not_list_is_named_and_nothing_is_foretold_on_a_guess,
    habits::a_cluster_cannot_steer_the_terminal_and_a_closed_pipe_is_no_failure,
    habits::all_namespaces_finds_an_object_but_is_not_enough_to_delete_it,
    records::why_tells_who_deleted_what_through_which_owners,
    records::why_explains_an_object_that_went_with_its_definition,
    records::check_fails_on_a_contested_field,
];

pub fn every_command_explains_coracle(coracle: &Coracle) -> Result<()> {
    let start = || coracle.start_like_upstream(Needs::default());
    play(coracle, &start()?, COMMANDS)?;
    ON_CORACLE.chunks(1).try_for_each(|scenario| play(coracle, &start()?, scenario))
}

pub fn every_command_explains_upstream_1_34(coracle: &Coracle) -> Result<()> {
    play(coracle, &start_upstream(CURRENT, false)?, &[COMMANDS, WHY].concat())
}

pub fn every_command_explains_upstream_1_17(coracle: &Coracle) -> Result<()> {
    play(coracle, &start_upstream(LEGACY, false)?, &[COMMANDS, WHY].concat())
}

fn play(coracle: &Coracle, cluster: &Cluster, scenarios: &[(&str, Scenario)]) -> Result<()> {
    let stage = Stage::new(coracle.path(), &cluster.kubeconfig)?;
    let failures: Vec<_> = scenarios
        .iter()
        .filter_map(|(name, run)| run(&stage).err().map(|error| format!("{name}: {error:#}")))
        .collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n\n"));
    Ok(())
}

pub fn overlapping_deployments_are_reaped_with_no_controller_manager(coracle: &Coracle) -> Result<()> {
    [CURRENT, LEGACY].into_iter().try_for_each(|version| {
        let cluster = start_upstream_api_server(version)?;
        let stage = Stage::new(coracle.path(), &cluster.kubeconfig)?;
        reap::reaping_one_of_two_overlapping_deployments_leaves_the_other_untouched(&stage).context(version)
    })
}

pub fn previews_name_what_upstream_then_does(coracle: &Coracle) -> Result<()> {
    let cluster = start_upstream(CURRENT, false)?;
    let tally = trials::run(&Stage::new(coracle.path(), &cluster.kubeconfig)?, 0..60, &Upstream::default())?;
    println!("objects by their foretold fate: {tally:?}");
    Ok(())
}

pub fn upstream_deletes_and_reaps_every_kind_of_owner_as_foretold(coracle: &Coracle) -> Result<()> {
    let cluster = start_upstream(CURRENT, false)?;
    let stage = Stage::new(coracle.path(), &cluster.kubeconfig)?;
    reap::reaping_a_stateful_set_takes_its_claims_only_if_a_delete_would(&stage)?;
    reap::reaping_keeps_what_a_plain_delete_keeps(&stage)?;
    let tally = trials::run_every_owner(&stage, &Upstream::default())?;
    println!("objects by their foretold fate: {tally:?}");
    Ok(())
}

#[derive(Default)]
struct Upstream {
    knows_widgets: Cell<bool>,
}

impl Examiner for Upstream {
    fn live_nodes(&self) -> Vec<&str> {
        Vec::new()
    }

    fn settle(&self, trials: &[Trial], has_changed: &mut dyn FnMut() -> Result<bool>) -> Result<()> {
        if !self.knows_widgets.replace(true) {
            trials.iter().try_for_each(wait_for_the_collector)?;
        }
        let mut last_change = Instant::now();
        let is_quiet = || {
            if has_changed()? {
                last_change = Instant::now();
            }
            Ok(last_change.elapsed() > QUIET)
        };
        ensure!(wait_until(3 * PATIENCE, is_quiet)?, "the cluster never settles");
        Ok(())
    }

    fn previews(&self, trials: &[&Trial]) -> Result<Vec<Value>> {
        let preview = |trial: &&Trial| {
            let (kind, name) = (trial.target["kind"].str(), trial.target.meta().name());
            let group = trial.target["apiVersion"].str().split_once('/').map_or("", |(group, _)| group);
            trial.room.json(&format!("delete {kind}.{group}/{name} --preview --cascade={}", trial.policy))
        };
        trials.iter().map(preview).collect()
    }
}

/// It looks for new kinds only twice a minute, and shows that it has found one by collecting a stray.
fn wait_for_the_collector(trial: &Trial) -> Result<()> {
    let Some(version) = &trial.widgets else { return Ok(()) };
    let stray = object(version, "Widget", "stray").owned_by(&config_map("gone").with("metadata.uid", &trial.room.name));
    trial.room.apply(&stray)?;
    ensure!(wait_until(PATIENCE, || Ok(trial.room.get(&stray)?.is_null()))?, "the collector never finds {version}");
    Ok(())
}
