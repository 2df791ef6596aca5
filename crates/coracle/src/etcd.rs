//! Starting on etcd.

mod pki_folder;

use coracle_api::RULES;
use coracle_auth::{ClusterKeys, SigningKey, random_seed};
use coracle_controllers::LEADERSHIP;
use coracle_object::Entropy;
use coracle_object::time::Timestamp;
use coracle_store::{Codec, EtcdError, EtcdPrefix, Store, Topic};

use self::pki_folder::PkiFolder;
use crate::snapshot::Restored;
use crate::{Builder, Error};

static TOPICS: [&Topic; 2] = [&RULES, &LEADERSHIP];

/// `signing_key` is the one that takes the place of the cluster's own.
pub(crate) async fn open(
    builder: &Builder,
    codec: &Codec,
    restored: Option<Restored>,
    signing_key: Option<&SigningKey>,
    now: Timestamp,
) -> Result<(Store, ClusterKeys), Error> {
    if builder.data_dir.is_some() {
        return Err(Error::Option { option: "--etcd", problem: "it cannot be used with --data-dir".to_owned() });
    }
    let (config, folder) = builder.etcd.check()?;
    let (folder, unusable) = (PkiFolder(folder), |error| explain(&config.prefix, error));
    let mut prefix = EtcdPrefix::connect(&config).await.map_err(unusable)?;
    let keys = match (&restored, prefix.has_cluster()) {
        (Some(_), true) => return Err(unusable(EtcdError::Occupied)),
        (Some(restored), false) => folder.adopt(&restored.keys)?,
        (None, true) => folder.read()?,
        (None, false) if prefix.is_restoring() => return Err(unusable(EtcdError::Restoring)),
        (None, false) => folder.read_or_create(now)?,
    };
    let fingerprint = keys.fingerprint(signing_key).map_err(Error::start)?;
    let entropy = Entropy::from_seed(random_seed().map_err(Error::start)?);
    if let Some(restored) = restored {
        prefix.restore(&restored.objects, &fingerprint, codec.clone(), &entropy).await.map_err(unusable)?;
    }
    let store = prefix.open(&fingerprint, codec.clone(), &TOPICS, &entropy).await.map_err(unusable)?;
    Ok((store, keys))
}

fn explain(prefix: &str, error: EtcdError) -> Error {
    let advice = match error {
        EtcdError::Endpoint { .. } => return Error::Option { option: "--etcd", problem: error.to_string() },
        EtcdError::Unreachable(_) => "check that etcd has a quorum, and check --etcd and its certificate flags",
        EtcdError::TooOld { .. } => "upgrade etcd",
        EtcdError::Format { .. } => "run the newer release of Coracle that wrote it",
        EtcdError::Foreign => "choose another with --etcd-prefix",
        EtcdError::Occupied => "--from never replaces one, so leave it out to join, or choose another --etcd-prefix",
        EtcdError::Restoring => "wait for it, or run it again with --from",
        EtcdError::OtherKeys => {
            "give the same --pki-dir files and --service-account-signing-key-file as its servers have"
        }
        EtcdError::MayNotCompact => {
            "give this user the role root, or run etcd with --auto-compaction-retention and give --etcd-compaction-interval=0"
        }
        EtcdError::Failed(_) => "mend that, and start again",
    };
    Error::Etcd { prefix: prefix.to_owned(), problem: format!("{error}; {advice}") }
}
