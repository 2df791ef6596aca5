//! One fault, from its beginning until everything is well again.

use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Context, Result, bail};
use coracle_object::value;
use coracle_parity::{Client, wait_until};

use super::super::{PATIENCE, controllers_act, post};
use super::joined;
use crate::cluster::Fleet;

/// Long enough for whoever is left to give up on the victim.
const LEAST_DURATION: Duration = Duration::from_secs(3);
const TRY_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Killed,
    Paused,
    CutOff,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Victim {
    LeadingServer,
    OtherServer,
    LeadingMember,
    OtherMember,
    /// As when the machine that has both is lost.
    BothLeaders,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault(Victim, Harm);

/// The time from a fault's beginning.
pub struct Failover {
    /// Until every server that was spared has taken a write.
    pub writes: Duration,
    /// Until a controller has acted on a new object.
    pub controllers: Duration,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let victim = match self.0 {
            Victim::LeadingServer => "the server with the Lease",
            Victim::OtherServer => "another server",
            Victim::LeadingMember => "etcd's leader",
            Victim::OtherMember => "another etcd member",
            Victim::BothLeaders => "both leaders",
        };
        write!(f, "{victim} {}", ["killed", "paused", "cut off"][self.1 as usize])
    }
}

impl Fault {
    pub const OF_LEADERS: [Fault; 6] = [
        Fault(Victim::LeadingServer, Harm::Killed),
        Fault(Victim::LeadingMember, Harm::Killed),
        Fault(Victim::LeadingServer, Harm::Paused),
        Fault(Victim::LeadingMember, Harm::Paused),
        Fault(Victim::LeadingServer, Harm::CutOff),
        Fault(Victim::LeadingMember, Harm::CutOff),
    ];
    pub const OF_OTHERS: [Fault; 6] = [
        Fault(Victim::OtherServer, Harm::Killed),
        Fault(Victim::OtherMember, Harm::Killed),
        Fault(Victim::OtherMember, Harm::Paused),
        Fault(Victim::OtherMember, Harm::CutOff),
        Fault(Victim::BothLeaders, Harm::Killed),
        Fault(Victim::BothLeaders, Harm::CutOff),
    ];

    pub fn inflict(self, fleet: &mut Fleet, round: usize) -> Result<Failover> {
        let (mut leaders, other) = (None, 1 + round % 2);
        wait_until(PATIENCE, || {
            leaders = fleet.leader(0).ok().zip(fleet.etcd.leader().ok());
            Ok(leaders.is_some())
        })?;
        let (server, member) = leaders.context("the servers or the members have no leader")?;
        let (server, member) = match self.0 {
            Victim::LeadingServer => (Some(server), None),
            Victim::OtherServer => (Some((server + other) % 3), None),
            Victim::LeadingMember => (None, Some(member)),
            Victim::OtherMember => (None, Some((member + other) % 3)),
            Victim::BothLeaders => (Some(server), Some(member)),
        };
        let began = Instant::now();
        self.1.switch(fleet, server, member, true)?;
        let spared = fleet.clients.iter().enumerate().filter(|(index, _)| Some(*index) != server);
        let spared: Vec<_> = spared.map(|(_, client)| client).collect();
        thread::scope(|scope| {
            let tries: Vec<_> = spared.iter().map(|client| scope.spawn(|| takes_a_write(client))).collect();
            tries.into_iter().try_for_each(joined)
        })?;
        let writes = began.elapsed();
        controllers_act(spared[0], &format!("round-{round}"))?;
        let controllers = began.elapsed();
        thread::sleep(LEAST_DURATION.saturating_sub(controllers));
        self.1.switch(fleet, server, member, false)?;
        fleet.etcd.wait_until_well()?;
        fleet.wait_until_ready()?;
        Ok(Failover { writes, controllers })
    }
}

impl Harm {
    fn switch(self, fleet: &mut Fleet, server: Option<usize>, member: Option<usize>, is_on: bool) -> Result<()> {
        let signal = if is_on { "STOP" } else { "CONT" };
        match (self, member.map(|index| (index, &fleet.etcd.members[index]))) {
            (_, None) => {}
            (Harm::Killed, Some((_, member))) if is_on => fleet.etcd.processes.stop(member.name),
            (Harm::Killed, Some((index, _))) => fleet.etcd.run(index)?,
            (Harm::Paused, Some((_, member))) => fleet.etcd.processes.signal(member.name, signal)?,
            (Harm::CutOff, Some((_, member))) => member.cable.set_cut(is_on),
        }
        match (self, server.map(|index| (index, &fleet.servers[index]))) {
            (_, None) => {}
            (Harm::Killed, Some((_, server))) if is_on => fleet.processes.stop(server.name),
            (Harm::Killed, Some((index, _))) => fleet.run(index)?,
            (Harm::Paused, Some((_, server))) => fleet.processes.signal(server.name, signal)?,
            (Harm::CutOff, Some((_, server))) => server.cable.set_cut(is_on),
        }
        Ok(())
    }
}

/// A write that went to the victim hangs, so the next one does not wait for it.
fn takes_a_write(client: &Client) -> Result<()> {
    let (began, (taken, is_taken)) = (Instant::now(), mpsc::channel());
    while began.elapsed() < PATIENCE {
        let (client, taken) = (client.clone(), taken.clone());
        let probe = post("/api/v1/namespaces/default/secrets", value!({ "metadata": { "generateName": "probe-" } }));
        thread::spawn(move || client.expect(&probe).map(|_| taken.send(())));
        if is_taken.recv_timeout(TRY_EVERY.max(began.elapsed() / 20)).is_ok() {
            return Ok(());
        }
    }
    bail!("a server that was spared takes no writes")
}
