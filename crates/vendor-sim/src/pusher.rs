//! Pushes receipts in batches, and pushes again until they are acknowledged, as a vendor does.

use std::collections::HashMap;
use std::time::Duration;

use reqwest::Client;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::sleep;
use url::Url;

const BATCH: usize = 500;
/// Past this, receipts are lost, which real vendors also manage.
const BACKLOG: usize = 500_000;
const TRIES: usize = 120;
const PAUSE: Duration = Duration::from_millis(500);

pub(crate) struct Pusher {
    client: Client,
    queue: mpsc::Sender<(Url, Value)>,
}

impl Pusher {
    pub fn start(client: Client) -> Self {
        let (queue, waiting) = mpsc::channel(BACKLOG);
        tokio::spawn(keep_pushing(client.clone(), waiting));
        Self { client, queue }
    }

    pub fn push_soon(&self, url: &Url, receipt: Value) {
        let _ = self.queue.try_send((url.clone(), receipt));
    }

    /// Returns once the receipt has been acknowledged, or has been queued to try again.
    pub async fn push_now(&self, url: &Url, receipt: Value) {
        if push(&self.client, url, std::slice::from_ref(&receipt)).await == Pushed::TryAgain {
            self.push_soon(url, receipt);
        }
    }
}

async fn keep_pushing(client: Client, mut waiting: mpsc::Receiver<(Url, Value)>) {
    let mut taken = Vec::new();
    while waiting.recv_many(&mut taken, BATCH).await > 0 {
        // The carrier's time, which also lets the answer to the submission arrive first.
        sleep(Duration::from_millis(10)).await;
        let mut batches = HashMap::<Url, Vec<Value>>::new();
        for (url, receipt) in taken.drain(..) {
            batches.entry(url).or_default().push(receipt);
        }
        for (url, receipts) in batches {
            for _ in 0..TRIES {
                if push(&client, &url, &receipts).await == Pushed::Done {
                    break;
                }
                sleep(PAUSE).await;
            }
        }
    }
}

#[derive(PartialEq)]
enum Pushed {
    Done,
    TryAgain,
}

async fn push(client: &Client, url: &Url, receipts: &[Value]) -> Pushed {
    let Ok(response) = client.post(url.clone()).json(receipts).send().await else {
        return Pushed::TryAgain;
    };
    let acknowledged = response.status() == reqwest::StatusCode::OK
        && response.json::<Value>().await.is_ok_and(|answer| answer["code"].is_number());
    if acknowledged { Pushed::Done } else { Pushed::TryAgain }
}
