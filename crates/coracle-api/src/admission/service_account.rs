//! ServiceAccount: a Pod runs as an account that exists, and gets its token and pull secrets.

use std::sync::{Arc, LazyLock};

use coracle_object::pods::is_mirror;
use coracle_object::resources::SERVICE_ACCOUNTS;
use coracle_object::text::{parse_bool, quote};
use coracle_object::well_known::ROOT_CA;
use coracle_object::{Status, Str, Value, names, value};
use coracle_store::Object;

use super::{Attempt, Mutate, Plugin, Validate, Verdict};

const VOLUME_PREFIX: &str = "kube-api-access-";
const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub(super) static PLUGIN: Plugin = Plugin {
    name: "ServiceAccount",
    handles: |attempt| attempt.creates("pods") || attempt.request.subresource == "ephemeralcontainers",
    mutate: Mutate::Now(admit),
    validate: Validate::Now(validate),
};

/// Built once, so that all Pods share it.
static TOKEN_PROJECTION: LazyLock<Value> = LazyLock::new(|| {
    value!({ "defaultMode": 0o644, "sources": [
        { "serviceAccountToken": { "expirationSeconds": 3607, "path": "token" } },
        { "configMap": { "name": ROOT_CA, "items": [{ "key": "ca.crt", "path": "ca.crt" }] } },
        { "downwardAPI": { "items": [
            { "path": "namespace", "fieldRef": { "apiVersion": "v1", "fieldPath": "metadata.namespace" } },
        ] } },
    ] })
});

fn account(attempt: &Attempt, pod: &Value) -> Result<Arc<Object>, Status> {
    let (namespace, name) = (&attempt.request.namespace, pod.at("spec.serviceAccountName").str());
    if attempt.api.lacks(&SERVICE_ACCOUNTS, namespace, name) {
        return Ok(Object::unstored(Value::empty_map()));
    }
    attempt.api.stored(&SERVICE_ACCOUNTS, namespace, name).ok_or_else(|| {
        let why = match &names::path_segment(name)[..] {
            [] => format!("serviceaccount {} not found", quote(name)),
            problems => format!("invalid resource name {}: [{}]", quote(name), problems.join(" ")),
        };
        attempt.forbid(pod, format!("error looking up service account {namespace}/{name}: {why}"))
    })
}

fn admit(attempt: &Attempt, pod: &mut Value) -> Verdict {
    if !is_mirror(pod) && attempt.old.is_null() {
        if pod.at("spec.serviceAccountName").is_zero() {
            pod["spec"].set("serviceAccountName", "default");
            pod["spec"].set("serviceAccount", "default");
        }
        let (account, spec) = (&account(attempt, pod)?.value, &mut pod["spec"]);
        let automount = |object: &Value| object["automountServiceAccountToken"].as_bool();
        if automount(spec).or(automount(account)).unwrap_or(true) {
            mount_token(attempt, spec);
        }
        if spec["imagePullSecrets"].is_zero() {
            spec.set("imagePullSecrets", &account["imagePullSecrets"]);
        }
    }
    validate(attempt, pod)
}

fn mount_token(attempt: &Attempt, spec: &mut Value) {
    let existing = spec["volumes"]
        .items()
        .iter()
        .map(|volume| volume["name"].to_str())
        .find(|name| name.starts_with(VOLUME_PREFIX));
    let name = existing.clone().unwrap_or_else(|| attempt.api.entropy.name(VOLUME_PREFIX));
    let mount = value!({ "name": &name, "readOnly": true, "mountPath": MOUNT_PATH });
    let mut mounted = false;
    for list in ["initContainers", "containers"] {
        spec.edit(list, |containers| {
            containers.edit_items(|container| {
                if !container["volumeMounts"].items().iter().any(|own| own["mountPath"] == MOUNT_PATH) {
                    container["volumeMounts"].items_mut().push(mount.clone());
                    mounted = true;
                }
            });
        });
    }
    if mounted && existing.is_none() {
        spec["volumes"].items_mut().push(value!({ "name": name, "projected": &*TOKEN_PROJECTION }));
    }
}

fn validate(attempt: &Attempt, pod: &Value) -> Verdict {
    let spec = &pod["spec"];
    if is_mirror(pod) && attempt.old.is_null() {
        let mut sources = spec["volumes"].items().iter().flat_map(|volume| volume.at("projected.sources").items());
        let banned = [
            (!spec["serviceAccountName"].is_zero(), "reference service accounts"),
            (
                secret_uses(spec).next().is_some() || spec["volumes"].items().iter().any(needs_secret),
                "reference secrets",
            ),
            (
                sources.any(|source| source["serviceAccountToken"].is_set()),
                "use ServiceAccountToken volume projections",
            ),
        ];
        let found = banned.into_iter().find(|(found, _)| *found);
        return found.map_or(Ok(()), |(_, what)| Err(attempt.forbid(pod, format!("a mirror pod may not {what}"))));
    }
    if spec["serviceAccountName"].is_zero() && attempt.old.is_set() {
        return Ok(());
    }
    let account = account(attempt, pod)?;
    if account.meta().annotation("kubernetes.io/enforce-mountable-secrets").and_then(parse_bool) != Some(true) {
        return Ok(());
    }
    for SecretUse { name, list, described } in secret_uses(spec) {
        if !account.value[list].items().iter().any(|allowed| allowed["name"] == *name) {
            let (account, what) = (account.meta().name(), if list == "secrets" { "secret" } else { "imagePullSecret" });
            let why =
                format!("{described} is not allowed because service account {account} does not reference that {what}");
            return Err(if attempt.old.is_null() { attempt.forbid(pod, why) } else { Status::unexplained(why) });
        }
    }
    Ok(())
}

/// Secrets that a volume uses without mounting them as its source.
fn needs_secret(volume: &Value) -> bool {
    let names_one = |source: &Value| {
        ["secretName", "secretRef.name", "nodePublishSecretRef.name", "secret.name"]
            .iter()
            .any(|path| !source.at(path).is_zero())
    };
    volume.map().values().chain(volume.at("projected.sources").items()).any(names_one)
}

struct SecretUse {
    name: Str,
    /// The account's field that must list it.
    list: &'static str,
    described: String,
}

fn secret_uses(spec: &Value) -> impl Iterator<Item = SecretUse> {
    let mut uses = Vec::new();
    let mut note =
        |name: &'_ Value, list, described: String| uses.extend(name.is_set().then(|| (name.to_str(), list, described)));
    for volume in spec["volumes"].items() {
        let name = volume.at("secret.secretName");
        note(name, "secrets", format!("volume with secret.secretName={name}"));
    }
    for (field, noun) in [
        ("initContainers", "init container"),
        ("containers", "container"),
        ("ephemeralContainers", "ephemeral container"),
    ] {
        for container in spec[field].items() {
            let owner = container["name"].str();
            for variable in container["env"].items() {
                let (name, variable) = (variable.at("valueFrom.secretKeyRef.name"), variable["name"].str());
                note(
                    name,
                    "secrets",
                    format!("{noun} {owner} with envVar {variable} referencing secret.secretName={name}"),
                );
            }
            for source in container["envFrom"].items() {
                let name = source.at("secretRef.name");
                note(name, "secrets", format!("{noun} {owner} with envFrom referencing secret.secretName={name}"));
            }
        }
    }
    for (index, secret) in spec["imagePullSecrets"].items().iter().enumerate() {
        note(&secret["name"], "imagePullSecrets", format!("imagePullSecrets[{index}].name={}", secret["name"]));
    }
    uses.into_iter().map(|(name, list, described)| SecretUse { name, list, described })
}
