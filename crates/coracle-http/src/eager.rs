//! Answering an HTTP/2 request on its connection's task, for as long as it has nothing to wait for.
//!
//! Most reads of one object never wait, and a task of their own would cost a fifth of their time.

use std::future::poll_fn;
use std::task::{Context, Poll, Waker};

#[derive(Clone, Copy)]
pub(crate) struct Eager;

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Eager {
    fn execute(&self, work: F) {
        let mut work = Box::pin(work);
        // The new task polls it again, with a waker that counts.
        if work.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            tokio::spawn(work);
        }
    }
}

/// Leaves the connection's task, before work that would hold up its other requests.
pub(crate) async fn step_aside() {
    let mut has_left = false;
    let leave = |context: &mut Context| {
        if std::mem::replace(&mut has_left, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    };
    poll_fn(leave).await;
}
