//! The rows that time the controllers and the scheduler.

use anyhow::Result;
use coracle_object::value;

use super::generator::Figure;
use super::objects::{self, count_pods, has_pod};
use super::requests::{Format, load, request};
use super::{PODS, Side};

const DEPLOYMENTS: usize = 50;
const NODES: usize = 500;

pub fn roll_out(side: &mut Side) -> Result<Figure> {
    side.enter("owned")?;
    side.time(|side| {
        objects::create_deployments(&side.cluster.client, "owned", DEPLOYMENTS, PODS / DEPLOYMENTS)?;
        side.wait(|| Ok(count_pods(&side.cluster.client, "owned")? == PODS))
    })
}

pub fn cascade(side: &mut Side) -> Result<Figure> {
    side.time(|side| {
        objects::delete_deployments(&side.cluster.client, "owned", DEPLOYMENTS)?;
        side.wait(|| Ok(!has_pod(&side.cluster.client, "owned", "")?))
    })
}

/// The Pods of "create a Pod" are waiting.
pub fn schedule(side: &mut Side) -> Result<Figure> {
    let create = |number| request("POST", "/api/v1/nodes", Format::Json, &objects::node(number));
    side.run("json", NODES, load((0..NODES).map(create).collect::<Result<_>>()?, NODES, 1, 8))?;
    // No controller is there to take the not-ready taint off.
    let untaint = |number| {
        let mut patch = request(
            "PATCH",
            &format!("/api/v1/nodes/node-{number}"),
            Format::Json,
            &value!({ "spec": { "taints": [] } }),
        )?;
        patch.set_at("headers.content-type", "application/merge-patch+json");
        Ok(patch)
    };
    side.run("json", NODES, load((0..NODES).map(untaint).collect::<Result<_>>()?, NODES, 1, 8))?;
    side.time(|side| {
        side.start_scheduler()?;
        side.wait(|| Ok(!has_pod(&side.cluster.client, "json", "spec.nodeName%3D")?))
    })
}
