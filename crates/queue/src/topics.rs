//! Makes the topics, and watches whether Kafka is there.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use hongyan_core::Category;
use hongyan_runtime::{Dependency, Process, Settings};
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::producer::{Producer, ThreadedProducer};
use rdkafka::types::RDKafkaErrorCode;

use crate::{Quiet, bad_options, client_config};

const PATIENCE: Duration = Duration::from_secs(2);
const CHECK_EVERY: Duration = Duration::from_secs(1);
/// The sweep has long since taken any message whose record is older.
const RETENTION_MS: &str = "86400000";
const EVENT_RETENTION_MS: &str = "604800000";

pub(crate) fn names(settings: &Settings) -> [String; 3] {
    Category::ALL.map(|category| format!("{}.{}", settings.kafka_topic_prefix, category.as_str()))
}

pub(crate) fn of_events(settings: &Settings) -> String {
    format!("{}.events", settings.kafka_topic_prefix)
}

/// Fails unless Kafka answers and has every topic. It makes none.
pub fn check_topics(settings: &Settings) -> anyhow::Result<()> {
    let observer = client_config(settings, &[])?.create_with_context(Quiet::default());
    let names = [&names(settings)[..], &[of_events(settings)]].concat();
    let missing = missing_topics(&observer.map_err(bad_options)?, names)?;
    anyhow::ensure!(missing.is_empty(), "these topics are missing: {}", missing.join(", "));
    Ok(())
}

struct Watch {
    /// A producer, because it is polled for errors and the admin client is not.
    observer: Arc<ThreadedProducer<Quiet>>,
    settings: Settings,
}

/// Gives a dependency that is up while all the topics can be reached.
pub(crate) async fn watch(process: &mut Process) -> anyhow::Result<Dependency> {
    let settings = process.settings.clone();
    let observer = client_config(&settings, &[])?.create_with_context(Quiet::default());
    let watch = Watch { observer: Arc::new(observer.map_err(bad_options)?), settings };
    let kafka = process.health.dependency("kafka");
    watch.report_to(&kafka).await;
    let reported = kafka.clone();
    process.spawn_support(async move {
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            watch.report_to(&reported).await;
        }
    });
    Ok(kafka)
}

impl Watch {
    async fn report_to(&self, kafka: &Dependency) {
        match self.ensure_topics().await {
            Ok(()) => kafka.mark_up(),
            Err(error) => kafka.mark_down(format!("{error:#}")),
        }
    }

    async fn ensure_topics(&self) -> anyhow::Result<()> {
        let observer = self.observer.clone();
        let missing = {
            let names = [&names(&self.settings)[..], &[of_events(&self.settings)]].concat();
            tokio::task::spawn_blocking(move || missing_topics(&observer, names)).await??
        };
        if missing.is_empty() {
            return Ok(());
        }
        let admin: AdminClient<Quiet> =
            client_config(&self.settings, &[])?.create_with_context(Quiet::default())?;
        let partitions = self.settings.kafka_partitions.get().into();
        let brokers_default = || TopicReplication::Fixed(-1);
        let topics = missing.iter().map(|name| {
            let is_events = *name == of_events(&self.settings);
            let retention = if is_events { EVENT_RETENTION_MS } else { RETENTION_MS };
            NewTopic::new(name, partitions, brokers_default()).set("retention.ms", retention)
        });
        let wait = Some(PATIENCE * 5);
        let options = AdminOptions::new().request_timeout(wait).operation_timeout(wait);
        for created in admin.create_topics(&topics.collect::<Vec<_>>(), &options).await? {
            match created {
                Ok(_) | Err((_, RDKafkaErrorCode::TopicAlreadyExists)) => {}
                Err((topic, code)) => bail!("cannot create the topic {topic}: {code}"),
            }
        }
        Ok(())
    }
}

fn missing_topics(
    observer: &ThreadedProducer<Quiet>,
    names: Vec<String>,
) -> anyhow::Result<Vec<String>> {
    let mut missing = Vec::new();
    for name in names {
        let metadata =
            observer.client().fetch_metadata(Some(&name), PATIENCE).with_context(|| {
                observer.context().last_error.lock().map(|last| last.clone()).unwrap_or_default()
            })?;
        if metadata.topics().iter().all(|topic| topic.partitions().is_empty()) {
            missing.push(name);
        }
    }
    Ok(missing)
}
