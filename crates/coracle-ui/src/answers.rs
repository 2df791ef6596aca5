//! What the page asks about the cluster.

use std::hash::{DefaultHasher, Hasher as _};
use std::time::Duration;

use coracle_explain::{Detail, Error, Live, Model, Object, Propagation, SecretValues, Source, fields, preview};
use coracle_object::resources::{EVENTS, NAMESPACES};
use coracle_object::{Str, Value, json, value};
use tokio::sync::Mutex;
use tokio::sync::watch::Receiver;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout_at};

use crate::graph::graph;

/// A busy cluster is drawn no more often than this.
const PAUSE: Duration = Duration::from_millis(300);
/// The page takes a longer silence to mean that it is cut off.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct Answers {
    live: Receiver<Live>,
    /// The last graph, and a receiver that knows whether it is out of date.
    drawn: Mutex<(Value, Receiver<Live>)>,
    title: String,
    namespace: Str,
}

impl Answers {
    pub fn new(live: Receiver<Live>, title: String, namespace: &str) -> Answers {
        let mut changes = live.clone();
        changes.mark_changed();
        Answers { live, drawn: Mutex::new((Value::Null, changes)), title, namespace: namespace.into() }
    }

    /// Waits a moment for the graph to differ from the version that the page has, and leaves it out if it does not.
    pub async fn graph(&self, after: &str) -> Value {
        let (mut changes, deadline) = (self.live.clone(), Instant::now() + LONGEST_WAIT);
        let mut answer = loop {
            sleep(if after.is_empty() { Duration::ZERO } else { PAUSE }).await;
            changes.mark_unchanged();
            let shown = self.current_graph().await;
            if shown["version"] != after {
                break shown;
            }
            if Instant::now() >= deadline || !matches!(timeout_at(deadline, changes.changed()).await, Ok(Ok(()))) {
                break value!({ "version": after });
            }
        };
        answer.set("title", self.title.as_str());
        answer.set("now", self.live.borrow().now);
        answer
    }

    async fn current_graph(&self) -> Value {
        let (shown, changes) = &mut *self.drawn.lock().await;
        if changes.has_changed().unwrap_or(true) {
            *shown = graph(&changes.borrow_and_update(), &self.namespace);
            let mut hasher = DefaultHasher::new();
            hasher.write(&json::to_vec(shown));
            shown.set("version", format!("{:x}", hasher.finish()));
        }
        shown.clone()
    }

    pub async fn why(&self, uid: &str) -> Result<Value, Error> {
        let (source, object) = self.find(uid)?;
        let mut model = self.around(&source, &object).await?;
        let answer = source.why(&mut model, &object).await?.to_value();
        Ok(self.with_basis(answer, &model, &object))
    }

    pub async fn fields(&self, uid: &str) -> Result<Value, Error> {
        let (source, object) = self.find(uid)?;
        let whole = source.get_whole(&object.resource, object.namespace(), object.name()).await?;
        let whole = whole.filter(|whole| whole.meta().uid() == object.uid()).ok_or_else(gone)?;
        Ok(fields(&object.resource, &whole, SecretValues::Hidden).to_value())
    }

    pub async fn preview(&self, uid: &str, policy: Propagation) -> Result<Value, Error> {
        let (source, object) = self.find(uid)?;
        let (mut model, now) = (self.around(&source, &object).await?, source.now().await);
        source.load_for_preview(&mut model).await?;
        let play = move || (preview(&model, &object, Some(policy), now).to_value(), model, object);
        let (answer, model, object) = spawn_blocking(play).await.map_err(|error| Error::Unfit(error.to_string()))?;
        Ok(self.with_basis(answer, &model, &object))
    }

    fn find(&self, uid: &str) -> Result<(Source, Object), Error> {
        let live = self.live.borrow();
        match &live.cut_off {
            Some(trouble) => Err(Error::Unfit(trouble.clone())),
            None => Ok((live.source.clone(), live.model.get(uid).cloned().ok_or_else(gone)?)),
        }
    }

    /// All that a command would have read for this object, which can be more than is followed.
    async fn around(&self, source: &Source, object: &Object) -> Result<Model, Error> {
        if self.takes_scan(object) {
            return source.scan_around(object, false).await;
        }
        let mut model = self.live.borrow().model.clone();
        if object.is(&NAMESPACES) {
            source.load_named(&mut model, [&EVENTS], object.name(), Detail::Least).await?;
        }
        Ok(model)
    }

    /// The dependents of what is cluster-scoped may be in any namespace.
    fn takes_scan(&self, object: &Object) -> bool {
        object.namespace().is_empty() && !self.namespace.is_empty()
    }

    /// Adds what an answer could not take into account, and whether it is too costly to ask for again and again.
    fn with_basis(&self, mut answer: Value, model: &Model, object: &Object) -> Value {
        answer.set("unlisted", model.gaps().len());
        answer.set("tookScan", self.takes_scan(object));
        answer
    }
}

fn gone() -> Error {
    Error::Unfit("this object is gone".into())
}
