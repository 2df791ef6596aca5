//! RuntimeClass.

use coracle_object::names;
use rustc_hash::FxHashSet;

use crate::check::{At, labels, metadata, placement, retired};
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Traits};

pub(super) static KIND: Kind = Kind {
    api_version: "node.k8s.io/v1",
    name: "RuntimeClass",
    traits: Traits { create_on_update: true, unconditional_update: false, ..Traits::USUAL },
    validate_create: |class, _| validate(class),
    validate_update: |class, _| _ = class.with(validate).with(metadata::update).field("handler").immutable(),
    warn: |class, _| {
        let selector = class.down("scheduling.nodeSelector");
        selector.map().keys().filter_map(|key| retired::node_label(key)).for_each(|advice| selector.warn(advice));
    },
    columns: &[NAME, Column::string("Handler", "The runtime's name for it.", |class, _| class["handler"].clone()), AGE],
    ..Kind::BASE
};

fn validate(class: At) {
    metadata::with_any_finalizers(class, names::dns_subdomain);
    class.field("handler").is(names::dns_label);
    class.down("overhead.podFixed").unnamed().with(crate::pod::overhead);
    class.down("scheduling.nodeSelector").with(labels::labels);
    let tolerations = class.down("scheduling.tolerations");
    tolerations.under("tolerations").with(placement::tolerations);
    let mut seen = FxHashSet::default();
    for toleration in tolerations.items() {
        let identity = ["key", "operator", "value", "effect"].map(|name| toleration.value()[name].str());
        toleration.when(!seen.insert(identity)).duplicate();
    }
}
