//! What to tell a user whose kubeconfig does not do.

use std::error::Error;

use coracle_object::text::quote;
use kube::config::KubeconfigError;

const WAYS: &str = "paste the `export KUBECONFIG=…` line that `coracle up` prints, or give --kubeconfig";

/// `contexts` are the names in the file, if it could be read.
pub fn for_kubeconfig(error: &KubeconfigError, contexts: &[String]) -> String {
    let names = contexts.iter().map(|name| quote(name)).collect::<Vec<_>>().join(", ");
    let choice = if contexts.is_empty() { WAYS.to_owned() } else { format!("give --context one of {names}") };
    match error {
        KubeconfigError::ReadConfig(cause, path) => {
            format!("cannot read the kubeconfig {}: {cause}; {WAYS}", path.display())
        }
        KubeconfigError::FindPath => format!("there is no kubeconfig, and no home folder to look in; {WAYS}"),
        KubeconfigError::CurrentContextNotSet => format!("the kubeconfig has no current context; {choice}"),
        KubeconfigError::LoadContext(name) => format!("the kubeconfig has no context {}; {choice}", quote(name)),
        KubeconfigError::KindMismatch | KubeconfigError::ApiVersionMismatch => {
            format!("the kubeconfig holds something other than a v1 Config; {WAYS}")
        }
        other => for_broken_kubeconfig(other),
    }
}

pub fn for_broken_kubeconfig(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string);
    let text = causes
        .fold(error.to_string(), |text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") });
    // Further lines quote the file, with its keys.
    let problem = text.lines().next().unwrap_or_default();
    format!("cannot use the kubeconfig: {problem}; mend it, or name another in KUBECONFIG or --kubeconfig")
}

/// What follows a server's message, if that is the one with which every Kubernetes denies access.
pub fn for_missing_rights(message: &str) -> &'static str {
    if message.contains("forbidden: User ") {
        "; ask for a role that allows it, or choose another --context"
    } else {
        ""
    }
}
