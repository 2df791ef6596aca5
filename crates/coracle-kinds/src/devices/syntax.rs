//! The names, lists and configurations that every kind of the group shares.

use coracle_cel::check_device_selector;
use coracle_object::{Value, json, names};
use rustc_hash::FxHashSet;

use crate::check::{At, syntax};
use crate::pod::volume::disks::csi_driver_name;

const MOST_JSON_BYTES: usize = 10 * 1024;

/// Each item, then the length, then that no two items have the same `key`; an empty `key` is the item itself.
pub(super) fn keyed<'a>(list: At<'a>, most: usize, key: &'static str, check: impl FnMut(At<'a>)) {
    let mut seen = FxHashSet::default();
    list.each(check)
        .at_most_items(most)
        .each(|item| if key.is_empty() { item } else { item.field(key) }.unique_in(&mut seen));
}

/// Of a device, or of an allocation's result.
pub(super) fn binding_conditions(holder: At) {
    let [awaited, failing] = ["bindingConditions", "bindingFailureConditions"].map(|name| holder.field(name));
    for list in [awaited, failing] {
        keyed(list, 4, "", |condition| _ = condition.is(names::qualified_name));
    }
    let is_awaited = |condition: At| awaited.strings().any(|other| other == condition.str());
    failing.each(|it| it.ensure(!is_awaited(it), "bindingFailureConditions must not overlap with bindingConditions"));
    awaited.ensure(
        !awaited.is_zero() || failing.is_zero(),
        "bindingConditions are required to use bindingFailureConditions",
    );
    failing.ensure(
        !failing.is_zero() || awaited.is_zero(),
        "bindingFailureConditions are required to use bindingConditions",
    );
}

/// Leaves the middle of a key that is longer than `most` out of its entry's path.
pub(super) fn shortened<'a>((name, entry): (&str, At<'a>), most: usize) -> At<'a> {
    if name.len() <= most {
        return entry;
    }
    let kept = most - "...".len();
    let (start, end) = (name.floor_char_boundary(kept.div_ceil(2)), name.ceil_char_boundary(name.len() - kept / 2));
    entry.named(&format!("[{}...{}]", &name[..start], &name[end..]))
}

pub(super) fn pool_name(name: At) {
    let name = name.required().at_most_bytes(253);
    name.str().split('/').for_each(|part| _ = name.text_is(part, names::dns_subdomain));
}

/// The name of an attribute or a capacity: an identifier, perhaps after a driver's name.
pub(super) fn attribute_name(at: At, name: &str) {
    let identifier = |id: At| _ = id.at_most_bytes(32).is(c_identifier);
    match name.split('/').map(Value::from).collect::<Vec<_>>().as_slice() {
        [id] => _ = at.holding(id).required_because("name required").with(identifier),
        [domain, id] => {
            at.holding(domain).required_because("the domain must not be empty").with(csi_driver_name);
            at.holding(id).required_because("the name must not be empty").with(identifier);
        }
        _ => {}
    }
}

fn c_identifier(text: &str) -> names::Problems {
    const SHAPE: &str = "a valid C identifier must start with alphabetic character or '_', followed by a string of alphanumeric characters or '_' (e.g. 'my_name',  or 'MY_NAME',  or 'MyName', regex used for validation is '[A-Za-z_][A-Za-z0-9_]*')";
    syntax::shaped(syntax::is_identifier(text), SHAPE)
}

pub(super) fn selectors(selectors: At) {
    let selector = |selector: At| {
        let expression = selector.field("cel").required_pointer("").field("expression");
        expression
            .passes(|it| it.at_most_bytes(10 * 1024))
            .compiles(expression.str(), |source| check_device_selector(selector.release(), source));
    };
    selectors.each(selector).at_most_items(32);
}

/// A driver's own settings. Those that are `stored` may be of any size.
pub(super) fn configuration(configuration: At, stored: bool) {
    let opaque = configuration.field("opaque").required_pointer("");
    opaque.field("driver").with(csi_driver_name);
    opaque.field("parameters").required_pointer("").with(|parameters| json_object(parameters, stored));
}

pub(super) fn json_object(object: At, stored: bool) {
    if !stored && json::to_vec(&object).len() > MOST_JSON_BYTES {
        object.too_long(MOST_JSON_BYTES);
    } else if object.as_map().is_none() {
        object.invalid_as("<value omitted>", "must be a valid JSON object");
    }
}
