//! The library as a kube-rs operator's tests use it.

use std::future::ready;
use std::time::Duration;

use anyhow::Result;
use coracle::Cluster;
use futures_util::{StreamExt as _, TryStreamExt as _};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::api::{Api, DeleteParams, ObjectMeta, PostParams, WatchEvent, WatchParams};
use kube::config::Kubeconfig;
use kube::{Client, Resource as _};

async fn start() -> Result<(Cluster, Client)> {
    let cluster = Cluster::builder().start().await?;
    let kubeconfig = Kubeconfig::from_yaml(cluster.kubeconfig())?;
    let client = Client::try_from(kubeconfig)?;
    Ok((cluster, client))
}

fn map(name: &str, owner: Option<&ConfigMap>) -> ConfigMap {
    let owner_references = owner.and_then(|owner| owner.owner_ref(&())).map(|reference| vec![reference]);
    ConfigMap {
        metadata: ObjectMeta { name: Some(name.into()), owner_references, ..Default::default() },
        ..Default::default()
    }
}

#[tokio::test]
async fn the_collector_runs_on_the_tests_own_thread() -> Result<()> {
    let (_cluster, client) = start().await?;
    let maps = Api::<ConfigMap>::default_namespaced(client);
    let owner = maps.create(&PostParams::default(), &map("owner", None)).await?;
    let child = maps.create(&PostParams::default(), &map("child", Some(&owner))).await?;
    maps.delete("owner", &DeleteParams::default()).await?;
    let since = child.metadata.resource_version.unwrap_or_default();
    let events = maps.watch(&WatchParams::default().fields("metadata.name=child"), &since).await?;
    assert!(matches!(std::pin::pin!(events).try_next().await?, Some(WatchEvent::Deleted(_))));
    Ok(())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn clusters_in_one_process_share_nothing() -> Result<()> {
    let ((_first, one), (_second, other)) = tokio::try_join!(start(), start())?;
    Api::default_namespaced(one).create(&PostParams::default(), &map("only-here", None)).await?;
    assert_eq!(Api::<ConfigMap>::default_namespaced(other).get_opt("only-here").await?, None);
    Ok(())
}

#[tokio::test]
async fn dropping_a_cluster_ends_its_watches_and_closes_its_port() -> Result<()> {
    let (cluster, client) = start().await?;
    let namespaces = Api::<Namespace>::all(client);
    let events = namespaces.watch(&WatchParams::default().fields("metadata.name=none"), "0").await?;
    let address = cluster.url().trim_start_matches("https://").to_owned();
    drop(cluster);
    assert!(
        tokio::time::timeout(Duration::from_secs(60), events.take_while(|event| ready(event.is_ok())).count())
            .await
            .is_ok()
    );
    assert!(tokio::net::TcpStream::connect(address).await.is_err());
    Ok(())
}
