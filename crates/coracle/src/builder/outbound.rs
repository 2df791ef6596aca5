//! How the server shows itself to kubelets and aggregated API servers, and whom it trusts.

use std::path::PathBuf;

use coracle_auth::client_config;

use crate::Builder;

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
    pub fn read_kubelet_authority(&self) -> Result<Option<Vec<u8>>, String> {
        let read = |file: &PathBuf| {
            let pem = std::fs::read(file).map_err(|error| format!("{}: {error}", file.display()))?;
            let is_usable = !pem.is_empty() && client_config(Some(&pem), None).is_ok();
            is_usable.then_some(pem).ok_or_else(|| format!("{} holds no PEM certificate", file.display()))
        };
        self.kubelet_authority.as_ref().map(read).transpose()
    }
}
