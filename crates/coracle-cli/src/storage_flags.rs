//! The flags about what a cluster starts from, and what it encrypts.

use std::path::PathBuf;

use clap::Args;
use coracle::Builder;

#[derive(Args)]
pub struct StorageFlags {
    /// Start from a snapshot, a file of `coracle copy`, or a dump of any cluster. It never replaces existing data
    #[arg(long, value_name = "PATH")]
    pub from: Option<PathBuf>,

    /// Encrypt resources at rest and in snapshots, as this EncryptionConfiguration says
    #[arg(long, value_name = "FILE")]
    encryption_provider_config: Option<PathBuf>,
}

impl StorageFlags {
    pub fn configure(self, builder: Builder) -> Builder {
        let builder = self.from.into_iter().fold(builder, Builder::restore_file);
        self.encryption_provider_config.into_iter().fold(builder, Builder::encryption_provider_config)
    }
}
