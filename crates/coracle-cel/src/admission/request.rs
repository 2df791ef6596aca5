//! The types of `request` and `namespaceObject`.

use std::sync::LazyLock;

use crate::decl::Decl;
use crate::types::Type;

/// An object of `strings` and `others`. Sizes do not matter: admission estimates no costs.
fn object<const N: usize>(name: &str, strings: &[&'static str], others: [(&'static str, Type); N]) -> Type {
    let fields = strings.iter().map(|key| (*key, Type::String)).chain(others);
    Decl::object(&format!("kubernetes.{name}"), fields.map(|(key, ty)| (key, Decl::scalar(ty, 0, 0)))).ty
}

pub(super) static REQUEST: LazyLock<Type> = LazyLock::new(|| {
    let kind = object("GroupVersionKind", &["group", "version", "kind"], []);
    let resource = object("GroupVersionResource", &["group", "version", "resource"], []);
    let strings = Type::list(Type::String);
    let user = object(
        "UserInfo",
        &["username", "uid"],
        [("groups", strings.clone()), ("extra", Type::map(Type::String, strings))],
    );
    let others = [
        ("kind", kind.clone()),
        ("requestKind", kind),
        ("resource", resource.clone()),
        ("requestResource", resource),
        ("userInfo", user),
        ("dryRun", Type::Bool),
        ("options", Type::Dyn),
    ];
    object("AdmissionRequest", &["subResource", "requestSubResource", "name", "namespace", "operation"], others)
});

pub(super) static NAMESPACE: LazyLock<Type> = LazyLock::new(|| {
    let (labels, finalizers) = (Type::map(Type::String, Type::String), ("finalizers", Type::list(Type::String)));
    let others = [
        ("labels", labels.clone()),
        ("annotations", labels),
        ("creationTimestamp", Type::Timestamp),
        ("deletionTimestamp", Type::Timestamp),
        ("deletionGracePeriodSeconds", Type::Int),
        ("generation", Type::Int),
        finalizers.clone(),
    ];
    let metadata =
        object("NamespaceMetadata", &["name", "generateName", "namespace", "UID", "resourceVersion"], others);
    let condition = object(
        "NamespaceCondition",
        &["status", "type", "message", "reason"],
        [("lastTransitionTime", Type::Timestamp)],
    );
    let status = object("NamespaceStatus", &["phase"], [("conditions", Type::list(condition))]);
    object(
        "Namespace",
        &[],
        [("metadata", metadata), ("spec", object("NamespaceSpec", &[], [finalizers])), ("status", status)],
    )
});
