//! Each scenario starts real processes on real servers, and fakes only the vendors.

#![allow(clippy::unwrap_used)]

mod abuse;
mod access;
mod budgets;
mod blocking;
mod catalog;
mod chaos;
mod cli;
mod conformance;
mod content;
mod cost;
mod counters;
mod dead_letters;
mod doubt;
mod hours;
mod imports;
mod kafka;
mod levers;
mod limits;
mod outages;
mod pacing;
mod privacy;
mod reading;
mod receipts;
mod retries;
mod routing;
mod secure_stores;
mod sending;
mod shutdown;
mod sieves;
mod startup;
mod why;

use hongyan_proto::v1;

/// An error's code and reason.
fn refusal(error: &v1::Error) -> (tonic::Code, &str) {
    (error.code.into(), &error.reason)
}

/// Each attempt's channel and outcome.
fn attempts(message: &v1::Message) -> Vec<String> {
    message.attempts.iter().map(|it| format!("{} {}", it.channel, it.outcome)).collect()
}

fn seconds(count: i64) -> Option<prost_types::Duration> {
    Some(prost_types::Duration { seconds: count, nanos: 0 })
}

fn in_seconds(count: i64) -> Option<prost_types::Timestamp> {
    Some(prost_types::Timestamp { seconds: jiff::Timestamp::now().as_second() + count, nanos: 0 })
}

async fn database(sms: &hongyan_tests::Platform) -> sqlx::PgConnection {
    <sqlx::PgConnection as sqlx::Connection>::connect(sms.setting("database_url")).await.unwrap()
}
