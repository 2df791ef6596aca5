//! What CSI drivers publish: CSIDriver, CSINode and CSIStorageCapacity.

use coracle_object::{Value, names, value};
use coracle_release::Gate;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::{At, labels, metadata, resources, retired};
use crate::group::{GatedDefault, TypeDefault};
use crate::pod::volume::disks::csi_driver_name;
use crate::table::{AGE, Column, NAME, joined, or_none};
use crate::{Kind, Traits, Write};

pub(super) const TRAITS: Traits = Traits { returns_deleted: true, unconditional_update: false, ..Traits::USUAL };

pub(super) const DEFAULTS: &[TypeDefault] = &[("storage.v1.CSIDriverSpec", |spec| {
    spec.set_default("attachRequired", true);
    for flag in ["podInfoOnMount", "storageCapacity", "requiresRepublish"] {
        spec.set_default(flag, false);
    }
    spec.set_default("fsGroupPolicy", "ReadWriteOnceWithFSType");
    if spec["volumeLifecycleModes"].is_zero() {
        spec.set("volumeLifecycleModes", value!(["Persistent"]));
    }
})];

pub(crate) const GATED_DEFAULTS: &[GatedDefault] = &[("storage.v1.CSIDriverSpec", |spec, release| {
    spec.set_default("seLinuxMount", release.has(Gate::SELinuxMountReadWriteOncePod).then_some(false));
    spec.set_default("preventPodSchedulingIfMissing", release.has(Gate::VolumeLimitScaling).then_some(false));
})];

pub(super) static DRIVER: Kind = Kind {
    api_version: "storage.k8s.io/v1",
    name: "CSIDriver",
    traits: TRAITS,
    prepare: prepare_driver,
    validate_create: |driver, _| {
        metadata::standard(driver, names::dns_subdomain);
        driver.field("spec").with(driver_spec);
    },
    validate_update: |driver, _| {
        metadata::standard_update(driver);
        let spec = driver.field("spec").with(driver_spec);
        spec.field("attachRequired").named("attachedRequired").immutable();
        spec.field("volumeLifecycleModes").immutable();
    },
    warn: |driver, _| {
        let (spec, has_choice) = (driver.field("spec").if_changed(), driver.has(Gate::CSIServiceAccountTokenSecrets));
        spec.when(has_choice && !spec["tokenRequests"].is_zero() && spec["serviceAccountTokenInSecrets"].is_null()).warn_plainly(
            "spec.serviceAccountTokenInSecrets is unset; if supported by this CSI driver, set to true to prevent possible logging of tokens in volume attributes",
        );
    },
    columns: &[
        NAME,
        Column::boolean("AttachRequired", "Whether volumes are attached first.", |it, _| {
            it.at("spec.attachRequired").clone()
        }),
        Column::boolean("PodInfoOnMount", "Whether it is told of the Pod.", |it, _| {
            it.at("spec.podInfoOnMount").clone()
        }),
        Column::boolean("StorageCapacity", "Whether it reports capacity.", |it, _| {
            it.at("spec.storageCapacity").clone()
        }),
        Column::string("TokenRequests", "The audiences of its tokens.", |it, _| match it.at("spec.tokenRequests") {
            Value::Null => "<unset>".into(),
            requests => joined(requests.items().iter().map(|request| request["audience"].str()), ",").into(),
        }),
        Column::boolean("RequiresRepublish", "Whether it is called again.", |it, _| {
            it.at("spec.requiresRepublish").clone()
        }),
        Column::string("Modes", "The lifecycles that it supports.", |it, _| {
            or_none(joined(it.at("spec.volumeLifecycleModes").strings(), ","))
        }),
        AGE,
    ],
    ..Kind::BASE
};

pub(super) static NODE: Kind = Kind {
    api_version: "storage.k8s.io/v1",
    name: "CSINode",
    traits: TRAITS,
    validate_create: |node, _| validate_node(node),
    validate_update: |node, _| {
        node.with(validate_node).with(validate_node);
        let drivers = node.down("spec.drivers");
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        drivers.items().for_each(|driver| by_name.entry(driver.value()["name"].str()).or_default().push(driver));
        for old in drivers.old().items() {
            for new in by_name.get(old["name"].str()).into_iter().flatten() {
                let mut allowed = old.clone();
                if node.has(Gate::MutableCSINodeAllocatableCount) {
                    allowed.set("allocatable", &new["allocatable"]);
                }
                let driver = new.unnamed().replacing(&allowed);
                match node.has(Gate::CSINodeDriversPath) {
                    true => _ = driver.immutable(),
                    false => {
                        node.under("CSINodeDriver").when(driver.changed()).invalid_as(new.value(), "field is immutable")
                    }
                }
            }
        }
    },
    columns: &[
        NAME,
        Column::integer("Drivers", "The number of drivers.", |node, _| node.at("spec.drivers").items().len().into()),
        AGE,
    ],
    ..Kind::BASE
};

pub(super) static CAPACITY: Kind = Kind {
    api_version: "storage.k8s.io/v1",
    name: "CSIStorageCapacity",
    traits: Traits { returns_deleted: false, ..TRAITS },
    validate_create: |capacity, _| validate_capacity(capacity),
    validate_update: |capacity, _| {
        capacity.with(validate_capacity).with(metadata::standard_update);
        capacity.field("nodeTopology").immutable();
        capacity.field("storageClassName").immutable();
    },
    warn: |capacity, _| {
        let topology = capacity.field("nodeTopology").with(retired::node_selector_term);
        for label in topology["matchLabels"].map().keys() {
            retired::node_label(label).inspect(|advice| topology.field("matchLabels").under(label).warn(advice));
        }
    },
    ..Kind::BASE
};

fn prepare_driver(driver: &mut Value, write: &Write) {
    // Only updates are counted.
    if !write.is_create() && write.changes(driver, "spec") {
        driver.set_at("metadata.generation", write.old.meta().generation().saturating_add(1));
    }
}

fn driver_spec(spec: At) {
    spec.field("fsGroupPolicy").one_of(&["File", "None", "ReadWriteOnceWithFSType"]);
    let period = spec.field("nodeAllocatableUpdatePeriodSeconds").if_set();
    period.ensure(period.int() >= 10, "must be greater than or equal to 10 seconds");
    spec.field("serviceAccountTokenInSecrets").if_set().ensure(
        !spec["tokenRequests"].is_zero(),
        "serviceAccountTokenInSecrets is set but no tokenRequests are specified",
    );
    let mut audiences = FxHashSet::default();
    for request in spec.field("tokenRequests").items() {
        let (audience, seconds) = (request.field("audience"), request.field("expirationSeconds").if_set());
        if audiences.insert(audience.str()) {
            seconds.ensure(seconds.int() >= 600, "may not specify a duration less than 10 minutes");
            seconds.ensure(seconds.int() <= 1 << 32, "may not specify a duration larger than 2^32 seconds");
        } else {
            audience.duplicate();
        }
    }
    spec.field("volumeLifecycleModes").each(|mode| mode.unnamed().one_of(&["Persistent", "Ephemeral"]));
}

fn validate_node(node: At) {
    metadata::standard(node, names::dns_subdomain);
    let mut driver_names = FxHashSet::default();
    for driver in node.down("spec.drivers").items() {
        driver.field("name").with(csi_driver_name);
        driver.field("nodeID").required().ensure(driver["nodeID"].str().len() <= 256, "must be 256 characters or less");
        driver.down("allocatable.count").non_negative();
        driver.field("name").unique_in(&mut driver_names);
        let mut keys = FxHashSet::default();
        for key in driver.field("topologyKeys").items().map(|key| key.unnamed().unnamed()) {
            key.required();
            key.unique_in(&mut keys).is(names::qualified_name);
        }
    }
}

fn validate_capacity(capacity: At) {
    metadata::standard(capacity, names::dns_subdomain);
    capacity.field("nodeTopology").with(labels::selector);
    capacity.field("storageClassName").is(names::dns_subdomain);
    capacity.field("capacity").with(resources::non_negative_quantity);
}
