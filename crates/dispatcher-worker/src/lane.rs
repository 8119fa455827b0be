//! One category's loop: take as many due messages as there are free slots, claim them, call.

use std::sync::Arc;
use std::time::Duration;

use hongyan_core::Category;
use hongyan_runtime::telemetry::{self, Counter, KeyValue};
use hongyan_runtime::{Feed, Notice, Process};
use hongyan_store::{Lane, Message, Store};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Worker;
use crate::call::Caller;

const SWEEP_EVERY: Duration = Duration::from_millis(250);
const LARGEST_CLAIM: usize = 500;

struct Sender {
    worker: Arc<Worker>,
    category: Category,
    store: Store,
    caller: Arc<Caller>,
    /// A slot is held from claim to record, since whatever is between those at a crash is in doubt.
    slots: Arc<Semaphore>,
    calls: TaskTracker,
    claims: Counter,
}

enum Work {
    Sweep,
    Notices(Vec<Notice>),
}

pub(crate) fn start(process: &mut Process, worker: Arc<Worker>, category: Category, feed: Feed) {
    let sender = Sender {
        store: worker.store.for_category(category),
        caller: Arc::new(Caller::start(process, worker.clone(), category)),
        slots: Arc::new(Semaphore::new(process.settings.concurrency.get().into())),
        calls: TaskTracker::new(),
        claims: telemetry::counter(
            "hongyan_claims",
            "Attempts begun, by how the worker found the message",
        ),
        worker,
        category,
    };
    let stopping = process.stopping.clone();
    process.spawn("vendor calls", async move {
        sender.run(feed, &stopping).await;
        sender.calls.close();
        sender.calls.wait().await;
        Ok(())
    });
}

impl Sender {
    /// Only its waits are cancelled. A claim that has been sent must be followed through.
    async fn run(&self, mut feed: Feed, stopping: &CancellationToken) {
        let (mut sweep_at, mut just_swept) = (Instant::now(), false);
        while !stopping.is_cancelled() {
            let next = self.next_work(&mut feed, sweep_at, just_swept);
            let Some((work, room)) = stopping.run_until_cancelled(next).await else { return };
            just_swept = matches!(work, Work::Sweep);
            let more_is_due = match work {
                Work::Sweep => {
                    sweep_at = Instant::now() + SWEEP_EVERY;
                    self.sweep(room).await
                }
                Work::Notices(notices) => self.hear(notices).await,
            };
            match more_is_due {
                Ok(true) => sweep_at = Instant::now(),
                Ok(false) => {}
                Err(error) => {
                    error.log("claim messages");
                    sleep(SWEEP_EVERY).await;
                }
            }
        }
    }

    /// When both have work, the sweep and the feed take turns.
    async fn next_work(
        &self,
        feed: &mut Feed,
        sweep_at: Instant,
        just_swept: bool,
    ) -> (Work, usize) {
        drop(self.slots.acquire().await);
        let room = self.slots.available_permits().clamp(1, LARGEST_CLAIM);
        if sweep_at <= Instant::now() && (!just_swept || feed.is_empty()) {
            return (Work::Sweep, room);
        }
        let mut notices = Vec::new();
        let work = tokio::select! {
            biased;
            () = self.worker.wake[self.category.index()].notified(), if !just_swept || feed.is_empty() => Work::Sweep,
            1.. = feed.recv_many(&mut notices, room) => Work::Notices(notices),
            () = sleep_until(sweep_at) => Work::Sweep,
        };
        (work, self.slots.available_permits().clamp(1, LARGEST_CLAIM))
    }

    async fn sweep(&self, room: usize) -> hongyan_store::Result<bool> {
        let due = self.store.load_due(&Lane::send(self.category), room).await?;
        let full = due.len() == room;
        Ok(self.claim(due, "sweep").await? || full)
    }

    async fn hear(&self, notices: Vec<Notice>) -> hongyan_store::Result<bool> {
        let (mut ids, mut sweep) = (Vec::new(), false);
        for notice in notices {
            match notice {
                Notice::Message(id) => ids.push(id),
                Notice::Sweep => sweep = true,
                Notice::Undecodable { source, payload } => {
                    if let Err(error) = self.store.bury_record(&source, &payload).await {
                        error.log("keep an undecodable record");
                    }
                }
            }
        }
        let mut messages = self.store.load(&ids).await?;
        // A record speaks only for a message that nobody has touched. The sweep has the rest.
        messages.retain(|message| message.revision == 1);
        self.claim(messages, "kafka").await?;
        Ok(sweep)
    }

    /// Says whether any message was passed over because another write came first.
    async fn claim(
        &self,
        mut messages: Vec<Message>,
        source: &'static str,
    ) -> hongyan_store::Result<bool> {
        let (snapshot, now) = (self.store.snapshot(), self.store.now());
        let draft = |message: &mut Message| self.worker.draft_claim(&snapshot, message, now);
        let claims: Vec<_> = messages.iter_mut().map(draft).collect();
        let saved = self.store.save(&mut messages).await;

        let mut unclaimed = Vec::new();
        for (index, (message, claim)) in messages.into_iter().zip(claims).enumerate() {
            let stored = saved.as_ref().map(|saved| saved[index]).ok();
            let claim = match (claim, stored) {
                (Some(claim), Some(true) | None) => claim,
                (None, Some(true)) => {
                    unclaimed.push(message);
                    continue;
                }
                _ => continue,
            };
            let (caller, slot) = (self.caller.clone(), self.slots.clone().try_acquire_owned());
            if stored.is_some() {
                let labels = [
                    KeyValue::new("category", self.category.as_str()),
                    KeyValue::new("source", source),
                ];
                self.claims.add(1, &labels);
            }
            self.calls.spawn(async move {
                match stored {
                    Some(_) => caller.call(message, claim).await,
                    // The claim may have been committed although its answer was lost.
                    None => caller.withdraw(message, &claim).await,
                }
                drop(slot);
            });
        }
        self.worker.release_failed(&unclaimed).await;
        Ok(saved?.contains(&false))
    }
}
