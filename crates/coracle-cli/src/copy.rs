//! `coracle copy`.

use std::collections::BTreeSet;
use std::error::Error;
use std::io::Write as _;
use std::path::PathBuf;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use coracle::internals;
use coracle_copy::{Dump, Origin};
use coracle_explain::words::count;
use coracle_object::Value;
use http::Method;

use crate::connection::Connection;
use crate::explain::screen::{self, ScanProgress};
use crate::explain::text::{FAINT, escaped, styled};

const EXAMPLES: &str = "Examples:
  coracle copy prod.copy
  coracle copy shop.copy -n shop --with-secrets
  coracle up --from prod.copy --ephemeral";

/// Write a copy of any cluster to a file, using only `list`, for --from to start or explain
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Copy {
    /// It gets mode 0600, and replaces an earlier copy only once it is whole. Any other file is refused
    file: PathBuf,

    /// Keep the values of Secrets, which Helm needs to find its releases [default: only their keys]
    #[arg(long)]
    with_secrets: bool,

    #[command(flatten)]
    original: OriginalFlags,
}

#[derive(Args)]
pub struct OriginalFlags {
    /// Copy only this namespace, and what is cluster-scoped. May be repeated
    #[arg(short, long, value_name = "NAME", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    namespace: Vec<String>,

    #[command(flatten)]
    pub connection: Connection,
}

impl Copy {
    pub async fn run(self) -> Result<(), Box<dyn Error>> {
        let unwritable =
            |problem| format!("cannot write {}: {problem}; mend that, or choose another file", self.file.display());
        internals::check_place_for_copy(&self.file).map_err(unwritable)?;
        let mut dump = self.original.read().await?;
        if !self.with_secrets {
            dump.forget_secret_values();
        }
        internals::save_copy(&dump, &self.file).map_err(unwritable)?;
        let _ =
            writeln!(std::io::stdout(), "Copied {} to {}", count(dump.objects().len(), "object"), self.file.display());
        name_what_was_left_out(&dump.left_out);
        Ok(())
    }
}

impl OriginalFlags {
    pub fn is_given(&self) -> bool {
        !self.namespace.is_empty() || self.connection.is_given()
    }

    pub async fn read(&self) -> Result<Dump, Box<dyn Error>> {
        let remote = self.connection.open().await?;
        let (source, progress) = (remote.discover().await?, ScanProgress::new());
        let namespaces = Vec::from_iter(BTreeSet::from_iter(self.namespace.iter().cloned()));
        let dump = coracle_rehearse::copy(&source, &namespaces, &|it| progress.report(it)).await;
        let mut dump = dump.map_err(|error| escaped(&format!("{}: {error}", remote.url)))?;
        let version = remote.call(Method::GET, "/version", Value::null()).await.unwrap_or_default();
        let version = version["gitVersion"].str().to_owned();
        dump.origin = Origin { is_listed: true, server: remote.url, version, contexts: remote.contexts };
        Ok(dump)
    }
}

pub fn name_what_was_left_out(notes: &[String]) {
    notes.iter().for_each(|note| screen::remark(&styled(FAINT, format_args!("coracle: left out: {note}"))));
}
