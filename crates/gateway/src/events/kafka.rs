use std::time::Duration;

use hongyan_queue::EventTopic;
use hongyan_runtime::Process;
use hongyan_store::Store;
use tokio::time::sleep;

const LOOK_EVERY: Duration = Duration::from_millis(250);
const AT_ONCE: usize = 5000;
/// Longer than Kafka is given to answer.
const LEASE: Duration = Duration::from_secs(10);

/// Copies events to Kafka, one gateway at a time. No number may be readable there, so they go with
/// only their ids, app, state, reason and revision.
pub fn publish_events(process: &mut Process, store: Store) -> anyhow::Result<()> {
    let (topic, stopping) = (EventTopic::open(process)?, process.stopping.clone());
    process.spawn("events for Kafka", async move {
        while !stopping.is_cancelled() {
            let more = topic.is_up()
                && publish_some(&store, &topic).await.unwrap_or_else(|error| {
                    error.log("publish events");
                    false
                });
            if !more {
                stopping.run_until_cancelled(sleep(LOOK_EVERY)).await;
            }
        }
        Ok(())
    });
    Ok(())
}

/// Says whether more are waiting.
async fn publish_some(store: &Store, topic: &EventTopic) -> hongyan_store::Result<bool> {
    let Some(places) = store.lease_unpublished(LEASE).await? else { return Ok(false) };
    let (events, reached) = store.events(None, places, AT_ONCE).await?;
    let bare = |event| super::laid_over(event, Default::default(), Default::default());
    let sent = topic.publish(&Vec::from_iter(events.iter().map(bare))).await;
    let sent = sent.inspect_err(|error| tracing::warn!(%error, "could not publish events")).is_ok();
    store.note_published(if sent { reached } else { places.0 }).await?;
    Ok(sent && reached < places.1)
}
