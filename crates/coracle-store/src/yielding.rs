//! Giving way to the other tasks of a thread.

use std::task::{Context, Poll};

/// Waits once, behind whatever is ready. Tokio's `yield_now` would wake another thread.
pub async fn let_others_run() {
    let mut has_waited = false;
    let wait = |context: &mut Context| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    };
    std::future::poll_fn(wait).await;
}
