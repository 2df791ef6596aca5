//! What the commands share: kubectl's flags, the object that is named, and the way out for an answer.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use coracle_explain::{Gap, Named, Object, Release, Source};
use coracle_object::Value;
use coracle_object::resources::NAMESPACES;
use coracle_object::text::{quote, unless_empty};
use coracle_object::time::Timestamp;

use super::screen::{self, ScanProgress};
use super::text::Text;
use super::{Failure, Outcome};
use crate::connection::Subject;
use crate::stdout::Format;

#[derive(Args)]
pub struct Target {
    /// The object, as kubectl names it: deploy/web, or deployments.apps web
    #[arg(value_name = "TYPE/NAME")]
    object: String,

    #[arg(hide = true)]
    name: Option<String>,
}

#[derive(Args)]
pub struct Scope {
    /// The namespace [default: the context's]
    #[arg(short, long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    namespace: Option<String>,

    /// Look in all namespaces
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,

    /// The form of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    subject: Subject,
}

pub struct Session {
    pub source: Source,
    /// Where a named object is. Empty for wherever it may be.
    pub namespace: String,
    /// By the cluster's clock, where it tells.
    pub now: Timestamp,
    format: Format,
}

/// What `tree` and `delete` start from.
pub enum Root {
    Object(Object),
    Release(Box<Release>),
}

impl Target {
    pub fn parts(&self) -> Result<(&str, &str), String> {
        let parts = match (self.object.split_once('/'), &self.name) {
            (Some(parts), None) => parts,
            (None, Some(name)) => (self.object.as_str(), name.as_str()),
            (None, None) => {
                return Err(format!(
                    "{} names no object; write TYPE/NAME, such as deployment/web",
                    quote(&self.object)
                ));
            }
            (Some(_), Some(_)) => return Err("name one object, as TYPE/NAME or as TYPE NAME".into()),
        };
        match parts {
            ("", _) | (_, "" | "." | "..") => Err("both a type and a name are needed, such as deployment/web".into()),
            (_, name) if name.contains('/') => Err(format!("{} is not a name; give a namespace with -n", quote(name))),
            parts => Ok(parts),
        }
    }
}

impl Scope {
    pub async fn open(&self) -> Result<Session, Failure> {
        let remote = self.subject.open().await?;
        let usual = if self.all_namespaces { "" } else { remote.client.default_namespace() };
        let namespace = self.namespace.as_deref().unwrap_or(usual).to_owned();
        let source = remote.discover().await?;
        let (now, progress) = (source.now().await, ScanProgress::new());
        Ok(Session { source: source.with_progress(move |it| progress.report(it)), namespace, now, format: self.output })
    }

    /// For a command that needs its object to exist.
    pub async fn open_at(&self, target: &Target) -> Result<(Session, Object), Failure> {
        target.parts()?;
        let session = self.open().await?;
        let named = session.resolve(target).await?;
        let object = session.source.find(&named).await?.ok_or_else(|| named.not_found())?;
        Ok((session, object))
    }

    /// `release/NAME` is a Helm release, unless the cluster has a kind of that name with such an object.
    pub async fn open_at_root(&self, target: &Target) -> Result<(Session, Root), Failure> {
        let (kind, name) = target.parts()?;
        let session = self.open().await?;
        let word = kind.to_lowercase();
        let may_be_release = matches!(word.strip_suffix(".helm.sh").unwrap_or(&word), "release" | "releases");
        let find = async {
            let named = session.source.resolve(kind, &session.namespace, name).await?;
            session.source.find(&named).await?.ok_or_else(|| named.not_found())
        };
        let no_object = match find.await {
            Ok(object) => return Ok((session, Root::Object(object))),
            Err(error) if may_be_release => error,
            Err(error) => return Err(error.into()),
        };
        let is_a_kind = session.source.catalog.resolve(kind).is_some();
        match session.source.release(&session.namespace, name).await {
            Ok(Some(release)) => Ok((session, Root::Release(Box::new(release)))),
            _ if is_a_kind => Err(no_object.into()),
            Ok(None) => {
                let place =
                    unless_empty(&session.namespace).map_or("any namespace".into(), |it| format!("namespace {it}"));
                Err(format!("there is no Helm release {} in {place}; `helm list -A` lists them", quote(name)).into())
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// The namespace that goes without saying in an answer about this object.
pub fn home(object: &Object) -> &str {
    if object.is(&NAMESPACES) { object.name() } else { object.namespace() }
}

impl Session {
    pub async fn resolve(&self, target: &Target) -> Result<Named, Failure> {
        let (kind, name) = target.parts()?;
        Ok(self.source.resolve(kind, &self.namespace, name).await?)
    }

    /// Warnings and gaps go to standard error in either format, after the answer, where they are seen.
    pub fn answer(
        &self,
        mut json: Value,
        lines: impl FnOnce() -> Vec<Text>,
        warnings: &[String],
        gaps: &[Gap],
    ) -> Outcome {
        json.set("unlisted", gaps.iter().map(Gap::to_value).collect::<Value>());
        match self.format {
            Format::Json => screen::print_json(&json)?,
            Format::Text => screen::print(&lines())?,
        }
        warnings.iter().for_each(|warning| screen::warn(warning));
        screen::warn_of_gaps(gaps);
        Ok(())
    }
}
