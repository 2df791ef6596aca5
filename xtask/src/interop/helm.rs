//! Helm, with the chart that `helm create` writes.

use anyhow::Result;

use super::tool::Tool;
use crate::cluster::Cluster;
use crate::install;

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
