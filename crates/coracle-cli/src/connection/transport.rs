//! The layers of a client: headers, HTTP, TLS and a proxy. kube's own TLS refuses certificates that kubectl takes.

use std::time::Duration;

use coracle_object::text::to_base64;
use http::Uri;
use http::header::{HeaderValue, USER_AGENT};
use hyper::rt::{Read, Write};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt as _};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tower::{BoxError, Service, ServiceBuilder};

use super::credentials::Credentials;
use super::kubeconfig::{Settings, given};
use super::proxy;

/// For a connection to be made, and between the probes of an idle one.
const TCP_PATIENCE: Duration = Duration::from_secs(30);

pub fn client(settings: &Settings, credentials: Credentials) -> Result<kube::Client, BoxError> {
    let proxy = proxy::choose(settings)?;
    let uses_tls = settings.is_https() || proxy.as_ref().is_some_and(|it| it.scheme_str() == Some("https"));
    let verifies = uses_tls && settings.cluster.insecure_skip_tls_verify != Some(true);
    let authorities = verifies.then(|| settings.authorities()).transpose()?;
    let tls = coracle_auth::client_config(authorities.as_deref(), credentials.certificate.as_ref())?;
    let config = header_settings(settings, credentials);

    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_connect_timeout(Some(TCP_PATIENCE));
    tcp.set_keepalive(Some(TCP_PATIENCE));
    let Some(proxy) = proxy else { return over(tcp, tls, &config) };
    let login = proxy::login(&proxy);
    if matches!(proxy.scheme_str(), Some("socks5" | "socks5h")) {
        let mut socks = SocksV5::new(proxy, tcp);
        if let Some((user, password)) = login {
            socks = socks.with_auth(user, password);
        }
        return over(socks, tls, &config);
    }
    let mut tunnel = Tunnel::new(proxy, HttpsConnector::from((tcp, tls.clone())));
    if let Some((user, password)) = login {
        tunnel = tunnel.with_auth(format!("Basic {}", to_base64(format!("{user}:{password}"))).try_into()?);
    }
    over(tunnel, tls, &config)
}

/// From these, kube adds the headers for a token, an auth provider and impersonation.
fn header_settings(settings: &Settings, credentials: Credentials) -> kube::Config {
    let mut config = kube::Config::new(settings.server.clone());
    config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("coracle/", env!("CARGO_PKG_VERSION")))));
    config.tls_server_name = given(&settings.cluster.tls_server_name).map(str::to_owned);
    let (from, to) = (&settings.user, &mut config.auth_info);
    to.token = credentials.token;
    (to.username, to.password) = credentials.basic.unzip();
    to.auth_provider = from.auth_provider.clone().filter(|_| settings.is_https());
    to.impersonate = given(&from.impersonate).map(str::to_owned);
    to.impersonate_uid = given(&from.impersonate_uid).map(str::to_owned);
    to.impersonate_groups = from.impersonate_groups.clone();
    to.impersonate_user_extra = from.impersonate_user_extra.clone();
    config
}

fn over<C>(connector: C, tls: ClientConfig, config: &kube::Config) -> Result<kube::Client, BoxError>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + Read + Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = &config.tls_server_name {
        let name = ServerName::try_from(name.clone()).map_err(|error| format!("tls-server-name: {error}"))?;
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let connector = https.enable_http1().wrap_connector(connector);
    let http: Client<_, Body> = Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(kube::Client::new(service, &config.default_namespace))
}
