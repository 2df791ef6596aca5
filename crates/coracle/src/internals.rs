//! What `coracle explore` and `coracle rehearse` need of a cluster, beyond the public interface. None of it is stable.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coracle_api::Api;
use coracle_auth::{MASTERS, YEAR};
use coracle_copy::Dump;
use coracle_http::Interceptor;
use coracle_object::text::to_base64;
use coracle_object::{Value, json, value};

pub use crate::origin::Origin;
use crate::{Builder, Cluster, Error, Snapshot, kubeconfig, manifests, named_file};

#[derive(Clone, Default)]
pub(crate) struct Hooks {
    pub interceptor: Option<Arc<dyn Interceptor>>,
    /// For UIDs and generated names.
    pub seed: Option<u64>,
}

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hooks").field("seed", &self.seed).finish_non_exhaustive()
    }
}

/// A builder with the same options, for a copy of the cluster that they have made.
pub fn fork(original: &Builder, snapshot: &Snapshot, seed: u64, interceptor: Arc<dyn Interceptor>) -> Builder {
    let mut builder = original.clone().restore(snapshot);
    builder.hooks = Hooks { interceptor: Some(interceptor), seed: Some(seed) };
    builder
}

pub fn start_from(mut builder: Builder, origin: Origin) -> Builder {
    builder.storage.origin = Some(origin);
    builder
}

/// Whether [`save_copy`] may replace what is there.
pub fn check_place_for_copy(file: &Path) -> Result<(), String> {
    named_file::check_holds_only(file, coracle_copy::OPENING, "copy")
}

pub fn save_copy(dump: &Dump, file: &Path) -> Result<(), String> {
    check_place_for_copy(file)?;
    named_file::write(file, &dump.to_bytes())
}

pub fn forget_manifests(builder: &mut Builder) {
    builder.manifests.clear();
}

pub fn take_routes(builder: &mut Builder) -> Vec<String> {
    std::mem::take(&mut builder.service_routes)
}

pub fn api(cluster: &Cluster) -> &Arc<Api> {
    &cluster.api
}

/// Waits until the built-in controllers have done all that the writes so far call for.
pub async fn controllers_idle(cluster: &Cluster) {
    cluster.controls.steering.idle().await;
}

/// The kubeconfig of another administrator, whose requests can be told apart by name.
pub fn kubeconfig_for(cluster: &Cluster, user: &str) -> Result<String, Error> {
    let (authority, _) = cluster.snapshots.keys.parse().map_err(Error::start)?;
    let now = cluster.api.clock().real_now();
    let credentials = authority.issue_for_user_lasting(user, MASTERS, YEAR, now).map_err(Error::start)?;
    let mut config = json::from_slice(cluster.kubeconfig.as_bytes()).map_err(Error::start)?;
    config["users"].items_mut()[0]["user"] = value!({
        "client-certificate-data": to_base64(&credentials.certificate),
        "client-key-data": to_base64(&credentials.key),
    });
    Ok(kubeconfig::text(&config))
}

/// The objects in a file or under a folder, read as [`Builder::apply`] reads them.
pub fn read_manifests(path: PathBuf) -> Result<Vec<Value>, Error> {
    Ok(manifests::read(&[path])?.into_iter().map(|manifest| manifest.object).collect())
}
