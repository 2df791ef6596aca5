//! The selectors of dynamic resource allocation.

use std::collections::BTreeMap;

use coracle_object::{ErrorKind, Value};
use coracle_release::Release;

use crate::CompileError;
use crate::admission::{Expression, checked, ready};
use crate::check::Variables;
use crate::decl::Decl;
use crate::dialect::{Dialect, Usage};
use crate::estimate::estimate;
use crate::eval::{self, COST_LIMIT, Error, Outcome};
use crate::library::{parse_quantity, parse_semver};
use crate::types::Type;
use crate::value::{Dict, Val};

/// The `expression` of a `CELDeviceSelector`, ready to run.
pub struct DeviceSelector(Expression);

/// Checks the expression's types, and its cost.
pub fn check_device_selector(release: &Release, source: &str) -> Result<DeviceSelector, CompileError> {
    let by_domain_and_name = |value| Decl::map(63, Decl::map(32, value, 32), 32);
    let fields = [
        ("driver", Decl::scalar(Type::String, 63, 2)),
        ("attributes", by_domain_and_name(Decl::scalar(Type::Any, 64, 1))),
        ("capacity", by_domain_and_name(Decl::scalar(Type::Opaque("kubernetes.Quantity"), 0, 8))),
    ];
    let device = Decl::object("kubernetes.DRADevice", fields);
    let dialect = Dialect { usage: Usage::DeviceSelector, ..Dialect::of(release) };
    let root = checked(source, &Variables::from([("device".into(), device.ty.clone())]), dialect)?;
    if !matches!(root.ty, Type::Bool | Type::Any) {
        let detail = format!("must evaluate to bool or the unknown type, not {:#}", root.ty);
        return Err(CompileError::new(ErrorKind::Invalid, detail));
    }
    let affordable = estimate(&root, &device, release) <= COST_LIMIT;
    let expression = ready(root)?;
    affordable
        .then_some(DeviceSelector(expression))
        .ok_or_else(|| CompileError::new(ErrorKind::Forbidden, "too complex, exceeds cost limit".into()))
}

impl DeviceSelector {
    /// `device` is an item of a ResourceSlice of this driver.
    pub fn matches(&self, driver: &str, device: &Value) -> Result<bool, Error> {
        let fields = [
            ("driver", Val::Text(driver.into())),
            ("attributes", by_domain(&device["attributes"], driver, attribute)?),
            ("capacity", by_domain(&device["capacity"], driver, |capacity| parse_quantity(capacity["value"].str()))?),
        ];
        let device = Val::Map(Dict::built(fields.map(|(name, value)| (Val::Text(name.into()), value)), false)?);
        match eval::run(&self.0.0, &|name| (name == "device").then(|| Ok(device.clone())), None).0? {
            Val::Bool(holds) => Ok(holds),
            other => Err(format!("CEL result of type {} could not be converted to bool", other.type_name()).into()),
        }
    }
}

fn attribute(union: &Value) -> Outcome {
    match union["version"].as_str() {
        Some(version) => parse_semver(version),
        None => Ok(Val::read(union.map().iter().next().map_or(Value::null(), |(_, value)| value), None)),
    }
}

/// A name without a domain is in the driver's, and a domain that the device lacks is empty.
fn by_domain(named: &Value, driver: &str, read: impl Fn(&Value) -> Outcome) -> Outcome {
    let mut domains = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in named.map().iter() {
        let (domain, name) = name.split_once('/').unwrap_or((driver, name));
        domains.entry(domain).or_default().push((Val::Text(name.into()), read(value)?));
    }
    let entry = |(domain, entries): (&str, _)| Ok((Val::Text(domain.into()), Val::Map(Dict::built(entries, false)?)));
    let entries = domains.into_iter().map(entry).collect::<Result<Vec<_>, Error>>()?;
    Dict::built(entries, false).map(|domains| Val::Map(domains.or_empty()))
}
