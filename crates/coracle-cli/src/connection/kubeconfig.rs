//! Which cluster and user the kubeconfigs name.
//!
//! kube reads the files. What they mean is settled here, since kube refuses much that kubectl takes. Above all, an
//! empty value is an unset one.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::{env, fs};

use coracle_copy::Context;
use coracle_object::text::{from_base64, quote};
use http::Uri;
use kube::config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError};
use tower::BoxError;

use super::advice;

pub struct Settings {
    /// `None` for a Pod's own cluster.
    pub context: Option<String>,
    pub server: Uri,
    pub namespace: String,
    pub cluster: Cluster,
    pub user: AuthInfo,
    /// Every context that leads to this server, the chosen one first.
    pub contexts: Vec<Context>,
}

pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// kube has made an empty path into that of the kubeconfig's folder.
pub fn given_file(path: &Option<String>) -> Option<&str> {
    given(path).filter(|path| !path.ends_with('/'))
}

/// The content of `field`-data, or else of the file that `field` names. Empty if there is neither.
pub fn data_or_file(field: &str, data: Option<&str>, file: &Option<String>) -> Result<Vec<u8>, BoxError> {
    match (data.filter(|data| !data.is_empty()), given_file(file)) {
        (Some(data), _) => {
            let unwrapped: String = data.split_ascii_whitespace().collect();
            Ok(from_base64(&unwrapped).ok_or_else(|| format!("{field}-data is not base64"))?)
        }
        (None, Some(file)) => Ok(fs::read(file).map_err(|error| format!("cannot read {field} {file}: {error}"))?),
        (None, None) => Ok(Vec::new()),
    }
}

/// What `KUBECONFIG` names.
pub fn listed_files() -> Vec<PathBuf> {
    let list = env::var_os("KUBECONFIG").unwrap_or_default();
    env::split_paths(&list).filter(|file| !file.as_os_str().is_empty()).collect()
}

fn is_missing(error: &KubeconfigError) -> bool {
    match error {
        KubeconfigError::ReadConfig(cause, _) => cause.kind() == ErrorKind::NotFound,
        other => matches!(other, KubeconfigError::FindPath),
    }
}

/// With no `files`, the one in the home folder.
pub fn load(files: &[PathBuf], context: Option<String>) -> Result<Settings, String> {
    match if files.is_empty() { Kubeconfig::read() } else { merge(files) } {
        Ok(config) => choose(config, context),
        // A Pod's own cluster is only for someone who has named no other.
        Err(error)
            if files.is_empty()
                && context.is_none()
                && is_missing(&error)
                && let Ok(inside) = kube::Config::incluster() =>
        {
            Ok(of_pod(inside))
        }
        Err(error) => Err(advice::for_kubeconfig(&error, &[])),
    }
}

/// Of a cluster in this process.
pub fn parse(text: &str) -> Result<Settings, String> {
    choose(Kubeconfig::from_yaml(text).map_err(|error| error.to_string())?, None)
}

/// The servers of all clusters in the files, as far as they can be read.
pub fn servers(files: &[PathBuf]) -> Vec<String> {
    let configs = files.iter().map(Kubeconfig::read_from).chain([Kubeconfig::read()]).flatten();
    configs.flat_map(|config| config.clusters).filter_map(|named| named.cluster?.server).collect()
}

fn contexts_like(chosen: &str, config: &Kubeconfig) -> Vec<Context> {
    let contexts = config.contexts.iter().filter_map(|named| {
        let (context, name) = (named.context.clone()?, named.name.clone());
        let server = config.clusters.iter().find(|it| it.name == context.cluster)?.cluster.as_ref()?.server.as_ref()?;
        let (user, namespace) = (context.user.unwrap_or_default(), context.namespace.unwrap_or_default());
        Some((server, Context { name, cluster: context.cluster, user, namespace }))
    });
    let mut contexts: Vec<_> = contexts.collect();
    contexts.sort_by_key(|(_, context)| context.name != chosen);
    let server = contexts.first().map(|(server, _)| *server);
    contexts.into_iter().filter(|(own, _)| Some(*own) == server).map(|(_, context)| context).collect()
}

/// A missing file is skipped, unless all are missing.
fn merge(files: &[PathBuf]) -> Result<Kubeconfig, KubeconfigError> {
    let mut read: Vec<_> = files.iter().map(Kubeconfig::read_from).collect();
    if read.iter().any(Result::is_ok) {
        read.retain(|config| !config.as_ref().is_err_and(is_missing));
    }
    read.into_iter().try_fold(Kubeconfig::default(), |merged, next| {
        let mut next = next?;
        for text in [&mut next.current_context, &mut next.kind, &mut next.api_version] {
            text.take_if(|text| text.is_empty());
        }
        merged.merge(next)
    })
}

fn choose(config: Kubeconfig, context: Option<String>) -> Result<Settings, String> {
    let names: Vec<_> = config.contexts.iter().map(|context| context.name.clone()).collect();
    let unfit = |error| advice::for_kubeconfig(&error, &names);
    let name = given(&context).or(given(&config.current_context));
    let name = name.ok_or_else(|| unfit(KubeconfigError::CurrentContextNotSet))?.to_owned();
    let contexts = contexts_like(&name, &config);
    let context = config.contexts.into_iter().find(|it| it.name == name).and_then(|it| it.context);
    let context = context.ok_or_else(|| unfit(KubeconfigError::LoadContext(name.clone())))?;
    let cluster = config.clusters.into_iter().find(|it| it.name == context.cluster).and_then(|it| it.cluster);
    let cluster = cluster.ok_or_else(|| unfit(KubeconfigError::LoadClusterOfContext(context.cluster.clone())))?;
    let user = config.auth_infos.into_iter().find(|it| Some(&it.name) == context.user.as_ref());

    let server = given(&cluster.server).ok_or_else(|| unfit(KubeconfigError::MissingClusterUrl))?;
    let server = parse_url(server, &["http", "https"]).ok_or_else(|| {
        advice::for_broken_kubeconfig(&*BoxError::from(format!("its server {} is no http or https URL", quote(server))))
    })?;
    Ok(Settings {
        context: Some(name),
        server,
        namespace: given(&context.namespace).unwrap_or("default").to_owned(),
        cluster,
        user: user.and_then(|it| it.auth_info).unwrap_or_default(),
        contexts,
    })
}

/// Without a scheme it is `http`, as for kubectl.
pub fn parse_url(text: &str, schemes: &[&str]) -> Option<Uri> {
    let url: Uri = if text.contains("://") { text.parse() } else { format!("http://{text}").parse() }.ok()?;
    (schemes.contains(&url.scheme_str()?) && !url.host()?.is_empty()).then_some(url)
}

fn of_pod(inside: kube::Config) -> Settings {
    let certificate_authority = inside.root_cert_file.map(|file| file.display().to_string());
    Settings {
        context: None,
        server: inside.cluster_url,
        namespace: inside.default_namespace,
        cluster: Cluster { certificate_authority, ..Cluster::default() },
        user: inside.auth_info,
        contexts: Vec::new(),
    }
}

impl Settings {
    pub fn is_https(&self) -> bool {
        self.server.scheme_str() == Some("https")
    }

    /// As PEM. Empty for the system's.
    pub fn authorities(&self) -> Result<Vec<u8>, BoxError> {
        let data = self.cluster.certificate_authority_data.as_deref();
        data_or_file("certificate-authority", data, &self.cluster.certificate_authority)
    }
}
