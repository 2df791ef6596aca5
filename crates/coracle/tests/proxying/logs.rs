use std::io::{BufRead, BufReader};

use coracle::Cluster;
use coracle_object::value;
use coracle_parity::Request;

use crate::backend::{Backend, reply, send};
use crate::{Lab, PODS};

const LOG: &str = "/api/v1/namespaces/default/pods/web/log";

#[test]
fn a_log_is_fetched_as_the_server_and_not_as_the_caller() {
    let kubelet = Backend::start(|_, stream| reply(stream, 200, "", "hello\n"));
    let lab = Lab::with_kubelet(&kubelet, true);
    let request = Request::new("GET", format!("{LOG}?tailLines=0&timestamps=1&follow=false"))
        .header("Authorization", "Bearer own");
    assert_eq!(lab.client.expect(&request).unwrap(), "hello\n");
    let heard = kubelet.last();
    assert_eq!(heard.line(), "GET /containerLogs/default/web/main?tailLines=0&timestamps=true");
    assert!(heard.header("authorization").is_empty());
    assert!(heard.caller(&lab.pem("clusters", "cluster.certificate-authority-data")).unwrap().is_in("system:masters"));
}

#[test]
fn a_followed_log_arrives_before_it_ends() {
    let kubelet =
        Backend::start(|_, stream| send(stream, "HTTP/1.1 200 \r\nTransfer-Encoding: chunked\r\n\r\n4\r\none\n\r\n"));
    let lab = Lab::with_kubelet(&kubelet, true);
    let (_, stream) = lab.open(&format!("{LOG}?follow=true"), "");
    assert_eq!(BufReader::new(stream).lines().nth(1).unwrap().unwrap(), "one");
}

#[test]
fn a_kubelet_with_a_strangers_certificate_is_refused_unless_the_caller_says_otherwise() {
    let kubelet = Backend::start(|_, stream| reply(stream, 400, "", "container is waiting"));
    let lab = Lab::with_kubelet(&kubelet, false);
    let refusal = lab.get(LOG)["message"].to_str();
    assert!(
        refusal.contains("x509: certificate signed by unknown") && refusal.contains("serverTLSBootstrap"),
        "{refusal}"
    );
    assert!(kubelet.lines().is_empty());
    let passed_on = lab.get(&format!("{LOG}?insecureSkipTLSVerifyBackend=true"));
    assert_eq!((passed_on["reason"].str(), passed_on["message"].str()), ("BadRequest", "container is waiting"));
}

#[test]
fn a_simulated_pod_has_a_log_and_nothing_else() {
    let lab = Lab::of(Cluster::builder());
    lab.create(
        PODS,
        value!({ "metadata": { "name": "web" }, "spec": { "containers": [{ "name": "main", "image": "web" }] } }),
    );
    lab.advance(0);
    assert_eq!(lab.client.get(LOG).unwrap().code, 200);
    assert_eq!(
        lab.get(&format!("{LOG}?previous=true"))["message"],
        r#"previous terminated container "main" in pod "web" not found"#
    );
    for rest in ["exec?command=ls", "attach", "portforward", "proxy/"] {
        assert!(lab.get(&format!("{PODS}/web/{rest}"))["message"].str().contains("is simulated"), "{rest}");
    }

    let (_, followed) = lab.open(&format!("{LOG}?follow=true"), "");
    lab.client.expect(&Request::new("DELETE", format!("{PODS}/web?gracePeriodSeconds=0"))).unwrap();
    assert!(BufReader::new(followed).lines().any(|line| line.unwrap() == "0"), "the last chunk");
}
