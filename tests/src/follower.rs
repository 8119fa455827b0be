use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use hongyan_proto::v1::event::Kind;
use hongyan_proto::v1::{Event, Message, WatchEventsRequest};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use crate::{Api, eventually};

/// A restless consumer of events. It hangs up at random, and goes on from its cursor at any gateway.
pub struct Follower {
    seen: Arc<Mutex<Vec<Event>>>,
    _task: AbortOnDropHandle<()>,
}

impl Follower {
    /// It sees whatever happens after this returns.
    pub async fn start(gateways: &[Api]) -> Self {
        let (seen, gateways) = (Arc::<Mutex<Vec<Event>>>::default(), gateways.to_vec());
        let stream = gateways[0].events().watch_events(WatchEventsRequest::default()).await;
        let mut cursor = stream.unwrap().into_inner().message().await.unwrap().unwrap().cursor;
        let (kept, mut random) = (seen.clone(), fastrand::Rng::with_seed(1));
        let task = tokio::spawn(async move {
            loop {
                let mut client = gateways[random.usize(..gateways.len())].events();
                let request = WatchEventsRequest { cursor: cursor.clone(), start_time: None };
                let hang_up = Instant::now() + Duration::from_millis(random.u64(..2000));
                let read = async {
                    let mut stream = client.watch_events(request).await?.into_inner();
                    while let Some(response) = stream.message().await? {
                        kept.lock().extend(response.events);
                        cursor = response.cursor;
                    }
                    tonic::Result::<()>::Ok(())
                };
                let _ = timeout_at(hang_up, read).await;
                sleep(Duration::from_millis(50)).await;
            }
        });
        Self { seen, _task: AbortOnDropHandle::new(task) }
    }

    pub async fn wait_for(&self, count: usize) -> Vec<Event> {
        eventually(async || self.seen.lock().len(), |seen| *seen >= count).await;
        self.seen.lock().clone()
    }

    /// The messages whose last event so far lacks the state and reason that they have.
    pub fn missed<'a>(&self, messages: &'a [Message]) -> Vec<&'a Message> {
        missed(&self.seen.lock(), messages)
    }
}

pub fn message_of(event: &Event) -> Option<&Message> {
    match &event.kind {
        Some(Kind::Message(message)) => Some(message),
        _ => None,
    }
}

fn missed<'a>(events: &[Event], messages: &'a [Message]) -> Vec<&'a Message> {
    let last: HashMap<_, _> =
        events.iter().filter_map(message_of).map(|it| (&it.id, (it.state, &it.reason))).collect();
    messages.iter().filter(|it| last.get(&it.id) != Some(&(it.state, &it.reason))).collect()
}

#[test]
fn a_missing_or_outdated_event_is_noticed() {
    let message = |id: &str, state| Message { id: id.into(), state, ..Default::default() };
    let events = [message("a", 6), message("a", 4), message("b", 6)]
        .map(|it| Event { kind: Some(Kind::Message(it)), ..Default::default() });
    let messages = [message("a", 4), message("b", 4), message("c", 4)];
    assert_eq!(missed(&events, &messages), [&messages[1], &messages[2]]);
}
