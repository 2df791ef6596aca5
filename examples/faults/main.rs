//! Catches an operator's bug that no run without faults shows: `cargo run --example faults -- SEED`.

mod operator;

use coracle::{Cluster, Fault};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::config::Kubeconfig;
use kube::{Api, Client, Config, ResourceExt};
use operator::{Naming, REQUEST};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const DATABASES: [&str; 6] = ["accounts", "billing", "catalog", "orders", "search", "users"];

/// Every Job is stored, and yet half of the time its creator is told of a timeout.
fn lost_replies(seed: u64) -> Fault {
    Fault::lost_reply().verb("create").resource("jobs").probability(0.5).seed(seed)
}

/// Asks for a backup of each database in a new cluster, and returns those that did not get exactly one Job.
async fn miscounted(naming: Naming, fault: Option<Fault>) -> Outcome<Vec<&'static str>> {
    let cluster = Cluster::builder().nodes(1).start().await?;
    let mut config =
        Config::from_custom_kubeconfig(Kubeconfig::from_yaml(cluster.kubeconfig())?, &Default::default()).await?;
    // kube would otherwise repeat the request by itself, with the same result but out of sight.
    config.default_retry = false;
    let client = Client::try_from(config)?;
    for database in DATABASES {
        let mut request = ConfigMap::default();
        request.metadata.name = Some(database.to_owned());
        request.labels_mut().insert(REQUEST.to_owned(), "true".to_owned());
        Api::default_namespaced(client.clone()).create(&Default::default(), &request).await?;
    }

    if let Some(fault) = fault {
        cluster.add_fault(fault)?;
    }
    operator::run(&client, naming).await?;
    cluster.settle().await?;

    let jobs = Api::<Job>::default_namespaced(client).list(&Default::default()).await?;
    let count = |database| jobs.iter().filter(|job| job.labels()[REQUEST] == database).count();
    Ok(DATABASES.into_iter().filter(|database| count(*database) != 1).collect())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let seed = std::env::args().nth(1).map_or(Ok(1), |seed| seed.parse()).map_err(|_| "the seed must be a number")?;
    for (title, naming, fault) in [
        ("generateName, no faults", Naming::Generated, None),
        ("generateName, lost replies", Naming::Generated, Some(lost_replies(seed))),
        ("derived names, lost replies", Naming::Derived, Some(lost_replies(seed))),
    ] {
        println!("{title}");
        match miscounted(naming, fault).await?.join(", ").as_str() {
            "" => println!("  ok: one Job for each backup"),
            databases => println!("  BUG: more than one Job for {databases}"),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_bug_hides_without_faults() {
        assert_eq!(miscounted(Naming::Generated, None).await.unwrap(), [""; 0]);
    }

    #[tokio::test]
    async fn lost_replies_catch_the_bug_in_the_same_places_for_the_same_seed() {
        let run = async |seed| miscounted(Naming::Generated, Some(lost_replies(seed))).await.unwrap();
        let (first, again, other) = tokio::join!(run(1), run(1), run(2));
        assert!(!first.is_empty());
        assert_eq!(again, first);
        assert_ne!(other, first);
    }

    #[tokio::test]
    async fn the_cure_holds_under_the_same_faults() {
        assert_eq!(miscounted(Naming::Derived, Some(lost_replies(1))).await.unwrap(), [""; 0]);
    }
}
