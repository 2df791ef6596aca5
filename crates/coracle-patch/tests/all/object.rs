//! An object that tests write to, as the API would.

use coracle_object::time::Timestamp;
use coracle_object::{Status, Value, value};
use coracle_patch::{Manager, Versions, keep_times_if_unchanged};
use coracle_schema::{Shape, kind_shape};

pub struct Object {
    pub live: Value,
    pub shape: Shape,
    pub ignored: &'static [&'static str],
    seconds: i64,
    exists: bool,
}

impl Versions for Object {
    fn shape(&self, api_version: &str) -> Option<Shape> {
        (self.live["apiVersion"] == api_version).then(|| self.shape.clone())
    }

    fn convert(&self, _: &Value, _: &str) -> Result<Option<Value>, Status> {
        Ok(None)
    }

    fn ignored(&self, _: &str) -> &[&'static str] {
        self.ignored
    }
}

impl Object {
    pub fn of(api_version: &str, kind: &str) -> Object {
        Object::shaped(api_version, kind, kind_shape(api_version, kind).unwrap().clone())
    }

    pub fn shaped(api_version: &str, kind: &str, shape: Shape) -> Object {
        let live = value!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": "a" } });
        Object { live, shape, ignored: &[], seconds: 0, exists: false }
    }

    fn manager<'a>(&'a self, name: &'a str) -> Manager<'a> {
        let (api_version, now) = (self.live["apiVersion"].str(), Timestamp::from_second(self.seconds).unwrap());
        Manager { name, subresource: "", api_version, now, versions: self }
    }

    fn store(&mut self, mut new: Value) {
        keep_times_if_unchanged(&self.live, &mut new);
        (self.live, self.exists, self.seconds) = (new, true, self.seconds + 1);
    }

    fn try_apply(&mut self, name: &str, mut configuration: Value, force: bool) -> Result<(), Status> {
        for path in ["apiVersion", "kind", "metadata.name"] {
            configuration.set_at(path, self.live.at(path));
        }
        let new = self.manager(name).apply(&self.live, &configuration, !self.exists, force)?;
        self.store(new);
        Ok(())
    }

    pub fn apply(&mut self, name: &str, configuration: Value) -> Result<(), Status> {
        self.try_apply(name, configuration, false)
    }

    pub fn force(&mut self, name: &str, configuration: Value) {
        self.try_apply(name, configuration, true).unwrap();
    }

    /// Writes a merge patch.
    pub fn update(&mut self, name: &str, patch: Value) {
        let mut new = coracle_patch::merge_patch(&self.live, &patch);
        self.manager(name).track(&self.live, &mut new, !self.exists).unwrap();
        self.store(new);
    }

    pub fn entries(&self) -> &[Value] {
        self.live.at("metadata.managedFields").items()
    }

    pub fn managers(&self) -> Vec<&str> {
        self.entries().iter().map(|entry| entry["manager"].str()).collect()
    }

    pub fn owned_by(&self, name: &str) -> &Value {
        self.entries().iter().find(|entry| entry["manager"] == name).map_or(Value::null(), |entry| &entry["fieldsV1"])
    }
}

pub fn conflicts(outcome: Result<(), Status>) -> Vec<String> {
    let refusal = outcome.unwrap_err();
    assert_eq!(refusal.code, 409, "{refusal}");
    refusal.details["causes"].items().iter().map(|cause| cause["field"].str().to_owned()).collect()
}
