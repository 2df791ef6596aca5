//! Three servers on three etcd members, under load, while one after another is killed, paused or cut off.

mod faults;
mod registers;
mod watchers;
mod workloads;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use self::faults::{Failover, Fault};
use super::{CONFIG_MAPS, SERVICES, version_of};
use crate::cluster::{Coracle, Etcd, Fleet};

const WRITERS: usize = 6;
/// So few that a number which is given out twice soon meets itself.
const RANGES: [&str; 2] = ["--service-cluster-ip-range=10.96.0.0/26", "--service-node-port-range=30000-30063"];

pub fn nothing_is_lost_in_one_round_of_faults(coracle: &Coracle) -> Result<()> {
    survive(coracle, &Fault::OF_LEADERS)
}

pub fn nothing_is_lost_in_many_rounds_of_faults(coracle: &Coracle) -> Result<()> {
    let mut faults = [&Fault::OF_LEADERS[..], &Fault::OF_OTHERS].concat().repeat(5);
    fastrand::Rng::with_seed(9).shuffle(&mut faults);
    survive(coracle, &faults)
}

/// A client slows down when the machine does, which leaves room for the timers that elections depend on.
fn rest(worked: Duration) {
    thread::sleep((worked * 3).clamp(Duration::from_millis(10), Duration::from_secs(1)));
}

fn joined<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn survive(coracle: &Coracle, faults: &[Fault]) -> Result<()> {
    let checker = registers::build_checker()?;
    let mut fleet = Fleet::start(coracle, Etcd::start(3, &[])?, 3, &RANGES)?;
    let clients = &fleet.clients.clone();
    workloads::prepare(&clients[0])?;
    let firsts = [clients[0].get(CONFIG_MAPS)?.body, clients[0].get(SERVICES)?.body];
    let (began, is_over, is_abandoned) = (Instant::now(), &AtomicBool::new(false), &AtomicBool::new(false));

    let (failovers, operations, [maps, services]) = thread::scope(|scope| {
        let watchers = [(CONFIG_MAPS, &firsts[0]), (SERVICES, &firsts[1])].map(|(path, list)| {
            let start = version_of(list);
            [0, 1, 2].map(|first| scope.spawn(move || watchers::follow(clients, first, path, start, is_abandoned)))
        });
        let writers: Vec<_> =
            (0..WRITERS).map(|writer| scope.spawn(move || registers::work(clients, writer, began, is_over))).collect();
        let churners = [0, 1, 2].map(|index| scope.spawn(move || workloads::churn_services(clients, index, is_over)));

        let failovers = inflict_all(&mut fleet, faults)
            .map_err(|error| anyhow!("{error:#}{}{}", fleet.processes.logs(), fleet.etcd.processes.logs()));
        is_over.store(true, Ordering::Relaxed);
        if failovers.is_err() {
            // Requests to whatever is still paused or cut off must end.
            fleet.processes.stop_all();
        }
        let operations: Vec<_> = writers.into_iter().flat_map(joined).collect();
        churners.into_iter().for_each(joined);
        let failovers = failovers.and_then(|failovers| watchers::announce_end(&clients[0]).map(|()| failovers));
        is_abandoned.store(failovers.is_err(), Ordering::Relaxed);
        (failovers, operations, watchers.map(|watchers| watchers.map(joined)))
    });
    let failovers = failovers?;
    let maps = watchers::agreed(maps, &clients[1], CONFIG_MAPS, &firsts[0])?;
    let services = watchers::agreed(services, &clients[2], SERVICES, &firsts[1])?;
    let made = workloads::check_nothing_was_shared(&services)?;
    let summary = registers::check(&checker, &operations, &maps, &fleet.processes.file("history.json"))?;
    println!("{} faults in {} s: {summary}", faults.len(), began.elapsed().as_secs());
    println!(
        "{} events, the same for each watcher; {made} Services, and no address shared",
        maps.len() + services.len()
    );
    print_failovers(failovers);
    Ok(())
}

/// Each fault falls on a rollout and a foreground delete that have just begun.
fn inflict_all(fleet: &mut Fleet, faults: &[Fault]) -> Result<Vec<(Fault, Failover)>> {
    let inflict = |(round, &fault): (usize, &Fault)| {
        let client = fleet.clients[round % 3].clone();
        workloads::begin(&client, round)?;
        let failover = fault.inflict(fleet, round).map_err(|error| error.context(fault.to_string()))?;
        workloads::await_end(&client, round).map_err(|error| error.context(fault.to_string()))?;
        Ok((fault, failover))
    };
    faults.iter().enumerate().map(inflict).collect()
}

fn print_failovers(failovers: Vec<(Fault, Failover)>) {
    let mut by_fault = BTreeMap::<_, Vec<_>>::new();
    failovers.into_iter().for_each(|(fault, failover)| by_fault.entry(fault).or_default().push(failover));
    println!("{:<44}{:<24}controllers act", "seconds until (median, most)", "the others write");
    for (fault, failovers) in by_fault {
        let spread = |time: fn(&Failover) -> Duration| {
            let mut times: Vec<_> = failovers.iter().map(|failover| time(failover).as_secs_f64()).collect();
            times.sort_by(f64::total_cmp);
            format!("{:.1}, {:.1}", times[times.len() / 2], times[times.len() - 1])
        };
        println!("{:<44}{:<24}{}", fault.to_string(), spread(|each| each.writes), spread(|each| each.controllers));
    }
}
