//! `coracle token create`.

use std::error::Error;
use std::net::{IpAddr, SocketAddr};

use clap::Args;
use coracle_auth::bootstrap_token::BootstrapToken;
use coracle_object::text::to_base64;
use coracle_object::time::{SignedDuration, Timestamp, add_seconds, parse_duration};
use coracle_object::{value, yaml};
use http::{Method, Uri};

use super::{SECRETS, bindings};
use crate::connection::{Connection, Remote};

const EXAMPLES: &str = "Examples:
  coracle token create > bootstrap.kubeconfig
  coracle token create --ttl 1h --server https://api.example.com:6443";

/// Make a token, and print a kubeconfig with it for a kubelet's --bootstrap-kubeconfig
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Create {
    /// How long the token lets nodes join, such as 30m or 2h; 0 is for ever
    #[arg(long, default_value = "24h", value_name = "DURATION", value_parser = lifetime, allow_hyphen_values = true)]
    ttl: SignedDuration,

    /// Where the node finds the cluster [default: where this command does, or the advertised address if that is loopback]
    #[arg(long, value_name = "URL", value_parser = server_url)]
    server: Option<String>,

    /// A note for `coracle token list`
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,

    #[command(flatten)]
    connection: Connection,
}

fn lifetime(text: &str) -> Result<SignedDuration, &'static str> {
    let is_usable = |span: &SignedDuration| span.is_zero() || span.as_secs() > 0;
    parse_duration(text)
        .ok()
        .filter(is_usable)
        .ok_or("give a span of a second or more, such as 90s, 30m or 24h, or 0 for no end")
}

fn server_url(text: &str) -> Result<String, &'static str> {
    let is_usable = text
        .parse::<Uri>()
        .is_ok_and(|url| url.scheme_str() == Some("https") && url.host().is_some_and(|host| !host.is_empty()));
    is_usable.then(|| text.trim_end_matches('/').to_owned()).ok_or("give a URL such as https://192.0.2.10:6443")
}

impl Create {
    pub async fn run(self) -> Result<String, Box<dyn Error>> {
        let remote = self.connection.open().await?;
        let server = match self.server {
            Some(server) => server,
            None => server_for_nodes(&remote).await?,
        };
        let authorities = authorities(&remote).await?;
        bindings::create_once(&remote).await?;
        let token = BootstrapToken::generate()?;
        let secret = |end| token.to_secret(bindings::JOINING_GROUP, end, self.description.as_deref());
        // The server's clock decides when the token ends, and a dry run shows what that clock says.
        let now = remote.call(Method::POST, &format!("{SECRETS}?dryRun=All"), &secret(None)).await?.meta().created();
        let end: Option<Timestamp> = (!self.ttl.is_zero()).then(|| add_seconds(now, self.ttl.as_secs()));
        remote.call(Method::POST, SECRETS, &secret(end)).await?;
        Ok(yaml::to_string(&value!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "bootstrap",
            "contexts": [{ "name": "bootstrap", "context": { "cluster": "coracle", "user": "bootstrap" } }],
            "clusters": [{ "name": "coracle", "cluster": { "server": server, "certificate-authority-data": to_base64(authorities) } }],
            "users": [{ "name": "bootstrap", "user": { "token": token.reveal() } }],
        })))
    }
}

async fn server_for_nodes(remote: &Remote) -> Result<String, Box<dyn Error>> {
    let url: Uri = remote.url.parse()?;
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    if host != "localhost" && !host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        return Ok(remote.url.clone());
    }
    let endpoints = remote.find("/api/v1/namespaces/default/endpoints/kubernetes").await?;
    let subset = &endpoints["subsets"][0];
    let Ok(address) = subset["addresses"][0]["ip"].str().parse() else {
        eprintln!(
            "warning: only this machine can reach {}; for other nodes and for Pods, start the cluster with --bind-address",
            remote.url
        );
        return Ok(remote.url.clone());
    };
    Ok(format!("https://{}", SocketAddr::new(address, subset["ports"][0]["port"].int().try_into()?)))
}

/// What this command trusts, or else what the cluster tells its Pods to.
async fn authorities(remote: &Remote) -> Result<String, Box<dyn Error>> {
    if !remote.authorities.is_empty() {
        return Ok(coracle_auth::only_certificates(&String::from_utf8_lossy(&remote.authorities))?);
    }
    let published = remote.find("/api/v1/namespaces/kube-system/configmaps/kube-root-ca.crt").await?;
    let missing =
        "the kubeconfig names no certificate authority for the node to trust; use the one that `coracle up` wrote";
    Ok(published["data"]["ca.crt"].as_str().ok_or(missing)?.to_owned())
}
