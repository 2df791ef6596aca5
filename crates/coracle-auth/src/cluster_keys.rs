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

    /// Equal for servers that accept each other's credentials. `signing_key` takes the place of `sa.key`.
    pub fn fingerprint(&self, signing_key: Option<&SigningKey>) -> Result<String, KeyError> {
        let (authority, own) = self.parse()?;
        let mut public: String = authority.certificate().split_whitespace().collect();
        public.push_str(&signing_key.unwrap_or(&own).public().id());
        Ok(coracle_object::text::to_base64(ring::digest::digest(&ring::digest::SHA256, public.as_bytes())))
    }

    pub fn parse(&self) -> Result<(Authority, SigningKey), KeyError> {
        let [certificate, key, signing_key] = &self.0;
        let signing_key =
            SigningKey::from_pem(signing_key).map_err(|error| KeyError::Unusable(format!("sa.key is {error}")));
        Ok((Authority::from_pem(certificate, key)?, signing_key?))
    }
}
