use hongyan_core::Moment;
use hongyan_core::limits::Grant;

use crate::counters::{Fit, Result};
use crate::{Batch, Counters, Verdict};

/// Decides a batch, so that a refused or repeated send uses neither its number's nor its app's share.
///
/// In a cluster those two counts are on different nodes, and no script can hold both. So the app's
/// share is taken first, as permits, and the permits that are not used go back.
pub async fn decide(
    counters: &impl Counters,
    batch: &Batch,
    now: Option<Moment>,
) -> Result<Vec<Verdict>> {
    let mut permits = Vec::new();
    for (index, allowance) in batch.allowances.iter().enumerate() {
        let wanted =
            batch.reservations.iter().filter(|send| send.allowance == index).count() as u32;
        permits.push(match allowance.is_unlimited() {
            true => Grant { count: wanted, shortage: None },
            false => counters.take(allowance, wanted, now).await?,
        });
    }

    let mut verdicts = vec![Verdict::Granted; batch.reservations.len()];
    let mut open: Vec<_> = batch.reservations.iter().enumerate().collect();
    while !open.is_empty() {
        // A send with no permit is checked without being counted: it may be a repeat.
        let with_permit = |send: &crate::Reservation| {
            let left = &mut permits[send.allowance].count;
            left.checked_sub(1).inspect(|fewer| *left = *fewer).is_some()
        };
        let held: Vec<bool> = open.iter().map(|(_, send)| *send).map(with_permit).collect();
        let sends: Vec<_> = open.iter().map(|(_, send)| *send).zip(held.iter().copied()).collect();
        let fits = counters.reserve(&sends, now).await?;

        let mut waiting = Vec::new();
        for (((index, send), held), fit) in open.into_iter().zip(held).zip(fits) {
            let permits = &mut permits[send.allowance];
            verdicts[index] = match (fit, permits.shortage) {
                (Fit::Blocked(blocked), _) => Verdict::Blocked(blocked),
                (Fit::Fits, Some(shortage)) if !held => {
                    waiting.push((index, send));
                    Verdict::Short(shortage)
                }
                _ => Verdict::Granted,
            };
            permits.count += u32::from(held && fit != Fit::Fits);
        }
        waiting.retain(|(_, send)| permits[send.allowance].count > 0);
        open = waiting;
    }

    for (allowance, unused) in batch.allowances.iter().zip(permits) {
        if unused.count > 0 && !allowance.is_unlimited() {
            counters.give_back(allowance, unused.count).await?;
        }
    }
    Ok(verdicts)
}
