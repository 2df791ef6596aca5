//! What the page asks about the cluster.

use std::hash::{DefaultHasher, Hasher as _};
use std::time::Duration;

use coracle_explain::{Error, Model, Object, Propagation, SecretValues, Source, fields, preview};
use coracle_object::{Str, Value, json};
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, sleep, timeout_at};

use crate::graph::graph;

/// A busy cluster is drawn no more often than this.
const PAUSE: Duration = Duration::from_millis(300);
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub(crate) struct Answers {
    pub source: Source,
    pub model: Receiver<Model>,
    pub title: String,
    pub namespace: Str,
}

impl Answers {
    /// Waits a while for the graph to differ from the version that the page has.
    pub async fn graph(&self, after: &str) -> Value {
        let (mut model, deadline) = (self.model.clone(), Instant::now() + LONGEST_WAIT);
        loop {
            sleep(if after.is_empty() { Duration::ZERO } else { PAUSE }).await;
            let (mut shown, mut hasher) = (graph(&model.borrow_and_update(), &self.namespace), DefaultHasher::new());
            hasher.write(&json::to_vec(&shown));
            let version = format!("{:x}", hasher.finish());
            if version != after
                || Instant::now() >= deadline
                || !matches!(timeout_at(deadline, model.changed()).await, Ok(Ok(())))
            {
                shown.set("version", version);
                shown.set("title", self.title.as_str());
                shown.set("now", self.source.now().await);
                return shown;
            }
        }
    }

    pub async fn why(&self, uid: &str) -> Result<Value, Error> {
        let (object, mut model) = (self.object(uid)?, self.model.borrow().clone());
        let mut source = self.source.clone();
        source.catalog = model.catalog.clone();
        Ok(source.why(&mut model, &object).await?.to_value())
    }

    pub async fn fields(&self, uid: &str) -> Result<Value, Error> {
        let object = self.object(uid)?;
        let whole = self.source.get_whole(&object.resource, object.namespace(), object.name()).await?;
        Ok(fields(&object.resource, &whole.ok_or_else(gone)?, SecretValues::Hidden).to_value())
    }

    pub async fn preview(&self, uid: &str, policy: Option<Propagation>) -> Result<Value, Error> {
        let (object, now) = (self.object(uid)?, self.source.now().await);
        if object.namespace().is_empty() && !self.namespace.is_empty() {
            return Err(Error::Unfit("its dependents may be in any namespace; run `coracle ui` without -n".into()));
        }
        Ok(preview(&self.model.borrow(), &object, policy, now).to_value())
    }

    fn object(&self, uid: &str) -> Result<Object, Error> {
        self.model.borrow().get(uid).cloned().ok_or_else(gone)
    }
}

fn gone() -> Error {
    Error::Unfit("this object is gone".into())
}
