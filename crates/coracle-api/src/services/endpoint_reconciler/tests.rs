//! Servers that share a store, on a clock that the test turns.

use super::*;
use crate::services::tests::{Dial, start};

fn server(api: &Arc<Api>, address: &str, is_shared: bool) -> EndpointReconciler {
    EndpointReconciler::new(api.clone(), address.parse().unwrap(), is_shared)
}

/// What the slices list, which the Endpoints must list too.
fn listed(api: &Api) -> Vec<String> {
    let mut listed = Vec::new();
    for slice in api.store.collection(&ENDPOINT_SLICES).all("default") {
        let hosts = slice.value["endpoints"].items().iter().map(|endpoint| endpoint["addresses"][0].str());
        listed.extend(hosts.map(|host| format!("{host}:{}", slice.value["ports"][0]["port"].int())));
    }
    let servers = listing::servers_in(api.stored(&ENDPOINTS, "default", "kubernetes").as_deref());
    assert_eq!(listed, servers.iter().map(ToString::to_string).collect::<Vec<_>>());
    listed
}

async fn run_for(seconds: usize, clock: &Dial, servers: &mut [EndpointReconciler]) {
    for _ in 0..seconds {
        clock.advance(1);
        for server in &mut *servers {
            server.reconcile().await.unwrap();
        }
    }
}

#[tokio::test]
async fn each_living_server_is_listed_and_the_last_one_writes_nothing() {
    let (api, clock) = start().await;
    let all = ["192.0.2.1:6443", "192.0.2.2:6443", "192.0.2.2:7443"];
    let mut servers = all.map(|address| server(&api, address, true));
    run_for(60, &clock, &mut servers).await;
    assert_eq!(listed(&api), all);
    run_for(10, &clock, &mut servers[..1]).await;
    assert_eq!(listed(&api), all);
    run_for(10, &clock, &mut servers[..1]).await;
    assert_eq!(listed(&api), all[..1]);

    let revision = api.store.revision();
    run_for(60, &clock, &mut servers[..1]).await;
    assert_eq!((api.store.revision(), servers[0].reconcile().await.unwrap()), (revision, None));
    assert_eq!(api.store.collection(&SERVER_HEARTBEATS).len(), 1);
}

#[tokio::test]
async fn a_server_with_a_store_of_its_own_replaces_its_former_address_at_once() {
    let (api, _) = start().await;
    for address in ["192.0.2.1:6443", "192.0.2.9:443"] {
        server(&api, address, false).reconcile().await.unwrap();
        assert_eq!(listed(&api), [address]);
    }
    server(&api, "127.0.0.1:6443", false).reconcile().await.unwrap();
    assert!(listed(&api).is_empty());
}
