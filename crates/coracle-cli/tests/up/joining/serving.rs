//! The certificates of servers: the kubelets', and Coracle's own.

use std::net::TcpStream;

use coracle_auth::{YEAR, certificate_pem, client_config, validity};
use coracle_object::text::from_base64;
use rustls::ClientConnection;

use super::*;
use crate::process::refusal;

const SERVING: [&str; 2] = ["kubernetes.io/kubelet-serving", "server auth"];

#[test]
fn a_kubelet_serves_under_its_own_addresses_and_needs_an_administrator_for_any_other() {
    let site = Site::start(&["--tls-san=192.0.2.1,*.api.example.com"]);
    let contested = [
        ("192.0.2.1", "API server"),
        ("a.api.example.com", "API server"),
        ("kubernetes.default", "API server"),
        ("192.0.2.3", "another Node"),
        ("TWO", "another Node"),
        ("10.96.0.10", "Service"),
        ("hook.default.svc", "Service"),
        ("*.example.com", "one host"),
    ];
    let one = site.join("one", &[&["one", "192.0.2.2"][..], &contested.map(|(name, _)| name)].concat());
    site.join("two", &["192.0.2.3"]);
    assert!(certificate(&one, &ask(&one, "one", SERVING, &["one", "192.0.2.2"]).0).is_set());
    for (name, why) in contested.into_iter().chain([("192.0.2.9", "not among")]) {
        let (request, _) = ask(&one, "one", SERVING, &["one", name]);
        let about = format!("/api/v1/events?fieldSelector=involvedObject.name={}", request.rsplit('/').next().unwrap());
        let events = wait_for(&site.up.client, &about, |events| !events["items"].is_zero());
        assert!(events["items"][0]["message"].str().contains(why), "{events}");
        assert!(site.up.get(&request)["status"].is_zero());
    }
}

/// The certificate that the server shows, if the kubeconfig's authority vouches for it under this name.
fn shown(config: &Value, name: &'static str) -> Option<String> {
    let cluster = &config["clusters"][0]["cluster"];
    let trust = client_config(from_base64(cluster["certificate-authority-data"].str()).as_deref(), None).unwrap();
    let mut session = ClientConnection::new(trust.into(), name.try_into().unwrap()).unwrap();
    session.complete_io(&mut TcpStream::connect(&cluster["server"].str()["https://".len()..]).unwrap()).ok()?;
    Some(certificate_pem(&session.peer_certificates()?[0]))
}

#[test]
fn the_serving_certificate_and_the_kubeconfig_are_renewed_before_they_expire() {
    let site = Site::start(&["--tls-san=api.example.com"]);
    let config = || yaml::parse(&std::fs::read_to_string(&site.up.kubeconfig).unwrap()).unwrap();
    let ends = || {
        let administrator = from_base64(config()["users"][0]["user"]["client-certificate-data"].str()).unwrap();
        [shown(&config(), "api.example.com").unwrap().into_bytes(), administrator]
            .map(|pem| validity(&pem).unwrap().end.as_second())
    };
    assert_eq!(shown(&config(), "other.example.com"), None);
    for _ in 0..2 {
        let before = ends();
        site.run(&["clock", "advance", "200d"]);
        assert_eq!(ends(), before);
        site.run(&["clock", "advance", "50d"]);
        let is_renewed = || ends().into_iter().zip(before).all(|(end, former)| end > former + YEAR / 2);
        assert!(wait_until(PATIENCE, || Ok(is_renewed())).unwrap());
    }
    assert!(site.up.client.get("/api/v1/nodes").unwrap().is_success());
}

#[test]
fn a_name_or_address_that_cannot_be_served_is_refused() {
    let folder = tempdir().unwrap();
    let refusal = |flag| refusal(folder.path(), &["--ephemeral", "--port=0", flag]);
    assert!(refusal("--tls-san=https://api.example.com:6443").contains("without a scheme or port"));
    assert!(refusal("--advertise-address=0.0.0.0").contains("--advertise-address: no Pod could reach 0.0.0.0"));
}
