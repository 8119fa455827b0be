use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, HeaderName};
use axum::routing::get;
use axum::serve::ListenerExt;
use hongyan_core::catalog::Vendor;
use hongyan_runtime::{Batcher, Health, Process, Secrets, listen};
use hongyan_store::{Push, Store};
use secrecy::ExposeSecret;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

const LARGEST_PUSH: usize = 4 << 20;
const WAITING_PUSHES: usize = 1024;
const READ_TIMEOUT: Duration = Duration::from_secs(5);

struct Webhooks {
    store: Store,
    secrets: Secrets,
    health: Health,
    /// Says of each push whether it was committed.
    inbox: Batcher<Push, bool>,
}

type Answer = Result<([(HeaderName, &'static str); 1], &'static str), StatusCode>;

pub(crate) async fn start(
    process: &mut Process,
    store: Store,
    fresh: mpsc::Sender<Push>,
) -> anyhow::Result<()> {
    let writer = store.clone();
    let inbox = Batcher::start(process, WAITING_PUSHES, WAITING_PUSHES, move |pushes| {
        commit(writer.clone(), fresh.clone(), pushes)
    });
    let webhooks =
        Webhooks { store, inbox, secrets: process.secrets.clone(), health: process.health.clone() };
    let routes = Router::new()
        .route("/v1/vendors/{account}/{secret}/receipts", get(probe).post(receive))
        .with_state(Arc::new(webhooks));
    let listener = listen("webhook_listen", process.settings.webhook_listen).await?;
    let stopping = process.stopping.clone();
    let server = axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes)
        .with_graceful_shutdown(stopping.clone().cancelled_owned());
    process.spawn("webhook calls", async move {
        // A stranger's half-sent request must not hold up an exit.
        let overdue = async {
            stopping.cancelled().await;
            sleep(READ_TIMEOUT).await;
        };
        tokio::select! {
            served = server => Ok(served?),
            () = overdue => Ok(()),
        }
    });
    Ok(())
}

async fn commit(store: Store, fresh: mpsc::Sender<Push>, pushes: Vec<Push>) -> Vec<bool> {
    let stored = store.store_pushes(&pushes).await.inspect_err(|error| error.log("store receipts"));
    let results = vec![stored.is_ok(); pushes.len()];
    for push in pushes.into_iter().filter(|_| stored.is_ok()) {
        let _ = fresh.try_send(push);
    }
    results
}

/// The vendor's console fetches the URL before it will save it.
async fn probe(
    State(webhooks): State<Arc<Webhooks>>,
    Path((account, secret)): Path<(String, String)>,
) -> Answer {
    acknowledge(webhooks.admit(&account, &secret).await?)
}

async fn receive(
    State(webhooks): State<Arc<Webhooks>>,
    Path((account, secret)): Path<(String, String)>,
    body: Body,
) -> Answer {
    let vendor = webhooks.admit(&account, &secret).await?;
    let body = timeout(READ_TIMEOUT, to_bytes(body, LARGEST_PUSH)).await;
    let body = body.or(Err(StatusCode::REQUEST_TIMEOUT))?.or(Err(StatusCode::PAYLOAD_TOO_LARGE))?;
    let push =
        Push { id: Uuid::now_v7(), account, received_at: webhooks.store.now(), body: body.into() };
    match webhooks.inbox.submit_one(push).await {
        Ok(true) => acknowledge(vendor),
        // Only a 5xx makes the vendor push again.
        _ => Err(StatusCode::SERVICE_UNAVAILABLE),
    }
}

fn acknowledge(vendor: Vendor) -> Answer {
    Ok(([(CONTENT_TYPE, "application/json")], hongyan_vendors::acknowledgement(vendor)))
}

impl Webhooks {
    /// A wrong secret looks like a wrong path.
    async fn admit(&self, name: &str, secret: &str) -> Result<Vendor, StatusCode> {
        let mut snapshot = self.store.snapshot();
        if !snapshot.catalog.accounts.contains_key(name) {
            snapshot = self.store.refresh().await.or(Err(StatusCode::SERVICE_UNAVAILABLE))?;
        }
        let account = snapshot.catalog.accounts.get(name).ok_or(StatusCode::NOT_FOUND)?;
        let readable = self.health.dependency(&format!("webhook:{name}"));
        let expected = self.secrets.read(&account.webhook_secret).map_err(|error| {
            readable.mark_down(error);
            StatusCode::SERVICE_UNAVAILABLE
        })?;
        readable.mark_up();
        // Keyed hashes are compared, so the time taken says nothing about the secret.
        let genuine = self.store.hash_key(secret) == self.store.hash_key(expected.expose_secret());
        genuine.then_some(account.vendor).ok_or(StatusCode::NOT_FOUND)
    }
}
