use std::sync::{Arc, Mutex};

use coracle_object::{Value, value};

use crate::backend::{Backend, reply};
use crate::{Lab, PODS, condition};

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";
const HPAS: &str = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers";

/// Two Pods that request 100m, an autoscaler of up to six, and metrics APIs that all answer with `items`.
struct Scaled {
    lab: Lab,
    server: Backend,
    items: Arc<Mutex<Value>>,
}

impl Scaled {
    fn on(metrics: Value) -> Scaled {
        let items = Arc::new(Mutex::new(value!([])));
        let served = items.clone();
        let server = Backend::start(move |_, stream| {
            reply(stream, 200, "", value!({ "items": served.lock().unwrap().clone() }))
        });
        let lab = Lab::with_extension(&server, &["metrics.k8s.io", "custom.metrics.k8s.io", "external.metrics.k8s.io"]);
        let (labels, container) = (
            value!({ "app": "web" }),
            value!({ "name": "main", "image": "web", "resources": { "requests": { "cpu": "100m" } } }),
        );
        let template = value!({ "metadata": { "labels": &labels }, "spec": { "containers": [container] } });
        let spec = value!({ "replicas": 2, "selector": { "matchLabels": labels }, "template": template });
        lab.create(DEPLOYMENTS, value!({ "metadata": { "name": "web" }, "spec": spec }));
        let target = value!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": "web" });
        let spec = value!({ "scaleTargetRef": target, "maxReplicas": 6, "metrics": metrics });
        lab.create(HPAS, value!({ "metadata": { "name": "web" }, "spec": spec }));
        lab.advance(15);
        Scaled { lab, server, items }
    }

    /// The replicas after so long, while each Pod that there is now measures this much.
    fn after(&self, seconds: u64, amount: &str) -> i64 {
        let item = |pod: &Value| {
            value!({
                "metadata": { "name": pod.meta().name() },
                "describedObject": { "name": pod.meta().name() },
                "timestamp": "2200-01-01T00:00:00Z",
                "containers": [{ "name": "main", "usage": { "cpu": amount } }],
                "value": amount,
            })
        };
        *self.items.lock().unwrap() = self.lab.get(PODS)["items"].items().iter().map(item).collect();
        self.lab.advance(seconds);
        self.lab.get(&format!("{DEPLOYMENTS}/web")).at("spec.replicas").int()
    }

    fn reason(&self, kind: &str) -> String {
        condition(&self.lab.get(&format!("{HPAS}/web")), kind)["reason"].str().into()
    }
}

fn cpu() -> Value {
    value!({ "type": "Resource", "resource": { "name": "cpu", "target": { "type": "Utilization", "averageUtilization": 50 } } })
}

#[test]
fn load_scales_up_at_a_limited_rate_and_down_only_after_five_minutes() {
    let web = Scaled::on(value!([cpu()]));
    assert_eq!(web.reason("ScalingActive"), "FailedGetResourceMetric");
    assert_eq!(web.after(15, "54m"), 2);
    assert_eq!((web.after(15, "200m"), web.reason("ScalingLimited")), (4, "ScaleUpLimit".into()));
    assert_eq!((web.after(15, "200m"), web.reason("ScalingLimited")), (6, "TooManyReplicas".into()));
    assert_eq!((web.after(150, "5m"), web.reason("AbleToScale")), (6, "ScaleDownStabilized".into()));
    assert_eq!(web.after(165, "5m"), 1);
    let events = web.lab.get("/api/v1/namespaces/default/events?fieldSelector=reason=SuccessfulRescale");
    assert!(
        events["items"].items().iter().any(|event| event["message"] == "New size: 1; reason: All metrics below target")
    );
}

#[test]
fn the_largest_proposal_wins_and_a_failing_metric_forbids_only_shrinking() {
    let (metric, target) = (
        value!({ "name": "qps", "selector": { "matchLabels": { "a": "b" } } }),
        |amount| value!({ "type": "AverageValue", "averageValue": amount }),
    );
    let object = value!({ "apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "name": "front" });
    let web = Scaled::on(value!([
        { "type": "Pods", "pods": { "metric": &metric, "target": target("30") } },
        { "type": "External", "external": { "metric": &metric, "target": target("20") } },
        { "type": "Object", "object": { "metric": metric, "describedObject": object, "target": target("100") } },
        { "type": "Resource", "resource": { "name": "memory", "target": target("1Gi") } },
    ]));
    assert_eq!(web.after(15, "30"), 3);
    assert_eq!((web.after(330, "1"), web.reason("ScalingActive")), (3, "FailedGetResourceMetric".into()));
    for asked in [
        "custom.metrics.k8s.io/v1beta1/namespaces/default/pods/*/qps?labelSelector=app%3Dweb&metricLabelSelector=a%3Db",
        "custom.metrics.k8s.io/v1beta1/namespaces/default/ingresses.networking.k8s.io/front/qps?metricLabelSelector=a%3Db",
        "external.metrics.k8s.io/v1beta1/namespaces/default/qps?labelSelector=a%3Db",
    ] {
        assert!(web.server.lines().contains(&format!("GET /apis/{asked}")), "{asked}");
    }
}
