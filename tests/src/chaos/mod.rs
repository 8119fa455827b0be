//! A fault run: steady load, a seeded schedule of faults, and a check of three independent records.

mod check;
mod faults;
mod load;

use std::time::Duration;

pub use check::{Limits, Report, check};
pub use load::{Load, Told};
use tokio::time::{Instant, sleep};

use crate::servers::Server;
use crate::{Follower, Platform};

pub struct Plan {
    pub seed: u64,
    pub messages: u32,
    pub faults: u32,
    pub timing: Timing,
}

/// In seconds.
pub struct Timing {
    pub between_faults: u64,
    pub gap: u64,
    pub lease: u64,
    pub vendor_timeout: u64,
    pub settling_time: u64,
}

impl Timing {
    /// The product's defaults.
    pub const REAL: Self =
        Self { between_faults: 5, gap: 60, lease: 15, vendor_timeout: 5, settling_time: 30 };
    pub const SHORT: Self =
        Self { between_faults: 1, gap: 8, lease: 4, vendor_timeout: 2, settling_time: 3 };
}

/// Low enough to be reached within a run.
const PER_DAY: usize = 3;

struct Stores {
    postgres: Server,
    redis: Server,
    kafka: Server,
}

pub async fn run(plan: &Plan) -> Report {
    let Timing { between_faults, gap, lease, vendor_timeout, settling_time } = plan.timing;
    // The backup's vendor cannot settle a doubt, and the run cannot wait the default ten minutes.
    let doubt_timeout = settling_time * 4;
    let (postgres, redis, kafka) = tokio::join!(
        Server::start("postgres", &[]),
        Server::start("redis", &[]),
        Server::start("kafka", &[])
    );
    let stores = Stores { postgres, redis, kafka };
    let catalog = format!(
        r#"limits = {{ cooldown.gap = "{gap}s", daily.per_day = {PER_DAY} }}
           accounts.primary = {{ timeout = "{vendor_timeout}s" }}
           accounts.backup = {{ timeout = "{vendor_timeout}s" }}
           [policy]
           lease = "{lease}s"
           settling_time = "{settling_time}s"
           doubt_timeout = "{doubt_timeout}s"
           receipt_query_after = "{lease}s""#
    );
    let sms = Platform::cluster()
        .catalog(&catalog)
        .setting("database_url", &stores.postgres.address)
        .setting("redis_url", &stores.redis.address)
        .setting("kafka_brokers", &stores.kafka.address)
        .setting("log_level", "info")
        .start()
        .await;

    let load = Load {
        seed: plan.seed,
        messages: plan.messages,
        duration: Duration::from_secs(between_faults * u64::from(plan.faults)),
        // The handset guard holds some of these until tomorrow, and the run cannot wait for that.
        shared_number_ttl: Some(Duration::from_secs(gap * 3 / 2)),
    };
    load.import_consents(&sms.api).await;
    let follower = Follower::start(&sms.gateways).await;
    let (told, ()) = tokio::join!(load.run(&sms.gateways), faults::inflict(plan, &sms, &stores));
    for process in &sms.processes {
        assert_eq!(process.exit_status(), None, "{} ended by itself", process.name);
    }

    // Whatever is unfinished after this counts as lost.
    let deadline = Instant::now() + Duration::from_secs(120 + settling_time * 10);
    sms.gateways_degraded("postgres", false).await;
    while !sms.api.unfinished().await.is_empty() && Instant::now() < deadline {
        sleep(Duration::from_millis(500)).await;
    }
    let limits = Limits { gap: Duration::from_secs(gap), per_day: PER_DAY };
    let messages = sms.api.all().await;
    let mut report = check(&told, &sms.vendors.ledger().await, &messages, &limits);
    let deadline = Instant::now() + Duration::from_secs(30);
    while !follower.missed(&messages).is_empty() && Instant::now() < deadline {
        sleep(Duration::from_millis(500)).await;
    }
    for message in follower.missed(&messages) {
        report.note(|it| &mut it.missed_events, format!("no event: {message:?}"));
    }
    Report { seed: plan.seed, faults: plan.faults, ..report }
}
