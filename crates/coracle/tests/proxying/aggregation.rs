use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use coracle_object::{Value, json, value};
use coracle_parity::Request;

use crate::backend::{Backend, reply, send};
use crate::{API_SERVICES, Lab, condition};

const GROUP: &str = "boats.example.com";
const BASE: &str = "/apis/boats.example.com/v1beta1";

/// With a switch that takes it down.
fn boats() -> (Backend, Arc<AtomicBool>) {
    let is_down = Arc::new(AtomicBool::new(false));
    let switch = is_down.clone();
    let server = Backend::start(move |heard, stream| match heard.line().replace(BASE, "").as_str() {
        _ if is_down.load(SeqCst) => reply(stream, 500, "", ""),
        "GET " => {
            let boats = value!({ "name": "boats", "kind": "Boat", "namespaced": true, "verbs": ["list", "delete", "deletecollection"] });
            reply(
                stream,
                200,
                "",
                value!({ "resources": [boats, { "name": "boats/status", "kind": "Boat", "verbs": ["get"] }] }),
            )
        }
        "GET /openapi/v3" => {
            let link = value!({ "serverRelativeURL": format!("/openapi/v3{BASE}?hash=1") });
            reply(stream, 200, "", value!({ "paths": { (&BASE[1..]): link } }))
        }
        "GET /boats?watch=1" => send(stream, "HTTP/1.1 200 \r\nTransfer-Encoding: chunked\r\n\r\n6\r\nevent\n\r\n"),
        "GET /boats/moved" => reply(stream, 302, "Location: /elsewhere\r\n", ""),
        _ => reply(stream, 200, "Content-Type: application/json\r\n", value!({ "items": [] })),
    });
    (server, switch)
}

fn discovered(lab: &Lab) -> Value {
    let request = Request::new("GET", "/apis")
        .header("Accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList");
    let groups = json::from_slice(&lab.client.send_unparsed(&request).unwrap().1).unwrap();
    groups["items"].items().iter().find(|group| group.meta().name() == GROUP).unwrap()["versions"][0].clone()
}

#[test]
fn the_front_proxy_vouches_for_the_caller_who_cannot_vouch_for_another() {
    let (server, _) = boats();
    let lab = Lab::with_extension(&server, &[GROUP]);
    let headers = [
        ("Impersonate-User", "jo"),
        ("Impersonate-Group", "system:masters"),
        ("Impersonate-Extra-a%2fb", "c"),
        ("X-Remote-User", "root"),
        ("X-Remote-Extra-Forged", "1"),
        ("Authorization", "Bearer own"),
    ];
    let request = Request::new("POST", format!("{BASE}/namespaces/default/boats")).json(&value!({ "a": 1 }));
    lab.client.expect(&headers.into_iter().fold(request, |request, (name, text)| request.header(name, text))).unwrap();
    let heard = server.last();
    assert_eq!([heard.header("x-remote-user"), heard.header("x-remote-extra-a%2fb")], [["jo"], ["c"]]);
    assert_eq!(heard.header("x-remote-group"), ["system:masters", "system:authenticated"]);
    assert!(
        !["Forged", "Impersonate", "Bearer"].iter().any(|word| heard.head.contains(word)) && heard.body == r#"{"a":1}"#
    );

    let published = &lab.get("/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication")["data"];
    assert_eq!(heard.caller(published["requestheader-client-ca-file"].str()).unwrap().name, "front-proxy-client");
    assert!(heard.caller(published["client-ca-file"].str()).is_none());

    let anonymous = Request { anonymous: true, ..Request::new("GET", format!("{BASE}/boats")) };
    assert_eq!(lab.client.send(&anonymous).unwrap().code, 403);
    assert_eq!(lab.client.get(&format!("{BASE}/boats/moved")).unwrap().code, 502);
    let (_, watch) = lab.open(&format!("{BASE}/boats?watch=1"), "");
    assert_eq!(BufReader::new(watch).lines().nth(1).unwrap().unwrap(), "event");
}

#[test]
fn discovery_and_the_condition_follow_the_server_down_and_up() {
    let (server, is_down) = boats();
    let lab = Lab::with_extension(&server, &[GROUP]);
    let reason = || condition(&lab.get(&format!("{API_SERVICES}/v1beta1.{GROUP}")), "Available")["reason"].to_str();
    assert_eq!(lab.get(&format!("/apis/{GROUP}"))["preferredVersion"]["version"], "v1beta1");
    assert_eq!(lab.get("/apis")["groups"].items().last().unwrap()["name"], GROUP);
    assert_eq!(discovered(&lab)["resources"][0]["subresources"][0]["subresource"], "status");
    assert!(lab.get(lab.get("/openapi/v3")["paths"][&BASE[1..]]["serverRelativeURL"].str())["items"].is_set());
    for (down, wanted, freshness, code) in
        [(true, "FailedDiscoveryCheck", "Stale", 503), (false, "Passed", "Current", 200)]
    {
        is_down.store(down, SeqCst);
        lab.advance(31);
        assert_eq!((reason().as_str(), discovered(&lab)["freshness"].str()), (wanted, freshness));
        assert_eq!(lab.client.get(BASE).unwrap().code, code);
    }
}

#[test]
fn a_namespace_waits_for_an_aggregated_api_and_is_emptied_there() {
    let (server, is_down) = boats();
    let (lab, path) = (Lab::with_extension(&server, &[GROUP]), "/api/v1/namespaces/dock");
    lab.create("/api/v1/namespaces", value!({ "metadata": { "name": "dock" } }));
    is_down.store(true, SeqCst);
    lab.client.expect(&Request::new("DELETE", path)).unwrap();
    lab.advance(10);
    assert_eq!(condition(&lab.get(path), "NamespaceDeletionDiscoveryFailure")["reason"], "DiscoveryFailed");
    is_down.store(false, SeqCst);
    lab.advance(30);
    assert_eq!(lab.get(path)["reason"], "NotFound");
    assert!(server.lines().contains(&format!("DELETE {BASE}/namespaces/dock/boats")));
}
