//! What is done about silence: from a worker that held a lease, or from a vendor.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use hongyan_core::lifecycle::{Finding, Task};
use hongyan_core::limits::{Allowance, Rate};
use hongyan_core::{AttemptId, MessageId, Moment};
use hongyan_store::{Lane, Message, Result, Snapshot};
use hongyan_vendors::Inquiry;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::Worker;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const LEASES_AT_ONCE: usize = 500;
const QUERIES_AT_ONCE: usize = 100;
/// After an outage, the workers that hold answers get this long to record them.
const GRACE: Duration = Duration::from_secs(3);

pub(crate) async fn reclaim_leases(worker: Arc<Worker>) {
    repeat("reclaim leases", || worker.reclaim_leases()).await;
}

pub(crate) async fn ask_vendors(worker: Arc<Worker>, lane: Lane) {
    repeat("ask vendors about messages", || worker.ask_vendors(lane)).await;
}

/// Runs `round` again at once for as long as it says that more is waiting.
async fn repeat<F: Future<Output = Result<bool>>>(doing: &str, round: impl Fn() -> F) {
    loop {
        if !round().await.inspect_err(|error| error.log(doing)).unwrap_or(false) {
            sleep(LOOK_EVERY).await;
        }
    }
}

impl Worker {
    async fn reclaim_leases(&self) -> Result<bool> {
        if self.store.uptime() < GRACE {
            return Ok(false);
        }
        let overdue = self.store.load_due(Lane::Lease, LEASES_AT_ONCE).await?;
        // The read may have waited out a stall of the database, which the holders sat through too.
        if overdue.is_empty() || self.store.uptime() < GRACE {
            return Ok(false);
        }
        tracing::warn!(
            messages = overdue.len(),
            "a worker's leases ran out; its messages are in doubt"
        );
        let now = self.store.now();
        let saved =
            self.store.update(overdue, |message| message.progress.reclaim_leases(now)).await?;
        self.wake.iter().for_each(Notify::notify_one);
        Ok(saved.len() == LEASES_AT_ONCE)
    }

    async fn ask_vendors(&self, lane: Lane) -> Result<bool> {
        let mut due = self.store.load_due(lane, QUERIES_AT_ONCE).await?;
        let (snapshot, now) = (self.store.snapshot(), self.store.now());
        let mut by_account = HashMap::<String, Vec<(usize, u32)>>::new();
        for (index, message) in due.iter_mut().enumerate() {
            if let Some(Task::SettleDoubt(claim) | Task::ChaseReceipt(claim)) =
                message.task(&snapshot, now)
                && let Some(attempt) = message.progress.attempt(claim)
            {
                by_account.entry(attempt.account.clone()).or_default().push((index, claim));
            }
        }

        // Those that get no turn under the account's rate stay due.
        let (mut turns, mut more) = (Vec::new(), due.len() == QUERIES_AT_ONCE);
        for (account, wanted) in by_account {
            let rate = snapshot
                .catalog
                .accounts
                .get(&account)
                .map(|account| Rate { per_second: account.query_rate, burst: account.query_rate });
            let allowance = Allowance { name: format!("queries:{account}"), rate, quota: None };
            let granted = self.limiter.take(&allowance, wanted.len()).await;
            more &= granted == wanted.len();
            turns.extend(wanted.into_iter().take(granted));
        }
        for (index, claim) in &turns {
            due[*index].progress.record_query(*claim, now);
        }
        let saved = self.store.save(&mut due).await?;
        turns.retain(|(index, _)| saved[*index]);

        let queries =
            turns.iter().map(|(index, claim)| self.ask(&snapshot, &due[*index], *claim, now));
        let findings: HashMap<_, _> = join_all(queries).await.into_iter().flatten().collect();
        due.retain(|message| findings.contains_key(&message.id));
        let apply = |message: &mut Message| {
            if let Some((claim, finding)) = findings.get(&message.id) {
                message.progress.record_finding(*claim, finding.clone(), now);
            }
        };
        self.store.update(due, apply).await?;
        Ok(more)
    }

    async fn ask(
        &self,
        snapshot: &Snapshot,
        message: &Message,
        claim: u32,
        now: Moment,
    ) -> Option<(MessageId, (u32, Finding))> {
        let attempt = message.progress.attempt(claim)?;
        let adapter = self.accounts.adapter(&snapshot.catalog, &attempt.account)?;
        let to = &message.envelope(self.store.keyring()).ok()?.to;
        let inquiry = Inquiry { id: AttemptId { message: message.id, claim }, attempt, to, now };
        let patience = snapshot.catalog.accounts.get(&attempt.account)?.timeout.0 * 2;
        Some((message.id, (claim, timeout(patience, adapter.query(&inquiry)).await.ok()?)))
    }
}
