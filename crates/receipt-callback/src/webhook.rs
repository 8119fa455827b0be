use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, HeaderName};
use axum::http::request::Parts;
use axum::routing::get;
use hongyan_core::PushKind;
use hongyan_runtime::{
    Batcher, Callers, Dependency, Gathering, Health, Listener, Process, Secrets,
};
use hongyan_store::{Push, Store};
use hongyan_vendors::{Admitted, Hook, Login, Refused, protocol};
use secrecy::ExposeSecret;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

const LARGEST_PUSH: usize = 4 << 20;
const WAITING_PUSHES: usize = 1024;
const READ_TIMEOUT: Duration = Duration::from_secs(5);
/// How long this process has a push to itself before any other may apply it.
const HEAD_START: Duration = Duration::from_secs(2);

struct Webhooks {
    store: Store,
    secrets: Secrets,
    health: Health,
    /// Says of each push whether it was committed.
    inbox: Batcher<Push, bool>,
}

type Answer = Result<([(HeaderName, String); 1], String), StatusCode>;

pub(crate) async fn start(
    process: &mut Process,
    store: Store,
    fresh: mpsc::Sender<Push>,
) -> anyhow::Result<()> {
    let writer = store.clone();
    let inbox = Batcher::start(process, Gathering::promptly(WAITING_PUSHES), move |pushes| {
        commit(writer.clone(), fresh.clone(), pushes)
    });
    let webhooks =
        Webhooks { store, inbox, secrets: process.secrets.clone(), health: process.health.clone() };
    let routes = Router::new()
        .route("/v1/vendors/{account}/{secret}/{kind}", get(receive).post(receive))
        .with_state(Arc::new(webhooks));
    let listener = Listener::bind(&process.settings, Callers::Vendors).await?;
    let stopping = process.stopping.clone();
    let server =
        axum::serve(listener, routes).with_graceful_shutdown(stopping.clone().cancelled_owned());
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
    let stored = store
        .store_pushes(&pushes, HEAD_START)
        .await
        .inspect_err(|error| error.log("store receipts"));
    let results = vec![stored.is_ok(); pushes.len()];
    for push in pushes.into_iter().filter(|_| stored.is_ok()) {
        let _ = fresh.try_send(push);
    }
    results
}

async fn receive(
    State(webhooks): State<Arc<Webhooks>>,
    Path((account, secret, kind)): Path<(String, String, String)>,
    request: Request,
) -> Answer {
    let kind = PushKind::from_name(&kind).ok_or(StatusCode::NOT_FOUND)?;
    let login = webhooks.login(&account, &secret).await?;
    let (Parts { method, uri, headers, .. }, body) = request.into_parts();
    let body = timeout(READ_TIMEOUT, to_bytes(body, LARGEST_PUSH)).await;
    let body = body.or(Err(StatusCode::REQUEST_TIMEOUT))?.or(Err(StatusCode::PAYLOAD_TOO_LARGE))?;
    let (path, query) = (uri.path(), uri.query().unwrap_or_default());
    let hook = Hook { kind, method: &method, path, query, headers: &headers, body: &body };
    let Admitted { payload, acknowledgement } =
        protocol(login.account.vendor).admit(&login, &hook).map_err(|refused| match refused {
            Refused::Setup(error) => webhooks.unusable(&account, error),
            Refused::Forged => {
                tracing::warn!(account, "refused a push: {refused}");
                StatusCode::UNAUTHORIZED
            }
        })?;
    webhooks.dependency(&account).mark_up();

    if !payload.is_empty() {
        let received_at = webhooks.store.now();
        let push = Push { id: Uuid::now_v7(), account, kind, received_at, body: payload };
        if webhooks.inbox.submit_one(push).await != Ok(true) {
            // Only a 5xx makes the vendor push again.
            return Err(StatusCode::SERVICE_UNAVAILABLE);
        }
    }
    Ok(([(CONTENT_TYPE, acknowledgement.content_type)], acknowledgement.body))
}

impl Webhooks {
    /// A wrong secret looks like a wrong path.
    async fn login(&self, name: &str, secret: &str) -> Result<Login, StatusCode> {
        let mut snapshot = self.store.snapshot();
        if !snapshot.catalog.accounts.contains_key(name) {
            snapshot = self.store.refresh().await.or(Err(StatusCode::SERVICE_UNAVAILABLE))?;
        }
        let account = snapshot.catalog.accounts.get(name).ok_or(StatusCode::NOT_FOUND)?;
        let expected = account.webhook_secret.as_ref().ok_or(StatusCode::NOT_FOUND)?;
        let expected = self.secrets.read(expected).map_err(|error| self.unusable(name, error))?;
        // Keyed hashes are compared, so the time taken says nothing about the secret.
        let genuine = self.store.hash_key(secret) == self.store.hash_key(expected.expose_secret());
        genuine.then(|| Login::new(name, account, &self.secrets)).ok_or(StatusCode::NOT_FOUND)
    }

    fn dependency(&self, account: &str) -> Dependency {
        self.health.dependency(&format!("webhook:{account}"))
    }

    fn unusable(&self, account: &str, cause: impl Display) -> StatusCode {
        self.dependency(account).mark_down(cause);
        StatusCode::SERVICE_UNAVAILABLE
    }
}
