//! The serving certificate in kube-apiserver's `--cert-dir`.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use coracle_auth::{Authority, write_private_file};
use coracle_object::time::Timestamp;

use super::Failure;

/// The certificate and key that the harness put there. If it put neither, a new pair, for it to read.
pub fn serving_files(folder: &Path, address: IpAddr) -> Result<(PathBuf, PathBuf), String> {
    let (certificate, key) = (folder.join("apiserver.crt"), folder.join("apiserver.key"));
    let generate = || -> Result<(), Failure> {
        #[allow(clippy::disallowed_methods, reason = "clients judge a certificate by the real time")]
        let now = Timestamp::now();
        let names = ["localhost", "127.0.0.1", "::1", "kubernetes", "kubernetes.default", "kubernetes.default.svc"];
        let names = names.into_iter().map(str::to_owned).chain([address.to_string()]).collect();
        let authority = Authority::generate(now)?;
        let own = authority.issue_for_server(names, now)?;
        std::fs::create_dir_all(folder)?;
        write_private_file(&key, &own.key, false)?;
        Ok(write_private_file(&certificate, &(own.certificate + authority.certificate()), false)?)
    };
    if !certificate.exists() && !key.exists() {
        generate()
            .map_err(|error| format!("cannot write to {}: {error}; choose another --cert-dir", folder.display()))?;
    }
    Ok((certificate, key))
}
