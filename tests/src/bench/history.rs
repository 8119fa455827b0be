//! What ten times the stored history costs.

use hongyan_proto::v1::ListMessagesRequest;
use tokio::time::Instant;

use crate::rig::{Rig, Shape, figure};
use crate::table::{Table, Target, median_of_three};
use crate::throughput::{IN_FLIGHT, LIVES};

/// So 18 days hold 300,000, and the 180 that are kept by default hold 3,000,000.
const A_DAY: u32 = 16_667;
const LOOK_UPS: usize = 500;

pub async fn measure(table: &mut Table) {
    println!("The single process with 300,000 old messages over 18 days, and 3,000,000 over 180");
    let short = lives_after(18).await.1;
    table.show("short_history_life_per_s", short, Target::None);
    let (rig, long) = lives_after(180).await;
    table.show("long_history_life_per_s", long, Target::Times(0.8, "short_history_life_per_s"));

    let mut millis = Vec::new();
    for to in rig.numbers().step_by(97).take(LOOK_UPS) {
        let began = Instant::now();
        assert_eq!(
            rig.sms.api.list(ListMessagesRequest { to, ..Default::default() }).await.len(),
            1
        );
        millis.push(began.elapsed().as_secs_f64() * 1e3);
    }
    println!("    the first, as each connection plans its statements: {:.0?}", &millis[..20]);
    millis.sort_by(f64::total_cmp);
    table.show("look_up_p50_ms", millis[LOOK_UPS / 2], Target::Under(20.0));
    table.show("look_up_p99_ms", millis[LOOK_UPS * 99 / 100], Target::Under(20.0));
    table.note_memory(&rig);
}

async fn lives_after(days: u32) -> (Rig, f64) {
    let rig = Rig::start(Shape::Single, "policy.retention = '200d'").await;
    for ago in 1..=days {
        let sql = include_str!("old_day.sql").replace(":ago", &ago.to_string());
        rig.run_sql(&sql.replace(":count", &A_DAY.to_string())).await;
    }
    for chore in ["VACUUM ANALYZE", "CHECKPOINT"] {
        rig.run_sql(chore).await;
    }
    let run = async || figure(&rig.load(LIVES, &IN_FLIGHT).await, "delivered", "per_s");
    let lives = median_of_three(run).await;
    rig.check_ledger().await;
    (rig, lives)
}
