//! Measures a private cluster, and fails if a target is missed.

#![allow(clippy::unwrap_used)]

mod lists;
mod pacing;

use std::ops::RangeInclusive;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use hongyan_tests::servers::Server;
use hongyan_tests::{Platform, code, unique_number};

#[derive(Parser)]
struct Arguments {
    /// Which to run [default: all]
    parts: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Pacing,
    Lists,
}

#[derive(Default)]
struct Table {
    missed: bool,
}

impl Table {
    fn show(&mut self, name: &str, figure: i64, target: RangeInclusive<i64>) {
        let verdict = if target.contains(&figure) { "" } else { "  MISSED" };
        println!("  {name:<40}{figure:>7}   target {target:?}{verdict}");
        self.missed |= !verdict.is_empty();
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let (Arguments { parts }, mut table) = (Arguments::parse(), Table::default());
    for part in Part::value_variants().iter().filter(|it| parts.is_empty() || parts.contains(it)) {
        let (postgres, redis, kafka) = tokio::join!(
            Server::start("postgres", &[]),
            Server::start("redis", &[]),
            Server::start("kafka", &[])
        );
        let sms = Platform::cluster()
            .catalog(if *part == Part::Pacing { pacing::CATALOG } else { "" })
            .setting("database_url", &postgres.address)
            .setting("redis_url", &redis.address)
            .setting("kafka_brokers", &kafka.address)
            .setting("log_level", "warn")
            .start()
            .await;
        sms.gateways_degraded("kafka", false).await;
        sms.api.deliver(code(&unique_number())).await;
        match part {
            Part::Pacing => pacing::measure(&sms, &mut table).await,
            Part::Lists => lists::measure(&sms, &mut table).await,
        }
    }
    if table.missed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
