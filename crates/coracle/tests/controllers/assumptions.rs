//! Webhooks, APIServices and hooks whose Pods are simulated.

use std::time::Duration;

use coracle::{Builder, Cluster, PodRule};
use coracle_object::{Value, conditions, value};
use coracle_parity::Request;

use crate::rig::Rig;
use crate::{PODS, WEB, wait_for};

const SERVER: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: web, resources: {requests: {cpu: 200m}}}]}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 443}]}}
";

const WEBHOOK: &str = r#"
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
- name: guard.example.com
  clientConfig: {service: {namespace: default, name: web}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  sideEffects: None
  admissionReviewVersions: [v1]
"#;

const AUTOSCALER: &str = "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {
    maxReplicas: 3, targetCPUUtilizationPercentage: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}";

const HOOK: &str = "
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}}
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 0
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: migrate}]}}
";
const MIGRATE: &str = "/apis/batch/v1/namespaces/default/jobs/migrate";

fn serving(builder: Builder) -> Rig {
    let rig = Rig::of(builder);
    rig.apply(SERVER);
    rig
}

fn register(rig: &Rig, group: &str) -> Value {
    rig.apply(&format!(
        "{{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {{name: v1beta1.{group}}}, spec: {{
            group: {group}, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100,
            service: {{namespace: default, name: web}}}}}}"
    ));
    let path = format!("/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.{group}");
    let checked = wait_for(&rig.client, &path, |it| it.at("status.conditions").is_set());
    conditions::find(&checked["status"], "Available").clone()
}

#[test]
fn a_webhook_on_simulated_pods_admits_with_a_warning_for_as_long_as_one_is_ready() {
    let rig = serving(Cluster::builder());
    rig.apply(WEBHOOK);
    let admitted = rig.create_config_map("one");
    assert_eq!(admitted.code, 201);
    assert!(admitted.warnings()[0].contains("guard.example.com"), "{:?}", admitted.warnings());
    assert_eq!(rig.assumptions(), ["Webhook guard.example.com"]);

    rig.delete(WEB);
    let refused = rig.create_config_map("two");
    assert_eq!(refused.code, 500);
    assert!(refused.body["message"].str().contains(r#"no endpoints available for service "web""#));
}

#[test]
fn no_webhook_is_assumed_beside_a_real_kubelet_or_when_nothing_is() {
    let (joined, strict) = (serving(Cluster::builder()), serving(Cluster::builder().assume_nothing(true)));
    let node = value!({ "metadata": { "name": "real" }, "status": { "nodeInfo": { "kubeletVersion": "v1.34.3" } } });
    joined.create("/api/v1/nodes", node);
    for rig in [joined, strict] {
        rig.apply(WEBHOOK);
        assert_eq!(rig.create_config_map("one").code, 500);
        assert_eq!(rig.assumptions(), [""; 0]);
    }
}

#[test]
fn a_conversion_is_never_assumed_and_says_what_to_do() {
    let rig = serving(Cluster::builder());
    rig.apply(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: sites.example.com},
          spec: {group: example.com, scope: Cluster, names: {plural: sites, kind: Site},
            conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1],
              clientConfig: {service: {namespace: default, name: web}}}},
            versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}},
                       {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}]}}\n---
{apiVersion: example.com/v1, kind: Site, metadata: {name: blog}}",
    );
    let refusal = rig.get("/apis/example.com/v2/sites/blog").body;
    assert!(refusal["message"].str().contains("--route-service default/web=HOST:PORT"), "{refusal}");

    // The collector would ask for v2, and gets by without.
    let gone = value!({ "apiVersion": "v1", "kind": "Namespace", "name": "gone", "uid": "1" });
    rig.create(
        "/apis/example.com/v1/sites",
        value!({
            "apiVersion": "example.com/v1", "kind": "Site", "metadata": { "name": "stray", "ownerReferences": [gone] },
        }),
    );
    wait_for(&rig.client, "/apis/example.com/v1/sites/stray", |reply| reply["reason"] == "NotFound");
}

#[test]
fn an_api_service_on_simulated_pods_is_empty_and_holds_up_no_namespace() {
    let rig = serving(Cluster::builder());
    assert_eq!(register(&rig, "external.metrics.k8s.io")["status"], "True");
    assert_eq!(rig.get("/apis/external.metrics.k8s.io/v1beta1").body["resources"], value!([]));
    assert_eq!(rig.assumptions(), ["APIService v1beta1.external.metrics.k8s.io"]);

    rig.create("/api/v1/namespaces", value!({ "metadata": { "name": "bystander" } }));
    rig.delete("/api/v1/namespaces/bystander");
    wait_for(&rig.client, "/api/v1/namespaces/bystander", |reply| reply["reason"] == "NotFound");

    let strict = serving(Cluster::builder().assume_nothing(true));
    assert_eq!(register(&strict, "metrics.k8s.io")["status"], "False");
}

#[test]
fn metrics_come_from_the_usage_settings_and_drive_an_autoscaler() {
    let rig =
        serving(Cluster::builder().nodes(1).pod_rule(PodRule::image("web").cpu_usage("150%").memory_usage("64Mi")));
    register(&rig, "metrics.k8s.io");
    let used = value!({ "cpu": "300m", "memory": "64Mi" });
    let pods = |query: &str| rig.get(&format!("/apis/metrics.k8s.io/v1beta1/namespaces/default/pods{query}")).body;
    assert_eq!(
        pods("?labelSelector=app%3Dweb")["items"][0]["containers"],
        value!([{ "name": "main", "usage": &used }])
    );
    assert_eq!(pods("?labelSelector=app%3Ddb")["items"], value!([]));
    assert_eq!(rig.get("/apis/metrics.k8s.io/v1beta1/nodes/coracle-1").body["usage"], used);

    rig.apply(AUTOSCALER);
    rig.advance(Duration::from_secs(60));
    assert_eq!(rig.names(PODS).len(), 3);

    // The rounds that a long advance passes over still count as recent recommendations.
    rig.advance(Duration::from_hours(365 * 24));
    let idle = value!({ "metadata": { "annotations": { "simulated.coracle/cpu-usage": "0" } } });
    for pod in rig.names(PODS) {
        let request = Request::new("PATCH", format!("{PODS}/{pod}")).json(&idle);
        rig.client.expect(&request.header("Content-Type", "application/merge-patch+json")).unwrap();
    }
    let replicas_after = |seconds| {
        rig.advance(Duration::from_secs(seconds));
        rig.get(WEB).body.at("spec.replicas").int()
    };
    assert_eq!([replicas_after(200), replicas_after(120)], [3, 1]);
}

#[test]
fn an_autoscaler_without_metrics_complains_of_each_round_that_an_advance_passes_over() {
    let rig = serving(Cluster::builder().nodes(1));
    rig.apply(AUTOSCALER);
    let complaint = |hours| {
        rig.advance(Duration::from_hours(hours));
        let events = rig.get("/api/v1/namespaces/default/events?fieldSelector=reason%3DFailedGetResourceMetric").body;
        events["items"][0].clone()
    };
    let (early, late) = (complaint(1), complaint(47));
    assert_eq!(late.meta().uid(), early.meta().uid());
    let span = late["lastTimestamp"].time().unwrap().duration_since(late["firstTimestamp"].time().unwrap()).as_secs();
    assert!(span > 48 * 3600 - 400 && (late["count"].int() - span / 15).abs() <= 4, "{late}");
}

#[test]
fn a_hook_is_assumed_to_succeed_and_outlives_its_ttl_until_a_client_can_have_seen_it() {
    let rig = Rig::of(Cluster::builder());
    let since = rig.get(PODS).body.at("metadata.resourceVersion").to_str();
    rig.apply(HOOK);
    assert_eq!(rig.assumptions(), ["Hook migrate"]);
    rig.advance(Duration::from_secs(5));
    rig.settle();
    assert_eq!(rig.get(MIGRATE).code, 404);

    let watch = coracle_parity::Request::new(
        "GET",
        format!("{}?watch=true&timeoutSeconds=1&resourceVersion={since}", MIGRATE.trim_end_matches("/migrate")),
    );
    let events = rig.client.watch(&watch, usize::MAX).unwrap().body;
    let last = events.items().last().unwrap()["object"].meta();
    assert!(last.deletion_timestamp().unwrap().duration_since(last.created()).as_secs() >= 3);
}

#[test]
fn when_nothing_is_assumed_a_hook_fails_unless_it_is_told_how_to_end() {
    for (rule, ending) in [("other", "Failed"), ("migrate", "Complete")] {
        let rig = Rig::of(Cluster::builder().assume_nothing(true).pod_rule(PodRule::image(rule).exit_code(0)));
        rig.apply(&HOOK.replace("ttlSecondsAfterFinished: 0", ""));
        wait_for(&rig.client, MIGRATE, |job| conditions::is_true(&job["status"], ending));
        assert_eq!(rig.events("NotAssumed").len(), usize::from(ending == "Failed"));
    }
}
