//! Converting custom resources by a call to their definition's webhook.

use std::sync::Arc;
use std::time::Duration;

use coracle_kinds::check::{At, Report, labels};
use coracle_object::text::{aggregate, go_type, quote};
use coracle_object::{Entropy, Status, Str, Value, value};
use coracle_outbound::Outbound;
use coracle_schema::Shape;

use crate::{Assumption, Assumptions};

const TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Webhook {
    /// `spec.conversion.webhook`.
    pub settings: Value,
    pub outbound: Arc<Outbound>,
    pub entropy: Arc<Entropy>,
    /// With the CRD's name. Only a copy of another cluster assumes a conversion, since it has no other way to be read.
    pub assumptions: Option<(Assumptions, Str)>,
}

impl Webhook {
    pub fn is_simulated(&self) -> bool {
        self.outbound.why_simulated(&self.settings["clientConfig"]).is_some()
    }

    pub async fn convert(&self, mut objects: Vec<Value>, api_version: &str) -> Result<Vec<Value>, Status> {
        if let Some((assumptions, crd)) = self.assumptions.as_ref().filter(|_| self.is_simulated()) {
            let message = "is taken to change only apiVersion, so a field that another version names otherwise is lost";
            assumptions.add(&Assumption::new("Conversion", "", crd, message)).await;
            objects.iter_mut().for_each(|object| object.set("apiVersion", api_version));
            return Ok(objects);
        }
        let Some(first) = objects.first() else { return Ok(objects) };
        let blame = |what: String| {
            let (from, kind) = (first["apiVersion"].str(), first["kind"].str());
            Status::unexplained(format!("conversion webhook for {from}, Kind={kind} {what}"))
        };
        let converted = self.ask(&objects, api_version).await.map_err(|why| blame(format!("failed: {why}")))?;
        if converted.items().len() != objects.len() {
            return Err(blame(format!("returned {} objects, expected {}", converted.items().len(), objects.len())));
        }
        let accept = |(index, (original, converted)): (usize, (&Value, &Value))| {
            let at_index = format!("object at index {index}");
            let (object, metadata) = match objects.len() {
                1 => ("object", "metadata".to_owned()),
                _ => (at_index.as_str(), format!("metadata in {at_index}")),
            };
            let blame = |what: &str, why: String| blame(format!("returned invalid {what}: {why}"));
            check_type(original, converted, api_version).map_err(|why| blame(&at_index, why))?;
            check_identity(original, converted).map_err(|why| blame(object, why))?;
            with_own_metadata(original, converted).map_err(|why| blame(&metadata, why))
        };
        objects.iter().zip(converted.items()).enumerate().map(accept).collect()
    }

    async fn ask(&self, objects: &[Value], api_version: &str) -> Result<Value, String> {
        let mut known =
            self.settings["conversionReviewVersions"].strings().filter(|name| matches!(*name, "v1" | "v1beta1"));
        let (version, uid) = (known.next().unwrap_or("v1"), self.entropy.uid());
        let review = value!({
            "apiVersion": format!("apiextensions.k8s.io/{version}"),
            "kind": "ConversionReview",
            "request": { "uid": &uid, "desiredAPIVersion": api_version, "objects": objects.iter().collect::<Value>() },
        });
        let service = &self.settings["clientConfig"]["service"];
        if self.outbound.is_simulated(service) {
            let service = format!("{}/{}", service["namespace"].str(), service["name"].str());
            return Err(format!(
                "the Pods of Service {service} are simulated, and a conversion cannot be assumed; read and write this \
                 kind only in its storage version, or run the webhook and use --route-service {service}=HOST:PORT"
            ));
        }
        let reply = self.outbound.post(&self.settings["clientConfig"], &review, TIMEOUT).await;
        let reply = reply.map_err(|error| error.to_string())?;
        let (response, is_strict) = (&reply["response"], version == "v1");
        let [asked, answered] =
            [&review, &reply].map(|own| format!("{}, Kind={}", own["apiVersion"].str(), own["kind"].str()));
        match (response.at("result.status").str(), response.at("result.message").str()) {
            _ if is_strict && asked != answered => {
                let slash = if reply["apiVersion"].str().contains('/') { "" } else { "/" };
                Err(format!("expected webhook response of {asked}, got {slash}{answered}"))
            }
            _ if response.is_null() => Err("no response provided".to_owned()),
            _ if is_strict && response["uid"] != *uid => {
                Err(format!("expected response.uid={}, got {}", quote(&uid), quote(response["uid"].str())))
            }
            ("Success", _) => Ok(response["convertedObjects"].clone()),
            (status, "") => Err(format!("response.result.status was '{status}', not 'Success'")),
            (_, message) => Err(message.to_owned()),
        }
    }
}

fn check_type(original: &Value, converted: &Value, api_version: &str) -> Result<(), String> {
    for (what, wanted, key) in [("groupVersion", api_version, "apiVersion"), ("kind", original["kind"].str(), "kind")] {
        if converted[key] != wanted {
            return Err(format!("invalid {what} (expected {wanted}, received {})", converted[key].str()));
        }
    }
    Ok(())
}

fn check_identity(original: &Value, converted: &Value) -> Result<(), String> {
    for (what, key) in [("name", "name"), ("namespace", "namespace"), ("UID", "uid")] {
        let [before, after] = [original, converted].map(|object| object["metadata"][key].str());
        if before != after {
            return Err(format!("must have the same {what}: {before} != {after}"));
        }
    }
    Ok(())
}

/// Of the metadata, a webhook may change only labels and annotations.
fn with_own_metadata(original: &Value, converted: &Value) -> Result<Value, String> {
    // Apply asks for the conversion of objects that it has pruned of all their metadata.
    match converted.get("metadata") {
        None => return Err("missing metadata in converted object".to_owned()),
        Some(Value::Map(_)) => {}
        Some(other) => return Err(format!("invalid metadata of type {} in converted object", go_type(other))),
    }
    let mut object = converted.clone();
    object.set("metadata", original["metadata"].map().clone());
    for (key, validate) in [("labels", labels::labels as fn(At)), ("annotations", labels::annotations)] {
        let entries = &converted["metadata"][key];
        // What apply has emptied is null. It does not come back, and so counts as pruned whole.
        if entries.is_null() {
            object["metadata"].remove(key);
            continue;
        }
        if *entries == original["metadata"][key] {
            continue;
        }
        if entries.is_set() && entries.as_map().is_none() {
            return Err(format!("invalid metadata.{key} of type {} in converted object", go_type(entries)));
        }
        if let Some((name, other)) = entries.map().iter().find(|(_, text)| text.as_str().is_none()) {
            return Err(format!(
                "metadata.{key}[{name}] must be a string, but is {} in converted object",
                go_type(other)
            ));
        }
        let report = Report::new(&Shape::Any, false);
        validate(report.root(converted, Value::null()).field("metadata").field(key));
        let errors = report.finish().errors;
        if !errors.is_empty() {
            return Err(aggregate(errors));
        }
        object["metadata"].set(key, Some(entries).filter(|entries| !entries.is_zero()));
    }
    object.share_with(original);
    Ok(object)
}
