//! The flags that `up` shares with kube-apiserver.

use coracle_auth::unverified_claims;
use coracle_object::{Value, json, value};
use coracle_parity::Request;
use tempfile::tempdir;

use crate::harness::Harness;
use crate::process::{Up, refusal};

const SERVICES: &str = "/api/v1/namespaces/default/services";

fn token(up: &Up) -> String {
    up.post("/api/v1/namespaces/default/serviceaccounts/default/token", &value!({})).at("status.token").str().to_owned()
}

fn code_as(up: &Up, token: Option<&str>, path: &str) -> u16 {
    let request = Request { anonymous: true, ..Request::new("GET", path) };
    let bearer = token.map(|token| format!("Bearer {token}")).unwrap_or_default();
    up.client.send(&request.header("Authorization", &bearer)).unwrap().code
}

#[test]
fn services_take_their_numbers_from_the_given_ranges() {
    let folder = tempdir().unwrap();
    let flags = ["--ephemeral", "--service-cluster-ip-range=10.0.0.0/24", "--service-node-port-range=8000-8000"];
    let up = Up::start(folder.path(), &flags);
    assert_eq!(up.get(&format!("{SERVICES}/kubernetes")).at("spec.clusterIP"), "10.0.0.1");
    let service = value!({ "metadata": { "name": "web" }, "spec": { "type": "NodePort", "ports": [{ "port": 80 }] } });
    let spec = &up.post(SERVICES, &service)["spec"];
    assert!(spec["clusterIP"].str().starts_with("10.0.0.") && spec["ports"][0]["nodePort"].int() == 8000, "{spec}");
    assert!(refusal(folder.path(), &["--service-cluster-ip-range=10.0.0.0"]).contains("such as 10.96.0.0/12"));
}

#[test]
fn a_token_outlives_a_change_of_issuer_and_key_only_if_the_old_ones_are_still_named() {
    let harness = Harness::new();
    let start = |flags: &[&str]| {
        Up::start(harness.folder.path(), &[&["--data-dir=data", "--api-audiences=api,other"], flags].concat())
    };
    let old =
        token(&start(&["--service-account-issuer=https://old", "--service-account-signing-key-file=apiserver.key"]));
    let claims = unverified_claims(&old).unwrap();
    assert_eq!((claims["iss"].str(), &claims["aud"]), ("https://old", &value!(["api", "other"])));

    let kept = [
        "--service-account-issuer=https://new",
        "--service-account-issuer=https://old",
        "--service-account-key-file=apiserver.crt",
    ];
    assert_eq!(code_as(&start(&kept[..2]), Some(&old), "/api"), 401);
    assert_eq!(code_as(&start(&[kept[0], kept[2]]), Some(&old), "/api"), 401);
    let up = start(&kept);
    assert_eq!((code_as(&up, Some(&old), "/api"), code_as(&up, Some(&token(&up)), "/api")), (200, 200));
    assert_eq!(up.get("/.well-known/openid-configuration")["issuer"], "https://new");
}

#[test]
fn authorization_modes_and_anonymous_auth_decide_who_gets_in() {
    let folder = tempdir().unwrap();
    for (flag, codes) in [
        ("--authorization-mode=RBAC", [200, 200, 403]),
        ("--anonymous-auth=false", [401, 200, 403]),
        ("--authorization-mode=RBAC,AlwaysAllow", [401, 200, 200]),
        ("--authorization-mode=AlwaysDeny", [403, 403, 403]),
    ] {
        let up = Up::start(folder.path(), &["--ephemeral", "--nodes=0", flag]);
        let account = token(&up);
        let asked = [(None, "/healthz"), (Some(&*account), "/api"), (Some(&*account), SERVICES)];
        assert_eq!(asked.map(|(token, path)| code_as(&up, token, path)), codes, "{flag}");
    }
}

#[test]
fn an_api_that_is_switched_off_is_not_served_even_if_the_cluster_needs_it_itself() {
    let folder = tempdir().unwrap();
    let up = Up::start(
        folder.path(),
        &["--ephemeral", "--runtime-config=scheduling.k8s.io/v1=false,batch/v1/cronjobs=false"],
    );
    let paths = ["/apis/scheduling.k8s.io/v1/priorityclasses", "/apis/batch/v1/cronjobs", "/apis/batch/v1/jobs"];
    assert_eq!(paths.map(|path| up.client.get(path).unwrap().code), [404, 404, 200]);
    assert!(!up.get("/apis").to_string().contains("scheduling.k8s.io"));
}

#[test]
fn the_first_matching_rule_of_an_audit_policy_decides_what_is_recorded() {
    let folder = tempdir().unwrap();
    let rules = value!([
        { "level": "None", "namespaces": ["kube-system"] },
        { "level": "None", "users": ["someone-else"] },
        { "level": "Metadata", "verbs": ["list"], "resources": [{ "group": "", "resources": ["secrets"] }] },
        { "level": "Metadata", "nonResourceURLs": ["/ver*"] },
    ]);
    let policy = value!({ "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": rules });
    std::fs::write(folder.path().join("policy"), policy.to_string()).unwrap();
    let up = Up::start(folder.path(), &["--ephemeral", "--audit-log-path=log", "--audit-policy-file=policy"]);
    for path in ["/api/v1/namespaces/kube-system/secrets", "/api/v1/secrets", "/api/v1/pods", "/version", "/api"] {
        up.get(path);
    }
    let log = std::fs::read_to_string(folder.path().join("log")).unwrap();
    let recorded: Value =
        log.lines().map(|line| json::from_slice(line.as_bytes()).unwrap()["requestURI"].clone()).collect();
    assert_eq!(recorded, value!(["/api/v1/secrets", "/version"]));
}

#[test]
fn a_serving_certificate_must_fit_its_key_and_no_key_beside_it_reaches_clients() {
    let harness = Harness::new();
    let read = |name| std::fs::read_to_string(harness.file(name)).unwrap();
    std::fs::write(harness.file("both"), ["apiserver.key", "apiserver.crt", "ca.crt"].map(read).concat()).unwrap();
    let up = Up::start(harness.folder.path(), &["--ephemeral", "--tls-cert-file=both", "--tls-private-key-file=both"]);
    let path = "/api/v1/namespaces/default/configmaps/kube-root-ca.crt";
    assert!(coracle_parity::wait_until(crate::process::PATIENCE, || Ok(up.client.get(path)?.is_success())).unwrap());
    let published = up.get(path)["data"]["ca.crt"].to_str();
    assert!(published.contains(&read("ca.crt")) && !published.contains("PRIVATE"), "{published}");
    let message = refusal(harness.folder.path(), &["--tls-cert-file=ca.crt", "--tls-private-key-file=apiserver.key"]);
    assert!(message.contains("apiserver.key: it is not the key of the first certificate"), "{message}");
}
