//! Replays the scripts in `parity/`, each case on a cluster of its own, and compares with upstream's recorded answers.
//! `CORACLE_BACKEND` says where the clusters keep their objects.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use coracle::{Builder, Cluster};
use coracle_parity::{Case, Client, Needs, load_suite, replay};
use libtest_mimic::{Arguments, Trial};

fn main() -> Result<ExitCode> {
    // Cargo runs a test in its package's folder.
    let scripts = load_suite(Path::new("tests/parity"), "")?;
    let trial =
        |case: Case| Trial::test(case.name.clone(), move || run(&case).map_err(|error| format!("{error:#}").into()));
    let trials = scripts.into_iter().flat_map(|script| script.cases).map(trial).collect();
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn run(case: &Case) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let mut builder = Cluster::builder()
        .kubernetes_version(case.needs.version().to_string())
        .feature_gates(case.needs.feature_gates())
        .runtime_config(case.needs.runtime_config())
        .nodes(case.needs.simulated_nodes())
        .controllers(case.needs.controllers())
        .service_cluster_ip_range(case.needs.service_range())
        .legacy_apis(case.needs.legacy_apis);
    let scratch = tempfile::tempdir()?;
    if case.needs.plugins {
        let config = scratch.path().join("admission.yaml");
        std::fs::write(&config, Needs::PLUGIN_CONFIG)?;
        builder = Needs::PLUGINS.split(',').fold(builder, Builder::enable_admission_plugin);
        builder = builder.admission_control_config_file(config);
    }
    let cluster = runtime.block_on(on_chosen_backend(builder, scratch.path())?.start())?;
    replay(&Client::from_kubeconfig(cluster.kubeconfig())?, case)
}

fn on_chosen_backend(builder: Builder, scratch: &Path) -> Result<Builder> {
    Ok(match std::env::var("CORACLE_BACKEND").as_deref() {
        Ok("memory") | Err(_) => builder,
        Ok("disk") => builder.data_dir(scratch),
        #[cfg(feature = "etcd")]
        Ok("etcd") => {
            let Ok(url) = std::env::var("CORACLE_ETCD") else { bail!("set CORACLE_ETCD to the URL of an etcd") };
            builder.etcd([url]).etcd_prefix(scratch.to_string_lossy()).pki_dir(scratch)
        }
        Ok(other) => bail!("CORACLE_BACKEND is {other:?}; choose memory, disk or, with that feature, etcd"),
    })
}
