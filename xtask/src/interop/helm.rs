//! Helm, with the chart that `helm create` writes, and the one in `interop/charts`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use coracle_object::json;

use super::tool::Tool;
use crate::cluster::{Cluster, Coracle};
use crate::{install, shell};

pub fn a_chart_is_installed_upgraded_rolled_back_and_uninstalled(cluster: &Cluster) -> Result<()> {
    let (helm, kubectl) = (Tool::new(install::helm()?, cluster)?, Tool::kubectl(cluster)?);
    let waiting = |arguments: &str| format!("{arguments} --namespace=shop --wait --timeout=60s");
    let ready = "get deployment web --namespace=shop -o jsonpath={.status.readyReplicas}";
    helm.run("create web")?;

    helm.prints(&waiting("install web ./web --create-namespace"), &["STATUS: deployed", "REVISION: 1"])?;
    kubectl.prints(ready, &["1"])?;
    helm.prints(&waiting("upgrade web ./web --set=replicaCount=3,image.tag=2,ingress.enabled=true"), &["REVISION: 2"])?;
    kubectl.comes_to(ready, "3")?;
    kubectl.comes_to("get ingresses --namespace=shop -o name", "ingress.networking.k8s.io/web")?;

    helm.prints(&waiting("rollback web 1"), &["Rollback was a success"])?;
    kubectl.comes_to(ready, "1")?;
    kubectl.comes_to("get ingresses --namespace=shop -o name", "")?;
    helm.prints("history web --namespace=shop", &["superseded", "Rollback to 1"])?;

    helm.prints(&waiting("uninstall web"), &[r#"release "web" uninstalled"#])?;
    kubectl.comes_to("get all,secrets,endpointslices --namespace=shop -o name", "")
}

pub fn an_uninstall_takes_and_leaves_what_its_preview_says(coracle: &Coracle) -> Result<()> {
    let cluster = coracle.start(&["--ephemeral"])?;
    ["secret", "configmap"].into_iter().try_for_each(|driver| previews_the_uninstall(coracle, &cluster, driver))
}

/// In a namespace that is named after Helm's driver.
fn previews_the_uninstall(coracle: &Coracle, cluster: &Cluster, driver: &str) -> Result<()> {
    let (helm, kubectl) = (Tool::new(install::helm()?, cluster)?, Tool::kubectl(cluster)?);
    let coracle = Tool::new(coracle.path().into(), cluster)?;
    let helm = |arguments: &str| {
        let mut command = helm.command(&format!("{arguments} --namespace={driver} --wait --timeout=60s"));
        command.env("HELM_DRIVER", driver);
        command
    };
    shell::output(helm("install shop --create-namespace").arg(shell::root().join("interop/charts/shop")))?;
    kubectl.run(&format!("annotate cm given-away meta.helm.sh/release-name=other --overwrite -n {driver}"))?;
    kubectl.run(&format!("annotate cm annotated-later helm.sh/resource-policy=keep -n {driver}"))?;

    let tree = ["Release/shop deployed 1", "Pod/db-0 Ready", "made by StatefulSet/db", "part of release other"];
    coracle.prints(&format!("tree release/shop -n {driver}"), &tree[..3])?;
    let printed = coracle.run(&format!("delete release/shop --preview -o json -n {driver}"))?;
    ensure!(printed.contains(tree[3]) && !printed.contains("open-sesame"), "{printed}");
    let preview = json::from_slice(printed.as_bytes())?;
    let names = |list: &str| -> BTreeSet<String> {
        preview[list].items().iter().map(|it| format!("{}/{}", it["kind"].str(), it["name"].str())).collect()
    };
    let objects = || -> Result<BTreeSet<String>> {
        let kinds = "all,cm,secrets,pvc,controllerrevisions,tills,crds,clusterroles";
        let listed = json::from_slice(kubectl.run(&format!("get {kinds} -o json -n {driver}"))?.as_bytes())?;
        Ok(listed["items"].items().iter().map(|it| format!("{}/{}", it["kind"].str(), it.meta().name())).collect())
    };
    let before = objects()?;
    shell::output(&mut helm("uninstall shop"))?;
    coracle.run("settle")?;
    let after = objects()?;

    ensure!(&before - &after == names("deleted"), "{:?} went, and the preview was {preview}", &before - &after);
    let is_the_charts = |name: &String| !name.starts_with("ClusterRole/") && name != "ConfigMap/kube-root-ca.crt";
    let left: BTreeSet<_> = after.into_iter().filter(is_the_charts).collect();
    ensure!(left == names("leftBehind") && left.len() == 6, "{left:?} are left, and the preview was {preview}");
    Ok(())
}
