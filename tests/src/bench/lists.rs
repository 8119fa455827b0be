//! Loading and previewing a campaign's list, with the command that a user would run.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Stdio;
use std::time::Duration;

use hongyan_tests::{Platform, peak_memory};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::rig::{Rig, Shape};
use crate::table::{Table, Target};

const SMALL: u32 = 100_000;
const LARGE: u32 = 1_000_000;

fn number(serial: u32) -> String {
    // Out of order, as a real list is.
    format!("136{:08}", u64::from(serial) * 7_654_321 % 100_000_000)
}

pub async fn measure(table: &mut Table) {
    println!("Lists of promotions, to numbers that have all consented");
    let rig = Rig::start(Shape::Doubled, "").await;
    let sms = &rig.sms;
    sms.api.import_consents((0..LARGE).map(number)).await;
    let (small, _) = load(sms, SMALL).await;
    let (large, command) = load(sms, LARGE).await;
    table.show("list_100k_ms", small, Target::Under(120_000.0));
    table.show("list_1m_ms", large, Target::Under(120_000.0));
    table.show("list_1m_against_100k", large / small, Target::Under(12.0));
    table.show("list_command_rss_mb", command, Target::Under(200.0));
    table.note_memory(&rig);
}

/// Gives the milliseconds taken, and the command's peak memory.
async fn load(sms: &Platform, rows: u32) -> (f64, f64) {
    let mut file = BufWriter::new(File::create(sms.folder.path().join("list.csv")).unwrap());
    writeln!(file, "手机号,offer").unwrap();
    (0..rows).for_each(|serial| writeln!(file, "{},满{serial}减五", number(serial)).unwrap());
    file.flush().unwrap();

    let (started, mut peak) = (Instant::now(), 0);
    let mut command = sms.command(&["campaign", "create", "list.csv", "promo", "--json"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        peak = child.id().and_then(peak_memory).unwrap_or(peak);
        sleep(Duration::from_millis(20)).await;
    }
    let taken = started.elapsed().as_millis() as f64;
    let output = child.wait_with_output().await.unwrap().stdout;
    assert_eq!(serde_json::from_slice::<Value>(&output).unwrap()["preview"]["valid"], rows);
    (taken, peak as f64)
}
