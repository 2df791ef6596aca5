//! StorageClass and VolumeAttributesClass.

use std::collections::{BTreeMap, BTreeSet};

use coracle_object::names;
use rustc_hash::{FxHashMap, FxHashSet};

use super::naming::is_default_class;
use crate::check::{At, metadata, retired};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};
use crate::{Alias, Kind, Traits};

const MOST_PARAMETERS: usize = 512;
/// Upstream reports every pair of equal terms, which would grow with the square of the list.
const MOST_REPETITIONS: usize = 16;
pub(super) const MOST_MAP_BYTES: usize = 256 * 1024;

pub(super) const DEFAULTS: &[TypeDefault] = &[("storage.v1.StorageClass", |class| {
    class.set_default("reclaimPolicy", "Delete");
    class.set_default("volumeBindingMode", "Immediate");
})];

pub(super) static STORAGE_CLASS: Kind = Kind {
    api_version: "storage.k8s.io/v1",
    name: "StorageClass",
    traits: Traits { returns_deleted: true, ..Traits::USUAL },
    validate_create: |class, _| storage_class(class),
    validate_update: |class, _| {
        storage_class(class);
        metadata::standard_update(class);
        no_updates_to(class, &["parameters", "provisioner", "reclaimPolicy"]);
        class.field("volumeBindingMode").immutable();
    },
    warn: |class, _| {
        for requirement in class.field("allowedTopologies").items().flat_map(|term| term.field(REQUIREMENTS).items()) {
            let key = requirement.field("key");
            retired::node_label(key.str()).inspect(|advice| key.warn(advice));
        }
    },
    columns: &[
        Column {
            cell: |class, _| {
                format!("{}{}", class.meta().name(), if is_default_class(class) { " (default)" } else { "" }).into()
            },
            ..NAME
        },
        Column::string("Provisioner", "What makes its volumes.", |class, _| class["provisioner"].clone()),
        Column::string("ReclaimPolicy", "What becomes of a released volume.", |class, _| {
            class["reclaimPolicy"].clone()
        }),
        Column::string("VolumeBindingMode", "When claims are bound.", |class, _| class["volumeBindingMode"].clone()),
        Column::string("AllowVolumeExpansion", "Whether claims may grow.", |class, _| {
            class["allowVolumeExpansion"].bool().into()
        }),
        AGE,
    ],
    ..Kind::BASE
};

pub(super) static ATTRIBUTES_CLASS: Kind = Kind {
    api_version: "storage.k8s.io/v1",
    name: "VolumeAttributesClass",
    aliases: &[Alias::same_fields("storage.k8s.io/v1beta1"), Alias::same_fields("storage.k8s.io/v1alpha1")],
    traits: Traits { returns_deleted: true, ..Traits::USUAL },
    validate_create: |class, _| attributes_class(class),
    validate_update: |class, _| {
        attributes_class(class);
        metadata::standard_update(class);
        no_updates_to(class, &["driverName", "parameters"]);
        attributes_class(class);
    },
    columns: &[NAME, Column::string("DriverName", "The CSI driver.", |class, _| class["driverName"].clone()), AGE],
    ..Kind::BASE
};

const REQUIREMENTS: &str = "matchLabelExpressions";

fn storage_class(class: At) {
    driver_and_parameters(class, "provisioner");
    class.field("reclaimPolicy").optional().one_of(&["Delete", "Retain"]);
    class.field("volumeBindingMode").one_of(&["Immediate", "WaitForFirstConsumer"]);
    class.field("allowedTopologies").with(topologies);
}

fn attributes_class(class: At) {
    driver_and_parameters(class, "driverName");
    class.field("parameters").required_because("must contain at least one key/value pair");
}

fn driver_and_parameters(class: At, driver: &'static str) {
    metadata::standard(class, names::dns_subdomain);
    class.field(driver).required().text_is(&class[driver].str().to_lowercase(), names::qualified_name);
    let parameters = class.field("parameters");
    if parameters.map().len() > MOST_PARAMETERS {
        return parameters.too_long(MOST_PARAMETERS);
    }
    parameters.when(parameters[""].is_set()).invalid_as("", "field can not be empty.");
    parameters.with(small_map);
}

pub(super) fn small_map(map: At) {
    let bytes: usize = map.map().iter().map(|(key, text)| key.len() + text.str().len()).sum();
    map.when(bytes > MOST_MAP_BYTES).too_long(MOST_MAP_BYTES);
}

fn no_updates_to(class: At, fields: &[&'static str]) {
    for name in fields {
        class.field(name).if_not_identical().forbidden(format_args!("updates to {name} are forbidden."));
    }
}

fn topologies(terms: At) {
    // Upstream compares each term with one empty term for every term in the list, too.
    let mut seen = FxHashMap::from_iter([(BTreeMap::new(), terms.items().len())]);
    for requirements in terms.items().map(|term| term.field(REQUIREMENTS)) {
        let mut term = BTreeMap::new();
        for requirement in requirements.items() {
            let (key, values, mut distinct) =
                (requirement.field("key"), requirement.field("values"), FxHashSet::default());
            values.required().each(|value| value.unique_in(&mut distinct));
            key.is(names::qualified_name);
            key.when(term.insert(key.str(), BTreeSet::from_iter(distinct)).is_some()).duplicate();
        }
        let earlier = seen.entry(term).or_default();
        for _ in 0..MOST_REPETITIONS.min(*earlier) {
            requirements.duplicate_as("");
        }
        *earlier += 1;
    }
}
