//! Any server takes any request.

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use coracle_object::{Value, value};
use coracle_parity::Request;

use super::*;
use crate::cluster::{Coracle, Etcd, Fleet};
use crate::parallel;

const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const WIDGETS: &str = "/apis/example.com/v1/widgets";
/// Time for a request to arrive. If it takes longer, the test only proves less.
const HEAD_START: Duration = Duration::from_millis(100);

/// Makes `changes` through the first server while the second is cut off, and asks the second before it has heard.
fn behind(fleet: &Fleet, changes: &[Request], request: &Request, code: u16) -> Result<Value> {
    fleet.servers[1].cable.set_cut(true);
    changes.iter().try_for_each(|change| fleet.clients[0].expect(change).map(drop))?;
    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(HEAD_START);
            fleet.servers[1].cable.set_cut(false);
        });
        Ok(answers(&fleet.clients[1], request, code)?.body)
    })
}

pub fn a_server_that_is_behind_answers_as_if_it_were_not(coracle: &Coracle) -> Result<()> {
    let tokens = tempfile::NamedTempFile::new()?;
    std::fs::write(&tokens, "secret,jo,1\n")?;
    let flag = format!("--token-auth-file={}", tokens.path().display());
    let fleet = &Fleet::start(coracle, Etcd::start(1, &[])?, 2, &[&flag])?;
    let (one, map) = (format!("{CONFIG_MAPS}/one"), |name| post(CONFIG_MAPS, named(name)));
    let set = |text: &str| Request::new("PATCH", &one).json(&value!({ "data": { "a": text } }));

    behind(fleet, &[map("one")], &Request::new("GET", &one), 200)?;
    behind(fleet, &[map("two")], &delete(CONFIG_MAPS, "two"), 200)?;
    behind(fleet, &[map("three")], &map("three"), 409)?;
    behind(fleet, &[delete(CONFIG_MAPS, "three")], &map("three"), 201)?;
    fleet.clients[1].expect(&set("old"))?;
    behind(fleet, &[set("new")], &set("old"), 200)?;
    ensure!(fleet.clients[0].get(&one)?.body.at("data.a") == "old", "a patch that looked like no change was dropped");
    let elsewhere = post("/api/v1/namespaces/new/configmaps", named("one"));
    behind(fleet, &[post("/api/v1/namespaces", named("new"))], &elsewhere, 201)?;

    let bearing = |request: Request, token: &str| {
        Request { anonymous: true, ..request }.header("Authorization", &format!("Bearer {token}"))
    };
    let bindings = format!("{RBAC}/clusterrolebindings");
    let grant = value!({
        "metadata": { "name": "jo" },
        "roleRef": { "kind": "ClusterRole", "name": "cluster-admin" },
        "subjects": [{ "kind": "User", "name": "jo" }, { "kind": "Group", "name": "system:serviceaccounts" }],
    });
    behind(fleet, &[post(&bindings, grant)], &bearing(map("granted"), "secret"), 201)?;
    let accounts = "/api/v1/namespaces/default/serviceaccounts";
    fleet.clients[0].expect(&post(accounts, named("robot")))?;
    let issued = fleet.clients[0].expect(&post(&format!("{accounts}/robot/token"), value!({ "spec": {} })))?;
    let token = issued.at("status.token").str();
    answers(&fleet.clients[1], &bearing(map("by-robot"), token), 201)?;
    behind(fleet, &[delete(accounts, "robot")], &bearing(map("by-ghost"), token), 401)?;
    behind(fleet, &[delete(&bindings, "jo")], &bearing(map("revoked"), "secret"), 403)?;

    let rule =
        value!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"] });
    let policy = value!({ "matchConstraints": { "resourceRules": [rule] }, "validations": [{ "expression": "object.metadata.name != 'bad'" }] });
    let binding = value!({ "policyName": "names", "validationActions": ["Deny"] });
    let policy = [("validatingadmissionpolicies", policy), ("validatingadmissionpolicybindings", binding)].map(
        |(plural, spec)| {
            post(&format!("{ADMISSION}/{plural}"), value!({ "metadata": { "name": "names" }, "spec": spec }))
        },
    );
    behind(fleet, &policy, &map("bad"), 422)?;
    definitions_are_in_force(fleet)?;
    lists_and_watches_go_on(fleet)
}

fn definitions_are_in_force(fleet: &Fleet) -> Result<()> {
    let versions = |most: i64| {
        let schema = value!({ "type": "object", "properties": { "size": { "type": "integer", "maximum": most } } });
        value!([{ "name": "v1", "served": true, "storage": true, "schema": { "openAPIV3Schema": schema } }])
    };
    let names = value!({ "plural": "widgets", "kind": "Widget" });
    let spec = value!({ "group": "example.com", "scope": "Cluster", "names": names, "versions": versions(9) });
    fleet.clients[0].expect(&post(CRDS, value!({ "metadata": { "name": "widgets.example.com" }, "spec": spec })))?;
    comes_to(&fleet.clients[0], WIDGETS, "the CRD to be served", Reply::is_success)?;
    let widget = |name: &str| {
        post(
            WIDGETS,
            value!({ "apiVersion": "example.com/v1", "kind": "Widget", "metadata": { "name": name }, "size": 5 }),
        )
    };
    answers(&fleet.clients[1], &widget("first"), 201)?;
    let narrow = Request::new("PATCH", format!("{CRDS}/widgets.example.com"));
    behind(fleet, &[narrow.json(&value!({ "spec": { "versions": versions(1) } }))], &widget("second"), 422).map(drop)
}

fn lists_and_watches_go_on(fleet: &Fleet) -> Result<()> {
    let first = fleet.clients[0].get(&format!("{CONFIG_MAPS}?limit=1"))?.body;
    let rest = Request::new("GET", format!("{CONFIG_MAPS}?continue={}", first.at("metadata.continue").str()));
    let rest = behind(fleet, &[post(CONFIG_MAPS, named("zz-later"))], &rest, 200)?;
    let count = first.at("metadata.remainingItemCount").int();
    ensure!(
        (version_of(&rest), rest["items"].items().len() as i64) == (version_of(&first), count),
        "a torn list: {rest}"
    );
    // A key outside the prefix makes a revision of which no server's watch hears.
    fleet.etcd.members[0].put("/elsewhere", "")?;
    let latest = version_of(&fleet.clients[0].get(CONFIG_MAPS)?.body);
    answers(&fleet.clients[1], &Request::new("GET", format!("{CONFIG_MAPS}?resourceVersion={latest}")), 200)?;
    let events = events_after(&fleet.clients[1], CONFIG_MAPS, version_of(&first), 1, 60)?;
    ensure!(events.first().context("no event")?["object"].meta().name() == "zz-later", "{events:?}");
    Ok(())
}

pub fn racing_servers_share_no_address_and_exceed_no_quota(coracle: &Coracle) -> Result<()> {
    let ranges = ["--service-cluster-ip-range=10.96.0.0/28", "--service-node-port-range=30000-30019"];
    let fleet = Fleet::start(coracle, Etcd::start(1, &[])?, 3, &ranges)?;
    let race = |request: &(dyn Fn(&str) -> Request + Sync)| {
        let send = |&index: &usize| fleet.clients[index % 3].send(&request(&format!("racer-{index}")));
        parallel::map(12, &Vec::from_iter(0..36), send).into_iter().collect::<Result<Vec<_>>>()
    };

    let replies = race(&|name| post(SERVICES, node_port_service(name)))?;
    let made: Vec<_> = replies.iter().filter(|reply| reply.code == 201).map(|reply| &reply.body["spec"]).collect();
    let addresses: BTreeSet<_> = made.iter().map(|spec| spec["clusterIP"].str()).chain(["10.96.0.1"]).collect();
    let ports: BTreeSet<_> = made.iter().map(|spec| spec["ports"][0]["nodePort"].int()).collect();
    // The range has 14 addresses, and the first is the `kubernetes` Service's.
    ensure!((made.len(), addresses.len(), ports.len()) == (13, 14, 13), "{addresses:?} and {ports:?} for {made:?}");

    let quotas = "/api/v1/namespaces/default/resourcequotas";
    let quota = value!({ "metadata": { "name": "few" }, "spec": { "hard": { "secrets": "7" } } });
    fleet.clients[0].expect(&post(quotas, quota))?;
    let is_counted = |reply: &Reply| reply.body.at("status.used.secrets") == "0";
    comes_to(&fleet.clients[0], &format!("{quotas}/few"), "the quota's usage", is_counted)?;
    let replies = race(&|name| post("/api/v1/namespaces/default/secrets", named(name)))?;
    let codes = [201, 403].map(|code| replies.iter().filter(|reply| reply.code == code).count());
    ensure!(codes == [7, 29], "{} Secrets got past a quota of 7, and {} were forbidden", codes[0], codes[1]);
    Ok(())
}
