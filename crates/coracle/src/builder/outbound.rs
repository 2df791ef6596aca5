//! How the server shows itself to kubelets and aggregated API servers, and whom it trusts.

use std::path::PathBuf;

use coracle_auth::client_config;

use crate::bad_option::read;
use crate::{Builder, Error};

#[derive(Clone, Debug, Default)]
pub(crate) struct Outbound {
    kubelet_authority: Option<PathBuf>,
}

impl Builder {
    /// Verifies kubelets' serving certificates against this PEM file, instead of the cluster's own authority.
    pub fn kubelet_certificate_authority(mut self, file: impl Into<PathBuf>) -> Builder {
        self.outbound.kubelet_authority = Some(file.into());
        self
    }
}

impl Outbound {
    pub fn read_kubelet_authority(&self) -> Result<Option<Vec<u8>>, Error> {
        let usable = |pem: &str| {
            let is_usable = !pem.is_empty() && client_config(Some(pem.as_bytes()), None).is_ok();
            is_usable.then(|| pem.into()).ok_or("it holds no PEM certificate")
        };
        self.kubelet_authority.as_deref().map(|file| read("--kubelet-certificate-authority", file, usable)).transpose()
    }
}
