//! What becomes of a flag of kube-apiserver's that Coracle has no setting for.

use super::go_flags::Flag;

/// What Coracle does anyway.
const ALREADY_SO: &[(&str, &str)] = &[
    ("allow-privileged", "true"),
    ("audit-log-format", "json"),
    ("audit-log-mode", "blocking"),
    ("audit-log-version", "audit.k8s.io/v1"),
    ("contention-profiling", "false"),
    ("enable-bootstrap-token-auth", "true"),
    ("enable-logs-handler", "false"),
    ("enable-priority-and-fairness", "false"),
    ("insecure-port", "0"),
    ("profiling", "false"),
    ("service-account-extend-token-expiration", "true"),
    ("service-account-lookup", "true"),
    ("storage-backend", "etcd3"),
    ("tls-min-version", "VersionTLS10"),
    ("tls-min-version", "VersionTLS11"),
    ("tls-min-version", "VersionTLS12"),
];

/// A flag that begins so decides who gets in, what they may do, or what is protected or recorded. Going by the
/// beginning also catches most misspellings of those that Coracle has.
const PROTECTIVE: &[&str] = &[
    "admission",
    "allow-privileged",
    "anonym",
    "api-audience",
    "audit-log-path",
    "audit-policy",
    "audit-webhook-config",
    "authentication",
    "authori",
    "client-ca",
    "egress-selector",
    "enable-admission",
    "enable-bootstrap-token-auth",
    "encryption",
    "oidc",
    "service-account-extend",
    "service-account-max",
    "service-account-signing",
    "tls-",
];

/// These only tune a protective flag, which is judged itself.
const TUNING: [&str; 3] = ["-ttl", "-webhook-version", "-automatic-reload"];

/// A warning, unless Coracle does as the flag says already. An error if ignoring it would weaken security.
pub fn warning(flag: &Flag) -> Result<Option<String>, String> {
    let name = flag.name.as_str();
    let has = |value: &str| flag.text() == value || flag.switch().is_some_and(|on| on.to_string() == value);
    if ALREADY_SO.iter().any(|&(known, value)| known == name && has(value)) {
        return Ok(None);
    }
    if PROTECTIVE.iter().any(|start| name.starts_with(start)) && !TUNING.iter().any(|end| name.ends_with(end)) {
        return Err(format!(
            "Coracle cannot honour --{name} as given, and ignoring it would weaken security; leave it out, or run this suite on upstream's binaries"
        ));
    }
    Ok(Some(format!("Coracle ignores --{name}")))
}

#[cfg(test)]
mod tests {
    use super::super::go_flags::split;
    use super::*;

    fn judge(word: &str) -> Result<Option<String>, String> {
        warning(&split(vec![word.to_owned()]).unwrap()[0])
    }

    #[test]
    fn a_flag_is_met_ignored_or_refused_by_what_it_protects() {
        for met in ["--allow-privileged", "--allow-privileged=1", "--insecure-port=0", "--tls-min-version=VersionTLS12"]
        {
            assert_eq!(judge(met), Ok(None), "{met}");
        }
        for ignored in ["--event-ttl=1h", "--never-heard-of", "--authorization-webhook-cache-authorized-ttl=1s"] {
            assert!(judge(ignored).unwrap().is_some(), "{ignored}");
        }
        for refused in ["--allow-privileged=false", "--tls-min-version=VersionTLS13", "--authorisation-mode=RBAC"] {
            assert!(judge(refused).unwrap_err().contains("weaken security"), "{refused}");
        }
    }
}
