//! What a run counted, and how it is shown.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::ensure;
use hdrhistogram::Histogram;
use serde_json::json;

use crate::client::{output, say};

const QUANTILES: [(&str, f64); 5] =
    [("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("p999", 0.999), ("max", 1.0)];

pub(super) struct Report {
    /// From when each message was due until its call was answered.
    pub accepts: Timings,
    /// From then until its DELIVERED event came. None if events were not followed.
    pub lives: Option<Timings>,
    /// By reason.
    pub refused: BTreeMap<String, u64>,
    /// By state and reason.
    pub not_delivered: BTreeMap<String, u64>,
}

pub(super) struct Timings {
    micros: Histogram<u64>,
    /// How long into the run the last one ended.
    last: Duration,
}

impl Timings {
    fn new() -> anyhow::Result<Self> {
        let day = Duration::from_secs(86_400).as_micros() as u64;
        Ok(Self { micros: Histogram::new_with_max(day, 3)?, last: Duration::ZERO })
    }

    pub fn record(&mut self, due: Duration, ended: Duration) {
        self.micros.saturating_record(ended.saturating_sub(due).as_micros() as u64);
        self.last = self.last.max(ended);
    }

    fn per_second(&self) -> u64 {
        (self.micros.len() as f64 / self.last.as_secs_f64()).round() as u64
    }

    fn millis_at(&self, quantile: f64) -> f64 {
        self.micros.value_at_quantile(quantile) as f64 / 1e3
    }

    fn json(&self) -> serde_json::Value {
        let mut figures = json!({ "count": self.micros.len(), "per_s": self.per_second() });
        for (name, quantile) in QUANTILES {
            figures[format!("{name}_ms")] = self.millis_at(quantile).into();
        }
        figures
    }

    fn row(&self, name: &str) -> [String; 8] {
        let [a, b, c, d, e] = QUANTILES.map(|(_, it)| format!("{:.1}", self.millis_at(it)));
        [name.into(), self.micros.len().to_string(), self.per_second().to_string(), a, b, c, d, e]
    }
}

impl Report {
    pub fn new(follows_events: bool) -> anyhow::Result<Self> {
        Ok(Self {
            accepts: Timings::new()?,
            lives: follows_events.then(Timings::new).transpose()?,
            refused: BTreeMap::new(),
            not_delivered: BTreeMap::new(),
        })
    }

    pub fn unended(&self) -> u64 {
        let ended = |lives: &Timings| lives.micros.len() + self.not_delivered.values().sum::<u64>();
        self.lives.as_ref().map_or(0, |it| self.accepts.micros.len().saturating_sub(ended(it)))
    }

    pub fn show(&self, as_json: bool) -> anyhow::Result<()> {
        if as_json {
            say(serde_json::to_string_pretty(&json!({
                "accepted": self.accepts.json(),
                "delivered": self.lives.as_ref().map(Timings::json),
                "refused": self.refused,
                "not_delivered": self.not_delivered,
                "unended": self.unended(),
            }))?);
        } else {
            let delivered = self.lives.as_ref().map(|it| it.row("Delivered"));
            output::table(
                [self.accepts.row("Accepted")].into_iter().chain(delivered),
                Some(["", "MESSAGES", "A SECOND", "P50 MS", "P90", "P99", "P99.9", "MAX"]),
            );
        }
        Ok(())
    }

    /// Figures are worth little unless every message went through.
    pub fn verdict(&self) -> anyhow::Result<()> {
        let refused = self.refused.iter().map(|(why, count)| format!("{count} refused with {why}"));
        let ended = self.not_delivered.iter().map(|(how, count)| format!("{count} ended {how}"));
        let unended = (self.unended() > 0).then(|| format!("{} did not end", self.unended()));
        let shortfalls = Vec::from_iter(refused.chain(ended).chain(unended));
        ensure!(shortfalls.is_empty(), "not every message went through: {}", shortfalls.join(", "));
        Ok(())
    }
}
