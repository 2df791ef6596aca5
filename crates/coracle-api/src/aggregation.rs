//! Aggregated APIs: the groups that an APIService hands to another server.

mod availability;
mod calls;
mod listing;
mod simulated;
mod sweep;
mod watching;

use std::sync::{Arc, OnceLock};

use coracle_object::resources::API_SERVICES;
use coracle_object::time::Clock;
use coracle_object::{Key, Str, User, Value, conditions, join_api_version};
use coracle_outbound::{Address, Outbound, Peer, Trust};
use coracle_store::{Derived, Object, Store};
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustc_hash::FxHashMap;

pub use self::simulated::SimulatedMetrics;
pub use self::watching::ExtensionWatch;
use crate::Assumptions;

/// Without these, a wrong APIService could not be put right.
const NEVER_HANDED_ON: [&str; 2] = ["", "apiregistration.k8s.io"];
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'*');

pub struct Aggregator {
    clock: Arc<dyn Clock>,
    outbound: Arc<Outbound>,
    assumptions: Assumptions,
    /// Each group's best version first.
    extensions: Derived<Vec<Extension>>,
    /// By the APIService's name and the document's path.
    fetched: Mutex<FxHashMap<(Str, String), listing::Fetched>>,
    metrics: OnceLock<Arc<dyn SimulatedMetrics>>,
}

/// An APIService that names a Service.
#[derive(Clone)]
pub struct Extension(Arc<Object>);

impl Extension {
    fn spec(&self) -> &Value {
        &self.0.value["spec"]
    }

    pub fn group(&self) -> &str {
        self.spec()["group"].str()
    }

    pub fn version(&self) -> &str {
        self.spec()["version"].str()
    }

    pub fn api_version(&self) -> Str {
        join_api_version(self.group(), self.version())
    }

    pub fn is_available(&self) -> bool {
        conditions::any_is_true(&self.0.value["status"], "Available")
    }

    fn service(&self) -> (Key, u16) {
        let service = &self.spec()["service"];
        let port = service["port"].int().try_into().unwrap_or_default();
        (Key::new(service["namespace"].str(), service["name"].str()), port)
    }
}

impl Aggregator {
    pub(crate) fn new(
        store: &Store,
        clock: Arc<dyn Clock>,
        outbound: Arc<Outbound>,
        assumptions: Assumptions,
    ) -> Aggregator {
        let extensions = Derived::new(vec![store.collection(&API_SERVICES)]);
        Aggregator { clock, outbound, assumptions, extensions, fetched: Mutex::default(), metrics: OnceLock::new() }
    }

    pub fn extensions(&self) -> Arc<Vec<Extension>> {
        self.extensions.get(|sources, _| {
            let mut all: Vec<_> = sources[0].all("").into_iter().map(Extension).collect();
            all.retain(|each| each.spec()["service"].is_set() && !NEVER_HANDED_ON.contains(&each.group()));
            all.sort_by_cached_key(|each| (Str::from(each.group()), crate::discovery::version_order(each.spec())));
            all
        })
    }

    pub fn extension(&self, group: &str, version: &str) -> Option<Extension> {
        self.extensions().iter().find(|each| each.group() == group && each.version() == version).cloned()
    }

    /// The server behind an APIService.
    pub fn reach(&self, extension: &Extension) -> Result<Arc<Peer>, String> {
        let ((service, port), spec) = (extension.service(), extension.spec());
        let (host, port) = self.outbound.resolve(&service, port).map_err(|why| why.explain(&service, port))?;
        let name = format!("{}.{}.svc", service.name(), service.namespace()).into();
        let bundle = (!spec["insecureSkipTLSVerify"].bool()).then(|| spec["caBundle"].to_str());
        self.outbound.peer(Address { name, host, port }, Trust::Extension { bundle })
    }
}

fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Tells an aggregated API server who is calling. A name that no header can hold is refused, not altered.
pub fn vouch_for(user: &User, headers: &mut HeaderMap) -> Result<(), String> {
    let mut add = |name: &str, text: &str| {
        let header = name.parse::<HeaderName>().ok().zip(HeaderValue::from_str(text).ok());
        let (name, value) =
            header.filter(|_| text.trim() == text).ok_or(format!("{text:?} cannot be sent as {name}"))?;
        headers.try_append(name, value).map(drop).map_err(|error| error.to_string())
    };
    add("x-remote-user", &user.name)?;
    if !user.uid.is_empty() {
        add("x-remote-uid", &user.uid)?;
    }
    user.groups.iter().try_for_each(|group| add("x-remote-group", group))?;
    user.extra.iter().try_for_each(|(key, texts)| {
        texts.strings().try_for_each(|text| add(&format!("x-remote-extra-{}", escape(key)), text))
    })
}
