use coracle::Cluster;
use coracle_object::value;
use coracle_parity::Request;

use crate::backend::{Backend, echo, reply};
use crate::{API_SERVICES, Lab, PODS, condition};

const SERVICES: &str = "/api/v1/namespaces/default/services";
const PROXY: &str = "/api/v1/namespaces/default/services/https:api:web/proxy";

#[test]
fn a_service_is_proxied_to_and_its_redirects_and_links_lead_back() {
    let server = Backend::start(|heard, stream| match heard.line() {
        "GET /old" => reply(stream, 302, "Location: /new?a=b\r\n", ""),
        "GET /" => reply(stream, 200, "Content-Type: text/html\r\n", r#"<a href="/old">"#),
        "GET /socket" => echo(stream),
        _ => reply(stream, 201, "", &heard.body),
    });
    let lab = Lab::with_extension(&server, &[]);
    let request = Request::new("PUT", format!("{PROXY}/a%20b/../c%20d/?x=%2F"))
        .json(&value!([1]))
        .header("Authorization", "Bearer own");
    let (answer, heard) = (lab.client.send(&request).unwrap(), server.last());
    assert_eq!((answer.code, answer.body.str(), heard.line()), (201, "[1]", "PUT /c%20d/?x=%2F"));
    assert!(heard.header("authorization").is_empty());
    assert!(heard.caller(&lab.pem("clusters", "cluster.certificate-authority-data")).is_none());

    let location = |rest: &str| lab.client.get(&format!("{PROXY}{rest}")).unwrap().header("Location");
    assert_eq!([location("?a=b"), location("/old")], [[format!("{PROXY}/?a=b")], [format!("{PROXY}/new?a=b")]]);
    assert_eq!(lab.get(&format!("{PROXY}/")).str(), format!(r#"<a href="{PROXY}/old">"#));
    assert!(
        lab.open(&format!("{PROXY}/socket"), "Connection: Upgrade\r\nUpgrade: SPDY/3.1\r\n")
            .0
            .starts_with("http/1.1 101")
    );
}

#[test]
fn a_pod_or_node_on_loopback_is_not_proxied_to() {
    let kubelet = Backend::start(|_, stream| reply(stream, 200, "", ""));
    let lab = Lab::with_kubelet(&kubelet, true);
    let address = value!({ "status": { "podIP": "127.0.0.1" } });
    lab.client.expect(&Request::new("PATCH", format!("{PODS}/web/status")).json(&address)).unwrap();
    for path in ["/api/v1/nodes/real/proxy/".to_owned(), format!("{PODS}/https:web:{}/proxy/", kubelet.port)] {
        assert_eq!(lab.get(&path)["message"], "address not allowed");
    }
    assert!(kubelet.lines().is_empty());
}

#[test]
fn a_service_of_simulated_pods_is_refused_at_once() {
    let (lab, labels) = (Lab::of(Cluster::builder().assume_nothing(true)), value!({ "app": "web" }));
    lab.create(PODS, value!({ "metadata": { "name": "web", "labels": &labels }, "spec": { "containers": [{ "name": "main", "image": "web" }] } }));
    lab.create(SERVICES, value!({ "metadata": { "name": "api" }, "spec": { "selector": labels, "ports": [{ "name": "web", "port": 443 }] } }));
    let service = value!({ "namespace": "default", "name": "api" });
    let spec = value!({ "group": "a.test", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, "service": service });
    lab.create(API_SERVICES, value!({ "metadata": { "name": "v1.a.test" }, "spec": spec }));
    lab.advance(0);
    for refusal in
        [&lab.get(&format!("{PROXY}/")), condition(&lab.get(&format!("{API_SERVICES}/v1.a.test")), "Available")]
    {
        assert!(refusal["message"].str().contains("its Pods are simulated"), "{refusal}");
    }
}
