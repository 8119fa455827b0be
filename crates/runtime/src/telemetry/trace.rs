//! Spans. Work is batched and stored between steps, so a span is given its parent outright.

use std::collections::HashSet;
use std::fmt;
use std::sync::OnceLock;

use opentelemetry::trace::{
    Span as _, SpanBuilder, SpanContext, SpanId, SpanKind, Status, TraceContextExt, TraceFlags,
    TraceId, TraceState,
};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::trace::SdkTracer;

/// Set only where there is a collector to export to.
pub(super) static TRACER: OnceLock<SdkTracer> = OnceLock::new();

tokio::task_local! {
    static CURRENT: Option<Trace>;
}

/// A place in a trace. It is written as a W3C `traceparent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Trace {
    pub(super) id: TraceId,
    pub(super) span: SpanId,
    pub is_sampled: bool,
}

impl Trace {
    pub fn parse(traceparent: &str) -> Option<Self> {
        let mut parts = traceparent.trim().split('-');
        let mut next = |length| {
            let is_whole =
                |it: &&str| it.len() == length && it.bytes().all(|byte| byte.is_ascii_hexdigit());
            u128::from_str_radix(parts.next().filter(is_whole)?, 16).ok()
        };
        let (version, id, span, flags) = (next(2)?, next(32)?, next(16)?, next(2)?);
        let trace = Self { id: id.into(), span: (span as u64).into(), is_sampled: flags & 1 == 1 };
        (version != 0xff && id != 0 && span != 0).then_some(trace)
    }

    /// That of the [`Span::run`] in hand.
    pub fn current() -> Option<Self> {
        CURRENT.try_with(|it| *it).ok().flatten()
    }

    fn context(self) -> Context {
        let flags = TraceFlags::default().with_sampled(self.is_sampled);
        let parent = SpanContext::new(self.id, self.span, flags, true, TraceState::NONE);
        Context::new().with_remote_span_context(parent)
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00-{}-{}-0{}", self.id, self.span, u8::from(self.is_sampled))
    }
}

/// It ends when it is dropped. With no collector it only hands its parent on, for the logs.
#[derive(Default)]
pub struct Span {
    recording: Option<Box<opentelemetry_sdk::trace::Span>>,
    pub trace: Option<Trace>,
}

impl Span {
    /// With no parent, it begins a trace.
    pub fn begin(name: &str, kind: SpanKind, parent: Option<Trace>) -> Self {
        let Some(tracer) = TRACER.get() else { return Self { recording: None, trace: parent } };
        let parent = parent.map(Trace::context).unwrap_or_default();
        let builder = SpanBuilder::from_name(name.to_owned()).with_kind(kind);
        let span = builder.start_with_context(tracer, &parent);
        let it = span.span_context();
        let trace = Trace { id: it.trace_id(), span: it.span_id(), is_sampled: it.is_sampled() };
        Self { recording: span.is_recording().then(|| Box::new(span)), trace: Some(trace) }
    }

    /// With no parent, it does nothing.
    pub fn within(name: &str, kind: SpanKind, parent: Option<Trace>) -> Self {
        parent.map_or_else(Self::default, |_| Self::begin(name, kind, parent))
    }

    /// Shows a batch's work in each trace that has a part in it, so that every trace is whole.
    pub fn within_each(
        name: &str,
        kind: SpanKind,
        parents: impl IntoIterator<Item = Trace>,
    ) -> Vec<Self> {
        if TRACER.get().is_none() {
            return Vec::new();
        }
        let parents = HashSet::<Trace>::from_iter(parents).into_iter();
        parents.map(|parent| Self::begin(name, kind.clone(), Some(parent))).collect()
    }

    pub fn note(&mut self, key: &'static str, value: impl fmt::Display) {
        if let Some(span) = &mut self.recording {
            span.set_attribute(KeyValue::new(key, value.to_string()));
        }
    }

    pub fn fail(&mut self, reason: &str) {
        if let Some(span) = &mut self.recording {
            span.set_status(Status::error(reason.to_owned()));
        }
    }

    /// Makes it current for `work`, and so for what that logs.
    pub fn run<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        CURRENT.scope(self.trace, work)
    }

    /// The same, for a line of the log.
    pub fn log(&self, write: impl FnOnce()) {
        CURRENT.sync_scope(self.trace, write);
    }
}

#[test]
fn a_traceparent_is_read_only_if_it_is_whole() {
    let good = "00-0af7651916cd43dd8448eb211c80319c-00ad6b7169203331-01";
    assert_eq!(Trace::parse(good).unwrap().to_string(), good);
    assert!(!Trace::parse(&good.replace("-01", "-02")).unwrap().is_sampled);
    let no_span = good.replace("00ad6b7169203331", &"0".repeat(16));
    for bad in ["", &good[..54], &good.replace("00-", "ff-"), &good.replace("-0a", "-+a"), &no_span]
    {
        assert_eq!(Trace::parse(bad), None, "{bad}");
    }
}
