//! The keys that make a cluster the same cluster to its clients.

use std::io;
use std::path::Path;

use coracle_object::time::Timestamp;

use crate::authority::new_key;
use crate::{Authority, KeyError, SigningKey, write_private_file};

/// The texts of [`ClusterKeys::FILES`], in that order, as PEM.
#[derive(Clone, PartialEq)]
pub struct ClusterKeys(pub [String; 3]);

impl ClusterKeys {
    pub const FILES: [&str; 3] = ["ca.crt", "ca.key", "sa.key"];

    pub fn generate(now: Timestamp) -> Result<ClusterKeys, KeyError> {
        let authority = Authority::generate(now)?;
        Ok(ClusterKeys([authority.certificate().to_owned(), authority.key(), new_key()?.serialize_pem()]))
    }

    /// Fails unless every file is there and sound.
    pub fn read(folder: &Path) -> Result<ClusterKeys, KeyError> {
        let [certificate, key, signing_key] = ClusterKeys::FILES.map(|name| {
            let path = folder.join(name);
            std::fs::read_to_string(&path).map_err(|source| KeyError::File { path, source })
        });
        let keys = ClusterKeys([certificate?, key?, signing_key?]);
        keys.parse().map_err(|error| KeyError::File { path: folder.to_owned(), source: io::Error::other(error) })?;
        Ok(keys)
    }

    /// Returns once they are on the disk.
    pub fn write(&self, folder: &Path) -> Result<(), KeyError> {
        let write = |name: &str, text: &str| {
            let path = folder.join(name);
            write_private_file(&path, text, true).map_err(|source| KeyError::File { path, source })
        };
        // Side by side, so that they wait for the disk together.
        std::thread::scope(|scope| {
            let files = ClusterKeys::FILES.iter().zip(&self.0);
            let writers: Vec<_> = files.map(|(name, text)| scope.spawn(|| write(name, text))).collect();
            writers
                .into_iter()
                .try_for_each(|writer| writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    pub fn parse(&self) -> Result<(Authority, SigningKey), KeyError> {
        let [certificate, key, signing_key] = &self.0;
        let signing_key =
            SigningKey::from_pem(signing_key).map_err(|error| KeyError::Unusable(format!("sa.key is {error}")));
        Ok((Authority::from_pem(certificate, key)?, signing_key?))
    }
}
