//! `coracle snapshot`.

use std::error::Error;
use std::io::Write as _;
use std::path::PathBuf;

use clap::Subcommand;
use coracle_object::Value;
use http::Method;

use crate::connection::Connection;

const EXAMPLES: &str = "Examples:
  coracle snapshot save fixtures.snapshot
  coracle up --ephemeral --from fixtures.snapshot";

/// Back up a running cluster, to restore or fork it with `coracle up --from`
#[derive(Subcommand)]
#[command(after_help = EXAMPLES)]
pub enum Snapshot {
    /// Write every object, as of one moment, and the cluster's keys to a file
    #[command(after_help = EXAMPLES)]
    Save {
        /// It gets mode 0600, and replaces an earlier snapshot only once it is whole. Any other file is refused
        file: PathBuf,

        #[command(flatten)]
        connection: Connection,
    },
}

impl Snapshot {
    pub async fn run(self) -> Result<(), Box<dyn Error>> {
        let Snapshot::Save { file, connection } = self;
        let bytes = connection.open().await?.control_bytes(Method::POST, "snapshot", Value::null()).await?;
        // Reading it now shows that it can be read when it is needed.
        let snapshot = coracle::Snapshot::from_bytes(bytes)?;
        snapshot.save(&file)?;
        let (count, revision) = (snapshot.object_count(), snapshot.revision());
        let _ = writeln!(std::io::stdout(), "Saved {count} objects at revision {revision} to {}", file.display());
        Ok(())
    }
}
