//! `cargo xtask siege`: is a normal client served, and memory bounded, while others stall and flood?

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use coracle_object::value;
use coracle_parity::{Client, Request};

use crate::cluster::{Cluster, Coracle, Profile};
use crate::parallel;

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const FLOODERS: usize = 16;
/// A few times what the limits allow; without them it would be gigabytes.
const MOST_MEBIBYTES: f64 = 1024.0;

#[derive(clap::Args)]
pub struct Options {
    /// Watches that are opened and never read
    #[arg(long, default_value_t = 1000)]
    watchers: usize,

    /// How long the flood lasts
    #[arg(long, default_value_t = 20)]
    seconds: u64,
}

/// The flood and the normal client are different ServiceAccounts, with the same rights.
fn account(cluster: &Cluster, name: &str) -> Result<impl Fn(Request) -> Request + Sync + use<>> {
    let post = |path: &str, body| cluster.client.expect(&Request::new("POST", path).json(&body));
    let accounts = "/api/v1/namespaces/default/serviceaccounts";
    post(accounts, value!({ "metadata": { "name": name } }))?;
    let (role, subject) = (
        value!({ "kind": "ClusterRole", "name": "cluster-admin" }),
        value!({ "kind": "ServiceAccount", "name": name }),
    );
    let binding = value!({ "metadata": { "name": name }, "roleRef": role, "subjects": [subject] });
    post("/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings", binding)?;
    let bearer = format!("Bearer {}", post(&format!("{accounts}/{name}/token"), value!({}))?.at("status.token").str());
    Ok(move |request: Request| Request { anonymous: true, ..request }.header("Authorization", &bearer))
}

fn bad_requests() -> Vec<Request> {
    let aliases: String = (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)).collect();
    let bodies = [
        ("application/json", " ".repeat(4 << 20)),
        ("application/json", format!(r#"{{"data":[{}0]}}"#, r#"{"a":0},"#.repeat(380_000))),
        ("application/json", "[".repeat(1 << 20)),
        ("application/json", r#"{"metadata":"#.to_owned()),
        ("application/yaml", format!("a0: &a0 x\n{aliases}")),
        ("application/vnd.kubernetes.protobuf", format!("k8s\0{}", "\u{12}\u{7f}".repeat(1000))),
    ];
    let post = |(media_type, body): (&str, String)| {
        Request { body: Some(body.into()), ..Request::new("POST", MAPS) }.header("Content-Type", media_type)
    };
    bodies.map(post).into()
}

/// How many were refused; a server may also hang up on one.
fn flood(client: &Client, requests: &[Request], over: &AtomicBool) -> Result<usize> {
    let mut refused = 0;
    for request in requests.iter().cycle().take_while(|_| !over.load(Ordering::Relaxed)) {
        if let Ok(reply) = client.send(request) {
            ensure!((400..500).contains(&reply.code), "a bad request got {} {}", reply.code, reply.body["message"]);
        }
        refused += 1;
    }
    Ok(refused)
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let mut cluster = Coracle::find(Profile::Release)?.start(&["--ephemeral"])?;
    let (as_flood, as_normal, client) = (account(&cluster, "flood")?, account(&cluster, "normal")?, &cluster.client);
    client.expect(&Request::new("POST", MAPS).json(&value!({ "metadata": { "name": "busy" } })))?;
    let idle = cluster.resident_mebibytes()?;
    let watch = as_flood(Request::new("GET", format!("{MAPS}?watch=1")));
    let stalled: Vec<_> = (0..options.watchers).map(|_| client.open_unread(&watch)).collect::<Result<_>>()?;

    let (bad, over) = (Vec::from_iter(bad_requests().into_iter().map(&as_flood)), AtomicBool::new(false));
    let (mut waits, mut peak) = (Vec::new(), idle);
    let mut be_normal = || {
        let end = Instant::now() + Duration::from_secs(options.seconds);
        while Instant::now() < end {
            // Each write is an event of 20 KB for every stalled watcher.
            let data = value!({ "data": { "text": format!("{:020000}", waits.len()) } });
            let began = Instant::now();
            client.expect(&as_normal(Request::new("PATCH", format!("{MAPS}/busy")).json(&data)))?;
            waits.push(began.elapsed());
            peak = peak.max(cluster.resident_mebibytes()?);
        }
        anyhow::Ok(())
    };
    let (served, refused) = std::thread::scope(|scope| {
        let flooding = scope.spawn(|| parallel::map(FLOODERS, &[(); FLOODERS], |()| flood(client, &bad, &over)));
        let served = be_normal();
        over.store(true, Ordering::Relaxed);
        (served, flooding.join().expect("the flood does not panic"))
    });
    let refused: usize = served.and(refused.into_iter().sum::<Result<_>>())?;
    cluster.check_alive()?;

    waits.sort();
    ensure!(!waits.is_empty(), "the normal client had no time to write; raise --seconds");
    println!(
        "{} stalled watchers, and {refused} bad requests from {FLOODERS} clients in {} s",
        stalled.len(),
        options.seconds
    );
    println!(
        "normal client: {} writes, none refused; median {:.1?}, p99 {:.1?}",
        waits.len(),
        waits[waits.len() / 2],
        waits[waits.len() * 99 / 100]
    );
    println!("resident memory: {idle:.0} MiB before, {peak:.0} MiB at most");
    Ok(if peak < MOST_MEBIBYTES { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
