//! What a stored cluster remembers of its options: those whose loss would change or destroy what it stores.
//!
//! Who gets in and what is admitted is not among them. A check that was switched off for one start must come back.

mod inferred;
pub(crate) mod record;
#[cfg(test)]
mod tests;
pub(crate) mod upgrade;

use coracle_api::{NodePorts, RuntimeConfig, ServiceRange};
use coracle_controllers::{ClusterCidr, Config, Controllers, MOST_NODES, NodeGroups};
use coracle_object::resources::{NAMESPACES, SERVICE_CIDRS};
use coracle_object::{Map, Value};
use coracle_release::{Release, Version};

use self::record::Objects;
use crate::Error;
use crate::bad_option::invalid;

pub(crate) const KUBERNETES_VERSION: &str = "kubernetes-version";
pub(crate) const FEATURE_GATES: &str = "feature-gates";
/// A number of plain nodes, or the text of a file of groups.
pub(crate) const NODES: &str = "nodes";
pub(crate) const CONTROLLERS: &str = "controllers";
pub(crate) const CLUSTER_CIDR: &str = "cluster-cidr";
pub(crate) const SERVICE_RANGE: &str = "service-cluster-ip-range";
pub(crate) const NODE_PORTS: &str = "service-node-port-range";
pub(crate) const RUNTIME_CONFIG: &str = "runtime-config";
pub(crate) const LEGACY_APIS: &str = "legacy-apis";
/// Whether anything is encrypted at rest. The keys are never stored.
pub(crate) const ENCRYPTED: &str = "encrypted";

/// What a cluster that was stored without its release is.
const UNRECORDED_VERSION: &str = "1.34";
const USUAL_NODES: usize = 3;

/// Options by name, as they were given. One that is missing has its default.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Shape(Map);

/// A [`Shape`], parsed.
pub(crate) struct Parsed {
    pub release: Release,
    nodes: usize,
    node_groups: NodeGroups,
    controllers: Controllers,
    cluster_cidr: ClusterCidr,
    pub service_range: ServiceRange,
    pub node_ports: NodePorts,
    pub runtime_config: RuntimeConfig,
    pub legacy_apis: bool,
}

impl Shape {
    pub fn get(&self, option: &str) -> &Value {
        self.0.get(option).unwrap_or(Value::null())
    }

    pub fn set(&mut self, option: &str, value: impl Into<Value>) {
        self.0.insert(option, value);
    }

    /// The shape that a cluster has once these options are laid over what it remembers.
    pub fn over(&self, objects: &impl Objects) -> Result<Shape, Error> {
        let mut shape = match record::read(objects)? {
            Some(record) => record.shape,
            None => inferred::shape(objects, self),
        };
        if let Some(range) = service_range(objects) {
            let stored: ServiceRange = range.parse().unwrap_or_default();
            let given = self.get(SERVICE_RANGE).as_str();
            if given.is_some_and(|given| !given.parse().is_ok_and(|given| stored.agrees_with(given))) {
                return Err(invalid("--service-cluster-ip-range")(format!(
                    "this cluster's Services have their addresses from {range}, which cannot change; \
                     leave the flag out or only add the other family to it, and create another ServiceCIDR for more addresses"
                )));
            }
            if !stored.agrees_with(shape.parse()?.service_range) {
                shape.set(SERVICE_RANGE, range);
            }
        }
        if shape.get(ENCRYPTED).bool() && self.get(ENCRYPTED).is_null() {
            return Err(invalid("--encryption-provider-config")(
                "this cluster encrypts at rest, and would go on in plain text without the file; \
                 give it, and to stop encrypting, start once with `identity` first",
            ));
        }
        let stored = stored_version(objects)?.unwrap_or(Version::DEFAULT);
        shape.set(KUBERNETES_VERSION, stored.to_string());
        self.0.iter().for_each(|(option, value)| shape.set(option, value));
        Ok(shape)
    }

    pub fn release(&self) -> Result<Release, Error> {
        let version = self.get(KUBERNETES_VERSION).as_str().map_or(Ok(Version::DEFAULT), str::parse);
        let release = Release::of(version.map_err(invalid("--kubernetes-version"))?);
        release.with_feature_gates(self.get(FEATURE_GATES).strings()).map_err(invalid("--feature-gates"))
    }

    /// Without the gates, which can only be checked once it is known which release a stored cluster is.
    pub fn without_gates(&self) -> Shape {
        let mut shape = self.clone();
        shape.0.remove(FEATURE_GATES);
        shape
    }

    pub fn parse(&self) -> Result<Parsed, Error> {
        let (nodes, node_groups) = self.nodes()?;
        let entries: Vec<_> = self.get(RUNTIME_CONFIG).strings().map(str::to_owned).collect();
        let service_range: ServiceRange = self.parsed(SERVICE_RANGE).map_err(invalid("--service-cluster-ip-range"))?;
        let cluster_cidr = match self.get(CLUSTER_CIDR).as_str() {
            Some(text) => {
                text.parse::<ClusterCidr>().map_err(invalid("--cluster-cidr"))?.without(service_range.blocks())
            }
            None => ClusterCidr::in_families_of(service_range.blocks()),
        };
        Ok(Parsed {
            release: self.release()?,
            nodes,
            node_groups,
            controllers: self.parsed(CONTROLLERS).map_err(invalid("--controllers"))?,
            cluster_cidr,
            service_range,
            node_ports: self.parsed(NODE_PORTS).map_err(invalid("--service-node-port-range"))?,
            runtime_config: RuntimeConfig::parse(&entries).map_err(invalid("--runtime-config"))?,
            legacy_apis: self.get(LEGACY_APIS).bool(),
        })
    }

    fn parsed<T: std::str::FromStr + Default>(&self, option: &str) -> Result<T, T::Err> {
        self.get(option).as_str().map_or(Ok(T::default()), str::parse)
    }

    fn nodes(&self) -> Result<(usize, NodeGroups), Error> {
        if let Some(text) = self.get(NODES).as_str() {
            let groups = NodeGroups::parse(text.as_bytes()).map_err(invalid("--nodes-file"))?;
            return Ok((groups.node_count(), groups));
        }
        match self.get(NODES).as_int().map_or(USUAL_NODES, |count| count as usize) {
            count @ ..=MOST_NODES => Ok((count, NodeGroups::default())),
            count => Err(invalid("--nodes")(format!("{count} is too many; give at most {MOST_NODES}"))),
        }
    }
}

impl Parsed {
    pub fn configure(&self, config: Config) -> Config {
        Config {
            release: self.release,
            controllers: self.controllers.clone(),
            nodes: self.nodes,
            node_groups: self.node_groups.clone(),
            cluster_cidr: self.cluster_cidr.clone(),
            ..config
        }
    }
}

/// The release that the objects were stored by. A new cluster has none.
pub(crate) fn stored_version(objects: &impl Objects) -> Result<Option<Version>, Error> {
    let recorded = record::read(objects)?.map(|record| record.shape.get(KUBERNETES_VERSION).clone());
    if recorded.is_none() && objects.all(&NAMESPACES).is_empty() {
        return Ok(None);
    }
    let text = recorded.as_ref().and_then(Value::as_str).unwrap_or(UNRECORDED_VERSION);
    let unknown = |problem| Error::start(format!("this cluster was stored as Kubernetes {text}: {problem}"));
    text.parse().map(Some).map_err(unknown)
}

/// That of the ServiceCIDR `kubernetes`, which Services have their addresses from whatever the options say.
fn service_range(objects: &impl Objects) -> Option<String> {
    let own = objects.all(&SERVICE_CIDRS).into_iter().find(|range| range.meta().name() == "kubernetes")?;
    let usable = own.value["spec"]["cidrs"].strings().filter(|block| block.parse::<ServiceRange>().is_ok());
    Some(usable.collect::<Vec<_>>().join(",")).filter(|range| range.parse::<ServiceRange>().is_ok())
}
