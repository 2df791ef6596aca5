use std::sync::mpsc;

use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;

use super::*;

const PATIENCE: Duration = Duration::from_secs(60);

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_poll_that_blocks_holds_up_neither_the_queue_nor_the_sockets() {
    let (executor, (heard, hearing)) = (Executor::new(), mpsc::channel());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let (mut server, _) = listener.accept().await.unwrap();
    let (is_listening, listening) = oneshot::channel();
    let from_socket = heard.clone();
    let _reader = executor.spawn(async move {
        is_listening.send(()).unwrap();
        from_socket.send(server.read_u8().await.unwrap()).unwrap();
    });
    listening.await.unwrap();
    let (inner, (finish, finished)) = (executor.clone(), oneshot::channel());
    let _blocker = executor.spawn(async move {
        let _queued = inner.spawn(async move { heard.send(1).unwrap() });
        client.write_u8(2).await.unwrap();
        finish.send([(); 2].map(|()| hearing.recv_timeout(PATIENCE).unwrap()).iter().sum::<u8>()).unwrap();
    });
    assert_eq!(finished.await, Ok(3));
}

#[tokio::test]
async fn a_task_that_panics_or_is_dropped_ends_alone() {
    let (executor, (held, dropped)) = (Executor::new(), oneshot::channel::<()>());
    let panicking = executor.spawn(async { panic!("on purpose") });
    let waiting = executor.spawn(async move {
        std::future::pending::<()>().await;
        drop(held);
    });
    panicking.await;
    drop(waiting);
    assert!(dropped.await.is_err());
}

#[tokio::test]
async fn a_task_that_is_always_ready_starves_nothing() {
    let _spinning = Executor::new().spawn(std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        std::task::Poll::Pending
    }));
    assert_eq!(tokio::spawn(async { 1 }).await.unwrap(), 1);
}

#[test]
fn a_runtime_that_ends_leaves_nothing_behind() {
    let (runtime, held) = (tokio::runtime::Builder::new_current_thread().build().unwrap(), Arc::new(()));
    let (executor, moved) = (runtime.block_on(async { Executor::new() }), held.clone());
    executor.spawn(async move { drop(moved) }).detach();
    drop(runtime);
    assert_eq!((Arc::strong_count(&held), Arc::strong_count(&executor.0)), (1, 1));
}
