//! Adding, listing and clearing the rules on images.

use coracle_api::DeleteOptions;
use coracle_controllers::ImageRule;
use coracle_http::ControlRequest;
use coracle_object::resources::CONFIG_MAPS;
use coracle_object::text::quote;
use coracle_object::{Status, Value, value};
use serde::Deserialize;

use super::{Controls, PodRule, body, refused};
use crate::{Cluster, Error};

impl Cluster {
    /// Adds a rule, in place of any with the same pattern. It also holds for the Pods that are running.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), coracle::Error> {
    /// let cluster = coracle::Cluster::builder().start().await?;
    /// cluster.add_pod_rule(coracle::PodRule::image("web:broken").crash_loop()).await?;
    /// assert_eq!(cluster.pod_rules()?[0].to_string(), "web:broken=crash-loop");
    /// cluster.clear_pod_rules().await?;
    /// # Ok(())
    /// # }
    /// ```
    pub async fn add_pod_rule(&self, rule: PodRule) -> Result<(), Error> {
        let rule = ImageRule::parse(&rule.0).map_err(|problem| Error::Control { problem })?;
        self.controls.add_pod_rules(&[rule]).await.map_err(refused)
    }

    /// The rules that are set. Where two disagree, the later wins.
    pub fn pod_rules(&self) -> Result<Vec<PodRule>, Error> {
        let (rules, _) = self.controls.pod_rules().map_err(refused)?;
        Ok(rules.iter().map(|rule| PodRule(rule.to_value())).collect())
    }

    /// Removes every rule.
    pub async fn clear_pod_rules(&self) -> Result<(), Error> {
        self.controls.clear_pod_rules(None).await.map(drop).map_err(refused)
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a JSON object")]
struct Clear {
    image: Option<String>,
}

pub(super) async fn serve(controls: &Controls, request: ControlRequest<'_>) -> Result<Value, Status> {
    let to_value =
        |rule: &ImageRule| value!({ "rule": rule.to_value(), "description": PodRule(rule.to_value()).to_string() });
    let listed = match (request.method, request.rest) {
        ("POST", "") => {
            let rule = ImageRule::parse(&request.body).map_err(Status::bad_request)?;
            return controls.add_pod_rules(std::slice::from_ref(&rule)).await.map(|()| to_value(&rule));
        }
        ("GET", "") => controls.pod_rules()?.0,
        ("DELETE", "") => {
            let Clear { image } = body::read(&request)?;
            controls.clear_pod_rules(image.as_deref().or(request.parameter("image"))).await?
        }
        _ => return Err(request.unsupported()),
    };
    Ok(value!({ "items": listed.iter().map(to_value).collect::<Value>() }))
}

impl Controls {
    pub(crate) async fn add_pod_rules(&self, added: &[ImageRule]) -> Result<(), Status> {
        self.edit_pod_rules(|rules| {
            for new in added {
                rules.retain(|old| old.image() != new.image());
                rules.push(new.clone());
            }
        })
        .await
    }

    /// Returns those that it removed.
    async fn clear_pod_rules(&self, only: Option<&str>) -> Result<Vec<ImageRule>, Status> {
        let is_meant = |rule: &mut ImageRule| only.is_none_or(|image| rule.image() == image);
        let removed: Vec<_> = self.edit_pod_rules(|rules| rules.extract_if(.., is_meant).collect()).await?;
        let Some(image) = only.filter(|_| removed.is_empty()) else { return Ok(removed) };
        let message = format!("there is no rule for {}; `coracle pod-rule list` shows those there are", quote(image));
        Err(Status::new(404, "NotFound", message))
    }

    /// With the revision of their ConfigMap, if there is one.
    fn pod_rules(&self) -> Result<(Vec<ImageRule>, Option<u64>), Status> {
        let Some(stored) = self.api.stored(&CONFIG_MAPS, ImageRule::NAMESPACE, ImageRule::CONFIG_MAP) else {
            return Ok((Vec::new(), None));
        };
        Ok((ImageRule::load(&stored.value).map_err(Status::internal)?, Some(stored.revision)))
    }

    /// Tries again whenever someone else has changed the rules meanwhile.
    async fn edit_pod_rules<T>(&self, edit: impl Fn(&mut Vec<ImageRule>) -> T) -> Result<T, Status> {
        let request = |name| self.api.own_request(&CONFIG_MAPS, ImageRule::NAMESPACE, name);
        loop {
            self.api.store().catch_up().await.map_err(Status::internal)?;
            let (mut rules, revision) = self.pod_rules()?;
            let outcome = edit(&mut rules);
            let (mut object, version) = (ImageRule::store(&rules), revision.map(|revision| revision.to_string()));
            object.set_at("metadata.resourceVersion", version.as_ref());
            let written = match (version, rules.is_empty()) {
                (None, true) => return Ok(outcome),
                (None, false) => self.api.create(&request("")?, object).await,
                (Some(_), false) => self.api.update(&request(ImageRule::CONFIG_MAP)?, object).await,
                (Some(version), true) => {
                    let options = DeleteOptions { resource_version: Some(version.into()), ..Default::default() };
                    self.api.delete(&request(ImageRule::CONFIG_MAP)?, &options).await
                }
            };
            self.api.store().catch_up().await.map_err(Status::internal)?;
            if written.is_ok() || self.pod_rules()?.1 == revision {
                return written.map(|_| outcome);
            }
        }
    }
}
