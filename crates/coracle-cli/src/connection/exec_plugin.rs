//! Runs a credential plugin. kube would run it three times for each client, and each run may ask for a login.

use std::io::{self, IsTerminal as _};
use std::process::Stdio;
use std::time::Duration;

use coracle_auth::Credentials as KeyPair;
use coracle_object::text::{to_base64, unless_empty};
use coracle_object::time::Timestamp;
use coracle_object::{Value, json, value, yaml};
use kube::config::{ExecConfig, ExecInteractiveMode};
use tokio::process::Command;
use tower::BoxError;

use super::credentials::Credentials;
use super::kubeconfig::{Settings, given};

const CLUSTER_EXTENSION: &str = "client.authentication.k8s.io/exec";

pub async fn run(plugin: &ExecConfig, settings: &Settings) -> Result<Credentials, BoxError> {
    let program = given(&plugin.command).ok_or("its exec plugin has no command")?;
    let is_interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !is_interactive {
        return Err(format!("its exec plugin {program} needs a terminal").into());
    }
    let mut question = value!({
        "apiVersion": given(&plugin.api_version),
        "kind": "ExecCredential",
        "spec": { "interactive": is_interactive },
    });
    if plugin.provide_cluster_info {
        question.set_at("spec.cluster", cluster_info(settings)?);
    }
    let variables = plugin.env.iter().flatten().filter_map(|it| Some((it.get("name")?, it.get("value")?)));
    let mut command = Command::new(program);
    command.args(plugin.args.iter().flatten()).envs(variables).env("KUBERNETES_EXEC_INFO", question.to_string());
    command.stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() }).stdout(Stdio::piped());
    let child = command.kill_on_drop(true).spawn().map_err(|error| {
        let hint = plugin.install_hint.iter().flat_map(|hint| hint.split_whitespace());
        hint.fold(format!("cannot run its exec plugin {program}: {error}"), |text, word| text + " " + word)
    })?;
    let output = child.wait_with_output().await?;
    if !output.status.success() {
        return Err(format!("its exec plugin {program} failed with {}", output.status).into());
    }
    // A parser's complaint might quote a secret.
    let answer = yaml::first_document(&output.stdout).ok().and_then(|it| credentials(&it.value["status"]));
    Ok(answer.ok_or_else(|| format!("its exec plugin {program} printed neither a token nor a certificate"))?)
}

fn cluster_info(settings: &Settings) -> Result<Value, BoxError> {
    let cluster = &settings.cluster;
    let extension = cluster.extensions.iter().flatten().find(|it| it.name == CLUSTER_EXTENSION);
    let config = extension.map(|it| json::from_slice(it.extension.to_string().as_bytes())).transpose()?;
    let authorities = to_base64(settings.authorities()?);
    Ok(value!({
        "server": given(&cluster.server),
        "tls-server-name": given(&cluster.tls_server_name),
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": unless_empty(&authorities),
        "proxy-url": given(&cluster.proxy_url),
        "config": config,
    }))
}

#[allow(clippy::disallowed_methods, reason = "a plugin's credentials expire by the real clock")]
fn credentials(status: &Value) -> Option<Credentials> {
    let text = |key: &str| unless_empty(status[key].str()).map(str::to_owned);
    let pair = text("clientCertificateData").zip(text("clientKeyData"));
    let left = |end: Timestamp| Duration::try_from(end.duration_since(Timestamp::now())).unwrap_or_default();
    let credentials = Credentials {
        token: text("token").map(Into::into),
        basic: None,
        certificate: pair.map(|(certificate, key)| KeyPair { certificate, key }),
        lifetime: status["expirationTimestamp"].time().map(left),
    };
    (credentials.token.is_some() || credentials.certificate.is_some()).then_some(credentials)
}
