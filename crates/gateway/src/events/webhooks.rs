//! Posting events to apps, signed as the Standard Webhooks specification says. Each app has a task
//! of its own, so a slow endpoint delays no other.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::future::join_all;
use hongyan_core::catalog::Endpoint;
use hongyan_core::webhook::{Webhook, next_try};
use hongyan_proto::{json, v1};
use hongyan_runtime::telemetry::{self, Counter, KeyValue};
use hongyan_runtime::{Dependency, Process, Secrets};
use hongyan_store::Store;
use secrecy::ExposeSecret;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

const AT_ONCE: usize = 64;
const TIMEOUT: Duration = Duration::from_secs(10);
/// After a crash, what was being posted is posted again this much later.
const LEASE: Duration = Duration::from_secs(20);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const SHORTEST_SECRET: usize = 24;

pub(super) fn start(process: &mut Process, store: &Store, last_place: watch::Receiver<i64>) {
    let (store, secrets, health) = (store.clone(), process.secrets.clone(), process.health.clone());
    let posts = telemetry::counter("hongyan_webhook_posts", "Events posted to apps, by result");
    let dependency = |app: &str| format!("app_webhook:{app}");
    process.spawn_support(async move {
        let mut running = HashMap::<String, (Webhook, AbortOnDropHandle<()>)>::new();
        loop {
            let snapshot = store.snapshot();
            let wanted = |app: &str| snapshot.catalog.apps.get(app)?.webhook.as_ref();
            for (app, _) in running.extract_if(|app, (webhook, _)| wanted(app) != Some(webhook)) {
                health.forget(&dependency(&app));
            }
            for app in snapshot.catalog.apps.keys() {
                let Some(webhook) = wanted(app).filter(|_| !running.contains_key(app)) else {
                    continue;
                };
                let poster = Poster {
                    app: app.clone(),
                    webhook: webhook.clone(),
                    store: store.clone(),
                    secrets: secrets.clone(),
                    endpoint: health.dependency(&dependency(app)),
                    posts: posts.clone(),
                    client: None,
                };
                let task = AbortOnDropHandle::new(tokio::spawn(poster.run(last_place.clone())));
                running.insert(app.clone(), (webhook.clone(), task));
            }
            sleep(LOOK_EVERY / 2).await;
        }
    });
}

struct Poster {
    app: String,
    webhook: Webhook,
    store: Store,
    secrets: Secrets,
    endpoint: Dependency,
    posts: Counter,
    client: Option<(Url, reqwest::Client)>,
}

struct Target {
    url: Url,
    client: reqwest::Client,
    keys: Vec<hmac::Key>,
}

enum Round {
    Full,
    Short,
    Failed,
}

impl Poster {
    async fn run(mut self, mut last_place: watch::Receiver<i64>) {
        loop {
            let round = match self.target() {
                Ok(target) => {
                    self.round(&target).await.inspect_err(|it| it.log("post events")).ok()
                }
                Err(cause) => {
                    self.endpoint.mark_down(format!("{cause:#}"));
                    None
                }
            };
            match round {
                Some(Round::Full) => {}
                Some(Round::Short) => drop(timeout(LOOK_EVERY, last_place.changed()).await),
                // An endpoint that is down is not shown a whole backlog at once.
                Some(Round::Failed) | None => sleep(LOOK_EVERY).await,
            }
        }
    }

    /// Read afresh each time, since a file may have been replaced.
    fn target(&mut self) -> anyhow::Result<Target> {
        let url = match &self.webhook.url {
            Endpoint::Url(url) => url.clone(),
            Endpoint::Named(name) => Endpoint::parse_url(self.secrets.read(name)?.expose_secret())
                .map_err(|cause| anyhow!("{name}: {cause}"))?,
        };
        let secret = self.secrets.read(&self.webhook.secret)?;
        let keys = keys(secret.expose_secret()).with_context(|| self.webhook.secret.clone())?;
        let client = match self.client.take().filter(|(known, _)| *known == url) {
            Some((_, client)) => client,
            None => hongyan_vendors::http_client(&url, TIMEOUT)?,
        };
        self.client = Some((url.clone(), client.clone()));
        Ok(Target { url, client, keys })
    }

    async fn round(&self, target: &Target) -> hongyan_store::Result<Round> {
        let due = self.store.lease_deliveries(&self.app, AT_ONCE, LEASE).await?;
        if due.is_empty() {
            return Ok(Round::Short);
        }
        let (events, tries): (Vec<_>, Vec<_>) = due.into_iter().unzip();
        let full = super::in_full(&self.store, &events).await?;
        let post = async |event: &Option<v1::Event>| match event {
            Some(event) => self.post(target, event).await,
            None => Ok(()),
        };
        let results = join_all(full.iter().map(post)).await;

        let (now, mut next) = (self.store.now(), Vec::new());
        for ((event, tries), result) in events.iter().zip(tries).zip(&results) {
            let again = next_try(tries, event.created_at, now, event.place);
            let (said, again) = match (result, again) {
                (Ok(()), _) => ("taken", None),
                (Err(_), Some(_)) => ("failed", again),
                (Err(cause), None) => {
                    tracing::warn!(app = self.app, %cause, "gave up posting an event");
                    ("abandoned", None)
                }
            };
            let labels = [KeyValue::new("app", self.app.clone()), KeyValue::new("result", said)];
            self.posts.add(1, &labels);
            next.push((event.place, again));
        }
        self.store.settle_deliveries(&next).await?;
        match results.first() {
            Some(Err(cause)) if results.iter().all(Result::is_err) => {
                self.endpoint.mark_down(format!("{cause:#}"));
                Ok(Round::Failed)
            }
            _ => {
                self.endpoint.mark_up();
                Ok(if events.len() == AT_ONCE { Round::Full } else { Round::Short })
            }
        }
    }

    async fn post(&self, target: &Target, event: &v1::Event) -> anyhow::Result<()> {
        let (body, time) = (json::compact(event)?, self.store.now().millis() / 1000);
        let signed = format!("{}.{time}.{body}", event.id);
        let sign =
            |key| format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(key, signed.as_bytes())));
        let request = (target.client.post(target.url.clone()))
            .header("content-type", "application/json")
            .header("webhook-id", &event.id)
            .header("webhook-timestamp", time)
            .header("webhook-signature", Vec::from_iter(target.keys.iter().map(sign)).join(" "));
        // The URL may hold a secret of the app's.
        let status = request.body(body).send().await.map_err(|it| it.without_url())?.status();
        ensure!(status.is_success(), "it answered {status}");
        Ok(())
    }
}

/// Several, with spaces between, let an app change its secret with no gap.
fn keys(secrets: &str) -> anyhow::Result<Vec<hmac::Key>> {
    let key = |secret: &str| {
        let bytes = BASE64_STANDARD.decode(secret.trim_start_matches("whsec_")).ok();
        let bytes = bytes.filter(|it| it.len() >= SHORTEST_SECRET);
        let advice = "is not a secret such as `echo whsec_$(openssl rand -base64 32)` gives";
        Ok(hmac::Key::new(hmac::HMAC_SHA256, &bytes.context(advice)?))
    };
    secrets.split_whitespace().map(key).collect()
}
