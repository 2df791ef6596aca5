//! A ResourceClaim's status: the devices that it got, and who uses them.

use coracle_object::{ErrorKind, Value, names};
use rustc_hash::FxHashSet;

use super::requests::Requests;
use super::syntax::{self, drop_fields, keyed};
use crate::check::conditions::conditions;
use crate::check::placement::node_selector;
use crate::check::{At, addresses, metadata};
use crate::pod::volume::disks::csi_driver_name;
use crate::{Part, Write};

const RESULTS: &str = "allocation.devices.results";
/// How upstream prints a device's identity.
const OPAQUE_IDENTITY: &str = r#"{"Driver":{},"Pool":{},"Device":{},"ShareID":{}}"#;

fn identity(device: &Value) -> [&str; 3] {
    ["driver", "pool", "device"].map(|name| device[name].str())
}

fn allocated(status: &Value) -> FxHashSet<[&str; 3]> {
    status.at(RESULTS).items().iter().map(identity).collect()
}

/// Forgets the reports on devices that were given back, and drops fields whose features are off.
pub(super) fn prepare(claim: &mut Value, write: &Write) {
    (Part::STATUS_ONLY.prepare)(claim, write);
    let sent = claim["status"].clone();
    let (before, now) = (allocated(&write.old["status"]), allocated(&sent));
    let kept = |device: &&Value| now.contains(&identity(device)) || !before.contains(&identity(device));
    let mut devices: Value = sent["devices"].items().iter().filter(kept).cloned().collect();
    devices.edit_items(|device| drop_fields(device, &["shareID"]));
    let mut results = sent.at(RESULTS).clone();
    results.edit_items(|it| {
        drop_fields(it, &["bindingConditions", "bindingFailureConditions", "shareID", "consumedCapacity"])
    });
    claim.edit("status", |status| {
        status.set("devices", Some(devices).filter(|devices| !devices.is_zero()));
        status.set_at(RESULTS, results);
        status.set_at("allocation.allocationTimestamp", Value::Null);
    });
}

/// Reports a request for administrative access from a namespace that does not allow it.
pub(super) fn admin_access(request: At, write: &Write) {
    const LABEL: &str = "resource.kubernetes.io/admin-access";
    request.field_if_any("adminAccess").when((write.namespace)().meta().label(LABEL) != Some("true")).forbidden(
        format_args!("admin access to devices requires the `{LABEL}: true` label on the containing namespace"),
    );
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
}

fn new_allocation(allocation: At, known: &Requests) {
    let result = |result: At| {
        known.reference(result.field("request"));
        device_names(result);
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
