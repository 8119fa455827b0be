use std::collections::HashMap;
use std::time::Duration;

use futures::future::join_all;
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::{Plan, Stores};
use crate::servers::redis_command;
use crate::{Platform, Process};

const VENDOR_FAULTS: [(&str, &str); 11] = [
    ("submit", "refuse_connection"),
    ("submit", "error_5xx"),
    ("submit", "throttle"),
    ("submit", "no_balance"),
    ("submit", "bad_number"),
    ("submit", "hang_after_accept"),
    ("submit", "hang_before_accept"),
    ("receipts", "none"),
    ("receipts", "early"),
    ("receipts", "twice"),
    ("receipts", "failed"),
];

#[derive(Clone, Copy)]
enum Fault<'a> {
    Kill(&'a Process),
    Freeze(&'a Process),
    FlushRedis,
    Vendor(&'static str, &'static str),
}

/// Starts a fault at each interval, in a seeded order that has every kind before any repeats.
/// They overlap, unless they have one target. It returns when all have been mended.
pub(super) async fn inflict(plan: &Plan, sms: &Platform, stores: &Stores) {
    let mut random = fastrand::Rng::with_seed(plan.seed);
    let servers = [&stores.postgres, &stores.redis, &stores.kafka].map(|server| &server.process);
    // The simulator is spared, since its ledger is the evidence.
    let targets = sms.processes.iter().filter(|it| it.name != "vendor-sim").chain(servers);
    let mut kinds: Vec<_> = (targets.clone().flat_map(|it| [Fault::Kill(it), Fault::Freeze(it)]))
        .chain([Fault::FlushRedis])
        .chain(VENDOR_FAULTS.map(|(switch, value)| Fault::Vendor(switch, value)))
        .collect();
    let names = targets.map(|it| it.name.as_str()).chain(["vendors"]);
    let busy: HashMap<_, _> = names.map(|name| (name, Mutex::new(()))).collect();

    let interval = Duration::from_secs(plan.timing.between_faults);
    // Past the lease, and with real timing past the consumers' session timeout too.
    let long_freeze = Duration::from_secs(plan.timing.lease + 2);
    let started = Instant::now();
    let schedule = (0..plan.faults).map(|index| {
        let position = index as usize % kinds.len();
        if position == 0 {
            random.shuffle(&mut kinds);
        }
        let (fault, length) = (kinds[position], interval.mul_f64(0.5 + random.f64()));
        let channels = [&["primary"][..], &["primary"], &["primary", "backup"]][random.usize(..3)];
        let rate = [1.0, 1.0, 0.3][random.usize(..3)];
        let busy = &busy;
        async move {
            sleep(interval * index).await;
            let (target, what) = match fault {
                Fault::Kill(process) => (process.name.as_str(), "kill".into()),
                Fault::Freeze(process) => (process.name.as_str(), "freeze".into()),
                Fault::FlushRedis => ("redis", "flush".into()),
                Fault::Vendor(switch, value) => {
                    ("vendors", format!("{switch} {value} at {rate} on {channels:?}"))
                }
            };
            let _alone = busy[target].lock().await;
            eprintln!("{:4} s  {target}: {what}", started.elapsed().as_secs());
            match fault {
                Fault::Kill(process) => {
                    process.kill();
                    sleep(length).await;
                    // A service gives up on a database that is away for long, and Kubernetes would
                    // restart it. Here it is simply started when the database is there.
                    let needs_database = !["postgres", "redis", "kafka"].contains(&target);
                    let _database =
                        if needs_database { Some(busy["postgres"].lock().await) } else { None };
                    process.start().await;
                }
                Fault::Freeze(process) => {
                    process.freeze();
                    sleep(long_freeze).await;
                    process.thaw();
                }
                Fault::FlushRedis => {
                    for command in ["FLUSHALL", "SCRIPT FLUSH"] {
                        redis_command::<()>(&stores.redis.address, command).await.unwrap();
                    }
                }
                Fault::Vendor(switch, value) => {
                    for channel in channels {
                        sms.vendors.fault(channel, json!({ switch: value, "rate": rate })).await;
                    }
                    sleep(length).await;
                    sms.vendors.fault_all(json!({})).await;
                }
            }
        }
    });
    join_all(schedule.collect::<Vec<_>>()).await;
}
