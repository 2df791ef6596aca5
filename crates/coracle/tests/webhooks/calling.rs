//! Reaching a webhook, and failing to.

use std::sync::{Mutex, mpsc};

use coracle::Cluster;
use coracle_object::{Value, value};

use crate::server::Server;
use crate::{Lab, allow, hook};

fn by_service(name: &str, server: &Server) -> Value {
    let service = value!({ "namespace": "system", "name": name, "path": "/check" });
    hook("a", value!({ "service": service, "caBundle": server.authority.as_str() }), value!({}))
}

#[test]
fn a_webhook_as_envtest_configures_it_is_called_over_one_connection() {
    let (lab, server) = (Lab::new(), Server::start(|_, _| allow()));
    let mut config = server.at("/mutate-v1");
    config.set("caBundle", server.leaf.as_str());
    lab.configure("mutating", [hook("a", config, value!({}))]);
    assert_eq!([lab.create(value!({})).code, lab.create(value!({})).code], [201, 201]);

    let heard = server.heard();
    assert_eq!(heard.iter().map(|heard| heard.connection).collect::<Vec<_>>(), [0, 0]);
    assert!(heard[0].head.starts_with("post /mutate-v1?timeout=10s "), "{}", heard[0].head);
    assert!(heard[0].head.lines().any(|line| line == "content-type: application/json"));
}

#[test]
fn a_server_that_the_bundle_does_not_vouch_for_hears_nothing() {
    let (lab, server, other) = (Lab::new(), Server::start(|_, _| allow()), Server::start(|_, _| allow()));
    for (bundle, complaint) in [
        (other.authority.as_str(), "x509: certificate signed by unknown authority"),
        (other.leaf.as_str(), "x509: certificate signed by unknown authority"),
        ("bm8gUEVN", "could not get REST client: unable to load root certificates: unable to parse bytes as PEM block"),
    ] {
        let mut config = server.at("check");
        config.set("caBundle", bundle);
        lab.configure("validating", [hook("a", config, value!({}))]);
        assert!(lab.refusal().ends_with(complaint), "{}", lab.refusal());
    }
    assert!(server.heard().is_empty());
}

#[test]
fn a_routed_service_is_called_under_its_own_name() {
    let server = Server::start(|_, _| allow());
    let route = |name: &str| format!("system/{name}=127.0.0.1:{}", server.port);
    let lab = Lab::of(Cluster::builder().route_service(route("hooks")).route_service(route("misnamed")));
    lab.configure("validating", [by_service("hooks", &server)]);
    assert_eq!(lab.create(value!({})).code, 201);
    assert!(server.heard()[0].head.contains("host: hooks.system.svc:443"));

    for bundle in [&server.authority, &server.leaf] {
        let mut webhook = by_service("misnamed", &server);
        webhook.set_at("clientConfig.caBundle", bundle.as_str());
        lab.configure("validating", [webhook]);
        assert!(lab.refusal().ends_with("hooks.system.svc, not misnamed.system.svc"), "{}", lab.refusal());
    }
}

#[test]
fn a_service_without_a_route_is_not_dialled_and_the_error_says_what_to_do() {
    let (lab, server) = (Lab::new(), Server::start(|_, _| allow()));
    lab.configure("validating", [by_service("hooks", &server)]);
    assert!(lab.refusal().contains(r#"service "hooks" not found"#));

    lab.send("POST", "/api/v1/namespaces", value!({ "metadata": { "name": "system" } }));
    let service = value!({ "metadata": { "name": "hooks" }, "spec": { "ports": [{ "port": 443 }] } });
    lab.send("POST", "/api/v1/namespaces/system/services", service);
    let refusal = lab.refusal();
    assert!(refusal.contains(r#"no endpoints available for service "hooks""#), "{refusal}");
    assert!(refusal.contains("--route-service system/hooks=HOST:PORT"), "{refusal}");
}

#[test]
fn the_failure_policy_decides_what_a_broken_answer_means() {
    let server = Server::start(|path, _| match path {
        "error" => 500.into(),
        "stranger" => value!({ "allowed": true, "uid": "other" }),
        "mistyped" => value!({ "allowed": "yes" }),
        _ => crate::patching(value!([])),
    });
    let lab = Lab::new();
    for (path, complaint) in [
        ("error", r#"an error on the server ("broken") has prevented the request from succeeding"#),
        ("stranger", r#", got "other""#),
        ("mistyped", "AdmissionResponse.response.allowed of type bool"),
        ("patching", "received invalid webhook response: validating webhook may not return response.patch"),
    ] {
        lab.configure("validating", [hook("a", server.at(path), value!({}))]);
        let refusal = lab.refusal();
        assert!(refusal.starts_with(r#"Internal error occurred: failed calling webhook "a.example.com": "#));
        assert!(refusal.ends_with(complaint), "{refusal}");
        lab.configure("validating", [hook("a", server.at(path), value!({ "failurePolicy": "Ignore" }))]);
        assert_eq!(lab.create(value!({})).code, 201);
    }
}

#[test]
fn a_hung_call_delays_no_other_request_and_times_out() {
    let ((arrived, arrivals), (_release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let released = Mutex::new(released);
    let server = Server::start(move |_, request| {
        if request.at("object.metadata.labels.hang").is_set() {
            arrived.send(()).unwrap();
            let _ = released.lock().unwrap().recv();
        }
        allow()
    });
    let lab = Lab::new();
    lab.configure("mutating", [hook("a", server.at("slow"), value!({ "timeoutSeconds": 3 }))]);
    std::thread::scope(|scope| {
        let hung = scope.spawn(|| lab.create(value!({ "hang": "yes" })));
        arrivals.recv().unwrap();
        assert_eq!(lab.create(value!({})).code, 201);
        assert!(
            hung.join().unwrap().body["message"].str().ends_with(r#"/slow?timeout=3s": context deadline exceeded"#)
        );
    });
}
