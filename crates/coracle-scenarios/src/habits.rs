//! What a user of kubectl expects of any command.

use std::process::Stdio;

use anyhow::{Result, ensure};
use coracle_object::value;

use crate::objects::{Build as _, config_map, object};
use crate::{Room, Stage};

pub fn what_a_user_may_not_list_is_named_and_nothing_is_foretold_on_a_guess(stage: &Stage) -> Result<()> {
    let room = stage.room("shop")?;
    let (top, secret) = (room.apply(&config_map("top"))?, room.apply(&object("v1", "Secret", "login"))?);
    room.apply(&config_map("shared").owned_by(&top).owned_by(&secret))?;
    let rule = value!({ "apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"] });
    room.grant("visitor", value!([rule]))?;

    let visitor = stage.as_user("visitor")?;
    let room = Room { stage: &visitor, name: room.name };
    let doubt = "kept ConfigMap/shared stays only if its owner Secret/login exists";
    room.prints("delete cm/top --preview", 0, &[doubt, "could not list", "secrets", ": forbidden"])?;
    room.prints("check", 0, &["No problems", "contested fields were not checked", "could not list"])?;
    room.prints("why cm/never", 1, &["you may not read who deleted what"])?;
    room.prints("delete cm/top", 1, &["cannot delete resource \"configmaps\""])?;
    ensure!(room.json("tree cm/top")?["unlisted"].items().iter().any(|gap| gap["what"] == "secrets"));
    Ok(())
}

pub fn a_cluster_cannot_steer_the_terminal_and_a_closed_pipe_is_no_failure(stage: &Stage) -> Result<()> {
    let room = stage.room("shop")?;
    let owner = config_map("a\u{1b}[2J\u{9b}b").with("metadata.uid", "0-gone");
    room.apply(
        &config_map("odd").owned_by(&owner).held_by("example.com/keep").with("data.text", "\u{1b}]0;title\u{7}"),
    )?;
    for command in ["tree cm/odd", "fields cm/odd", "check", "tree cm/odd -o json"] {
        let (_, printed, _) = room.run(command)?;
        ensure!(printed.contains("[2J") && !printed.contains(|it: char| it.is_control() && it != '\n'), "{printed:?}");
    }
    for command in ["fields cm/odd -n shop", "completions bash"] {
        let (reader, writer) = std::io::pipe()?;
        drop(reader);
        let output = stage.command(command).stdout(writer).stderr(Stdio::piped()).output()?;
        ensure!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
    Ok(())
}

pub fn all_namespaces_finds_an_object_but_is_not_enough_to_delete_it(stage: &Stage) -> Result<()> {
    let said = |command: &str| {
        stage.command(command).output().map(|it| String::from_utf8_lossy(&[it.stdout, it.stderr].concat()).into_owned())
    };
    stage.room("one")?.apply(&config_map("settings"))?;
    ensure!(said("tree cm/settings -A")?.contains("ConfigMap/settings"));
    ensure!(said("delete cm/settings -A")?.contains("add -n one"));
    stage.room("two")?.apply(&config_map("settings"))?;
    ensure!(said("tree cm/settings -A")?.contains("in one and two; choose one with -n"));
    ensure!(said("tree settings")?.contains("write TYPE/NAME"));
    ensure!(said("check -n three")?.contains("there is no namespace three"));
    ensure!(said("check --context nowhere")?.contains("nowhere"));
    Ok(())
}
