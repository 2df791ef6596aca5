//! A Pod's volumes, each a folder in the sandbox's private one. No volume is ever a folder that the Pod names.

mod atomic;
mod tokens;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use coracle_kubelet::{Files, files, files_refusal, mounted_volumes, persistent_volume};
use coracle_object::{Key, Str, Value};
use futures_util::future::OptionFuture;
use rustc_hash::FxHashMap;
use tokio::sync::{Mutex, Notify};

use self::tokens::Tokens;
use crate::node::Node;

pub struct Volumes {
    node: Arc<Node>,
    uid: Str,
    /// All of the Pod's files but those of its claims.
    pub folder: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    tokens: Tokens,
    written: FxHashMap<Str, Files>,
    is_removed: bool,
}

/// It lasts as long as the PersistentVolume.
pub fn folder_of_persistent(node: &Node, volume: &Value) -> PathBuf {
    node.sandbox.folder().join("volumes").join(volume.meta().uid())
}

impl Volumes {
    pub fn new(node: Arc<Node>, pod: &Value) -> Volumes {
        let uid = Str::from(pod.meta().uid());
        Volumes { folder: node.sandbox.folder().join("pods").join(uid.as_str()), node, uid, state: Mutex::default() }
    }

    pub fn folder_of(&self, pod: &Value, volume: &Value) -> PathBuf {
        match self.node.ask(|objects| persistent_volume(pod, volume, objects).cloned()) {
            Some(persistent) => folder_of_persistent(&self.node, &persistent),
            None => self.folder.join("volumes").join(volume["name"].str()),
        }
    }

    /// Makes each volume, or updates its files. One whose source has gone keeps those that it has.
    pub async fn write(&self, pod: &Value) -> io::Result<()> {
        let mut state = self.state.lock().await;
        if state.is_removed {
            return Ok(());
        }
        state.tokens.renew(&self.node.api, pod).await?;
        let State { tokens, written, .. } = &mut *state;
        for volume in mounted_volumes(&pod["spec"]) {
            let (name, folder) = (volume["name"].to_str(), self.folder_of(pod, volume));
            self.node.sandbox.write(|| std::fs::create_dir_all(&folder))?;
            let wanted = self.node.ask(|objects| match files_refusal(pod, volume, objects) {
                Some(refusal) => Err(refusal.message),
                None => Ok(files(pod, volume, objects, &|projection| tokens.get(projection))),
            });
            match wanted {
                Ok(Some(files)) if written.get(&name) != Some(&files) => {
                    let old = written.get(&name);
                    self.node.sandbox.write(|| atomic::write(&folder, &files, old, self.node.api.now()))?;
                    written.insert(name, files);
                }
                Err(problem) if !written.contains_key(&name) => return Err(io::Error::other(problem)),
                _ => {}
            }
        }
        Ok(())
    }

    pub async fn keep_fresh(self: Arc<Self>, key: Key, may_have_changed: Arc<Notify>) {
        loop {
            let renewal = self.state.lock().await.tokens.next_renewal();
            let renewal = OptionFuture::from(renewal.map(|time| self.node.api.clock().sleep_until(time)));
            tokio::select! {
                () = may_have_changed.notified() => {}
                Some(()) = renewal => {}
            }
            let Some(pod) = self.node.stored_pod(&key).filter(|pod| pod.meta().uid() == self.uid) else { return };
            if let Err(error) = self.write(&pod).await {
                tracing::debug!(pod = %key, %error, "cannot update a Pod's volumes");
            }
        }
    }

    pub async fn remove(&self) {
        self.state.lock().await.is_removed = true;
        _ = std::fs::remove_dir_all(&self.folder);
    }
}
