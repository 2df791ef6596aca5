//! Keeping the command to the copy, as far as its arguments and variables go.

use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use coracle::Cluster;
use coracle_copy::Context;
use coracle_object::text::quote;
use coracle_object::{Value, json, value};

use crate::connection::Connection;

/// Of kubectl, Helm, client-go's programs and their like.
const FLAGS: [&str; 7] =
    ["kubeconfig", "kube-config", "kubeconfig-path", "server", "kube-apiserver", "master", "api-server"];
/// A command could set these again for itself.
const VARIABLES: [&str; 5] = ["KUBECONFIG", "KUBERNETES_MASTER", "HELM_KUBEAPISERVER", "KUBE_CONFIG_PATH", "KUBE_HOST"];
/// Through these, a tool would change something real without any cluster.
const OTHER_SERVERS: [&str; 2] = ["HELM_DRIVER_SQL_CONNECTION_STRING", "ARGOCD_SERVER"];

/// What leads to a real cluster.
pub(super) struct Confinement {
    /// Each as `//HOST:PORT`.
    servers: Vec<String>,
    kubeconfigs: Vec<PathBuf>,
}

impl Confinement {
    pub fn new(connection: &Connection) -> Confinement {
        let files = connection.files().into_iter().chain(std::env::home_dir().map(|home| home.join(".kube/config")));
        let kubeconfigs = files.filter_map(|file| file.canonicalize().ok()).filter(|file| file.is_file()).collect();
        let mut confinement = Confinement { servers: Vec::new(), kubeconfigs };
        connection.known_servers().iter().for_each(|url| confinement.add_server(url));
        confinement
    }

    pub fn add_server(&mut self, url: &str) {
        let authority = url.parse::<http::Uri>().ok().and_then(|url| Some(url.authority()?.to_string()));
        self.servers.extend(authority.map(|authority| format!("//{}", authority.trim_end_matches(":443"))));
    }

    fn leads_out(&self, text: &str) -> bool {
        let names = |server: &String| {
            text.split(server.as_str()).skip(1).any(|rest| !rest.starts_with(|it: char| it.is_ascii_alphanumeric()))
        };
        let is_kubeconfig = |path: PathBuf| path.canonicalize().is_ok_and(|path| self.kubeconfigs.contains(&path));
        self.servers.iter().any(names) || std::env::split_paths(text).any(is_kubeconfig)
    }

    /// It also looks into an argument that is a line for a shell.
    pub fn check(&self, command: &[OsString]) -> Result<(), String> {
        let line =
            Vec::from_iter(command.iter().map(|word| word.to_string_lossy())).join(" ").replace(['"', '\'', '\\'], "");
        line.split([';', '&', '|', '(', ')', '\n'])
            .try_for_each(|it| self.check_one(&Vec::from_iter(it.split_whitespace())))
    }

    fn check_one(&self, words: &[&str]) -> Result<(), String> {
        // What follows kubectl's own `--` is a container's command.
        let (mut is_kubectl, mut is_in_a_pod) = (false, false);
        for (index, word) in words.iter().enumerate() {
            let (name, attached) = word.split_once('=').map_or((*word, None), |(name, value)| (name, Some(value)));
            let value = attached.or(words.get(index + 1).copied()).unwrap_or_default();
            is_kubectl |= ["kubectl", "oc"].contains(&word.rsplit('/').next().unwrap_or(word));
            is_in_a_pod |= is_kubectl && *word == "--";
            // Without its KUBECONFIG, a client turns to ~/.kube/config.
            let drops_the_copy = match name {
                "env" => ["-i", "-", "--ignore-environment"].contains(&value),
                "sudo" => value != "-E" && !value.starts_with("--preserve-env"),
                "-u" | "--unset" | "unset" => value == "KUBECONFIG",
                _ => false,
            };
            // Other programs have an -s of their own, and kubectl takes it with its value attached.
            let is_short = name.strip_prefix("-s").is_some_and(|rest| {
                let value = if rest.is_empty() { value } else { rest };
                is_kubectl
                    && (value.contains([':', '$'])
                        || (value.contains('.') && !value.contains('/'))
                        || value == "localhost")
            });
            let is_flag = name.starts_with('-') && FLAGS.contains(&name.trim_start_matches('-'));
            let is_variable = !is_kubectl && attached.is_some() && VARIABLES.contains(&name);
            let names_the_copy = ["$KUBECONFIG", "${KUBECONFIG}"].contains(&value);
            let chooses_another = (is_flag || is_short || is_variable) && !names_the_copy;
            let is_astray = (chooses_another && !is_in_a_pod) || (drops_the_copy && !is_kubectl);
            if is_astray || self.leads_out(attached.unwrap_or(word)) {
                return Err(format!(
                    "{} would lead the command to a real cluster, and not to the copy; leave it out, and choose the \
                     original with --kubeconfig or --context before the `--`",
                    quote(name)
                ));
            }
        }
        Ok(())
    }

    pub fn remove_variables(&self, command: &mut Command) {
        for (name, value) in std::env::vars_os().filter(|(name, _)| name != "KUBECONFIG") {
            let text = value.to_string_lossy();
            let is_an_address = text.contains(':') && self.leads_out(&format!("//{text}"));
            if OTHER_SERVERS.iter().any(|it| name == *it) || self.leads_out(&text) || is_an_address {
                command.env_remove(name);
            }
        }
    }
}

/// The copy's kubeconfig, under the original's names.
pub(super) fn kubeconfig(cluster: &Cluster, contexts: &[Context]) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut config = json::from_slice(cluster.kubeconfig().as_bytes())?;
    let (own_cluster, own_user) = (config["clusters"][0].clone(), config["users"][0].clone());
    for (index, Context { name, cluster, user, namespace }) in contexts.iter().enumerate() {
        let user = if user.is_empty() { own_user["name"].str() } else { user };
        let namespace = if namespace.is_empty() { "default" } else { namespace };
        let context = value!({ "context": { "cluster": cluster, "user": user, "namespace": namespace } });
        for (list, name, entry) in
            [("clusters", &**cluster, &own_cluster), ("users", user, &own_user), ("contexts", name, &context)]
        {
            let mut entry: Value = entry.clone();
            entry.set("name", name);
            config[list].items_mut().retain(|other| other["name"] != name);
            config[list].items_mut().push(entry);
        }
        if index == 0 {
            config.set("current-context", name);
        }
    }
    Ok(json::to_pretty_vec(&config))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_refused_only_if_it_names_another_cluster() {
        let mut confinement = Confinement { servers: Vec::new(), kubeconfigs: Vec::new() };
        confinement.add_server("https://prod.example.com:443");
        let passes = |line: &str| {
            confinement.check(&Vec::from_iter(shlex::split(line).unwrap().into_iter().map(Into::into))).is_ok()
        };
        for line in [
            "kubectl --kubeconfig other get pods",
            "helm --kube-apiserver=https://10.0.0.1 list",
            "kubectl -s https://10.0.0.1 get pods",
            "/usr/bin/kubectl -shttps://10.0.0.1 get pods",
            "bin/manager -kubeconfig=other",
            "env KUBECONFIG=other kubectl get pods",
            "sh -c 'true;kubectl \"--server\" x get pods'",
            "env -u KUBECONFIG kubectl get pods",
            "env -i kubectl get pods",
            "sudo kubectl get pods",
            "sh -c 'kubectl run a --image=a -- a; helm --kubeconfig other list'",
            "curl -k https://prod.example.com/api",
        ] {
            assert!(!passes(line), "{line}");
        }
        for line in [
            "kubectl apply --server-side -f deploy/",
            "kubectl run minio --image=minio -- minio --server data",
            "kubectl set env deploy/web KUBECONFIG=/etc/kube/config",
            "helm template -s templates/a.yaml . --kube-context prod",
            "sh -c 'kubectl --kubeconfig \"$KUBECONFIG\" get pods | tr -s x'",
            "helm upgrade shop . --set server=1,url=https://prod.example.community",
        ] {
            assert!(passes(line), "{line}");
        }
    }
}
