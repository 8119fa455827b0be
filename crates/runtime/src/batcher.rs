use std::sync::Arc;

use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use crate::Process;

/// The batcher is full, or its process is exiting.
#[derive(Debug, PartialEq, Eq)]
pub struct Rejected;

/// Gathers callers' items into batches: whatever arrived while the last batch was being written.
/// There is no timer, so a lone item goes at once.
pub struct Batcher<I, O> {
    queue: mpsc::Sender<Group<I, O>>,
    room: Arc<Semaphore>,
}

struct Group<I, O> {
    items: Vec<I>,
    reply: oneshot::Sender<Vec<O>>,
    _room: OwnedSemaphorePermit,
}

impl<I: Send + 'static, O: Send + 'static> Batcher<I, O> {
    /// A batch stops growing at this size.
    const BATCH: usize = 500;
    /// One batch is prepared while the other waits for the database.
    const WRITERS: usize = 2;

    /// At most `callers` wait, with `items` between them. `write` gives a result for each item.
    pub fn start<F, Fut>(process: &mut Process, callers: usize, items: usize, write: F) -> Self
    where
        F: Fn(Vec<I>) -> Fut + Clone + Send + 'static,
        Fut: Future<Output = Vec<O>> + Send + 'static,
    {
        let (batcher, queue) = Self::new(callers, items);
        let queue = Arc::new(Mutex::new(queue));
        for _ in 0..Self::WRITERS {
            let writer = Self::keep_writing(queue.clone(), write.clone());
            process.spawn_support(async move {
                writer.await;
                std::future::pending().await
            });
        }
        batcher
    }

    fn new(callers: usize, items: usize) -> (Self, mpsc::Receiver<Group<I, O>>) {
        let (queue, receiver) = mpsc::channel(callers.max(1));
        (Self { queue, room: Arc::new(Semaphore::new(items)) }, receiver)
    }

    /// Waits until the items have been written, and gives their results in order.
    pub async fn submit(&self, items: Vec<I>) -> Result<Vec<O>, Rejected> {
        let count = u32::try_from(items.len()).map_err(|_| Rejected)?;
        let room = self.room.clone().try_acquire_many_owned(count).map_err(|_| Rejected)?;
        let (reply, results) = oneshot::channel();
        self.queue.try_send(Group { items, reply, _room: room }).map_err(|_| Rejected)?;
        results.await.map_err(|_| Rejected)
    }

    pub async fn submit_one(&self, item: I) -> Result<O, Rejected> {
        self.submit(vec![item]).await?.pop().ok_or(Rejected)
    }

    async fn keep_writing<Fut: Future<Output = Vec<O>>>(
        queue: Arc<Mutex<mpsc::Receiver<Group<I, O>>>>,
        write: impl Fn(Vec<I>) -> Fut,
    ) {
        loop {
            let (mut items, mut callers) = (Vec::new(), Vec::new());
            let mut queue = queue.lock().await;
            let Some(first) = queue.recv().await else { return };
            let mut next = Some(first);
            while let Some(mut group) = next {
                // A caller that gave up is better left undone than done unheard.
                if !group.reply.is_closed() {
                    let count = group.items.len();
                    items.append(&mut group.items);
                    callers.push((count, group));
                }
                next = (items.len() < Self::BATCH).then(|| queue.try_recv().ok()).flatten();
            }
            drop(queue);
            if callers.is_empty() {
                continue;
            }
            let mut results = write(items).await.into_iter();
            for (count, group) in callers {
                let _ = group.reply.send(results.by_ref().take(count).collect());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn waiting_callers_share_a_batch_and_each_gets_its_own_results() {
        let (batcher, queue) = Batcher::new(8, 4);
        let mut first = Box::pin(batcher.submit(vec![1, 2]));
        let mut second = Box::pin(batcher.submit(vec![3]));
        assert!((&mut first).now_or_never().is_none() && (&mut second).now_or_never().is_none());
        assert!(batcher.submit(vec![4]).now_or_never().is_none(), "this caller gives up");
        assert_eq!(batcher.submit(vec![5]).await, Err(Rejected));

        let write =
            |items: Vec<u8>| async move { items.iter().map(|i| (*i, items.len())).collect() };
        tokio::spawn(Batcher::keep_writing(Arc::new(Mutex::new(queue)), write));
        assert_eq!(first.await, Ok(vec![(1, 3), (2, 3)]));
        assert_eq!(second.await, Ok(vec![(3, 3)]));
    }
}
