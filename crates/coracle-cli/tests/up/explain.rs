//! The ownership commands. Interop runs these scenarios against upstream too, and more of them against both.

mod previews;
mod suggestions;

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

scenarios! { "none": reap::reaping_one_of_two_overlapping_deployments_leaves_the_other_untouched }
