//! Choosing a Service's node ports, and the port of its health check.

use std::collections::BTreeSet;

use coracle_kinds::service::Spec;
use coracle_object::{FieldError, Status, Value};
use rustc_hash::FxHashMap;

use super::holding::{Holding, Reservations};
use super::{candidates, invalid};

struct Ports<'a, 'b> {
    reservations: &'a mut Reservations<'b>,
    /// A dry run, like upstream's, counts up from the last port that it took, and starts beyond the range.
    last: i64,
}

impl Ports<'_, '_> {
    /// Returns why the port cannot be had.
    async fn take(&mut self, port: i64) -> Result<Option<String>, Status> {
        self.last = port;
        let range = &self.reservations.api.settings.node_ports.0;
        if !self.reservations.dry_run && !range.contains(&port) {
            let (first, last) = (range.start(), range.end());
            return Ok(Some(format!(
                "provided port is not in the valid range. The range of valid ports is {first}-{last}"
            )));
        }
        let taken = self.reservations.take(Holding::NodePort(port)).await?;
        Ok((!taken).then(|| "provided port is already allocated".to_owned()))
    }

    async fn take_for(&mut self, service: &Value, index: usize, port: i64) -> Result<(), Status> {
        let Some(problem) = self.take(port).await? else { return Ok(()) };
        Err(invalid(service, &[FieldError::invalid(format!("spec.ports[{index}].nodePort"), port, problem)]))
    }

    async fn any_free(&mut self) -> Result<i64, Status> {
        let taken = if self.reservations.dry_run {
            self.reservations.take_first((self.last + 1..).map(Holding::NodePort)).await?
        } else {
            let range = self.reservations.api.settings.node_ports.0.clone();
            let (first, count) = (*range.start() as u64, range.count() as u64);
            let numbers = candidates(self.reservations.api, first, count, (count / 32).clamp(16, 128));
            self.reservations.take_first(numbers.map(|number| Holding::NodePort(number as i64))).await?
        };
        let Some(Holding::NodePort(port)) = taken else {
            return Err(Status::internal("failed to allocate a nodePort: range is full"));
        };
        self.last = port;
        Ok(port)
    }

    /// Ports with one number, which differ in protocol, share a node port unless they ask otherwise.
    async fn for_new(&mut self, service: &Value) -> Result<Vec<i64>, Status> {
        let spec = Spec(&service["spec"]);
        let (mut asked, mut shared, mut chosen) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
        for port in spec.ports().filter(|port| port.node_port() != 0) {
            asked.entry(port.number()).or_insert(port.node_port());
        }
        for (index, port) in spec.ports().enumerate() {
            let node_port = match (port.node_port(), shared.get(&port.number()), asked.get(&port.number())) {
                (0, ..) if !spec.wants_node_ports() => 0,
                (own, Some(&common), _) if own == 0 || own == common => common,
                (own, Some(_), _) | (_, None, Some(&own)) => self.take_for(service, index, own).await.map(|()| own)?,
                (_, None, None) => self.any_free().await?,
            };
            if node_port != 0 {
                shared.entry(port.number()).or_insert(node_port);
            }
            chosen.push(node_port);
        }
        Ok(chosen)
    }

    async fn for_update(&mut self, service: &Value, old: Spec<'_>) -> Result<Vec<i64>, Status> {
        let spec = Spec(&service["spec"]);
        let (mut held, mut seen, mut chosen) = (old.node_ports().collect::<BTreeSet<_>>(), BTreeSet::new(), Vec::new());
        for (index, port) in spec.ports().enumerate() {
            let node_port = match port.node_port() {
                0 if spec.wants_node_ports() => self.any_free().await?,
                own if own != 0 && held.insert(own) => self.take_for(service, index, own).await.map(|()| own)?,
                own => own,
            };
            if node_port != 0 && !seen.insert((port.protocol(), node_port)) {
                return Err(Status::unexplained(format!("duplicate nodePort: {{{} {node_port}}}", port.protocol())));
            }
            chosen.push(node_port);
        }
        Ok(chosen)
    }

    async fn for_health_check(&mut self, asked: i64) -> Result<i64, Status> {
        if asked == 0 {
            return self.any_free().await;
        }
        let refusal =
            |problem| Status::internal(format!("failed to allocate requested HealthCheck NodePort {asked}: {problem}"));
        self.take(asked).await?.map(refusal).map_or(Ok(asked), Err)
    }
}

pub(super) async fn assign(
    reservations: &mut Reservations<'_>,
    service: &mut Value,
    old: &Value,
) -> Result<(), Status> {
    let (sent, before) = (service.clone(), Spec(&old["spec"]));
    let last = reservations.api.settings.node_ports.0.end() + 1;
    let (spec, mut ports) = (Spec(&sent["spec"]), Ports { reservations, last });
    if spec.has_node_ports() {
        let chosen = if old.is_null() { ports.for_new(&sent).await? } else { ports.for_update(&sent, before).await? };
        let mut chosen = chosen.into_iter();
        service["spec"].edit("ports", |ports| {
            ports.edit_items(|port| port.set("nodePort", chosen.next().filter(|number| *number != 0)));
        });
    }
    if spec.has_health_check() && !before.has_health_check() {
        service.set_at("spec.healthCheckNodePort", ports.for_health_check(spec.health_check_port()).await?);
    }
    Ok(())
}
