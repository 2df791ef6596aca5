//! Opening the store, and taking up the shape and the time at which its cluster left off.

use coracle_auth::ClusterKeys;
use coracle_object::span;
use coracle_object::time::{Clock as _, SignedDuration};
use coracle_store::Store;

use crate::controls::MovableClock;
use crate::options::Options;
use crate::shape::record::{self, Record};
use crate::shape::upgrade;
use crate::{Builder, Error, clock, data_folder};

impl Builder {
    /// An advanced clock stays ahead, or its objects would be from the future, and its CronJobs would wait for that.
    pub(super) async fn open_store(
        &self,
        options: &Options,
        clock: &MovableClock,
    ) -> Result<(Store, ClusterKeys, Record), Error> {
        let (now, codec) = (clock.real_now(), &options.codec);
        let mut restored = self.storage.restored(codec, now).await?;
        if let Some(restored) = &mut restored {
            let shape = options.shape.over(&restored.objects)?;
            upgrade::snapshot(&mut restored.objects, &shape.release()?)?;
            let mut record = Record { shape, clock_offset: SignedDuration::ZERO };
            match self.is_stored() {
                true => record.clock_offset = clock::lead(restored.taken, now),
                false => clock.raise_offset(restored.taken.duration_since(now)),
            }
            restored.objects = record.put_into(&restored.objects);
        }
        let (store, keys) = match (&self.data_dir, restored) {
            #[cfg(feature = "etcd")]
            (_, restored) if self.etcd.is_chosen() => {
                crate::etcd::open(self, codec, restored, options.signing_key.as_ref(), now).await?
            }
            (Some(folder), restored) => data_folder::open(folder, codec, !self.storage.skips_fsync, restored, now)?,
            (None, Some(restored)) => (Store::forked_from(&restored.objects), restored.keys),
            (None, None) => (Store::in_memory(), ClusterKeys::generate(now).map_err(Error::start)?),
        };
        let shape = options.shape.over(&store)?;
        upgrade::refuse_going_back(&store, &shape.release()?)?;
        let clock_offset = if self.is_stored() { record::clock_offset(&store, now)? } else { SignedDuration::ZERO };
        clock.raise_offset(clock_offset);
        if !clock_offset.is_zero() && self.obstacle_to_test_controls().is_some() {
            let lead = span::format(std::time::Duration::from_secs(clock_offset.unsigned_abs().as_secs()));
            tracing::warn!("this cluster's clock was advanced, and stays {lead} ahead of the real time");
        }
        Ok((store, keys, Record { shape, clock_offset }))
    }
}
