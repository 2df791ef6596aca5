//! Ports, Services and DNS.

use super::*;

#[test]
fn pods_have_their_own_ports_and_reach_each_other_by_address_service_and_name() {
    with_namespaces(|lab| {
        let ports = "ports: [{name: http, port: 80, targetPort: 80}]";
        let service =
            lab.create("services", &format!("{{metadata: {{name: web}}, spec: {{selector: {{app: web}}, {ports}}}}}"));
        let headless =
            format!("{{metadata: {{name: all}}, spec: {{clusterIP: None, selector: {{app: web}}, {ports}}}}}");
        lab.create("services", &headless);
        lab.create(
            "services",
            "{metadata: {name: alias}, spec: {type: ExternalName, externalName: web.default.svc.cluster.local}}",
        );
        let port = lab.peer("client", "default");
        let fetch = |host: &str| lab.ask("client", port, &format!("fetch/{host}:80"));
        eventually("a Service without endpoints refuses", || fetch("web") == "ConnectionRefused");

        for name in ["a", "b"] {
            let mut container = peer::container(80);
            container.set("readinessProbe", value!({ "tcpSocket": { "port": 80 } }));
            let spec = value!({ "hostname": name, "subdomain": "all", "containers": [container] });
            lab.up.post(PODS, &value!({ "metadata": { "name": name, "labels": { "app": "web" } }, "spec": spec }));
        }
        for name in ["a", "b"] {
            assert_eq!(fetch(lab.pod(name, is_ready)["status"]["podIP"].str()), name);
            for host in [service["spec"]["clusterIP"].str(), "web", "web.default.svc", "alias", &format!("{name}.all")]
            {
                eventually(&format!("{host} leads to {name}"), || fetch(host) == name);
            }
            let through_service = || lab.text("/api/v1/namespaces/default/services/web:http/proxy/name");
            eventually("the proxy takes turns", || through_service() == name);
        }
        assert!(!["a", "b", "ConnectionRefused"].contains(&fetch("nowhere").as_str()));
    });
}

#[test]
fn a_port_that_a_simulated_container_declares_is_not_taken_for_the_programs() {
    in_both_ways(|lab| {
        let containers = "[{name: a, image: sh, args: [-c, 'exec sleep 600']}, {name: b, image: other, ports: [containerPort: 8443]}]";
        lab.create("pods", &format!("{{metadata: {{name: mixed}}, spec: {{containers: {containers}}}}}"));
        lab.pod("mixed", is_ready);
        assert!(lab.ask("mixed", 8443, "").contains("is simulated and runs no containers"));
        assert!(lab.text(&format!("{PODS}/mixed/exec?container=b&command=ls")).contains("is simulated"));
    });
}
