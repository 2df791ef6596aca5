//! What a node's certificate opens.

use super::*;

const SECRETS: &str = "/api/v1/namespaces/default/secrets";
const PODS: &str = "/api/v1/namespaces/default/pods";

#[test]
fn a_nodes_credentials_cannot_read_a_secret_that_none_of_its_pods_uses_or_change_another_node() {
    let site = Site::start(&[]);
    let (one, _) = (site.join("one", &[]), site.join("two", &[]));
    let code = |method, path: &str, body: Value| one.send(&Request::new(method, path).json(&body)).unwrap().code;
    let read = |secret: &str| one.get(&format!("{SECRETS}{secret}")).unwrap().code;
    let pod = |name: &str, node: &str, secret: &str| {
        let volumes = value!([{ "name": "a", "secret": { "secretName": secret } }]);
        value!({ "metadata": { "name": name }, "spec": { "nodeName": node, "containers": [{ "name": "a", "image": "a" }], "volumes": volumes } })
    };
    for name in ["mine", "theirs", "unused"] {
        site.up.post(SECRETS, &value!({ "metadata": { "name": name } }));
    }
    assert_eq!(read("/mine"), 403);
    for (name, node, secret) in [("a", "one", "mine"), ("b", "one", "mine"), ("c", "two", "theirs")] {
        site.up.post(PODS, &pod(name, node, secret));
    }
    assert_eq!(["/mine", "/theirs", "/unused", "", "?watch=1"].map(read), [200, 403, 403, 403, 403]);
    assert_eq!(code("POST", PODS, pod("bait", "one", "unused")), 403);
    assert_eq!(code("PATCH", &format!("{PODS}/a"), pod("a", "one", "unused")), 403);
    for (pod, afterwards) in [("a", 200), ("b", 403)] {
        assert_eq!(code("DELETE", &format!("{PODS}/{pod}"), value!({ "gracePeriodSeconds": 0 })), 200);
        assert_eq!(read("/mine"), afterwards);
    }

    let label = value!({ "metadata": { "labels": { "a": "b" } } });
    let patch = |node: &str| code("PATCH", &format!("/api/v1/nodes/{node}"), label.clone());
    assert_eq!(["one", "one/status", "two", "two/status"].map(patch), [200, 200, 403, 403]);
    assert_eq!(code("DELETE", "/api/v1/nodes/two", value!({})), 403);
    assert_eq!(site.up.get("/api/v1/nodes/two").meta().label("a"), None);
}

#[test]
fn a_node_renews_its_certificate_and_the_request_is_removed_an_hour_later() {
    let site = Site::start(&[]);
    let one = site.join("one", &[]);
    let (renewal, _) = ask(&one, "one", CLIENT, &[]);
    assert!(certificate(&one, &renewal).is_set());
    let (unanswered, _) = ask(&one, "one", ["example.com/other", "client auth"], &[]);
    for (span, left) in [("50m", [200, 200]), ("20m", [404, 200]), ("23h", [404, 404])] {
        site.run(&["clock", "advance", span]);
        assert_eq!([&renewal, &unanswered].map(|path| one.get(path).unwrap().code), left, "after {span}");
    }
}
