//! The few rtnetlink(7) requests that set up a network. The numbers are those of the kernel's headers.

use std::io;
use std::net::IpAddr;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, recv, send, socket_with};

use super::During;

pub const LOOPBACK: u32 = 1;

const RTM_NEWLINK: u16 = 16;
const RTM_SETLINK: u16 = 19;
const RTM_NEWADDR: u16 = 20;
const RTM_NEWROUTE: u16 = 24;
const NLM_F_REQUEST_AND_ACK: u16 = 0x5;
const NLM_F_REPLACE: u16 = 0x100;
const NLM_F_CREATE: u16 = 0x400;
const HEADER_LENGTH: usize = 16;

const IFF_UP: u32 = 1;
const IFLA_IFNAME: u16 = 3;
const IFLA_LINKINFO: u16 = 18;
const IFLA_NET_NS_FD: u16 = 28;
const IFLA_INFO_KIND: u16 = 1;
const IFLA_INFO_DATA: u16 = 2;
const VETH_INFO_PEER: u16 = 1;

const IFA_LOCAL: u16 = 2;
const IFA_F_NODAD: u8 = 2;

const RTA_DST: u16 = 1;
const RTA_OIF: u16 = 4;
const RTA_GATEWAY: u16 = 5;
const RT_TABLE_MAIN: u8 = 254;
const RTPROT_STATIC: u8 = 4;
const RT_SCOPE_UNIVERSE: u8 = 0;
const RT_SCOPE_LINK: u8 = 253;
const RTN_UNICAST: u8 = 1;

/// It acts on the namespace in which it was opened. Devices are named by their index.
pub struct Netlink(OwnedFd);

fn attribute(kind: u16, payload: &[u8]) -> Vec<u8> {
    let length = 4 + payload.len();
    let mut bytes = [&(length as u16).to_ne_bytes(), &kind.to_ne_bytes(), payload].concat();
    bytes.resize(length.next_multiple_of(4), 0);
    bytes
}

/// An `ifinfomsg` that sets these flags.
fn link(index: u32, flags: u32) -> Vec<u8> {
    [0, index, flags, flags].map(u32::to_ne_bytes).concat()
}

/// Its family, and its bytes.
fn parts(address: IpAddr) -> (u8, Vec<u8>) {
    match address {
        IpAddr::V4(address) => (AddressFamily::INET.as_raw() as u8, address.octets().into()),
        IpAddr::V6(address) => (AddressFamily::INET6.as_raw() as u8, address.octets().into()),
    }
}

impl Netlink {
    pub fn open() -> io::Result<Netlink> {
        Ok(Netlink(socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?))
    }

    pub fn set_up(&self, index: u32) -> io::Result<()> {
        self.request(RTM_SETLINK, 0, &link(index, IFF_UP)).during("cannot bring a network device up")
    }

    /// The `inner` end becomes `eth0` in `namespace`.
    pub fn add_veth(&self, outer: u32, inner: u32, namespace: BorrowedFd) -> io::Result<()> {
        let place = attribute(IFLA_NET_NS_FD, &namespace.as_raw_fd().to_ne_bytes());
        let peer = [link(inner, 0), attribute(IFLA_IFNAME, b"eth0\0"), place].concat();
        let data = attribute(IFLA_INFO_DATA, &attribute(VETH_INFO_PEER, &peer));
        let info = attribute(IFLA_LINKINFO, &[attribute(IFLA_INFO_KIND, b"veth\0"), data].concat());
        let name = attribute(IFLA_IFNAME, format!("veth{outer}\0").as_bytes());
        self.request(RTM_NEWLINK, NLM_F_CREATE, &[link(outer, 0), name, info].concat())
            .during("cannot make a veth pair")
    }

    pub fn add_address(&self, index: u32, address: IpAddr) -> io::Result<()> {
        let (family, bytes) = parts(address);
        let header = [[family, bytes.len() as u8 * 8, IFA_F_NODAD, RT_SCOPE_UNIVERSE], index.to_ne_bytes()].concat();
        let body = [header, attribute(IFA_LOCAL, &bytes)].concat();
        self.request(RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE, &body).during(format_args!("cannot add {address}"))
    }

    pub fn route_to(&self, index: u32, neighbour: IpAddr) -> io::Result<()> {
        let (family, bytes) = parts(neighbour);
        self.add_route(index, [family, bytes.len() as u8 * 8, RT_SCOPE_LINK], attribute(RTA_DST, &bytes))
    }

    pub fn route_all_through(&self, index: u32, gateway: IpAddr) -> io::Result<()> {
        let (family, bytes) = parts(gateway);
        self.add_route(index, [family, 0, RT_SCOPE_UNIVERSE], attribute(RTA_GATEWAY, &bytes))
    }

    fn add_route(&self, index: u32, [family, prefix_length, scope]: [u8; 3], address: Vec<u8>) -> io::Result<()> {
        let header = vec![family, prefix_length, 0, 0, RT_TABLE_MAIN, RTPROT_STATIC, scope, RTN_UNICAST, 0, 0, 0, 0];
        let body = [header, address, attribute(RTA_OIF, &index.to_ne_bytes())].concat();
        self.request(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_REPLACE, &body).during("cannot add a route")
    }

    fn request(&self, kind: u16, flags: u16, body: &[u8]) -> io::Result<()> {
        let length = ((HEADER_LENGTH + body.len()) as u32).to_ne_bytes();
        let flags = (flags | NLM_F_REQUEST_AND_ACK).to_ne_bytes();
        send(&self.0, &[&length[..], &kind.to_ne_bytes(), &flags, &[0; 8], body].concat(), SendFlags::empty())?;
        // The answer is a header, and an errno made negative.
        let mut answer = [0; HEADER_LENGTH + 4];
        recv(&self.0, &mut answer, RecvFlags::empty())?;
        let [.., a, b, c, d] = answer;
        match i32::from_ne_bytes([a, b, c, d]) {
            0 => Ok(()),
            errno => Err(io::Error::from_raw_os_error(-errno)),
        }
    }
}
