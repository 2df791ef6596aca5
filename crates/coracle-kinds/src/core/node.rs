//! Node.

mod columns;

use coracle_object::ip::Cidr;
use coracle_object::{ErrorKind, Value, names};
use coracle_schema::{Shape, built_in};
use rustc_hash::FxHashSet;

use crate::check::addresses;
use crate::check::{At, embedded, metadata, placement, resources};
use crate::defaults::first_of_list;
use crate::group::TypeDefault;
use crate::{Kind, Part, Selectable};

const TAINTS: &str = "scheduler.alpha.kubernetes.io/taints";
const AVOID_PODS: &str = "scheduler.alpha.kubernetes.io/preferAvoidPods";

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("core.v1.NodeSpec", |spec| first_of_list(spec, "podCIDR", "podCIDRs", None)),
    ("core.v1.NodeStatus", |status| {
        resources::round_up_fields(status, &["capacity", "allocatable"]);
        status.set_default("allocatable", status["capacity"].clone());
    }),
];

pub(super) static KIND: Kind = Kind {
    api_version: "v1",
    name: "Node",
    status_on_create: true,
    prepare: |node, _| drop_kubelet_config(node),
    validate_create: |node, _| validate(node),
    validate_update: |node, _| _ = node.with(validate).with(update),
    warn: |node, _| {
        node.down("spec.externalID").optional().warn("this field is deprecated, and is unused by Kubernetes");
        node.down("spec.podCIDRs").each(addresses::cidr_warnings);
    },
    parts: &[Part { prepare: |node, _| drop_kubelet_config(node), validate: |node, _| update(node), ..Part::STATUS }],
    selectable: &[Selectable::Path("spec.unschedulable")],
    columns: columns::COLUMNS,
    ..Kind::BASE
};

/// Kubelets no longer read their configuration from the API.
fn drop_kubelet_config(node: &mut Value) {
    node.set_at("spec.configSource", Value::Null);
    node.set_at("status.config", Value::Null);
}

fn validate(node: At) {
    metadata::standard(node, names::dns_subdomain);
    node.with(annotations).with(taints).with(capacity);
    let swap = node.down("status.nodeInfo.swap.capacity").if_set();
    swap.when(swap.int() <= 0).with(|swap| {
        node.under("metadata.nodeSwapStatus.capacity").invalid_as(swap.int(), "must be greater than zero");
    });
    node.down("spec.podCIDRs").with(pod_ranges);
    node.down("status.declaredFeatures").with(declared_features);
}

fn declared_features(features: At) {
    let is_word = |word: &str| crate::check::syntax::is_made_of(word, b"") && word.starts_with(char::is_alphabetic);
    let mut previous = "";
    features.each(|feature| {
        let (name, before) = (feature.str(), std::mem::replace(&mut previous, feature.str()));
        let is_well_formed = name.starts_with(char::is_uppercase) && name.splitn(2, '/').all(is_word);
        feature
            .at_most_bytes(253)
            .ensure(is_well_formed, "must be a feature name, such as MyFeature or MyFeature/mySubFeature");
        feature.when(name == before).duplicate();
        feature.ensure(name >= before, "list must be sorted alphabetically");
    });
}

fn update(node: At) {
    node.with(metadata::standard_update).with(annotations).with(capacity);
    node.down("status.declaredFeatures").with(declared_features);
    let mut seen = FxHashSet::default();
    node.down("status.addresses").each(|address| {
        address.when(!seen.insert([address.field("type").str(), address.field("address").str()])).duplicate();
    });
    let (spec, old) = (node.field("spec"), &node.old()["spec"]);
    let ranges = spec.field("podCIDRs").when(old["podCIDRs"].is_set());
    let same_count = ranges.len() == ranges.old().items().len();
    for _ in 0..if same_count { ranges.items().filter(|range| range.changed()).count() } else { 1 } {
        ranges.forbidden(r#"node updates may not change podCIDR except from "" to valid"#);
    }
    let provider = spec.field("providerID").when(old["providerID"].is_set());
    provider.if_changed().forbidden(r#"node updates may not change providerID except from "" to valid"#);
    taints(node);
    spec.field("externalID").if_changed().forbidden("may not be updated");
}

fn taints(node: At) {
    node.field("spec").named("metadata").field("taints").with(placement::taints);
}

fn capacity(node: At) {
    for list in ["status.capacity", "status.allocatable"] {
        node.down(list).entries().for_each(|(name, quantity)| resources::quantity_of(name, quantity.named(name)));
    }
}

fn pod_ranges(list: At) {
    list.each(|range| range.with(addresses::legacy_cidr));
    if list.len() < 2 {
        return;
    }
    if let Some((index, text)) = list.strings().enumerate().find(|(_, text)| Cidr::parse(text).is_none()) {
        let why = format_args!("invalid CIDR[{index}]: <nil> (invalid CIDR address: {text})");
        list.error(
            ErrorKind::Internal,
            None,
            format_args!("invalid PodCIDRs. failed to check with dual stack with error:{why}"),
        );
    }
    let first_addresses = list.strings().map(|text| Cidr::parse(text).map(|range| range.address));
    list.ensure(addresses::is_dual_stack(first_addresses), "may specify no more than one CIDR for each IP family");
}

fn annotations(node: At) {
    let annotations = node.down("metadata.annotations");
    embedded::list_in_annotation(annotations, TAINTS, "Taint", placement::taints);
    annotations.key(AVOID_PODS).optional().with(|text| {
        match embedded::decode(text.str(), built_in("core.v1.AvoidPods").unwrap_or(&Shape::Any)) {
            Err(why) => annotations.under("AvoidPods").invalid_as(AVOID_PODS, why),
            Ok(avoided) => _ = text.named(AVOID_PODS).holding(&avoided["preferAvoidPods"]).each(avoided_pods),
        }
    });
}

fn avoided_pods(entry: At) {
    let owner = entry.field("podSignature").named("PodSignature").field("podController");
    owner.unnamed().required_pointer("");
    let is_controller = owner["controller"].bool();
    owner
        .if_set()
        .when(!is_controller)
        .named("PodController.Controller")
        .invalid_as(false, "must point to a controller");
}
