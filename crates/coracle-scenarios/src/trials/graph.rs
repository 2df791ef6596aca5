//! Makes a random graph of owners.

use anyhow::Result;
use coracle_object::{Value, value};
use fastrand::Rng;

use super::{POLICIES, Trial};
use crate::Stage;
use crate::objects::{
    Build as _, claim, config_map, job, mounting_pod, object, pod, reference, widget_definition, workload,
};

/// `nodes` are those that Pods may be bound to.
pub(super) fn grow<'a>(stage: &'a Stage, seed: u64, nodes: &[&str]) -> Result<Trial<'a>> {
    let (mut random, room) = (Rng::with_seed(seed), stage.room(&format!("trial-{seed}"))?);
    let widgets = (random.u8(..6) == 0).then(|| room.define_widgets()).transpose()?;
    let mut containers = vec![room.get(&object("v1", "Namespace", &room.name))?];
    containers.extend(
        widgets.is_some().then(|| room.get(&widget_definition(&format!("{}.example.com", room.name)))).transpose()?,
    );

    let mut made: Vec<Value> = Vec::new();
    for number in 0..random.usize(3..=9) {
        let name = format!("{}.{number}", room.name);
        let a_claim =
            made.iter().rev().find(|it| it["kind"] == "PersistentVolumeClaim").map_or("none", |it| it.meta().name());
        let mut new = match (random.u8(..16), &widgets) {
            (..6, Some(version)) => object(version, "Widget", &name),
            (6, _) => object("rbac.authorization.k8s.io/v1", "ClusterRole", &name),
            (7, _) => pod(&name),
            (8 | 9, _) => mounting_pod(&name, nodes[random.usize(..nodes.len())], a_claim),
            (10 | 11, _) => claim(&name),
            (12, _) => workload("Deployment", &name, value!({ "app": &name }), "web:1"),
            (13, _) => job(&name),
            _ => config_map(&name),
        };
        let mut owners: Vec<_> = made.iter().chain(containers.iter().filter(|_| random.u8(..5) == 0)).collect();
        random.shuffle(&mut owners);
        for owner in owners.into_iter().take([0, 1, 1, 1, 1, 1, 2, 2][random.usize(..8)]) {
            new = new.referring(reference(owner).with("blockOwnerDeletion", random.u8(..4) > 0));
        }
        made.push(room.apply(&match random.u8(..24) {
            0..3 => new.held_by("example.com/hold"),
            3 => new.held_by("orphan"),
            4 => new.held_by("foregroundDeletion"),
            5 => new.referring(reference(&object("lost.example.com/v1", "Gadget", "old").with("metadata.uid", &name))),
            _ => new,
        })?);
    }
    // A reference to a younger object may close a cycle.
    if random.u8(..4) == 0 {
        let (older, younger) = (&made[random.usize(..made.len() / 2)], &made[random.usize(made.len() / 2..made.len())]);
        let references = older.clone().owned_by(younger).at("metadata.ownerReferences").clone();
        room.patch(older, &value!({ "metadata": { "ownerReferences": references } }))?;
    }
    let earlier =
        (random.u8(..4) == 0).then(|| (made[random.usize(..made.len())].clone(), POLICIES[random.usize(..3)]));
    let target = match random.u8(..8) {
        0 => &containers[0],
        1..4 if containers.len() > 1 => &containers[1],
        _ => &made[random.usize(..made.len()).min(random.usize(..made.len())).min(random.usize(..made.len()))],
    };
    Ok(Trial { target: target.clone(), policy: POLICIES[seed as usize % 3], earlier, widgets, room })
}
