//! The most objects of one resource.

use coracle::Cluster;
use coracle_object::{Value, value};

use crate::rig::{CONFIG_MAPS, Rig, pod_template};
use crate::{PODS, wait_for};

#[test]
fn a_create_past_the_ceiling_is_refused_as_by_a_quota_until_there_is_room() {
    let rig = Rig::of(Cluster::builder().nodes(0).controllers("none").max_objects(5));
    let room = 5 - rig.names("/api/v1/configmaps").len();
    (0..room).for_each(|index| assert_eq!(rig.create_config_map(&format!("c{index}")).code, 201));
    let refusal = rig.create_config_map("more");
    let wanted = "configmaps \"more\" is forbidden: exceeded quota: cluster-ceiling, requested: count/configmaps=1, \
                  used: count/configmaps=5, limited: count/configmaps=5";
    assert!(refusal.code == 403 && refusal.body["message"].str().starts_with(wanted), "{}", refusal.body);
    assert_eq!(rig.create_config_map("c0").code, 409);

    let first = format!("{CONFIG_MAPS}/c0");
    assert_eq!(rig.send("PUT", &first, value!({ "metadata": { "name": "c0" }, "data": { "a": "1" } })).code, 200);
    rig.send("DELETE", &first, value!({}));
    assert_eq!(rig.create_config_map("more").code, 201);
}

#[test]
fn a_million_replicas_and_a_runaway_job_stop_at_the_ceiling_and_say_so() {
    let rig = Rig::of(Cluster::builder().nodes(0).max_objects(20));
    let (selector, template) = (value!({ "matchLabels": { "app": "web" } }), pod_template(Value::Null, "Always"));
    let spec = value!({ "replicas": 1_000_000, "selector": selector, "template": template });
    let sets = "/apis/apps/v1/namespaces/default/replicasets";
    rig.create(sets, value!({ "metadata": { "name": "web" }, "spec": spec }));
    let set = wait_for(&rig.client, &format!("{sets}/web"), |set| {
        set["status"]["conditions"][0]["message"].str().contains("exceeded quota")
    });
    assert_eq!(set["status"]["conditions"][0]["reason"], "FailedCreate");

    let spec = value!({ "parallelism": 50_000, "template": pod_template(Value::Null, "Never") });
    rig.create("/apis/batch/v1/namespaces/default/jobs", value!({ "metadata": { "name": "many" }, "spec": spec }));
    let events = "/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=many,reason=FailedCreate";
    wait_for(&rig.client, events, |events| events["items"][0]["message"].str().contains("exceeded quota"));
    assert_eq!(rig.names(PODS).len(), 20);
}
