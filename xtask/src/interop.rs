//! `cargo xtask interop`: real clients against the `coracle` binary.
//!
//! Start at the lists below, which name every test.

mod docs;
mod exploring;
mod harnesses;
mod helm;
mod kubectl;
mod libraries;
mod mistakes;
mod nodes;
mod operators;
mod ownership;
mod page;
mod programs;
pub mod real_node;
mod several;
mod tool;
mod upstream_controllers;
mod version_skew;

use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::cluster::{Cluster, Coracle, Profile};
use crate::tally::Tally;

type SharedStart = fn(&Cluster) -> Result<()>;
type OwnStart = fn(&Coracle) -> Result<()>;

/// Names each function for itself, as the test harness would.
macro_rules! tests {
    ($($test:path),* $(,)?) => { &[$((stringify!($test), $test)),*] };
}
use tests;

/// Each gets a new cluster, with the default nodes and controllers.
const ON_A_NEW_CLUSTER: &[(&str, SharedStart)] = tests![
    kubectl::a_deployment_is_rolled_out_changed_and_deleted,
    kubectl::apply_and_diff_follow_the_file,
    kubectl::server_side_apply_takes_over_and_reports_conflicts,
    kubectl::a_list_is_validated_and_applied,
    helm::a_chart_is_installed_upgraded_rolled_back_and_uninstalled,
    libraries::a_client_go_informer_follows_patches,
    libraries::a_client_go_informer_starts_from_a_streaming_list,
    libraries::the_python_client_lists_watches_and_patches,
    operators::a_kube_rs_operator_reconciles_and_cleans_up,
    operators::a_controller_runtime_operator_admits_reconciles_and_cleans_up,
    version_skew::kubectl_1_17_manages_overlapping_deployments,
    version_skew::kubectl_1_34_manages_overlapping_deployments,
];

/// Each starts what it needs.
#[rustfmt::skip]
const ON_THEIR_OWN: &[(&str, OwnStart)] = tests![
    docs::every_command_that_they_name_exists,
    docs::their_shell_blocks_run,
    exploring::a_short_search_finds_two_bugs_and_spares_an_accepted_one,
    exploring::a_crash_shows_a_bug_and_nothing_in_the_correct_operator,
    harnesses::an_envtest_suite_passes_on_upstreams_binaries,
    harnesses::the_same_envtest_suite_passes_on_coracle,
    harnesses::with_ownership_the_envtest_suite_sees_children_and_a_namespace_go,
    harnesses::the_pytest_fixture_starts_and_steers_clusters,
    helm::an_uninstall_takes_and_leaves_what_its_preview_says,
    mistakes::each_is_found_and_named,
    mistakes::each_is_found_beside_an_operator_that_may_write_every_secret,
    page::a_browser_explores_the_owner_graph,
    nodes::kubectl_drains_a_node_as_far_as_a_budget_allows,
    programs::the_kube_rs_operator_passes_and_fails_by_name_without_one_verb,
    programs::the_kopf_operator_passes,
    programs::the_controller_runtime_operator_admits_and_converts_without_namespaces,
    programs::two_replicas_share_a_port_and_hand_the_lead_over_in_a_restart,
    upstream_controllers::they_complete_a_rollout_and_a_cascade,
    ownership::every_command_explains_coracle,
    several::suites::the_store_suite_passes_on_etcd,
    several::suites::no_create_outlives_its_namespace_or_definition_on_etcd,
    several::suites::what_a_release_stored_in_etcd_opens,
    several::starting::a_snapshot_is_restored_and_wrong_keys_or_data_are_refused,
    several::starting::a_server_that_stops_hands_over_and_one_that_starts_knows_the_past,
    several::starting::a_new_leader_keeps_the_nodes_that_a_later_server_asked_for,
    several::starting::a_restored_clock_stays_ahead_on_every_server,
    several::sharing::a_server_that_is_behind_answers_as_if_it_were_not,
    several::sharing::racing_servers_share_no_address_and_exceed_no_quota,
    several::outages::a_server_that_was_compacted_away_tells_the_truth_and_recovers,
    several::outages::history_is_compacted_and_a_full_etcd_is_read_emptied_and_used_again,
    several::chaos::nothing_is_lost_in_one_round_of_faults,
];

/// The same, but too slow for CI.
#[rustfmt::skip]
const SLOW: &[(&str, OwnStart)] = tests![
    docs::their_slow_blocks_run,
    exploring::each_bug_is_found,
    exploring::a_whole_search_finds_nothing_in_the_correct_operator,
    harnesses::fabric8s_kube_api_test_starts_on_coracle,
    harnesses::a_kopf_operator_passes_under_pytest_from_the_installed_wheel,
    page::a_browser_is_cut_off_and_recovers,
    page::a_browser_follows_upstream,
    page::the_page_follows_upstream_1_17,
    real_node::a_stock_kubelet_joins_by_token_and_runs_containers,
    real_node::coredns_resolves_services_for_pods,
    ownership::every_command_explains_upstream_1_34,
    ownership::every_command_explains_upstream_1_17,
    ownership::overlapping_deployments_are_reaped_with_no_controller_manager,
    ownership::previews_name_what_upstream_then_does,
    ownership::upstream_deletes_and_reaps_every_kind_of_owner_as_foretold,
    several::suites::the_parity_suite_passes_on_etcd,
    several::chaos::nothing_is_lost_in_many_rounds_of_faults,
];

#[derive(clap::Args)]
pub struct Options {
    /// Only the tests with this text in their names
    #[arg(default_value = "")]
    name: String,

    /// Leave out the slowest tests, as CI does
    #[arg(long)]
    quick: bool,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let is_chosen = |name: &str| name.contains(&options.name);
    let slow = if options.quick { &[] } else { SLOW };
    let shared: Vec<_> = ON_A_NEW_CLUSTER.iter().filter(|(name, _)| is_chosen(name)).collect();
    let own: Vec<_> = ON_THEIR_OWN.iter().chain(slow).filter(|(name, _)| is_chosen(name)).collect();
    ensure!(shared.len() + own.len() > 0, "no interop test has `{}` in its name", options.name);
    let coracle = Coracle::find(Profile::Debug)?;
    let on_a_new_cluster = |test: SharedStart| {
        let mut cluster = coracle.start(&["--ephemeral"])?;
        let outcome = test(&cluster);
        cluster.check_alive().and(outcome)
    };
    let tally = Tally::default();
    for (name, test) in shared {
        tally.add(name, on_a_new_cluster(*test));
    }
    for (name, test) in own {
        tally.add(name, test(&coracle));
    }
    Ok(tally.finish())
}
