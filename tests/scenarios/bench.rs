//! `hongyan bench`: what it counts and refuses, and not how fast it is.

use std::collections::HashSet;

use hongyan_tests::{Platform, eventually};
use serde_json::json;

use crate::cli::{fails, json_of, succeeds};

async fn start(catalog: &str) -> Platform {
    let sms = Platform::single().catalog(catalog).start().await;
    eventually(async || sms.admin.channel_status("primary").await, |it| it.simulated).await;
    sms
}

async fn bench(sms: &Platform, options: &str) -> std::process::Output {
    let command = format!("bench order_shipped order_id=A17 {options}");
    sms.cli(&Vec::from_iter(command.split(' '))).await
}

#[tokio::test]
async fn bench_counts_every_message_and_fails_unless_all_went_through() {
    let sms = start("").await;
    let options = "--count 25 --batch 10 --connections 2 --first-number 13900000000 --json";
    let report = json_of(bench(&sms, options).await);
    assert_eq!([&report["accepted"]["count"], &report["delivered"]["count"]], [25, 25], "{report}");
    let numbers = HashSet::<_>::from_iter(sms.vendors.ledger().await.into_iter().map(|it| it.to));
    assert_eq!(numbers, HashSet::from_iter((0..25).map(|it| format!("+86139{it:08}"))));

    let overlapping = fails(bench(&sms, "--count 5 --first-number 13900000022").await);
    assert!(overlapping.ends_with(": 3 refused with PHONE_COOLDOWN\n"), "{overlapping}");
    assert!(fails(sms.cli(&["bench", "order_shiped"]).await).contains("UNKNOWN_TEMPLATE"));
    sms.vendors.fault_all(json!({"receipts": "failed"})).await;
    let failed = fails(bench(&sms, "--count 2 --first-number 13900001000").await);
    assert!(failed.contains("2 ended UNDELIVERED"), "{failed}");
    sms.vendors.fault_all(json!({"receipts": "never"})).await;
    let silent = fails(bench(&sms, "--count 2 --first-number 13900002000 --timeout 1s").await);
    assert!(silent.contains("2 did not end"), "{silent}");
    succeeds(bench(&sms, "--count 2 --first-number 13900003000 --accept-only").await);
}

#[tokio::test]
async fn at_a_fixed_rate_bench_times_a_late_call_from_when_it_was_due() {
    let sms = start("").await;
    // All are due at once and go one at a time, so the last waits for the whole run.
    let options = "--count 20 --rate 1000000 --concurrency 1 --accept-only --json";
    let accepted = &json_of(bench(&sms, options).await)["accepted"];
    let [longest, rate] = ["max_ms", "per_s"].map(|name| accepted[name].as_f64().unwrap());
    assert!(longest > 20_000.0 / (rate + 1.0) * 0.9, "{accepted}");

    let paced = json_of(bench(&sms, "--count 3 --rate 2 --accept-only --json").await);
    assert!(paced["accepted"]["per_s"].as_u64().unwrap() <= 3, "{paced}");
}

#[tokio::test]
async fn bench_sends_nothing_where_a_channel_may_be_real_unless_told_to() {
    // It is on loopback so that nothing can leave, and the simulator speaks no TLS.
    let sms = start("accounts.backup.endpoint = 'https://127.0.0.1:1'").await;
    assert!(fails(bench(&sms, "--count 1").await).contains("may reach a real vendor: backup."));
    assert_eq!(sms.api.all().await, []);
    succeeds(bench(&sms, "--count 1 --allow-real-vendors").await);
}
