//! The collector and quotas, over the objects of an aggregated API.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use coracle_object::{Value, json, value};
use coracle_parity::{Request, wait_until};

use crate::Lab;
use crate::backend::{Backend, Heard, Stream, reply, send};

const GROUP: &str = "boats.example.com";
const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";
const PATIENCE: Duration = Duration::from_secs(60);

/// A small API server for Boats in `default`.
#[derive(Default)]
struct Harbour {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    boats: BTreeMap<String, Value>,
    events: Vec<Value>,
    /// How many events watchers may have, if not all.
    lagging_at: Option<usize>,
}

impl Harbour {
    fn start() -> (Arc<Harbour>, Backend, Lab) {
        let harbour = Arc::new(Harbour::default());
        let served = harbour.clone();
        let server = Backend::start(move |heard, stream| served.answer(heard, stream));
        let lab = Lab::with_extension(&server, &[GROUP]);
        (harbour, server, lab)
    }

    fn add(&self, name: &str, owners: Value) -> Value {
        let metadata =
            value!({ "name": name, "namespace": "default", "uid": format!("uid-{name}"), "ownerReferences": owners });
        let boat = value!({ "apiVersion": format!("{GROUP}/v1beta1"), "kind": "Boat", "metadata": metadata });
        self.write("ADDED", boat.clone());
        boat
    }

    fn write(&self, event: &str, boat: Value) {
        let (mut state, name) = (self.state.lock().unwrap(), boat.meta().name().to_owned());
        state.events.push(value!({ "type": event, "object": &boat }));
        _ = if event == "DELETED" { state.boats.remove(&name) } else { state.boats.insert(name, boat) };
        self.changed.notify_all();
    }

    fn get(&self, name: &str) -> Option<Value> {
        self.state.lock().unwrap().boats.get(name).cloned()
    }

    fn answer(&self, heard: &Heard, stream: &mut Stream) {
        let (method, target) = heard.line().split_once(' ').unwrap();
        let name = target.split_once("/default/boats/").map(|(_, name)| name);
        let mut ok = |body: Value| reply(stream, 200, "Content-Type: application/json\r\n", body);
        match (method, name.map(|name| self.get(name))) {
            (_, Some(None)) => {
                let status = value!({ "kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "NotFound", "code": 404, "details": { "name": name } });
                reply(stream, 404, "Content-Type: application/json\r\n", status);
            }
            ("DELETE", Some(Some(boat))) => {
                self.write("DELETED", boat.clone());
                ok(boat);
            }
            ("PATCH", Some(Some(mut boat))) => {
                let patch = json::from_slice(heard.body.as_bytes()).unwrap();
                boat.set_at("metadata.ownerReferences", patch.at("metadata.ownerReferences"));
                self.write("MODIFIED", boat.clone());
                ok(boat);
            }
            (_, Some(Some(boat))) => ok(boat),
            _ if target.contains("watch=true") => {
                self.watch(target.rsplit('=').next().unwrap().parse().unwrap(), stream)
            }
            _ if target.contains("/boats?") => {
                let state = self.state.lock().unwrap();
                let version = state.events.len().to_string();
                ok(
                    value!({ "metadata": { "resourceVersion": version }, "items": state.boats.values().collect::<Value>() }),
                );
            }
            _ => {
                let verbs = value!(["create", "delete", "get", "list", "patch", "watch"]);
                ok(value!({ "resources": [{ "name": "boats", "kind": "Boat", "namespaced": true, "verbs": verbs }] }));
            }
        }
    }

    fn watch(&self, from: usize, stream: &mut Stream) {
        send(stream, "HTTP/1.1 200 \r\nTransfer-Encoding: chunked\r\n\r\n");
        for next in from.. {
            let is_ahead = |state: &mut State| next >= state.lagging_at.unwrap_or(state.events.len());
            let line =
                format!("{}\n", self.changed.wait_while(self.state.lock().unwrap(), is_ahead).unwrap().events[next]);
            send(stream, format!("{:x}\r\n{line}\r\n", line.len()));
        }
    }
}

fn owned_by(owner: &Value) -> Value {
    let meta = owner.meta();
    value!([{ "apiVersion": &owner["apiVersion"], "kind": &owner["kind"], "name": meta.name(), "uid": meta.uid() }])
}

fn config_map(lab: &Lab, name: &str, owners: Value) -> Value {
    lab.create(CONFIG_MAPS, value!({ "metadata": { "name": name, "ownerReferences": owners } }));
    lab.get(&format!("{CONFIG_MAPS}/{name}"))
}

/// Also shows that the controllers have seen so many.
fn await_count(lab: &Lab, count: &str) {
    let quota =
        value!({ "metadata": { "name": "boats" }, "spec": { "hard": { "count/boats.boats.example.com": "9" } } });
    lab.client.send(&Request::new("POST", "/api/v1/namespaces/default/resourcequotas").json(&quota)).unwrap();
    let is_counted = || {
        lab.advance(300);
        Ok(
            lab.get("/api/v1/namespaces/default/resourcequotas/boats").at("status.used")["count/boats.boats.example.com"]
                == count,
        )
    };
    assert!(wait_until(PATIENCE, is_counted).unwrap());
}

#[test]
fn an_aggregated_object_goes_with_its_owner_unless_it_is_orphaned_and_a_quota_follows() {
    let (harbour, _server, lab) = Harbour::start();
    harbour.add("sunk", owned_by(&config_map(&lab, "first", Value::Null)));
    harbour.add("freed", owned_by(&config_map(&lab, "second", Value::Null)));
    await_count(&lab, "2");

    for path in ["first", "second?propagationPolicy=Orphan"] {
        lab.client.expect(&Request::new("DELETE", format!("{CONFIG_MAPS}/{path}"))).unwrap();
    }
    lab.client.wait_for(&format!("{CONFIG_MAPS}/second"), PATIENCE, |it| it["reason"] == "NotFound").unwrap();
    await_count(&lab, "1");
    assert!(harbour.get("sunk").is_none() && harbour.get("freed").unwrap().meta().owners().is_empty());
}

#[test]
fn an_object_goes_with_its_aggregated_owner_but_not_because_a_watch_lags_or_the_api_goes() {
    let (harbour, server, lab) = Harbour::start();
    let [sunk, afloat] = ["sunk", "afloat"].map(|name| harbour.add(name, Value::Null));
    config_map(&lab, "lost", owned_by(&sunk));
    config_map(&lab, "kept", owned_by(&afloat));
    await_count(&lab, "2");
    harbour.write("DELETED", sunk);
    lab.client.wait_for(&format!("{CONFIG_MAPS}/lost"), PATIENCE, |it| it["reason"] == "NotFound").unwrap();

    harbour.state.lock().unwrap().lagging_at = Some(3);
    config_map(&lab, "early", owned_by(&harbour.add("late", Value::Null)));
    assert!(wait_until(PATIENCE, || Ok(server.lines().iter().any(|line| line.ends_with("/boats/late")))).unwrap());

    lab.client.expect(&Request::new("DELETE", format!("{}/v1beta1.{GROUP}", crate::API_SERVICES))).unwrap();
    lab.client
        .wait_for("/api/v1/namespaces/default/resourcequotas/boats", PATIENCE, |it| it.at("status.used").is_null())
        .unwrap();
    lab.advance(60);
    for name in ["kept", "early"] {
        assert_eq!(lab.get(&format!("{CONFIG_MAPS}/{name}")).meta().name(), name);
    }
}
