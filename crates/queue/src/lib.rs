//! Kafka, with a topic for each category and one of events.
//!
//! A category's record only points at a message in PostgreSQL. A repeated one is harmless and the sweep makes
//! up for a lost one, so nothing here waits for an acknowledgement or commits an offset with care.

mod consumer;
mod events;
mod lag;
mod producer;
mod topics;

pub use consumer::consume;
pub use events::EventTopic;
use hongyan_runtime::{Settings, SettingsError};
pub use producer::Publisher;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;
use rdkafka::{ClientConfig, ClientContext};
use secrecy::ExposeSecret;
pub use topics::check_topics;

/// The operator's `kafka_options` come last, so that they can replace any of `defaults`.
fn client_config(
    settings: &Settings,
    defaults: &[(&str, &str)],
) -> Result<ClientConfig, SettingsError> {
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", Settings::required("kafka_brokers", &settings.kafka_brokers)?)
        .set("client.id", "hongyan")
        .set("allow.auto.create.topics", "false")
        .set("reconnect.backoff.max.ms", "1000")
        .set("socket.nagle.disable", "true")
        .set_log_level(RDKafkaLogLevel::Error);
    for (name, value) in defaults {
        config.set(*name, *value);
    }
    for (name, value) in &settings.kafka_options {
        config.set(name, value.expose_secret());
    }
    Ok(config)
}

fn bad_options(error: KafkaError) -> SettingsError {
    // The library's own message would repeat the value, which may be a password.
    let cause = match error {
        KafkaError::ClientConfig(_, cause, ..) | KafkaError::ClientCreation(cause) => cause,
        other => other.to_string(),
    };
    SettingsError::new("kafka_options", format!("cannot be used: {cause}"))
}

/// Keeps librdkafka from logging an outage several times a second.
#[derive(Default)]
struct Quiet {
    /// What last went wrong, to give as the cause when the watch finds Kafka down.
    last_error: std::sync::Mutex<String>,
}

impl ClientContext for Quiet {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, "{message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let summary =
            error.rdkafka_error_code() == Some(rdkafka::types::RDKafkaErrorCode::AllBrokersDown);
        if let (false, Ok(mut last)) = (summary, self.last_error.lock()) {
            reason.clone_into(&mut last);
        }
    }
}

impl rdkafka::consumer::ConsumerContext for Quiet {}

impl rdkafka::producer::ProducerContext for Quiet {
    type DeliveryOpaque = ();

    fn delivery(&self, _: &rdkafka::producer::DeliveryResult<'_>, (): ()) {}
}
