//! Logs, metrics and traces. None of them may hold a number, a parameter or a key.

mod export;
mod logs;
mod metrics;
mod trace;

pub(crate) use export::Exporters;
pub use logs::start_logging;
pub use metrics::{Counter, Histogram, Sum, counter, gauge, seconds, sum};
pub use opentelemetry::KeyValue;
pub use opentelemetry::trace::SpanKind;
pub use trace::{Span, Trace};
