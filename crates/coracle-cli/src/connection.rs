//! Reaching the cluster that a kubeconfig names, as kubectl does.
//!
//! Start at `Connection` below. `kubeconfig` chooses the cluster and user, and `transport` builds the client.

mod advice;
mod credentials;
mod exec_plugin;
mod kubeconfig;
mod proxy;
mod renewal;
mod subject;
mod transport;

use std::error::Error;
use std::path::{self, Path, PathBuf};

use clap::Args;
use coracle_copy::Context;
use coracle_explain::{ClusterFlags, Source};
use coracle_object::{Status, Value, json};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, Request};
use http_body_util::BodyExt as _;
use tower::BoxError;

pub use self::advice::for_missing_rights;
use self::kubeconfig::Settings;
pub use self::subject::Subject;

type Failure = Box<dyn Error>;

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig to use [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context to use [default: its current one]
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
}

pub struct Remote {
    pub client: kube::Client,
    pub url: String,
    /// What the kubeconfig trusts, as PEM. Empty for the system's authorities.
    pub authorities: Vec<u8>,
    /// What a suggested command repeats of this one.
    pub flags: ClusterFlags,
    /// The same for a command that is pasted into another terminal, which lacks this one's `KUBECONFIG`.
    pub flags_for_any_shell: ClusterFlags,
    /// Every context that leads to this server, the chosen one first.
    pub contexts: Vec<Context>,
}

impl Connection {
    pub async fn open(&self) -> Result<Remote, Failure> {
        let settings = kubeconfig::load(&self.files(), self.context())?;
        let flags_for_any_shell = self.flags_for_any_shell(settings.context.clone());
        Ok(Remote { flags: self.flags(), flags_for_any_shell, ..Remote::of(settings).await? })
    }

    pub fn is_given(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    /// The kubeconfigs that are named. With none, it is the one in the home folder.
    pub fn files(&self) -> Vec<PathBuf> {
        self.kubeconfig.clone().map_or_else(kubeconfig::listed_files, |file| vec![file])
    }

    /// The URL of every cluster that the user has a kubeconfig for.
    pub fn known_servers(&self) -> Vec<String> {
        kubeconfig::servers(&[self.files(), kubeconfig::listed_files()].concat())
    }

    /// An empty one, as from an unset shell variable, is none to kubectl.
    fn context(&self) -> Option<String> {
        self.context.clone().filter(|name| !name.is_empty())
    }

    fn flags(&self) -> ClusterFlags {
        let kubeconfig = self.kubeconfig.as_deref().map(absolute);
        ClusterFlags { kubeconfig, context: self.context(), ..ClusterFlags::default() }
    }

    fn flags_for_any_shell(&self, context: Option<String>) -> ClusterFlags {
        let files = if self.kubeconfig.is_none() { kubeconfig::listed_files() } else { Vec::new() };
        let files: Vec<_> = files.iter().map(|file| absolute(file)).collect();
        let flags = ClusterFlags { context, ..self.flags() };
        match files.as_slice() {
            [] => flags,
            [only] => ClusterFlags { kubeconfig: Some(only.clone()), ..flags },
            several => ClusterFlags { kubeconfig_list: Some(several.join(":")), ..flags },
        }
    }
}

/// A suggested command may be run in another folder.
fn absolute(file: &Path) -> String {
    path::absolute(file).as_deref().unwrap_or(file).display().to_string()
}

impl Remote {
    async fn of(settings: Settings) -> Result<Remote, Failure> {
        let broken = |error: BoxError| advice::for_broken_kubeconfig(&*error);
        Ok(Remote {
            url: settings.server.to_string().trim_end_matches('/').to_owned(),
            authorities: settings.authorities().map_err(broken)?,
            flags: ClusterFlags::default(),
            flags_for_any_shell: ClusterFlags::default(),
            contexts: settings.contexts.clone(),
            client: renewal::client(settings).await.map_err(broken)?,
        })
    }

    /// For a cluster in this process.
    pub async fn to(cluster: &coracle::Cluster, namespace: Option<&str>) -> Result<Remote, Failure> {
        let mut settings = kubeconfig::parse(cluster.kubeconfig())?;
        settings.namespace = namespace.map_or(settings.namespace, str::to_owned);
        Remote::of(settings).await
    }

    pub async fn discover(&self) -> Result<Source, Failure> {
        let source = Source::discover(self.client.clone()).await.map_err(|error| format!("{}: {error}", self.url))?;
        Ok(source.with_flags(self.flags.clone()))
    }

    /// Calls one of Coracle's own routes, such as `settle`. A null body is none.
    pub async fn control(&self, method: Method, route: &str, body: &Value) -> Result<Value, Failure> {
        Ok(json::from_slice(&self.control_bytes(method, route, body).await?)?)
    }

    pub async fn control_bytes(&self, method: Method, route: &str, body: &Value) -> Result<Vec<u8>, Failure> {
        self.send(method, &format!("/coracle/v1/{route}"), body).await
    }

    /// Calls any path of the API. A refusal is a [`Status`].
    pub async fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value, Failure> {
        Ok(json::from_slice(&self.send(method, path, body).await?)?)
    }

    /// An object, or null if there is none.
    pub async fn find(&self, path: &str) -> Result<Value, Failure> {
        let found = self.call(Method::GET, path, Value::null()).await;
        found.or_else(
            |error| if error.downcast_ref().is_some_and(Status::is_not_found) { Ok(Value::Null) } else { Err(error) },
        )
    }

    async fn send(&self, method: Method, path: &str, body: &Value) -> Result<Vec<u8>, Failure> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(ACCEPT, "application/json, */*")
            .header(CONTENT_TYPE, "application/json")
            .body(if body.is_set() { json::to_vec(body) } else { Vec::new() }.into())?;
        let lost = |error| format!("{}: {}", self.url, coracle_explain::Error::from(error));
        let response = self.client.send(request).await.map_err(lost)?;
        let code = response.status();
        let bytes = response.into_body().collect().await.map_err(lost)?.to_bytes();
        if code.is_success() {
            return Ok(bytes.into());
        }
        let refusal = json::from_slice(&bytes).unwrap_or_default();
        Err(match refusal["message"].as_str() {
            _ if code == 401 => coracle_explain::Error::Unauthenticated.into(),
            Some(message) => Status::new(code.as_u16(), refusal["reason"].str(), message).into(),
            None if code == 404 => format!(
                "{} is not a Coracle cluster, which this command needs; choose one with --kubeconfig or --context",
                self.url
            )
            .into(),
            None => format!("{} answered {code}; check that the kubeconfig names an API server", self.url).into(),
        })
    }
}
