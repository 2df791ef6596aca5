//! The variables that would lead a client past `KUBECONFIG`, to another cluster.

use std::collections::BTreeMap;
use std::process::Command;

/// How their names start. The pytest plugin has the same list.
const OTHER_CLUSTER: [&str; 16] = [
    // What a kubelet sets in every Pod.
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
    "KUBERNETES_PORT",
    // client-go and fabric8.
    "KUBERNETES_MASTER",
    "KUBERNETES_AUTH_",
    "KUBERNETES_CERTS_",
    // Helm.
    "HELM_KUBEAPISERVER",
    "HELM_KUBECAFILE",
    "HELM_KUBECONTEXT",
    "HELM_KUBETLS_SERVER_NAME",
    "HELM_KUBETOKEN",
    // Terraform.
    "KUBE_CONFIG_PATH",
    "KUBE_CTX",
    "KUBE_HOST",
    "KUBE_TOKEN",
    // Ansible.
    "K8S_AUTH_",
];

pub(super) fn forget_other_clusters(command: &mut Command) {
    for (name, _) in std::env::vars_os() {
        if OTHER_CLUSTER.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
            command.env_remove(name);
        }
    }
}

/// This process's variables, without those.
pub fn own_variables() -> BTreeMap<String, String> {
    let texts = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    texts.filter(|(name, _)| !OTHER_CLUSTER.iter().any(|start| name.starts_with(start))).collect()
}
