//! The node: a network namespace with a veth pair to each of the others, and no way out to the host.
//!
//! Each call runs on a thread of its own, which may therefore enter whatever namespace it needs.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::net::IpAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::Child;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use coracle_object::Value;
use nix::sched::{CloneFlags, setns, unshare};
use parking_lot::Mutex;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{Pid, Signal, kill_process, setsid};

use super::netlink::{LOOPBACK, Netlink};
use super::users::{self, Ids};
use super::{Call, During};
use crate::gateway;

/// Above the devices that a kernel puts in every namespace.
const FIRST_INDEX: u32 = 100;

struct Node {
    /// The owner's, if it needed a user namespace.
    ids: Option<Ids>,
    next_index: AtomicU32,
    /// The first process of each container. `None` once the owner has gone.
    containers: Mutex<Option<HashSet<Pid>>>,
}

pub fn serve() -> io::Result<()> {
    let node = match Node::enter() {
        Ok(node) => node,
        Err(error) => return Call::next().map(|call| call.answer(Err(error))),
    };
    thread::scope(|scope| {
        while let Ok(call) = Call::next() {
            // Without a thread the call is dropped, which its caller takes as a failure.
            _ = thread::Builder::new().spawn_scoped(scope, || node.take(call));
        }
        for container in node.containers.lock().take().unwrap_or_default() {
            _ = kill_process(container, Signal::KILL);
        }
    });
    Ok(())
}

fn set(sysctl: &str, text: &str) -> io::Result<()> {
    fs::write(Path::new("/proc/sys/net").join(sysctl), text).during(format_args!("cannot set net/{sysctl}"))
}

/// Puts this thread into a new network namespace, with its loopback up.
fn enter_new_network() -> io::Result<Netlink> {
    unshare(CloneFlags::CLONE_NEWNET).during("cannot make a network namespace")?;
    // As in a Pod under containerd.
    set("ipv4/ip_unprivileged_port_start", "0")?;
    // Looking for duplicates takes a second. A kernel may have no IPv6.
    _ = set("ipv6/conf/default/accept_dad", "0");
    let netlink = Netlink::open()?;
    netlink.set_up(LOOPBACK)?;
    Ok(netlink)
}

fn address_in(text: &Value) -> io::Result<IpAddr> {
    text.str().parse().map_err(io::Error::other)
}

impl Node {
    fn enter() -> io::Result<Node> {
        // Ctrl-C is for the owner to act on.
        setsid()?;
        // Root needs no user namespace, and in one it could no longer read other users' files.
        let is_privileged = Ids::own().user == 0 && unshare(CloneFlags::CLONE_NEWNET).is_ok();
        let ids = (!is_privileged).then(Ids::own);
        if ids.is_some() {
            users::enter(Ids::ROOT)?;
        }
        enter_new_network()?;
        set("ipv4/ip_forward", "1")?;
        _ = set("ipv6/conf/all/forwarding", "1");
        Ok(Node { ids, next_index: AtomicU32::new(FIRST_INDEX), containers: Mutex::new(Some(HashSet::new())) })
    }

    fn take(&self, mut call: Call) {
        let mut descriptors = std::mem::take(&mut call.descriptors).into_iter();
        if let Some(Err(error)) = descriptors.next().map(|network| setns(network, CloneFlags::CLONE_NEWNET)) {
            return call.answer(Err(error).during("cannot enter a network namespace"));
        }
        let request = &call.request;
        match request["call"].str() {
            "network" => call.answer(self.make_network(&request["addresses"]).map(Some)),
            "socket" => call.answer(make_socket(request).map(Some)),
            "address" => call.answer(add_address(&request["address"]).map(|()| None)),
            _ => match self.start_container(descriptors.next()) {
                Ok(child) => {
                    call.answer(Ok(None));
                    drop(call);
                    self.wait_for(child);
                }
                Err(error) => call.answer(Err(error)),
            },
        }
    }

    fn make_network(&self, addresses: &Value) -> io::Result<OwnedFd> {
        let node = Netlink::open()?;
        let inside = enter_new_network()?;
        let namespace = File::open("/proc/thread-self/ns/net")?;
        if addresses.items().is_empty() {
            return Ok(namespace.into());
        }
        // The kernel takes up to a second to notice that a pair is up, unless the two indexes differ.
        let outer = self.next_index.fetch_add(2, Ordering::Relaxed);
        let inner = outer + 1;
        node.add_veth(outer, inner, namespace.as_fd())?;
        inside.set_up(inner)?;
        node.set_up(outer)?;
        for address in addresses.items() {
            let address = address_in(address)?;
            let gateway = gateway(address.is_ipv6());
            node.add_address(outer, gateway)?;
            node.route_to(outer, address)?;
            inside.add_address(inner, address)?;
            inside.route_to(inner, gateway)?;
            inside.route_all_through(inner, gateway)?;
        }
        Ok(namespace.into())
    }

    fn start_container(&self, input: Option<OwnedFd>) -> io::Result<Child> {
        unshare(CloneFlags::CLONE_NEWPID).during("cannot make a PID namespace")?;
        let mut command = super::command(Path::new("/proc/self/exe"), "init");
        command.args(self.ids.iter().flat_map(|ids| [ids.user.to_string(), ids.group.to_string()]));
        command.stdin(input.ok_or_else(|| io::Error::other("too many open files"))?);
        let mut containers = self.containers.lock();
        let containers = containers.as_mut().ok_or_else(crate::sandbox::closed)?;
        let child = command.spawn().during("cannot start a container's first process")?;
        containers.insert(Pid::from_child(&child));
        Ok(child)
    }

    fn wait_for(&self, mut child: Child) {
        _ = child.wait();
        if let Some(containers) = self.containers.lock().as_mut() {
            containers.remove(&Pid::from_child(&child));
        }
    }
}

fn add_address(address: &Value) -> io::Result<()> {
    Netlink::open()?.add_address(LOOPBACK, address_in(address)?)
}

fn make_socket(request: &Value) -> io::Result<OwnedFd> {
    let family = if request["ipv6"].bool() { AddressFamily::INET6 } else { AddressFamily::INET };
    let kind = if request["udp"].bool() { SocketType::DGRAM } else { SocketType::STREAM };
    Ok(socket_with(family, kind, SocketFlags::NONBLOCK | SocketFlags::CLOEXEC, None)?)
}
