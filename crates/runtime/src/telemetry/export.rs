//! `/metrics`, and OTLP where the standard `OTEL_*` variables name a collector.

use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::routing::get;
use opentelemetry::KeyValue;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{MetricExporter, SpanExporter};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;

use super::trace::TRACER;

/// An absent collector may delay an exit by this much.
const LAST_EXPORT: Duration = Duration::from_secs(1);

/// They export from threads of their own, and drop what their bounded queues cannot hold.
pub(crate) struct Exporters {
    metrics: SdkMeterProvider,
    traces: Option<SdkTracerProvider>,
}

fn variable(name: &str) -> String {
    std::env::var(format!("OTEL_{name}")).unwrap_or_default().trim().to_lowercase()
}

fn is_exported(signal: &str) -> bool {
    let endpoints = ["EXPORTER_OTLP_ENDPOINT", &format!("EXPORTER_OTLP_{signal}_ENDPOINT")];
    endpoints.iter().any(|name| !variable(name).is_empty())
        && variable(&format!("{signal}_EXPORTER")) != "none"
        && variable("SDK_DISABLED") != "true"
}

fn resource(service: &'static str) -> Resource {
    let instance = std::env::var("HOSTNAME").unwrap_or_default();
    let resource = Resource::builder().with_attributes([
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
        KeyValue::new("service.instance.id", format!("{instance}/{}", std::process::id())),
    ]);
    let is_named = !variable("SERVICE_NAME").is_empty()
        || variable("RESOURCE_ATTRIBUTES").contains("service.name=");
    if is_named { resource } else { resource.with_service_name(service) }.build()
}

impl Exporters {
    /// Also gives the route that Prometheus scrapes.
    pub fn start(service: &'static str) -> anyhow::Result<(Self, Router)> {
        const UNUSABLE: &str = "the OTEL_EXPORTER_OTLP_* variables cannot be used";
        let registry = prometheus::Registry::new();
        let scraped = opentelemetry_prometheus::exporter().with_registry(registry.clone());
        let scraped = scraped.scope_info_enabled(false).without_target_info().build()?;
        let mut metrics =
            SdkMeterProvider::builder().with_resource(resource(service)).with_reader(scraped);
        if is_exported("METRICS") {
            let exporter = MetricExporter::builder().build().context(UNUSABLE)?;
            metrics = metrics.with_periodic_exporter(exporter);
        }
        let mut exporters = Self { metrics: metrics.build(), traces: None };
        opentelemetry::global::set_meter_provider(exporters.metrics.clone());
        if is_exported("TRACES") {
            let exporter = SpanExporter::builder().build().context(UNUSABLE)?;
            let traces = SdkTracerProvider::builder().with_resource(resource(service));
            let traces = exporters.traces.insert(traces.with_batch_exporter(exporter).build());
            let _ = TRACER.set(traces.tracer("hongyan"));
        }
        let scrape = move || async move {
            let text = prometheus::TextEncoder::new().encode_to_string(&registry.gather());
            ([("content-type", prometheus::TEXT_FORMAT)], text.unwrap_or_default())
        };
        Ok((exporters, Router::new().route("/metrics", get(scrape))))
    }

    pub async fn flush(self) {
        // Not one of the runtime's threads, which an exit would wait for.
        let (done, finished) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || {
            let _ = self.traces.map(|traces| traces.force_flush());
            done.send(self.metrics.force_flush())
        });
        let _ = tokio::time::timeout(LAST_EXPORT, finished).await;
    }
}
