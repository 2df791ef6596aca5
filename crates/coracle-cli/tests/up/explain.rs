//! The ownership commands. Interop runs these scenarios against upstream too, and more of them against both.

mod breakage;
mod previews;
mod readiness;
mod roots;
mod suggestions;

use coracle_object::value;
use coracle_scenarios::objects::{Build as _, pod, workload};
use coracle_scenarios::{Stage, reap, why};

use crate::process::Up;

macro_rules! scenarios {
    ($controllers:literal: $($module:ident::$name:ident),* $(,)?) => {$(
        #[test]
        fn $name() {
            let folder = tempfile::tempdir().unwrap();
            let up = Up::start(folder.path(), &["--ephemeral", "--nodes=0", "--controllers", $controllers]);
            $module::$name(&Stage::new(env!("CARGO_BIN_EXE_coracle"), &up.kubeconfig).unwrap()).unwrap();
        }
    )*};
}

scenarios! {
    "ownership":
    why::a_namespace_is_held_by_a_custom_resources_finalizer,
    why::a_foreground_delete_is_held_three_levels_down,
    why::a_claim_is_in_use,
    why::a_dead_webhook_refuses_the_removal_of_a_finalizer,
}

scenarios! {
    "all":
    reap::reaping_a_stateful_set_takes_its_claims_only_if_a_delete_would,
    reap::reaping_keeps_what_a_plain_delete_keeps,
}

scenarios! {
    "none":
    reap::reaping_one_of_two_overlapping_deployments_leaves_the_other_untouched,
    reap::a_reap_that_cannot_be_carried_through_changes_nothing,
}

#[test]
fn a_reap_stops_at_a_list_that_fails_only_after_the_scaling() {
    let folder = tempfile::tempdir().unwrap();
    let up = Up::start(folder.path(), &["--ephemeral", "--nodes=0", "--controllers=none"]);
    let stage = Stage::new(env!("CARGO_BIN_EXE_coracle"), &up.kubeconfig).unwrap();
    let room = stage.room("shop").unwrap();
    let labels = value!({ "app": "web" });
    room.apply(&workload("ReplicaSet", "ours", labels.clone(), "web:1")).unwrap();
    room.apply(&workload("StatefulSet", "theirs", labels.clone(), "web:1")).unwrap();
    let theirs = room.apply(&pod("theirs-0").with("metadata.labels", labels)).unwrap();
    let fault = stage.command("fault add 500 --verb list --resource statefulsets --skip 1").output().unwrap();
    assert!(fault.status.success());
    room.prints("delete rs/ours --reap --scale-timeout=100ms", 1, &["could not list statefulsets.apps"]).unwrap();
    assert_eq!(room.get(&theirs).unwrap(), theirs);
}
