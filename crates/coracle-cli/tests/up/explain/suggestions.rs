//! A suggested command reaches the cluster that the answer is about.

use std::fs;
use std::process::Command;

use coracle_object::{json, value};
use coracle_scenarios::Stage;
use coracle_scenarios::objects::{Build as _, config_map};

use crate::process::Up;

#[test]
fn every_suggested_command_keeps_the_kubeconfig_and_the_context() {
    let folder = tempfile::tempdir().unwrap();
    let up = Up::start(folder.path(), &["--ephemeral", "--nodes=0", "--controllers=ownership"]);
    let stage = Stage::new(env!("CARGO_BIN_EXE_coracle"), &up.kubeconfig).unwrap();
    let room = stage.room("shop").unwrap();
    let top = room.apply(&config_map("top")).unwrap();
    room.apply(&config_map("held").owned_by(&top).held_by("example.com/keep")).unwrap();
    room.apply(&config_map("stuck").held_by("example.com/keep")).unwrap();

    let (file, context) = (folder.path().canonicalize().unwrap().join("ann's config"), "prod; $(x)");
    let mut config = json::from_slice(&fs::read(&up.kubeconfig).unwrap()).unwrap();
    config["contexts"].items_mut()[0].set("name", context);
    fs::write(&file, json::to_vec(&config)).unwrap();
    let wanted = value!([format!("--kubeconfig={}", file.display()), format!("--context={context}")]);

    for (arguments, start) in [
        ("delete cm/stuck", "coracle why "),
        ("why cm/stuck", "kubectl patch "),
        // The owner has gone, so the advice is about what outlives it.
        ("delete cm/top --wait --timeout=2s", "kubectl patch "),
        ("tree node/absent", "kubectl get "),
        ("tree absent/absent", "kubectl api-resources"),
    ] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_coracle"));
        command.args(arguments.split(' ')).args(["-n", "shop", "--kubeconfig", "ann's config", "--context", context]);
        let output = command.current_dir(&folder).env_clear().output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let suggested = said[said.find(start).expect(&said)..].split(['\n', '`']).next().unwrap();
        let words = shlex::split(suggested).unwrap();
        assert_eq!(value!(words[words.len() - 2..].to_vec()), wanted, "{said}");
    }
}
