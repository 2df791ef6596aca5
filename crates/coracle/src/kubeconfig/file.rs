//! The kubeconfig as a file, which is replaced or removed only while it holds nothing of the user's.

use std::path::{Path, PathBuf};
use std::{fs, io};

use coracle_auth::write_private_file;
use coracle_object::{Value, yaml};
use parking_lot::Mutex;

use super::{CLUSTER, USER};
use crate::{Error, named_file};

/// Far more than Coracle writes.
const MOST_BYTES: usize = 4 << 20;

pub(crate) struct KubeconfigFile {
    path: PathBuf,
    /// What was last written to it, or before that, what an earlier run left.
    last: Mutex<Value>,
}

impl KubeconfigFile {
    /// Refuses a file that could not be replaced, and changes nothing.
    pub fn claim(path: &Path) -> Result<KubeconfigFile, Error> {
        let absolute = std::path::absolute(named_file::behind_links(path));
        let path = absolute.map_err(|source| Error::Kubeconfig { path: path.to_owned(), source })?;
        let file = KubeconfigFile { path, last: Mutex::default() };
        *file.last.lock() = file.read()?;
        Ok(file)
    }

    /// The file's presence means "usable", so one from an earlier run must not linger.
    pub fn remove_stale(&self) -> Result<(), Error> {
        if self.read()?.is_null() {
            return Ok(());
        }
        fs::remove_file(&self.path).or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Ok(()),
            _ => Err(self.unusable(error)),
        })
    }

    /// The namespace that the user chose stays for as long as the cluster is the same.
    pub fn write(&self, config: &Value) -> Result<(), Error> {
        let (mut last, found, mut config) = (self.last.lock(), self.read()?, config.clone());
        let former = if found.is_set() { &found } else { &*last };
        let chosen = &former["contexts"][0]["context"]["namespace"];
        if chosen.is_set() && authority(former) == authority(&config) {
            config["contexts"].edit_items(|entry| entry.set_at("context.namespace", chosen));
        }
        let made = self.path.parent().map_or(Ok(()), fs::create_dir_all);
        let written = made.and_then(|()| write_private_file(&self.path, super::text(&config), false));
        written.map_err(|error| self.unusable(error))?;
        *last = config;
        Ok(())
    }

    /// As [`KubeconfigFile::write`], unless another cluster has been given the file since.
    pub fn renew(&self, config: &Value) -> Result<(), Error> {
        let found = self.read()?;
        if found.is_set() && !self.has_written(&found) { Ok(()) } else { self.write(config) }
    }

    /// Leaves a file that the user has added to, or that another cluster has been given since.
    pub fn remove(&self) {
        if self.read().is_ok_and(|found| found.is_set() && self.has_written(&found)) {
            let _ = fs::remove_file(&self.path);
        }
    }

    fn has_written(&self, found: &Value) -> bool {
        self.last.lock()["users"] == found["users"]
    }

    /// Null if it is missing or empty.
    fn read(&self) -> Result<Value, Error> {
        let bytes = named_file::beginning(&self.path, MOST_BYTES).map_err(|error| self.unusable(error))?;
        if bytes.len() < MOST_BYTES && bytes.trim_ascii().is_empty() {
            return Ok(Value::Null);
        }
        let foreign = "it holds something that Coracle did not write, which would be lost \
                       (KUBECONFIG=A:B lets kubectl use two files together)";
        own_config(&bytes).ok_or_else(|| self.unusable(io::Error::other(foreign)))
    }

    fn unusable(&self, source: io::Error) -> Error {
        Error::Kubeconfig { path: self.path.clone(), source }
    }
}

fn authority(config: &Value) -> &Value {
    &config["clusters"][0]["cluster"]["certificate-authority-data"]
}

/// Takes what Coracle writes, also after kubectl has saved it as YAML with another namespace or address.
fn own_config(bytes: &[u8]) -> Option<Value> {
    let [document] = <[_; 1]>::try_from(yaml::documents(bytes).ok()?).ok()?;
    let config = document.value;
    let has_only = |map: &Value, keys: &[&str]| {
        map.as_map().is_some() && map.map().iter().all(|(key, value)| keys.contains(&key.as_str()) || is_empty(value))
    };
    let lists_only = |kind: &str, name: &str, keys: &[&str]| {
        let is_own =
            |entry: &Value| entry["name"] == name && has_only(entry, &["name", kind]) && has_only(&entry[kind], keys);
        matches!(config[format!("{kind}s").as_str()].items(), [entry] if is_own(entry))
    };
    let has_comment = bytes.contains(&b'#');
    let is_own = !has_comment
        && document.duplicates.is_empty()
        && has_only(&config, &["apiVersion", "kind", "current-context", "clusters", "contexts", "users"])
        && lists_only("cluster", CLUSTER, &["server", "certificate-authority-data"])
        && lists_only("context", CLUSTER, &["cluster", "user", "namespace"])
        && lists_only("user", USER, &["client-certificate-data", "client-key-data"]);
    is_own.then_some(config)
}

/// kubectl adds `preferences: {}`.
fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_map().is_some_and(|map| map.is_empty())
}
