//! Instruments. A label's values come from the catalog or the code, and never from a caller.

use opentelemetry::KeyValue;
use opentelemetry::metrics::Meter;

pub type Counter = opentelemetry::metrics::Counter<u64>;
pub type Sum = opentelemetry::metrics::Counter<f64>;
pub type Histogram = opentelemetry::metrics::Histogram<f64>;

const SECONDS: [f64; 16] =
    [0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 10., 30., 60., 300., 1800.];

fn meter() -> Meter {
    opentelemetry::global::meter("hongyan")
}

/// Prometheus shows it with `_total` added to its name.
pub fn counter(name: &'static str, description: &'static str) -> Counter {
    meter().u64_counter(name).with_description(description).build()
}

/// A counter of fractions.
pub fn sum(name: &'static str, description: &'static str) -> Sum {
    meter().f64_counter(name).with_description(description).build()
}

pub fn seconds(name: &'static str, description: &'static str) -> Histogram {
    let meter = meter();
    let histogram = meter.f64_histogram(name).with_description(description);
    histogram.with_boundaries(SECONDS.into()).build()
}

/// At each scrape, `read` shows every value with its labels. It must not wait.
pub fn gauge(
    name: &'static str,
    description: &'static str,
    read: impl Fn(&dyn Fn(f64, &[(&'static str, &str)])) + Send + Sync + 'static,
) {
    let meter = meter();
    let gauge = meter.f64_observable_gauge(name).with_description(description);
    let gauge = gauge.with_callback(move |gauge| {
        read(&|value, labels| {
            let labels = labels.iter().map(|(name, it)| KeyValue::new(*name, it.to_string()));
            gauge.observe(value, &Vec::from_iter(labels));
        });
    });
    gauge.build();
}
