//! The flags that put a cluster on etcd.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use coracle::Builder;
use coracle_object::time::parse_duration;

#[derive(Args)]
#[command(next_help_heading = "Several servers")]
pub struct EtcdFlags {
    /// Keep objects in etcd 3.5 or later, where any number of servers can share them
    #[arg(long, value_name = "URL[,URL…]", value_delimiter = ',', requires = "pki_dir")]
    #[arg(conflicts_with_all = ["data_dir", "ephemeral"])]
    etcd: Vec<String>,

    /// The keys that all the servers share; the first one creates them
    #[arg(long, value_name = "DIR", requires = "etcd")]
    pki_dir: Option<PathBuf>,

    /// The PEM authority of etcd's certificates
    #[arg(long, value_name = "FILE", requires = "etcd")]
    etcd_cafile: Option<PathBuf>,

    /// The PEM certificate to show to etcd
    #[arg(long, value_name = "FILE", requires_all = ["etcd", "etcd_keyfile"])]
    etcd_certfile: Option<PathBuf>,

    /// The PEM key of that certificate
    #[arg(long, value_name = "FILE", requires = "etcd_certfile")]
    etcd_keyfile: Option<PathBuf>,

    /// What the cluster's keys in etcd start with [default: /coracle]
    #[arg(long, value_name = "PREFIX", requires = "etcd")]
    etcd_prefix: Option<String>,

    /// How often to compact etcd, and how much history to leave; 0 leaves it to others [default: 5m]
    #[arg(long, value_name = "DURATION", requires = "etcd", value_parser = interval)]
    etcd_compaction_interval: Option<Duration>,
}

fn interval(text: &str) -> Result<Duration, String> {
    parse_duration(text)?.try_into().map_err(|_| "it cannot be negative".to_owned())
}

impl EtcdFlags {
    pub fn is_given(&self) -> bool {
        !self.etcd.is_empty()
    }

    pub fn configure(self, mut builder: Builder) -> Builder {
        if self.is_given() {
            builder = builder.etcd(self.etcd);
        }
        builder = self.pki_dir.into_iter().fold(builder, Builder::pki_dir);
        builder = self.etcd_cafile.into_iter().fold(builder, Builder::etcd_cafile);
        builder = self.etcd_certfile.into_iter().fold(builder, Builder::etcd_certfile);
        builder = self.etcd_keyfile.into_iter().fold(builder, Builder::etcd_keyfile);
        builder = self.etcd_prefix.into_iter().fold(builder, Builder::etcd_prefix);
        self.etcd_compaction_interval.into_iter().fold(builder, Builder::etcd_compaction_interval)
    }
}
