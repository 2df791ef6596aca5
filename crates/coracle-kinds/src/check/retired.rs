//! Warnings about node labels and volume plugins that have been retired.

use coracle_object::names;

use super::At;

const REPLACED_NODE_LABELS: [(&str, &str, &str); 5] = [
    ("beta.kubernetes.io/arch", "v1.14", "kubernetes.io/arch"),
    ("beta.kubernetes.io/os", "v1.14", "kubernetes.io/os"),
    ("failure-domain.beta.kubernetes.io/region", "v1.17", "topology.kubernetes.io/region"),
    ("failure-domain.beta.kubernetes.io/zone", "v1.17", "topology.kubernetes.io/zone"),
    ("beta.kubernetes.io/instance-type", "v1.17", "node.kubernetes.io/instance-type"),
];

const VOLUME_SOURCES: [(&str, &str); 9] = [
    ("photonPersistentDisk", "v1.11, non-functional in v1.16+"),
    ("gitRepo", "v1.11, and disabled by default in v1.33+"),
    ("scaleIO", "v1.16, non-functional in v1.22+"),
    ("flocker", "v1.22, non-functional in v1.25+"),
    ("storageos", "v1.22, non-functional in v1.25+"),
    ("quobyte", "v1.22, non-functional in v1.25+"),
    ("glusterfs", "v1.25, non-functional in v1.26+"),
    ("cephfs", "v1.28, non-functional in v1.31+"),
    ("rbd", "v1.28, non-functional in v1.31+"),
];

/// What to use in place of a node label, if it is retired.
pub(crate) fn node_label(key: &str) -> Option<String> {
    if key == "node-role.kubernetes.io/master" {
        return Some(r#"use "node-role.kubernetes.io/control-plane" instead"#.to_owned());
    }
    let (_, since, successor) = REPLACED_NODE_LABELS.iter().find(|(label, ..)| *label == key)?;
    Some(format!(r#"deprecated since {since}; use "{successor}" instead"#))
}

pub(crate) fn node_label_successor(key: &str) -> Option<&'static str> {
    REPLACED_NODE_LABELS.iter().find(|(label, ..)| *label == key).map(|(.., successor)| *successor)
}

/// A field that holds the key of a node label.
pub(crate) fn node_label_key(key: At) {
    node_label(key.str()).inspect(|advice| key.warn(format_args!("{} is {advice}", key.str())));
}

pub(crate) fn node_selector_term(term: At) {
    term.field("matchExpressions").each(|requirement| node_label_key(requirement.field("key")));
}

/// A preference may hold values that no label can have, which earns a warning too.
pub(crate) fn preferred_node_selector_term(term: At) {
    term.field("matchExpressions").each(|requirement| {
        node_label_key(requirement.field("key"));
        requirement.field("values").each(|value| {
            for problem in names::label_value(value.str()) {
                value.warn(format_args!("{} is invalid, {problem}", value.str()));
            }
        });
    });
}

/// A struct that holds a volume's source.
pub(crate) fn volume_source(volume: At) {
    for (field, since) in VOLUME_SOURCES.into_iter().filter(|(field, _)| volume[*field].is_set()) {
        volume
            .under(if field == "storageos" { "storageOS" } else { field })
            .warn(format_args!("deprecated in {since}"));
    }
}
