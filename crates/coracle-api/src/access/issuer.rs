//! In whose name ServiceAccount tokens are made, and whom they are for.

use coracle_auth::VerifyingKey;

const USUAL_NAME: &str = "https://kubernetes.default.svc.cluster.local";

pub struct Issuer {
    /// The first goes into new tokens, and all are accepted.
    pub(super) names: Vec<String>,
    /// A token that is meant for the API has one of these.
    audiences: Vec<String>,
    /// Tokens that these signed count too.
    pub(super) other_keys: Vec<VerifyingKey>,
}

impl Issuer {
    /// With no names it is kubeadm's, and with no audiences its names are the audiences.
    pub fn new(names: Vec<String>, audiences: Vec<String>, other_keys: Vec<VerifyingKey>) -> Issuer {
        let names = if names.is_empty() { vec![USUAL_NAME.to_owned()] } else { names };
        let audiences = if audiences.is_empty() { names.clone() } else { audiences };
        Issuer { names, audiences, other_keys }
    }

    pub(super) fn name(&self) -> &str {
        &self.names[0]
    }

    pub(super) fn audiences(&self) -> Vec<&str> {
        self.audiences.iter().map(String::as_str).collect()
    }
}

impl Default for Issuer {
    fn default() -> Issuer {
        Issuer::new(Vec::new(), Vec::new(), Vec::new())
    }
}
