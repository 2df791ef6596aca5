//! Starting a cluster from a dump, as `kubectl get -o json` and `-o yaml` print one.

use std::path::Path;

use anyhow::{Result, ensure};
use coracle_object::{Value, json, value, yaml};
use coracle_parity::Request;

use super::objects::{count_pods, create_namespace, deployment, pod_spec};
use super::report::number;
use crate::cluster::{Cluster, Coracle};

/// With its ReplicaSet and its Pods, a Deployment is ten objects.
const REPLICAS: usize = 8;
pub const SIZES: [usize; 2] = [5_000, 50_000];
/// For JSON. The YAML parser alone takes longer.
const MOST_SECONDS: f64 = 5.0;
const MOST_MEBIBYTES: f64 = 600.0;

/// The table, and whether the targets are met.
pub fn measure(coracle: &Coracle, sizes: &[usize]) -> Result<(String, bool)> {
    let mut table =
        "| dump | objects | file (MiB) | usable (s) | most memory (MiB) |\n|---|--:|--:|--:|--:|\n".to_owned();
    let (folder, mut is_met) = (tempfile::tempdir()?, true);
    for &size in sizes {
        let original = populated(coracle, size / (REPLICAS + 2))?;
        let files = ["json", "yaml"].map(|format| (format, folder.path().join(format)));
        files.iter().try_for_each(|(format, file)| write_dump(&original, format, file))?;
        let pods = count_pods(&original.client, "shop")?;
        drop(original);
        for (format, file) in files {
            let copy = coracle.start(&["--ephemeral", &format!("--from={}", file.display())])?;
            ensure!(count_pods(&copy.client, "shop")? == pods, "the copy lacks Pods");
            let began = std::time::Instant::now();
            copy.client.expect(&Request::new("POST", "/coracle/v1/settle").json(&value!({ "quietTime": "1ms" })))?;
            let (seconds, memory) = ((copy.start_time + began.elapsed()).as_secs_f64(), copy.peak_mebibytes());
            is_met &=
                (seconds < MOST_SECONDS || format == "yaml") && memory.is_none_or(|memory| memory < MOST_MEBIBYTES);
            let length = Some(file.metadata()?.len() as f64 / f64::from(1 << 20));
            let [length, seconds, memory] = [length, Some(seconds), memory].map(number);
            table += &format!("| `-o {format}` | {size} | {length} | {seconds} | {memory} |\n");
        }
    }
    Ok((table, is_met))
}

/// No two of its Deployments have the same template.
fn populated(coracle: &Coracle, deployments: usize) -> Result<Cluster> {
    let cluster = coracle.start(&["--ephemeral", &format!("--nodes={}", deployments * REPLICAS / 30)])?;
    create_namespace(&cluster.client, "shop")?;
    for number in 0..deployments {
        let mut object = deployment(&format!("app-{number}"), REPLICAS);
        object.set_at("spec.template.spec", pod_spec(number));
        cluster.client.expect(&Request::new("POST", "/apis/apps/v1/namespaces/shop/deployments").json(&object))?;
    }
    cluster.client.expect(&Request::new("POST", "/coracle/v1/settle").json(&value!({ "timeout": "10m" })))?;
    Ok(cluster)
}

/// One `List`, without managedFields.
fn write_dump(cluster: &Cluster, format: &str, file: &Path) -> Result<()> {
    let mut items = Vec::new();
    for path in ["/apis/apps/v1/deployments", "/apis/apps/v1/replicasets", "/api/v1/pods", "/api/v1/nodes"] {
        let list = json::from_slice(&cluster.client.send_unparsed(&Request::new("GET", path))?.1)?;
        items.extend(list["items"].items().iter().cloned().map(|mut item| {
            item.set("apiVersion", &list["apiVersion"]);
            item.set("kind", list["kind"].str().trim_end_matches("List"));
            item["metadata"].remove("managedFields");
            item
        }));
    }
    let list = value!({ "apiVersion": "v1", "kind": "List", "items": Value::from(items) });
    let bytes = if format == "json" { json::to_pretty_vec(&list) } else { yaml::to_string(&list).into_bytes() };
    Ok(std::fs::write(file, bytes)?)
}
