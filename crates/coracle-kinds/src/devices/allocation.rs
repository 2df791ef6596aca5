//! A ResourceClaim's status: the devices that it got, and who uses them.

use coracle_object::{ErrorKind, Value, names};
use coracle_release::Gate;
use rustc_hash::FxHashSet;

use super::requests::Requests;
use super::syntax::{self, keyed};
use crate::check::conditions::conditions;
use crate::check::placement::node_selector;
use crate::check::{At, addresses, metadata};
use crate::pod::volume::disks::csi_driver_name;
use crate::{Part, Write};

const RESULTS: &str = "allocation.devices.results";
/// How upstream prints a device's identity.
const OPAQUE_IDENTITY: &str = r#"{"Driver":{},"Pool":{},"Device":{},"ShareID":{}}"#;

fn identity(device: &Value) -> [&str; 4] {
    ["driver", "pool", "device", "shareID"].map(|name| device[name].str())
}

fn allocated(status: &Value) -> FxHashSet<[&str; 4]> {
    status.at(RESULTS).items().iter().map(identity).collect()
}

/// Forgets the reports on devices that were given back.
pub(super) fn prepare(claim: &mut Value, write: &Write) {
    (Part::STATUS_ONLY.prepare)(claim, write);
    let sent = claim["status"].clone();
    let (before, now) = (allocated(&write.old["status"]), allocated(&sent));
    let kept = |device: &&Value| now.contains(&identity(device)) || !before.contains(&identity(device));
    let devices: Value = sent["devices"].items().iter().filter(kept).cloned().collect();
    claim.edit("status", |status| status.set("devices", Some(devices).filter(|devices| !devices.is_zero())));
}

/// Reports a request for administrative access from a namespace that does not allow it.
pub(super) fn admin_access(request: At, write: &Write) {
    let label = match request.has(Gate::AdminAccessLabelRenamed) {
        true => "resource.kubernetes.io/admin-access",
        false => "resource.k8s.io/admin-access",
    };
    let is_refused = request.has(Gate::AdminAccessLabel) && (write.namespace)().meta().label(label) != Some("true");
    request.field_if_any("adminAccess").when(is_refused).forbidden(format_args!(
        "admin access to devices requires the `{label}: true` label on the containing namespace"
    ));
}

pub(super) fn validate(claim: At, write: &Write) {
    let status = claim.field("status");
    let (results, is_admin) = (status.down(RESULTS), |result: &Value| result["adminAccess"].bool());
    if let Some(result) = results.items().find(|result| is_admin(result)) {
        admin_access(result.when(!results.old().items().iter().any(is_admin)), write);
    }
    metadata::standard_update(claim);
    let (users, allocation) = (status.field("reservedFor"), status.field("allocation"));
    keyed(users, 256, "uid", |user| _ = user.requires(&["resource", "name", "uid"]));
    reports(status);
    if allocation.is_null() {
        return users.optional().forbidden("may not be specified when `allocated` is not set");
    }
    let is_new = |user: &Value| !users.old().items().contains(user);
    users
        .when(claim.meta().is_terminating() && users.value().items().iter().any(is_new))
        .forbidden("new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set");
    if allocation.old().is_set() {
        allocation.immutable();
    } else {
        new_allocation(allocation, &Requests::of(&claim["spec"]));
    }
}

fn device_names(device: At) {
    device.field("driver").with(csi_driver_name);
    device.field("pool").with(syntax::pool_name);
    device.field("device").is(names::dns_label);
    device.field("shareID").if_set().with(share_id);
}

fn share_id(id: At) {
    const NORMAL: &str = "uid must be in RFC 4122 normalized form, `xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx` with lowercase hexadecimal characters";
    let (text, groups) = (id.str(), || id.str().split('-'));
    let is_hex = groups().all(|group| group.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let is_grouped = groups().map(str::len).eq([8, 4, 4, 4, 12]);
    match text.len() {
        36 if is_hex && is_grouped => _ = id.ensure(text == text.to_lowercase(), NORMAL),
        32 if is_hex && !text.contains('-') => id.invalid(NORMAL),
        32 | 36 | 38 | 45 => id.invalid("error validating uid: invalid UUID format"),
        length => id.invalid(format_args!("error validating uid: invalid UUID length: {length}")),
    }
}

fn new_allocation(allocation: At, known: &Requests) {
    let result = |result: At| {
        known.reference(result.field("request"));
        device_names(result);
        syntax::binding_conditions(result);
    };
    allocation.down("devices.results").each(result).at_most_items(32);
    let configuration = |configuration: At| {
        configuration.field("source").required().one_of(&["FromClaim", "FromClass"]);
        known.listed_in(configuration);
        syntax::configuration(configuration, false);
    };
    allocation.down("devices.config").each(configuration).at_most_items(64);
    allocation.field("nodeSelector").if_set().with(node_selector);
}

/// What drivers say of the allocated devices.
fn reports(status: At) {
    let (allocated, mut seen) = (allocated(status.value()), FxHashSet::default());
    let fault = |at: At, kind, detail| at.error(kind, Some(OPAQUE_IDENTITY.to_owned()), detail);
    let report = |device: At| {
        device_names(device);
        let stray = !allocated.contains(&identity(device.value()));
        fault(device.when(stray), ErrorKind::Invalid, "must be an allocated device in the claim");
        device.field("conditions").at_most_items(8).with(conditions);
        device.field("data").if_set().with(|data| syntax::json_object(data, false));
        let network = device.field("networkData");
        network.field("interfaceName").at_most_bytes(256);
        network.field("hardwareAddress").at_most_bytes(128);
        keyed(network.field("ips"), 16, "", |address| _ = address.is(addresses::interface_address));
    };
    status.field("devices").each(report).each(|device| {
        fault(device.under("deviceID").when(!seen.insert(identity(device.value()))), ErrorKind::Duplicate, "");
    });
}
