//! Answering a request on its connection's task, for as long as that holds up nothing else.
//!
//! A task of its own would cost a fifth of the time of a read.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use tokio::runtime::Handle;

use crate::executor::Executor;

/// Runs an HTTP/2 request until it first has to wait.
#[derive(Clone)]
pub(crate) struct Eager(pub Executor);

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Eager {
    fn execute(&self, work: F) {
        let mut work = Box::pin(work);
        // The new task polls it again, with a waker that counts.
        if work.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            self.0.spawn(work).detach();
        }
    }
}

/// Work that goes on as a task of its own if it is dropped unfinished.
pub(crate) struct Unstoppable<F: Future<Output: Send> + Send + Unpin + 'static>(pub Option<F>);

impl<F: Future<Output: Send> + Send + Unpin> Future for Unstoppable<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<F::Output> {
        let Some(mut work) = self.0.take() else { return Poll::Pending };
        let outcome = Pin::new(&mut work).poll(context);
        self.0 = outcome.is_pending().then_some(work);
        outcome
    }
}

impl<F: Future<Output: Send> + Send + Unpin> Drop for Unstoppable<F> {
    fn drop(&mut self) {
        if let Some(work) = self.0.take()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(work);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt as _;
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn work_that_is_dropped_half_way_is_finished() {
        let ((go_on, told), (finish, finished)) = (oneshot::channel(), oneshot::channel());
        let work = Box::pin(async move { finish.send(told.await) });
        assert!(Unstoppable(Some(work)).now_or_never().is_none());
        go_on.send(1).unwrap();
        assert_eq!(finished.await, Ok(Ok(1)));
    }
}
