//! Pacing and priority behind a backlog.

use std::collections::HashMap;
use std::time::Duration;

use futures::future::join_all;
use hongyan_proto::v1::SendMessageRequest;
use hongyan_tests::{Platform, code, eventually, notice, promo, unique_number};
use jiff::Timestamp;
use serde_json::json;
use tokio::time::{Instant, sleep_until};

use crate::Table;

pub const CATALOG: &str = r#"
    accounts.primary.rate = 200
    routes = [{ name = "stalled", prefixes = ["+86135"], channels = ["backup"] }, { name = "rest" }]"#;
const SECONDS: usize = 60;
const PROBES_A_SECOND: u32 = 20;

type Request = fn(&str) -> SendMessageRequest;

pub async fn measure(sms: &Platform, table: &mut Table) {
    println!("100,000 promotions wait on an account of 200 a second, with two workers");
    sms.api.import_consents((0..100_000).map(|serial| format!("136{serial:08}"))).await;
    queue(sms, promo, "136", 0..100_000).await;
    let started = Timestamp::now();
    table.show("Login code to vendor, p99 (ms)", probe(sms, code).await, 0..=249);
    let seconds = sent_each_second(sms, started).await;
    table.show("Sent in the slowest second", *seconds.iter().min().unwrap(), 190..=210);
    table.show("Sent in the fastest second", *seconds.iter().max().unwrap(), 190..=210);

    println!("Also, 20,000 notifications and 2,000 codes wait for another vendor, which hangs");
    sms.vendors.fault("backup", json!({"submit": "hang_before_accept"})).await;
    queue(sms, notice, "135", 0..20_000).await;
    queue(sms, code, "135", 20_000..22_000).await;
    let (codes, notices) = tokio::join!(probe(sms, code), probe(sms, notice));
    table.show("Login code to vendor, p99 (ms)", codes, 0..=249);
    table.show("Notification to vendor, p99 (ms)", notices, 0..=999);
}

async fn queue(sms: &Platform, request: Request, prefix: &str, serials: std::ops::Range<u32>) {
    for batch in Vec::from_iter(serials).chunks(1000) {
        let requests = batch.iter().map(|serial| request(&format!("{prefix}{serial:08}")));
        let results = sms.api.without_auto_consent().batch(requests.collect()).await;
        assert!(results.iter().all(Result::is_ok));
    }
}

/// Sends at a steady rate, and gives the 99th percentile from each intended start to the ledger.
async fn probe(sms: &Platform, request: Request) -> i64 {
    let (clock, wall) = (Instant::now(), Timestamp::now());
    let sends = (0..SECONDS as u32 * PROBES_A_SECOND).map(async |index| {
        let offset = Duration::from_secs(1) * index / PROBES_A_SECOND;
        sleep_until(clock + offset).await;
        let gateway = &sms.gateways[index as usize % sms.gateways.len()];
        (gateway.send(request(&unique_number())).await.to, wall + offset)
    });
    let began: HashMap<_, _> = join_all(sends).await.into_iter().collect();
    let delays = async || {
        let ledger = sms.vendors.ledger().await;
        let delay = |it: &hongyan_tests::Delivery| Some(it.at.duration_since(*began.get(&it.to)?));
        ledger.iter().filter_map(delay).map(|it| it.as_millis() as i64).collect::<Vec<_>>()
    };
    let mut delays = eventually(delays, |delays| delays.len() == began.len()).await;
    delays.sort_unstable();
    delays[delays.len() * 99 / 100]
}

async fn sent_each_second(sms: &Platform, since: Timestamp) -> [i64; SECONDS] {
    let mut seconds = [0; SECONDS];
    for delivery in sms.vendors.ledger().await.iter().filter(|it| it.at >= since) {
        let second = delivery.at.duration_since(since).as_secs() as usize;
        seconds.get_mut(second).into_iter().for_each(|count| *count += 1);
    }
    seconds
}
