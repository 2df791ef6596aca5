//! The cluster's DNS, as far as it is about `cluster.local`. No other name exists, since Pods have no way out.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use coracle_api::Api;
use coracle_object::Value;
use coracle_object::resources::{ENDPOINT_SLICES, SERVICES};
use coracle_object::well_known::SERVICE_NAME;
use coracle_sandbox::gateway;
use coracle_store::Object;
use simple_dns::rdata::{A, AAAA, CNAME, RData, SRV};
use simple_dns::{CLASS, Name, Packet, PacketFlag, RCODE, ResourceRecord, TYPE};
use tokio::net::UdpSocket;
use tokio::task::JoinSet;

use crate::node::Node;
use crate::services::cluster_ips;

const TIME_TO_LIVE: u32 = 5;
const MOST_ALIASES: usize = 8;
/// There is no TCP to fall back on, so an answer must fit the buffers of resolvers.
const MOST_RECORDS: usize = 24;

enum Record {
    Address(IpAddr),
    Alias(String),
    Service { port: u16, target: String },
}

/// A ready endpoint of a headless Service.
struct Member {
    label: String,
    address: IpAddr,
    /// Of its slice.
    ports: Value,
}

pub async fn start(node: &Node, tasks: &mut JoinSet<()>) -> io::Result<()> {
    let listen = async |address| {
        node.sandbox.add_address(address).await?;
        node.sandbox.bind_udp(SocketAddr::new(address, 53)).await
    };
    tasks.spawn(serve(node.api.clone(), listen(gateway(false)).await?));
    // A kernel may have no IPv6.
    if let Ok(socket) = listen(gateway(true)).await {
        tasks.spawn(serve(node.api.clone(), socket));
    }
    Ok(())
}

async fn serve(api: Arc<Api>, socket: UdpSocket) {
    let mut query = [0; 1500];
    while let Ok((length, client)) = socket.recv_from(&mut query).await {
        if let Some(reply) = answer(&api, &query[..length]) {
            _ = socket.send_to(&reply, client).await;
        }
    }
}

fn answer(api: &Api, query: &[u8]) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok()?;
    let question = query.questions.first()?;
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::AUTHORITATIVE_ANSWER | PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    reply.questions.push(question.clone());
    let mut name = Some(question.qname.to_string());
    for _ in 0..MOST_ALIASES {
        let Some(owner) = name.take() else { break };
        let Some(records) = look_up(api, &owner.to_ascii_lowercase()) else {
            *reply.rcode_mut() = RCODE::NameError;
            break;
        };
        for record in records {
            let answer = ResourceRecord::new(dns_name(&owner), CLASS::IN, TIME_TO_LIVE, record.data());
            if answer.match_qtype(question.qtype) || answer.rdata.type_code() == TYPE::CNAME {
                reply.answers.push(answer);
            }
            if let Record::Alias(target) = record {
                name = Some(target);
            }
        }
    }
    reply.answers.truncate(MOST_RECORDS);
    reply.build_bytes_vec_compressed().ok()
}

fn dns_name(text: &str) -> Name<'static> {
    Name::new_unchecked(text).into_owned()
}

impl Record {
    fn data(&self) -> RData<'static> {
        match self {
            Record::Address(IpAddr::V4(address)) => RData::A(A { address: (*address).into() }),
            Record::Address(IpAddr::V6(address)) => RData::AAAA(AAAA { address: (*address).into() }),
            Record::Alias(target) => RData::CNAME(CNAME(dns_name(target))),
            Record::Service { port, target } => {
                RData::SRV(SRV { priority: 0, weight: 100, port: *port, target: dns_name(target) })
            }
        }
    }
}

/// `None` if there is no such name.
fn look_up(api: &Api, name: &str) -> Option<Vec<Record>> {
    let labels: Vec<_> = name.trim_end_matches('.').strip_suffix(".cluster.local")?.split('.').collect();
    let (prefix, name, namespace) = match &labels[..] {
        [dashed, _, "pod"] => {
            let address = dashed.replace('-', ".").parse().or(dashed.replace('-', ":").parse());
            return Some(vec![Record::Address(address.ok()?)]);
        }
        [prefix @ .., name, namespace, "svc"] => (prefix, *name, *namespace),
        _ => return None,
    };
    let service = api.stored(&SERVICES, namespace, name)?;
    let (spec, own_name) = (&service.value["spec"], format!("{name}.{namespace}.svc.cluster.local"));
    let is_headless = spec["clusterIP"] == "None";
    let records: Vec<_> = match prefix {
        [] if spec["type"] == "ExternalName" => vec![Record::Alias(spec["externalName"].str().to_owned())],
        [] if is_headless => members(api, &service).iter().map(|member| Record::Address(member.address)).collect(),
        [] => cluster_ips(&service.value).into_iter().map(Record::Address).collect(),
        [label] => {
            let named = members(api, &service).into_iter().filter(|member| member.label == *label);
            named.map(|member| Record::Address(member.address)).collect()
        }
        [port, protocol] if is_headless => {
            let of = |member: Member| location(&member.ports, port, protocol, format!("{}.{own_name}", member.label));
            members(api, &service).into_iter().filter_map(of).collect()
        }
        [port, protocol] => Vec::from_iter(location(&spec["ports"], port, protocol, own_name)),
        _ => return None,
    };
    Some(records).filter(|records| !records.is_empty())
}

/// The SRV record for `_NAME._PROTOCOL`.
fn location(ports: &Value, name: &str, protocol: &str, target: String) -> Option<Record> {
    let (name, protocol) = (name.strip_prefix('_')?, protocol.strip_prefix('_')?);
    let is_it = |port: &&Value| port["name"] == name && port["protocol"].str().eq_ignore_ascii_case(protocol);
    Some(Record::Service { port: ports.items().iter().find(is_it)?["port"].int().try_into().ok()?, target })
}

fn members(api: &Api, service: &Object) -> Vec<Member> {
    let mut members = Vec::new();
    let slices = api.store().collection(&ENDPOINT_SLICES).all(service.meta().namespace());
    for slice in slices.iter().filter(|slice| slice.meta().label(SERVICE_NAME) == Some(service.meta().name())) {
        let endpoints = slice.value["endpoints"].items().iter();
        for endpoint in endpoints.filter(|endpoint| endpoint["conditions"]["ready"].as_bool() != Some(false)) {
            let text = endpoint["addresses"][0].str();
            let label = endpoint["hostname"].as_str().map_or_else(|| text.replace(['.', ':'], "-"), str::to_owned);
            members.extend(text.parse().map(|address| Member { label, address, ports: slice.value["ports"].clone() }));
        }
    }
    members
}
