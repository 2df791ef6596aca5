//! Many clusters in one process, as a test suite has them.

use anyhow::{Result, ensure};
use coracle_object::value;
use coracle_parity::Request;

use super::crds;
use super::generator::Generator;
use super::report::number;
use crate::cluster::Coracle;

pub fn measure(coracle: &Coracle, generator: &Generator) -> Result<String> {
    let (prepared, large) = (coracle.start(&["--ephemeral"])?, crds::fifty_large());
    crds::install(&prepared.client, &large)?;
    let (code, snapshot) = prepared.client.send_unparsed(&Request::new("GET", "/coracle/v1/snapshot"))?;
    ensure!(code == 200, "no snapshot: {}", String::from_utf8_lossy(&snapshot));
    let file = prepared.scratch("snapshot");
    std::fs::write(&file, &snapshot)?;
    let found =
        generator.run(&value!({ "kind": "density", "clusters": 100, "snapshot": file.display().to_string() }))?;
    let of_file = format!("forks of a snapshot file with 50 large CRDs, {} KiB", snapshot.len() / 1024);
    let rows =
        [("100 clusters at once", "started"), (&of_file, "forkedFromFile"), ("forks of it once loaded", "forked")];
    let rows = rows.map(|(name, key)| {
        let [median, slowest, size] = ["median", "p99", "mebibytes"].map(|part| number(found[key][part].as_float()));
        format!("| {name} | {median} | {slowest} | {} |\n", if key == "started" { size } else { String::new() })
    });
    Ok(format!("| in one process | start (ms), median | slowest | MiB each |\n|---|--:|--:|--:|\n{}", rows.concat()))
}
