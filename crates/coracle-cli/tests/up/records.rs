//! What the server remembers of deletions and of contested fields.

use coracle_object::{Value, value};
use coracle_parity::{Request, wait_until};

use crate::process::{PATIENCE, Up};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

fn chain_of_maps(up: &Up, length: usize) {
    (0..length).fold(Value::Null, |owner, number| {
        let reference =
            value!({ "apiVersion": "v1", "kind": "ConfigMap", "name": owner.meta().name(), "uid": owner.meta().uid() });
        let owners = owner.is_set().then(|| value!([reference]));
        up.post(MAPS, &value!({ "metadata": { "name": format!("link-{number}"), "ownerReferences": owners } }))
    });
}

fn removal_of(up: &Up, namespace: &str, name: &str) -> Value {
    let route = format!("/coracle/v1/deletions?resource=configmaps&namespace={namespace}&name={name}");
    assert!(wait_until(PATIENCE, || Ok(up.get(&route)["items"][0]["removedAt"].is_set())).unwrap(), "{name}");
    up.get(&route)["items"][0].clone()
}

#[test]
fn a_collected_object_leads_back_to_the_delete_that_began_it() {
    let folder = tempfile::tempdir().unwrap();
    let up = Up::start(folder.path(), &["--ephemeral"]);
    chain_of_maps(&up, 40);
    up.client.expect(&Request::new("DELETE", format!("{MAPS}/link-0?dryRun=All"))).unwrap();
    assert!(up.get("/coracle/v1/deletions?resource=configmaps&namespace=default&name=link-0")["items"].is_zero());
    up.client.expect(&Request::new("DELETE", format!("{MAPS}/link-0"))).unwrap();

    let third = removal_of(&up, "default", "link-2");
    assert!(third["user"].str().ends_with("generic-garbage-collector"), "{third}");
    assert_eq!([third["link"].str(), third.at("because.name").str()], ["owner", "link-1"]);
    let root = third.at("because.because");
    assert_eq!(["name", "user", "policy"].map(|key| root[key].str()), ["link-0", "admin", "Background"]);

    let last = removal_of(&up, "default", "link-39");
    let chain: Vec<_> = std::iter::successors(Some(&last), |deletion| deletion.get("because")).collect();
    let skipped: i64 = chain.iter().map(|deletion| deletion["skippedOwners"].int()).sum();
    assert_eq!((chain.last().unwrap()["name"].str(), chain.len() as i64 + skipped), ("link-0", 40));
}

#[test]
fn the_contents_of_a_namespace_lead_back_to_its_deletion() {
    let folder = tempfile::tempdir().unwrap();
    let up = Up::start(folder.path(), &["--ephemeral"]);
    up.post("/api/v1/namespaces", &value!({ "metadata": { "name": "shop" } }));
    up.post("/api/v1/namespaces/shop/configmaps", &value!({ "metadata": { "name": "prices" } }));
    up.client.expect(&Request::new("DELETE", "/api/v1/namespaces/shop")).unwrap();
    let gone = removal_of(&up, "shop", "prices");
    assert_eq!(
        ["link", "because.name", "because.user"].map(|path| gone.at(path).str()),
        ["namespace", "shop", "admin"]
    );
}

#[test]
fn a_field_is_contested_once_it_has_changed_hands_three_times() {
    let folder = tempfile::tempdir().unwrap();
    let up = Up::start(folder.path(), &["--ephemeral"]);
    let map =
        |colour: &str| value!({ "metadata": { "name": "paint" }, "data": { "colour": colour, "finish": "matt" } });
    up.post(&format!("{MAPS}?fieldManager=red"), &map("red"));
    for colour in ["blue", "red", "blue"] {
        assert!(up.get("/coracle/v1/contested-fields")["items"].is_zero());
        let put = Request::new("PUT", format!("{MAPS}/paint?fieldManager={colour}"));
        up.client.expect(&put.json(&map(colour))).unwrap();
    }
    let contested = up.get("/coracle/v1/contested-fields");
    let [contest] = contested["items"].items() else { panic!("{contested}") };
    assert_eq!((contest["field"].str(), &contest["managers"]), (".data.colour", &value!(["blue", "red"])));

    up.client.expect(&Request::new("DELETE", format!("{MAPS}/paint"))).unwrap();
    assert!(up.get("/coracle/v1/contested-fields")["items"].is_zero());
}

#[test]
fn the_records_are_behind_rbac() {
    let folder = tempfile::tempdir().unwrap();
    let up = Up::start(folder.path(), &["--ephemeral"]);
    for route in ["deletions?resource=secrets&name=key", "contested-fields"] {
        let request = Request::new("GET", format!("/coracle/v1/{route}")).header("Impersonate-User", "visitor");
        assert_eq!(up.client.send(&request).unwrap().code, 403);
    }
}
