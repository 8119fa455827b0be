use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use crate::Process;

/// The batcher is full, or its process is exiting.
#[derive(Debug, PartialEq, Eq)]
pub struct Rejected;

/// Gathers callers' items into batches: whatever arrived while the last batch was being written.
pub struct Batcher<I, O> {
    queue: mpsc::Sender<Group<I, O>>,
    room: Arc<Semaphore>,
}

/// How a [`Batcher`] gathers.
pub struct Gathering {
    /// The most that may wait.
    pub callers: usize,
    /// The most that they may have between them.
    pub items: usize,
    /// After a shared batch, the first caller of the next waits this long for others. Without that,
    /// a moderate load fills the processors with tiny statements.
    pub linger: Duration,
}

impl Gathering {
    /// For so many callers with one item each, who never wait for others.
    pub fn promptly(callers: usize) -> Self {
        Self { callers, items: callers, linger: Duration::ZERO }
    }
}

/// The writers' end of the queue.
struct Line<I, O> {
    groups: mpsc::Receiver<Group<I, O>>,
    linger: Duration,
    was_shared: bool,
}

struct Group<I, O> {
    items: Vec<I>,
    arrived: Instant,
    reply: oneshot::Sender<Vec<O>>,
    _room: OwnedSemaphorePermit,
}

impl<I: Send + 'static, O: Send + 'static> Batcher<I, O> {
    /// A batch stops growing at this size.
    const BATCH: usize = 500;
    /// One batch is prepared while the other waits for the database.
    const WRITERS: usize = 2;

    /// `write` gives a result for each item.
    pub fn start<F, Fut>(process: &mut Process, gathering: Gathering, write: F) -> Self
    where
        F: Fn(Vec<I>) -> Fut + Clone + Send + 'static,
        Fut: Future<Output = Vec<O>> + Send + 'static,
    {
        let (batcher, line) = Self::new(gathering);
        for _ in 0..Self::WRITERS {
            let writer = Self::keep_writing(line.clone(), write.clone());
            process.spawn_support(async move {
                writer.await;
                std::future::pending().await
            });
        }
        batcher
    }

    fn new(Gathering { callers, items, linger }: Gathering) -> (Self, Arc<Mutex<Line<I, O>>>) {
        let (queue, groups) = mpsc::channel(callers.max(1));
        let line = Arc::new(Mutex::new(Line { groups, linger, was_shared: false }));
        (Self { queue, room: Arc::new(Semaphore::new(items)) }, line)
    }

    /// Waits until the items have been written, and gives their results in order.
    pub async fn submit(&self, items: Vec<I>) -> Result<Vec<O>, Rejected> {
        let count = u32::try_from(items.len()).map_err(|_| Rejected)?;
        let room = self.room.clone().try_acquire_many_owned(count).map_err(|_| Rejected)?;
        let (reply, results) = oneshot::channel();
        let group = Group { items, arrived: Instant::now(), reply, _room: room };
        self.queue.try_send(group).map_err(|_| Rejected)?;
        results.await.map_err(|_| Rejected)
    }

    pub async fn submit_one(&self, item: I) -> Result<O, Rejected> {
        self.submit(vec![item]).await?.pop().ok_or(Rejected)
    }

    async fn keep_writing<Fut: Future<Output = Vec<O>>>(
        line: Arc<Mutex<Line<I, O>>>,
        write: impl Fn(Vec<I>) -> Fut,
    ) {
        loop {
            let (mut items, mut callers) = (Vec::new(), Vec::new());
            let mut line = line.lock().await;
            let Some(first) = line.groups.recv().await else { return };
            if line.was_shared && first.arrived.elapsed() < line.linger {
                sleep_until(first.arrived + line.linger).await;
            }
            let mut next = Some(first);
            while let Some(mut group) = next {
                // A caller that gave up is better left undone than done unheard.
                if !group.reply.is_closed() {
                    let count = group.items.len();
                    items.append(&mut group.items);
                    callers.push((count, group));
                }
                next = (items.len() < Self::BATCH).then(|| line.groups.try_recv().ok()).flatten();
            }
            line.was_shared = callers.len() > 1;
            drop(line);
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

    async fn with_batch_size(items: Vec<u8>) -> Vec<(u8, usize)> {
        items.iter().map(|item| (*item, items.len())).collect()
    }

    #[tokio::test]
    async fn waiting_callers_share_a_batch_and_each_gets_its_own_results() {
        let (batcher, line) = Batcher::new(Gathering { items: 4, ..Gathering::promptly(8) });
        let mut first = Box::pin(batcher.submit(vec![1, 2]));
        let mut second = Box::pin(batcher.submit(vec![3]));
        assert!((&mut first).now_or_never().is_none() && (&mut second).now_or_never().is_none());
        assert!(batcher.submit(vec![4]).now_or_never().is_none(), "this caller gives up");
        assert_eq!(batcher.submit(vec![5]).await, Err(Rejected));

        tokio::spawn(Batcher::keep_writing(line, with_batch_size));
        assert_eq!(first.await, Ok(vec![(1, 3), (2, 3)]));
        assert_eq!(second.await, Ok(vec![(3, 3)]));
    }

    #[tokio::test(start_paused = true)]
    async fn a_caller_waits_for_others_only_after_a_shared_batch() {
        let linger = Duration::from_millis(3);
        let (batcher, line) = Batcher::new(Gathering { linger, ..Gathering::promptly(8) });
        tokio::spawn(Batcher::keep_writing(line, with_batch_size));
        let batch_size_and_wait = async || {
            let began = Instant::now();
            (batcher.submit_one(0).await.unwrap().1, began.elapsed())
        };
        let (alone, paired) = ((1, Duration::ZERO), (2, Duration::ZERO));
        assert_eq!([batch_size_and_wait().await, batch_size_and_wait().await], [alone; 2]);
        assert_eq!(tokio::join!(batch_size_and_wait(), batch_size_and_wait()), (paired, paired));
        assert_eq!(
            [batch_size_and_wait().await, batch_size_and_wait().await],
            [(1, linger), alone]
        );
    }
}
