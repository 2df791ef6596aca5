//! The administrator's kubeconfig.

use std::io;
use std::path::Path;

use coracle_auth::{Credentials, write_private_file};
use coracle_object::text::to_base64;
use coracle_object::{json, value};

use crate::Error;

pub(crate) fn text(url: &str, authority_pem: &str, administrator: &Credentials) -> String {
    let config = value!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "coracle",
        "contexts": [{ "name": "coracle", "context": { "cluster": "coracle", "user": "coracle-admin" } }],
        "clusters": [{ "name": "coracle", "cluster": { "server": url, "certificate-authority-data": to_base64(authority_pem) } }],
        "users": [{ "name": "coracle-admin", "user": {
            "client-certificate-data": to_base64(&administrator.certificate),
            "client-key-data": to_base64(&administrator.key),
        } }],
    });
    format!("{}\n", String::from_utf8_lossy(&json::to_pretty_vec(&config)))
}

pub(crate) fn write(path: &Path, text: &str) -> Result<(), Error> {
    let written =
        path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| write_private_file(path, text, false));
    written.map_err(|source| Error::Kubeconfig { path: path.to_owned(), source })
}

/// The file's presence means "usable", so one from an earlier run must not linger. Any other file stays until
/// there is something to put in its place.
pub(crate) fn remove_stale(path: &Path) -> Result<(), Error> {
    let refuse = |source| Error::Kubeconfig { path: path.to_owned(), source };
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(refuse(io::Error::other("it is not a regular file")));
    }
    let config = std::fs::read(path).ok().and_then(|bytes| json::from_slice(&bytes).ok()).unwrap_or_default();
    if config["current-context"] == "coracle" { std::fs::remove_file(path).map_err(refuse) } else { Ok(()) }
}
