//! Which proxy kubectl would take. kube's and hyper's rules for `NO_PROXY` both differ from Go's.

use std::env;
use std::net::IpAddr;

use coracle_object::ip::Cidr;
use http::Uri;
use percent_encoding::percent_decode_str;
use tower::BoxError;

use super::kubeconfig::{Settings, given, parse_url};

pub fn choose(settings: &Settings) -> Result<Option<Uri>, BoxError> {
    let name = if settings.is_https() { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let (name, text) = match (given(&settings.cluster.proxy_url), variable(name)) {
        (Some(own), _) => ("proxy-url", own.to_owned()),
        (None, Some(text)) if !is_exempt(&settings.server, &variable("NO_PROXY").unwrap_or_default()) => (name, text),
        _ => return Ok(None),
    };
    // The URL is not quoted, since it may hold a password.
    let proxy = parse_url(&text, &["http", "https", "socks5", "socks5h"]);
    Ok(Some(proxy.ok_or_else(|| format!("{name} is no http, https or socks5 URL"))?))
}

/// The user and the password in a proxy's URL.
pub fn login(proxy: &Uri) -> Option<(String, String)> {
    let (login, _) = proxy.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decoded(user), decoded(password)))
}

fn variable(name: &str) -> Option<String> {
    [name, &name.to_lowercase()].into_iter().filter_map(|name| env::var(name).ok()).find(|text| !text.is_empty())
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().to_lowercase();
    let port = server.port_u16().unwrap_or(if server.scheme_str() == Some("https") { 443 } else { 80 });
    let is_loopback = host == "localhost" || address(&host).is_some_and(|it| it.to_canonical().is_loopback());
    is_loopback || no_proxy.to_lowercase().split(',').any(|entry| covers(entry.trim(), &host, port))
}

/// An entry is `*`, a CIDR, an address or a domain. The last two may have a port.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    let name = entry.strip_suffix(&format!(":{port}")).unwrap_or(entry);
    match address(host) {
        _ if entry == "*" => true,
        Some(ip) => address(name) == Some(ip) || Cidr::parse(entry).is_some_and(|block| block.contains(ip)),
        None => match name.strip_prefix("*.").or(name.strip_prefix('.')) {
            Some(parent) => host.ends_with(&format!(".{parent}")),
            None => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, no_proxy, expected) in [
            ("localhost:1", "", true),
            ("127.1.2.3", "", true),
            ("[::1]:6443", "", true),
            ("api.example.com", "other,", false),
            ("api.example.com", " , Example.com ,", true),
            ("api.example.com", "ample.com", false),
            ("api.example.com", "*.example.com", true),
            ("example.com", ".example.com", false),
            ("example.com", "example.com:443", true),
            ("example.com:6443", "example.com:443", false),
            ("10.1.2.3:6443", "10.0.0.0/8", true),
            ("10.1.2.3:6443", "10.1.2.3:6443", true),
            ("10.1.2.3", "2.3,11.0.0.0/8,fd00::/8", false),
            ("[fd00::1]:6443", "fd00::1", true),
            ("10.1.2.3", "*", true),
        ] {
            assert_eq!(
                is_exempt(&format!("https://{server}").parse().unwrap(), no_proxy),
                expected,
                "{server} {no_proxy}"
            );
        }
    }
}
