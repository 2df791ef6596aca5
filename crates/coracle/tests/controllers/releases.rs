//! What releases do of which no server could be recorded. The expectations follow their release notes and API documentation.

use coracle::Cluster;
use coracle_object::{Value, conditions, value};
use coracle_parity::Request;

use crate::PODS;
use crate::rig::{CONFIG_MAPS, Rig, pod_template};

fn rig(version: &str) -> Rig {
    Rig::of(Cluster::builder().kubernetes_version(version).nodes(1))
}

/// What the last release without a behaviour gives, and what the first with it does.
fn before_and_since<T>(minor: u8, ask: impl Fn(&Rig) -> T) -> [T; 2] {
    [minor - 1, minor].map(|minor| ask(&rig(&format!("1.{minor}"))))
}

const WIDGETS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, format: int32}}}}}
";

#[test]
fn a_custom_number_must_fit_its_format_and_a_definition_has_an_observed_generation() {
    let answers = before_and_since(36, |rig| {
        rig.apply(WIDGETS);
        rig.settle();
        let widget = value!({ "apiVersion": "example.com/v1", "kind": "Widget", "metadata": { "name": "a" }, "size": 1_i64 << 31 });
        let definition = rig.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com").body;
        let code = rig.send("POST", "/apis/example.com/v1/namespaces/default/widgets", widget).code;
        (code, definition.at("status.observedGeneration").as_int())
    });
    assert_eq!(answers, [(201, None), (422, Some(1))]);
}

#[test]
fn a_resize_beyond_the_node_is_refused() {
    let codes = before_and_since(36, |rig| {
        let with_cpu =
            |cpu: &str| value!([{ "name": "main", "image": "web:1", "resources": { "requests": { "cpu": cpu } } }]);
        rig.create(PODS, value!({ "metadata": { "name": "web" }, "spec": { "containers": with_cpu("1") } }));
        rig.settle();
        let mut pod = rig.get(&format!("{PODS}/web")).body;
        pod["spec"]["containers"].edit_items(|it| it.set("resources", &with_cpu("100000")[0]["resources"]));
        rig.send("PUT", &format!("{PODS}/web/resize"), pod).code
    });
    assert_eq!(codes, [200, 403]);
}

#[test]
fn a_claim_says_whether_it_is_used() {
    let rig = rig("1.37");
    let claim = "/api/v1/namespaces/default/persistentvolumeclaims/data";
    let unused = || {
        rig.settle();
        conditions::find(&rig.get(claim).body["status"], "Unused")["status"].clone()
    };
    rig.apply(
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: main, image: web}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}",
    );
    assert_eq!(unused(), "False");
    rig.delete(&format!("{PODS}/web"));
    assert_eq!(unused(), "True");
}

#[test]
fn a_stateful_set_that_recreates_waits_for_every_old_pod() {
    let rig = rig("1.38");
    let sets = "/apis/apps/v1/namespaces/default/statefulsets";
    let images = || {
        rig.settle();
        Vec::from_iter(
            rig.get(PODS).body["items"].items().iter().map(|pod| pod["spec"]["containers"][0]["image"].to_str()),
        )
    };
    let patch = |path: &str, patch: Value| rig.client.expect(&Request::new("PATCH", path).json(&patch)).unwrap();
    let spec = value!({
        "replicas": 2,
        "selector": { "matchLabels": { "app": "web" } },
        "updateStrategy": { "type": "Recreate" },
        "template": pod_template(Value::Null, "Always"),
    });
    rig.create(sets, value!({ "metadata": { "name": "web" }, "spec": spec }));
    assert_eq!(images(), ["web:1", "web:1"]);
    patch(&format!("{PODS}/web-1"), value!({ "metadata": { "finalizers": ["example.com/hold"] } }));
    let containers = value!([{ "name": "main", "image": "web:2" }]);
    patch(&format!("{sets}/web"), value!({ "spec": { "template": { "spec": { "containers": containers } } } }));
    assert_eq!(images(), ["web:1"]);
    patch(&format!("{PODS}/web-1"), value!({ "metadata": { "finalizers": [] } }));
    assert_eq!(images(), ["web:2", "web:2"]);
}

#[test]
fn constrained_impersonation_allows_only_the_verbs_that_it_names() {
    let codes = before_and_since(36, |rig| {
        rig.apply(
            "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: proxy}
rules:
- {apiGroups: [authentication.k8s.io], resources: [users], verbs: ['impersonate:user-info']}
- {apiGroups: [''], resources: [pods], verbs: ['impersonate-on:user-info:list']}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: proxy}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: proxy}
subjects: [{kind: ServiceAccount, name: default, namespace: default}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: jane}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: User, name: jane}]",
        );
        let token = rig.create("/api/v1/namespaces/default/serviceaccounts/default/token", value!({ "spec": {} }));
        [PODS, CONFIG_MAPS].map(|path| {
            let request = Request::new("GET", path).header("Impersonate-User", "jane");
            let request = request.header("Authorization", &format!("Bearer {}", token.at("status.token").str()));
            rig.client.send(&Request { anonymous: true, ..request }).unwrap().code
        })
    });
    assert_eq!(codes, [[403, 403], [200, 403]]);
}

#[test]
fn shards_divide_a_list() {
    let rig = rig("1.38");
    for index in 0..40 {
        rig.create_config_map(&format!("map-{index}"));
    }
    rig.settle();
    let shard = |from: &str, to: &str| {
        rig.names(&format!("{CONFIG_MAPS}?shardSelector=shardRange(object.metadata.uid,'0x{from}','0x{to}')"))
    };
    let (low, high) = (shard("0", "8000000000000000"), shard("8000000000000000", "10000000000000000"));
    assert!(!low.is_empty() && !high.is_empty());
    let mut both = [low, high].concat();
    both.sort();
    assert_eq!(both, rig.names(CONFIG_MAPS));
    assert_eq!(rig.get(&format!("{CONFIG_MAPS}?shardSelector=all")).code, 400);
}

#[test]
fn statusz_and_flagz_are_served() {
    let codes = before_and_since(36, |rig| ["/statusz", "/flagz"].map(|path| rig.get(path).code));
    assert_eq!(codes, [[404, 404], [200, 200]]);
}

#[test]
fn a_container_restarts_by_its_own_policy_and_rules() {
    let rig = Rig::of(Cluster::builder().kubernetes_version("1.35").nodes(1));
    for (name, code) in [("retried", 42), ("failed", 1)] {
        let rule = value!({ "action": "Restart", "exitCodes": { "operator": "In", "values": [42] } });
        let container =
            value!({ "name": "main", "image": "web:1", "restartPolicy": "Never", "restartPolicyRules": [rule] });
        let metadata = value!({ "name": name, "annotations": { "simulated.coracle/exit-code": code.to_string() } });
        rig.create(PODS, value!({ "metadata": metadata, "spec": { "containers": [container] } }));
    }
    rig.settle();
    assert_eq!([rig.phase("retried"), rig.phase("failed")], ["Running", "Failed"]);
}

#[test]
fn a_kubelet_allows_more_sysctls() {
    let phases = before_and_since(37, |rig| {
        let context = value!({ "sysctls": [{ "name": "net.ipv4.tcp_notsent_lowat", "value": "1" }] });
        let spec = value!({ "securityContext": context, "containers": [{ "name": "main", "image": "web:1" }] });
        rig.create(PODS, value!({ "metadata": { "name": "web" }, "spec": spec }));
        rig.settle();
        rig.phase("web")
    });
    assert_eq!(phases, ["Failed", "Running"]);
}
