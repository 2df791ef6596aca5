//! Loopback proxies that a test can cut. As in a real partition, connections stay open and fall silent.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::{io, thread};

/// Stands for one machine's network.
#[derive(Clone, Default)]
pub struct Cable(Arc<(Mutex<bool>, Condvar)>);

impl Cable {
    pub fn set_cut(&self, is_cut: bool) {
        *self.0.0.lock().unwrap_or_else(PoisonError::into_inner) = is_cut;
        self.0.1.notify_all();
    }

    fn wait_until_whole(&self) {
        let is_cut = self.0.0.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.0.1.wait_while(is_cut, |is_cut| *is_cut));
    }
}

pub struct Proxy {
    pub port: u16,
    is_stopped: Arc<AtomicBool>,
}

impl Proxy {
    /// `cables` says, from a connection's first bytes, which ones it runs through.
    pub fn start(target: u16, cables: impl Fn(&[u8]) -> Vec<Cable> + Send + Sync + 'static) -> io::Result<Proxy> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let proxy = Proxy { port: listener.local_addr()?.port(), is_stopped: Arc::default() };
        let (is_stopped, cables) = (proxy.is_stopped.clone(), Arc::new(cables));
        thread::spawn(move || {
            for caller in listener.incoming().flatten().take_while(|_| !is_stopped.load(Ordering::Relaxed)) {
                let cables = cables.clone();
                thread::spawn(move || relay(&caller, target, &*cables));
            }
        });
        Ok(proxy)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::Relaxed);
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

fn relay(caller: &TcpStream, target: u16, cables: &dyn Fn(&[u8]) -> Vec<Cable>) -> io::Result<()> {
    let mut first = [0; 2048];
    let count = caller.peek(&mut first)?;
    let cables = cables(&first[..count]);
    cables.iter().for_each(Cable::wait_until_whole);
    let callee = TcpStream::connect((Ipv4Addr::LOCALHOST, target))?;
    caller.set_nodelay(true).and(callee.set_nodelay(true))?;
    thread::scope(|scope| {
        scope.spawn(|| copy(caller, &callee, &cables));
        copy(&callee, caller, &cables);
    });
    Ok(())
}

fn copy(mut from: &TcpStream, mut to: &TcpStream, cables: &[Cable]) {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let count = from.read(&mut buffer).unwrap_or(0);
        cables.iter().for_each(Cable::wait_until_whole);
        if count == 0 || to.write_all(&buffer[..count]).is_err() {
            let _ = to.shutdown(Shutdown::Both);
            return;
        }
    }
}
