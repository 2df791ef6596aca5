//! Filling an empty prefix from a snapshot. That takes many transactions, so the label says when it is over.

use coracle_object::Entropy;

use super::layout::{Label, Layout};
use super::messages::{Compare, Operation, Txn};
use super::{EtcdError, EtcdPrefix};
use crate::{Codec, Entry, Snapshot};

/// Within etcd's default limits on a transaction, which are 128 operations and 1.5 MiB.
const MOST_OPERATIONS: usize = 100;
const MOST_BYTES: usize = 512 << 10;

impl EtcdPrefix {
    /// Every revision afterwards is beyond the snapshot's. A restore that never finished is thrown away.
    pub async fn restore(
        &mut self,
        snapshot: &Snapshot,
        keys: &str,
        codec: Codec,
        entropy: &Entropy,
    ) -> Result<(), EtcdError> {
        let label =
            Label { id: entropy.uid(), keys: keys.into(), revision_offset: snapshot.revision, is_restoring: true };
        let layout = Layout { paths: self.paths.clone(), label, codec };
        let claimed_at = self.claim(&layout.label).await?;
        let (mut batch, mut batch_bytes) = (Vec::new(), 0);
        for Entry { resource, key, object } in snapshot.entries.iter() {
            let path = self.paths.object(resource, key);
            let bytes = layout.encode(resource, key, &object.value).map_err(EtcdError::Failed)?;
            if batch.len() == MOST_OPERATIONS || (batch_bytes > 0 && batch_bytes + bytes.len() > MOST_BYTES) {
                self.write_claimed(claimed_at, std::mem::take(&mut batch)).await?;
                batch_bytes = 0;
            }
            batch_bytes += path.len() + bytes.len();
            batch.push(Operation::put(path, bytes));
        }
        batch.push(Operation::put(self.paths.label(), Label { is_restoring: false, ..layout.label }.to_bytes()));
        self.write_claimed(claimed_at, batch).await?;
        self.read_label().await
    }

    async fn claim(&mut self, label: &Label) -> Result<u64, EtcdError> {
        let compare = match self.label()? {
            None => Compare::is_empty(self.paths.everything()),
            Some((Label { is_restoring: true, .. }, revision)) => Compare::is_at(self.paths.label(), revision),
            Some(_) => return Err(EtcdError::Occupied),
        };
        let success =
            vec![Operation::delete_all(self.paths.objects()), Operation::put(self.paths.label(), label.to_bytes())];
        let claim = self.member.txn(Txn { compare: vec![compare], success }).await?;
        if claim.succeeded {
            return Ok(claim.header.revision);
        }
        self.read_label().await?;
        Err(self.label()?.map_or(EtcdError::Foreign, |_| EtcdError::Occupied))
    }

    async fn write_claimed(&self, claimed_at: u64, success: Vec<Operation>) -> Result<(), EtcdError> {
        let compare = vec![Compare::is_at(self.paths.label(), claimed_at)];
        let is_ours = self.member.txn(Txn { compare, success }).await?.succeeded;
        if is_ours { Ok(()) } else { Err(EtcdError::failed("another restore has taken the prefix over")) }
    }
}
