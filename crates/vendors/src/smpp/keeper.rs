//! Storing what an SMSC delivers, with the parts of a long reply together.
//!
//! Parts wait for each other unacknowledged, so a crash loses none. They wait only briefly, since
//! the SMSC may hold the next back until then, or give it to another worker.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use hongyan_core::PushKind;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::deliveries::Delivery;
use super::wire::Frame;
use crate::Inbox;

const WAIT_FOR_PARTS: Duration = Duration::from_secs(2);
const WAIT_FOR_STORE: Duration = Duration::from_secs(20);

/// A sender, a reference and a count of parts.
type LongReply = (String, u16, u8);

struct Waiting {
    place: u8,
    bytes: Vec<u8>,
    stored: oneshot::Sender<bool>,
}

pub(super) struct Keeper {
    inbox: Arc<dyn Inbox>,
    gathering: Mutex<HashMap<LongReply, mpsc::Sender<Waiting>>>,
}

impl Keeper {
    pub fn new(inbox: Arc<dyn Inbox>) -> Self {
        Self { inbox, gathering: Mutex::default() }
    }

    /// True once it is durable. What cannot be read is stored too, to become a dead letter.
    pub async fn keep(&self, frame: Frame) -> bool {
        let Some(delivery) = Delivery::of(&frame) else {
            return self.store(PushKind::Receipts, frame.bytes).await;
        };
        let Some(part) = delivery.part() else {
            return self.store(delivery.kind(), frame.bytes).await;
        };
        let reply = (delivery.source.digits, part.reference, part.total);
        let (stored, verdict) = oneshot::channel();
        let waiting = Waiting { place: part.place, bytes: frame.bytes, stored };
        if let Some(arrivals) = self.join(reply, waiting) {
            self.gather(arrivals, part.total).await;
        }
        verdict.await.unwrap_or(false)
    }

    /// The first part to come is given the task of gathering all.
    fn join(&self, reply: LongReply, part: Waiting) -> Option<mpsc::Receiver<Waiting>> {
        let (mut gathering, mut arrivals) = (self.gathering.lock(), None);
        gathering.retain(|_, gatherer| !gatherer.is_closed());
        let gatherer = gathering.entry(reply).or_insert_with(|| {
            let (gatherer, receiver) = mpsc::channel(u8::MAX.into());
            arrivals = Some(receiver);
            gatherer
        });
        // A part that finds no room is refused, and the SMSC offers it again.
        let _ = gatherer.try_send(part);
        arrivals
    }

    async fn gather(&self, mut arrivals: mpsc::Receiver<Waiting>, total: u8) {
        let mut parts = Vec::<Waiting>::new();
        let _ = timeout(WAIT_FOR_PARTS, async {
            while (1..=total).any(|place| parts.iter().all(|part| part.place != place))
                && let Some(part) = arrivals.recv().await
            {
                parts.push(part);
            }
        })
        .await;
        arrivals.close();
        parts.extend(std::iter::from_fn(|| arrivals.try_recv().ok()));
        let in_order: BTreeMap<_, _> = parts.iter().map(|it| (it.place, &it.bytes)).collect();
        let payload = in_order.into_values().flatten().copied().collect();
        let stored = self.store(PushKind::Replies, payload).await;
        for part in parts {
            let _ = part.stored.send(stored);
        }
    }

    async fn store(&self, kind: PushKind, payload: Vec<u8>) -> bool {
        timeout(WAIT_FOR_STORE, self.inbox.store(kind, payload)).await == Ok(true)
    }
}
