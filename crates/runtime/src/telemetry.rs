//! Logs and metrics.

use std::io::IsTerminal;

use axum::Router;
use axum::routing::get;
pub use opentelemetry::KeyValue;
use opentelemetry::metrics::Meter;
pub type Counter = opentelemetry::metrics::Counter<u64>;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::settings::{LogFormat, LogLevel, Settings};

pub fn meter() -> Meter {
    opentelemetry::global::meter("hongyan")
}

/// A counter. Prometheus shows it with `_total` added to its name.
pub fn counter(name: &'static str, description: &'static str) -> Counter {
    meter().u64_counter(name).with_description(description).build()
}

pub fn start_logging(settings: &Settings) {
    let level = match settings.log_level {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
    };
    // Libraries never go below warnings, because their debug lines show URLs and payloads.
    // These two would repeat an outage that its dependency reports once.
    let targets = Targets::new()
        .with_default(level.min(Level::WARN))
        .with_target("hongyan", level)
        .with_target("sqlx", Level::ERROR)
        .with_target("redis", Level::ERROR);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let lines = match settings.log_format {
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
        LogFormat::Text => {
            lines.with_target(false).with_ansi(std::io::stderr().is_terminal()).boxed()
        }
    };
    let _ = tracing_subscriber::registry().with(lines).with(targets).try_init();
}

/// Starts collecting metrics, and gives the route that serves them.
pub(crate) fn start_metrics() -> anyhow::Result<Router> {
    let registry = prometheus::Registry::new();
    let exporter = opentelemetry_prometheus::exporter().with_registry(registry.clone());
    let reader = exporter.scope_info_enabled(false).without_target_info().build()?;
    opentelemetry::global::set_meter_provider(
        SdkMeterProvider::builder().with_reader(reader).build(),
    );
    let scrape = move || async move {
        prometheus::TextEncoder::new().encode_to_string(&registry.gather()).unwrap_or_default()
    };
    Ok(Router::new().route("/metrics", get(scrape)))
}
