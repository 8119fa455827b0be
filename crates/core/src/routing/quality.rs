//! How well each channel has done lately, and how far that moves its traffic.

use std::ops::{AddAssign, Range};
use std::time::Duration;

use super::Price;
use crate::Moment;

/// Up to this many calls say nothing. Above it, their say grows with their number.
const FEWEST_CALLS: u64 = 20;
/// A channel that scores half as much as the best gets a sixteenth of its weight.
const SHARPNESS: f64 = 4.0;
/// The least that a channel keeps, so that its recovery can be seen.
const TRICKLE: f64 = 0.05;
/// Taking this long to deliver halves a score.
const SLOW: Duration = Duration::from_secs(120);

/// What came of the calls that began in some span of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub accepted: u64,
    pub throttled: u64,
    pub delivered: u64,
    /// From call to receipt, summed over those delivered.
    pub delivery_millis: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.accepted += other.accepted;
        self.throttled += other.throttled;
        self.delivered += other.delivered;
        self.delivery_millis += other.delivery_millis;
    }
}

impl Tally {
    /// Measured against all that was accepted, since a vendor may drop messages without a receipt.
    pub fn delivery_rate(&self) -> Option<f64> {
        (self.accepted > 0).then(|| (self.delivered as f64 / self.accepted as f64).min(1.0))
    }

    pub fn time_to_deliver(&self) -> Option<Duration> {
        self.delivery_millis.checked_div(self.delivered).map(Duration::from_millis)
    }

    /// From 0 to 1, or None while there are too few calls to tell.
    pub fn score(&self) -> Option<f64> {
        let calls = Some(self.calls()).filter(|calls| *calls > FEWEST_CALLS)?;
        let slowness = self.time_to_deliver().unwrap_or_default().div_duration_f64(SLOW);
        let unthrottled = self.accepted as f64 / calls as f64;
        Some(self.delivery_rate().unwrap_or(0.0) * unthrottled.sqrt() / (1.0 + slowness))
    }

    fn calls(&self) -> u64 {
        self.accepted + self.throttled
    }
}

/// The start of the slot that a call is counted in.
pub fn slot(called_at: Moment, window: Duration) -> Moment {
    let length = (window.as_millis() as i64 / 40).max(1);
    Moment::from_millis(called_at.millis() - called_at.millis().rem_euclid(length))
}

/// The slots that count now. The newest tenth of the window is still waiting for its receipts.
pub fn counted_slots(now: Moment, window: Duration) -> Range<Moment> {
    now - window..slot(now - window / 10, window)
}

/// What each channel's weight is multiplied by. Only differences count, so channels that are
/// equally bad keep their weights.
pub(super) fn factors(channels: &[(Tally, Option<Price>)]) -> Vec<f64> {
    let best = channels.iter().filter_map(|(tally, _)| tally.score()).fold(0.0, f64::max);
    let cost = |price: Price| price.millionths().max(1) as f64;
    let cheapest = channels.iter().filter_map(|it| it.1).map(cost).fold(f64::MAX, f64::min);
    let factor = |(tally, price): &(Tally, Option<Price>)| {
        let merit = tally.score().filter(|_| best > 0.0).map_or(1.0, |score| {
            let confidence = 1.0 - FEWEST_CALLS as f64 / tally.calls() as f64;
            (score / best).max(TRICKLE).powf(SHARPNESS * confidence)
        });
        merit * price.map_or(1.0, |price| cheapest / cost(price))
    };
    let factors: Vec<f64> = channels.iter().map(factor).collect();
    let greatest = factors.iter().copied().fold(0.0, f64::max);
    factors.into_iter().map(|factor| (factor / greatest).max(TRICKLE)).collect()
}
