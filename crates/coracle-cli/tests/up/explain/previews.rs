//! The preview's property, against a cluster in this process. `CORACLE_SEEDS=0..600` runs other seeds.

use std::ops::Range;

use anyhow::{Context as _, Result};
use coracle::Cluster;
use coracle_explain::{Detail, Propagation, Source, preview};
use coracle_object::Value;
use coracle_scenarios::Stage;
use coracle_scenarios::trials::{self, Examiner, Tally, Trial};
use kube::config::Kubeconfig;
use tokio::runtime::Runtime;

struct InProcess {
    cluster: Cluster,
    runtime: Runtime,
}

impl Examiner for InProcess {
    fn live_nodes(&self) -> Vec<&str> {
        vec!["coracle-1"]
    }

    fn settle(&self, _: &[Trial], _: &mut dyn FnMut() -> Result<bool>) -> Result<()> {
        let patient = coracle::Settle::new().timeout(coracle_scenarios::PATIENCE);
        Ok(self.runtime.block_on(self.cluster.settle_with(patient))?)
    }

    /// One scan serves them all.
    fn previews(&self, trials: &[&Trial]) -> Result<Vec<Value>> {
        self.runtime.block_on(async {
            let file = Kubeconfig::from_yaml(self.cluster.kubeconfig())?;
            let config = kube::Config::from_custom_kubeconfig(file, &Default::default()).await?;
            let source = Source::discover(config.try_into()?).await?;
            let (mut model, now) = (source.scan("", Detail::Least).await?, source.now().await);
            source.load_for_preview(&mut model).await?;
            let foretell = |trial: &&Trial| {
                let target = model.get(trial.target.meta().uid()).context("the scan missed a target")?;
                Ok(preview(&model, target, Propagation::named(trial.policy), now).to_value())
            };
            trials.iter().map(foretell).collect()
        })
    }
}

fn seeds() -> Range<u64> {
    let Ok(asked) = std::env::var("CORACLE_SEEDS") else { return 0..60 };
    let (first, end) = asked.split_once("..").expect("CORACLE_SEEDS is a range, such as 0..600");
    first.parse().unwrap()..end.parse().unwrap()
}

fn examine(run: impl FnOnce(&Stage, &InProcess) -> Result<Tally>) {
    let (folder, runtime) = (tempfile::tempdir().unwrap(), Runtime::new().unwrap());
    let kubeconfig = folder.path().join("kubeconfig");
    let builder = Cluster::builder().nodes(1).controllers("all,-node-lifecycle").kubeconfig_file(&kubeconfig);
    let cluster = runtime.block_on(builder.start()).unwrap();
    let stage = Stage::new(env!("CARGO_BIN_EXE_coracle"), &kubeconfig).unwrap();
    let tally = run(&stage, &InProcess { cluster, runtime }).unwrap();
    println!("objects by their foretold fate: {tally:?}");
}

#[test]
fn a_preview_names_exactly_what_the_delete_then_removes_orphans_or_leaves_blocked() {
    examine(|stage, cluster| trials::run(stage, seeds(), cluster));
}

#[test]
fn a_preview_is_right_for_every_kind_that_owns_others_and_each_policy() {
    examine(trials::run_every_owner);
}
