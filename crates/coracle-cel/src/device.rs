//! The selectors of dynamic resource allocation, which are checked when written. Nothing allocates devices.

use coracle_object::ErrorKind;

use crate::CompileError;
use crate::admission::{checked, ready};
use crate::check::Variables;
use crate::decl::Decl;
use crate::estimate::estimate;
use crate::eval::COST_LIMIT;
use crate::types::Type;

/// Checks the `expression` of a `CELDeviceSelector`: its types, and its cost.
pub fn check_device_selector(source: &str) -> Result<(), CompileError> {
    let by_domain_and_name = |value| Decl::map(63, Decl::map(32, value, 32), 32);
    let fields = [
        ("driver", Decl::scalar(Type::String, 63, 2)),
        ("attributes", by_domain_and_name(Decl::scalar(Type::Any, 64, 1))),
        ("capacity", by_domain_and_name(Decl::scalar(Type::Opaque("kubernetes.Quantity"), 0, 8))),
    ];
    let device = Decl::object("kubernetes.DRADevice", fields);
    let root = checked(source, &Variables::from([("device".into(), device.ty.clone())]))?;
    if !matches!(root.ty, Type::Bool | Type::Any) {
        let detail = format!("must evaluate to bool or the unknown type, not {:#}", root.ty);
        return Err(CompileError::new(ErrorKind::Invalid, detail));
    }
    let affordable = estimate(&root, &device) <= COST_LIMIT;
    ready(root)?;
    affordable
        .then_some(())
        .ok_or_else(|| CompileError::new(ErrorKind::Forbidden, "too complex, exceeds cost limit".into()))
}
