//! The folder of the keys that the servers on one etcd share. No file in it is ever replaced.

use std::fs::{self, File};
use std::path::Path;

use coracle_auth::{ClusterKeys, create_private_folder, write_private_file};
use coracle_object::time::Timestamp;

use crate::Error;

pub(super) struct PkiFolder<'a>(pub &'a Path);

impl PkiFolder<'_> {
    fn unusable(&self, problem: impl ToString) -> Error {
        Error::Option { option: "--pki-dir", problem: format!("{}: {}", self.0.display(), problem.to_string()) }
    }

    fn present(&self) -> [bool; 3] {
        ClusterKeys::FILES.map(|name| !matches!(self.0.join(name).try_exists(), Ok(false)))
    }

    pub fn read(&self) -> Result<ClusterKeys, Error> {
        if let Some((name, _)) = ClusterKeys::FILES.iter().zip(self.present()).find(|(_, is_there)| !is_there) {
            let advice = "the cluster in etcd has its keys already, so copy this folder from one of its servers";
            return Err(self.unusable(format!("{name} is missing; {advice}")));
        }
        ClusterKeys::read(self.0).map_err(|error| Error::Option { option: "--pki-dir", problem: error.to_string() })
    }

    /// An authority or a signing key that is there already is kept.
    pub fn read_or_create(&self, now: Timestamp) -> Result<ClusterKeys, Error> {
        self.complete(|[has_certificate, has_key, _]| match has_certificate == has_key {
            true => ClusterKeys::generate(now).map_err(Error::start),
            false => Err(self.unusable("it has only one of ca.crt and ca.key; add the other, or remove that one")),
        })
    }

    /// Puts a snapshot's keys there, unless they are already.
    pub fn adopt(&self, keys: &ClusterKeys) -> Result<ClusterKeys, Error> {
        let check = || {
            let differs = |(name, text): (&&str, &String)| {
                fs::read_to_string(self.0.join(name)).is_ok_and(|found| found.trim() != text.trim())
            };
            match ClusterKeys::FILES.iter().zip(&keys.0).any(differs) {
                true => Err(self.unusable("it holds other keys than the snapshot's; give an empty folder")),
                false => Ok(keys.clone()),
            }
        };
        self.complete(|_| check()).and_then(|_| check())
    }

    /// Writes the missing files. Servers that start together take turns, and a whole folder may be read-only.
    fn complete(&self, keys: impl Fn([bool; 3]) -> Result<ClusterKeys, Error>) -> Result<ClusterKeys, Error> {
        if self.present().contains(&false) {
            create_private_folder(self.0).map_err(|error| self.unusable(error))?;
            // A file, since NFS locks only what is open for writing.
            let turn = File::create(self.0.join(".lock")).and_then(|turn| turn.lock().map(|()| turn));
            let turn = turn.map_err(|error| self.unusable(error))?;
            let written = self.write_missing(keys);
            // Closing is not enough while a child process that is being started shares the descriptor.
            let _ = turn.unlock();
            written?;
        }
        self.read()
    }

    fn write_missing(&self, keys: impl Fn([bool; 3]) -> Result<ClusterKeys, Error>) -> Result<(), Error> {
        let present = self.present();
        let files = ClusterKeys::FILES.iter().zip(keys(present)?.0).zip(present);
        for ((name, text), _) in files.filter(|(_, is_there)| !is_there) {
            write_private_file(&self.0.join(name), &text, true).map_err(|error| self.unusable(error))?;
        }
        Ok(())
    }
}
