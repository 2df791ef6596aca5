//! Waiting for the controllers to bring something about.

use std::time::Duration;

use coracle_api::Api;

/// Far beyond what any start takes; it only turns a hang into an error.
const PATIENCE: Duration = Duration::from_secs(60);

/// Looks again after each write. `false` if the condition never held.
pub(crate) async fn until(api: &Api, mut holds: impl FnMut() -> bool) -> bool {
    if holds() {
        return true;
    }
    let mut changes = api.store().follow();
    let waiting = async {
        while !holds() {
            changes.recv_many(&mut Vec::new(), usize::MAX).await;
        }
    };
    tokio::time::timeout(PATIENCE, waiting).await.is_ok()
}
