//! Redirects and retries. Counts and messages are those that Kubernetes 1.34.3 gave for the same replies.

use std::sync::atomic::{AtomicUsize, Ordering};

use coracle::Cluster;
use coracle_object::{Value, value};

use crate::server::Server;
use crate::{Lab, allow, hook};

fn refusing(code: i64, header: &str) -> Value {
    value!([code, header])
}

/// `/CODE` redirects to `/moved`, which allows.
fn redirecting() -> Server {
    Server::start(|path, _| match path {
        "moved" => allow(),
        "loop" => refusing(307, "Location: /loop"),
        "nowhere" => 307.into(),
        "ftp" => refusing(307, "Location: ftp://127.0.0.1/x"),
        code => refusing(code.parse().unwrap(), "Location: moved"),
    })
}

#[test]
fn a_307_or_308_is_followed_with_the_review_and_older_redirects_without() {
    let (lab, server) = (Lab::new(), redirecting());
    for code in ["307", "308"] {
        lab.configure("mutating", [hook("a", server.at(code), value!({}))]);
        assert_eq!(lab.create(value!({})).code, 201);
        let heard = server.heard();
        assert!(heard[1].head.starts_with("post /moved http") && heard[1].review == heard[0].review);
    }
    for code in ["301", "302", "303"] {
        lab.configure("mutating", [hook("a", server.at(code), value!({}))]);
        assert!(lab.refusal().contains("received invalid webhook response"));
        let heard = server.heard();
        assert!(heard[1].head.starts_with("get /moved http") && heard[1].review.is_null());
    }
}

#[test]
fn a_redirect_that_leads_nowhere_fails_the_call() {
    let (lab, server) = (Lab::new(), redirecting());
    for (path, requests, complaint) in [
        ("loop", 10, r#"Post "/loop": stopped after 10 redirects"#),
        ("nowhere", 1, "the server responded with the status code 307 but did not return more information"),
        ("300", 1, "the server responded with the status code 300 but did not return more information"),
        ("ftp", 1, r#"Post "ftp://127.0.0.1/x": unsupported protocol scheme "ftp""#),
    ] {
        lab.configure("validating", [hook("a", server.at(path), value!({}))]);
        let refusal = lab.refusal();
        assert!(refusal.ends_with(complaint), "{refusal}");
        assert_eq!(server.heard().len(), requests, "{path}");
    }
}

#[test]
fn a_redirect_stays_on_a_services_route_and_under_the_bundle() {
    let (server, stranger) = (redirecting(), redirecting());
    let lab = Lab::of(Cluster::builder().route_service(format!("system/hooks=127.0.0.1:{}", server.port)));
    let service = value!({ "namespace": "system", "name": "hooks", "path": "/307" });
    let config = value!({ "service": service, "caBundle": server.authority.as_str() });
    lab.configure("validating", [hook("a", config, value!({}))]);
    assert_eq!(lab.create(value!({})).code, 201);
    assert_eq!(server.paths(), ["307", "moved"]);

    let location = format!("Location: https://127.0.0.1:{}/moved", stranger.port);
    let sender = Server::start(move |_, _| refusing(307, &location));
    lab.configure("validating", [hook("a", sender.at("away"), value!({}))]);
    assert!(lab.refusal().contains("x509") && stranger.heard().is_empty());
}

#[test]
fn a_429_or_5xx_is_tried_again_ten_times_if_it_says_when_in_seconds() {
    let server = Server::start(|path, _| match path.split_once('/') {
        Some((code, wait)) => refusing(code.parse().unwrap(), &format!("Retry-After: {wait}")),
        None => path.parse::<i64>().unwrap().into(),
    });
    let lab = Lab::new();
    let retried = ["429/0", "429/-1", "500/0", "503/0"].map(|path| (path, 11));
    let not_retried = ["429", "503", "408/0", "429/1.5", "429/soon"].map(|path| (path, 1));
    for (path, requests) in retried.into_iter().chain(not_retried) {
        lab.configure("validating", [hook("a", server.at(path), value!({}))]);
        assert_eq!((lab.create(value!({})).code, server.heard().len()), (500, requests), "{path}");
    }
    lab.configure("validating", [hook("a", server.at("429/9223372036854775807"), value!({ "timeoutSeconds": 1 }))]);
    assert!(lab.refusal().ends_with(r#"?timeout=1s": context deadline exceeded"#));
}

#[test]
fn a_retry_sends_the_same_review_and_its_answer_counts() {
    let calls = AtomicUsize::new(0);
    let server = Server::start(move |_, _| match calls.fetch_add(1, Ordering::Relaxed) {
        0 => refusing(429, "Retry-After: 0"),
        _ => allow(),
    });
    let lab = Lab::new();
    lab.configure("validating", [hook("a", server.at("busy"), value!({}))]);
    assert_eq!(lab.create(value!({})).code, 201);
    let heard = server.heard();
    assert!(heard.len() == 2 && heard[0].review == heard[1].review);
}
