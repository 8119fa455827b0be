//! Sends a notice and waits for its event.

use std::env;
use std::time::Duration;

use anyhow::{Context, bail};
use hongyan_proto::v1::event::Kind;
use hongyan_proto::v1::event_service_client::EventServiceClient;
use hongyan_proto::v1::message_service_client::MessageServiceClient;
use hongyan_proto::v1::{SendMessageRequest, WatchEventsRequest};
use tokio::time::{sleep, timeout};
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::Endpoint;
use tonic::{Code, Request};
use tonic_types::StatusExt;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let to = env::args().nth(1).context("give a mobile number")?;
    let key: AsciiMetadataValue = format!("Bearer {}", env::var("HONGYAN_API_KEY")?).parse()?;
    let with_key = move |mut request: Request<()>| {
        request.metadata_mut().insert("authorization", key.clone());
        Ok(request)
    };
    let address = format!("http://{}", env::var("HONGYAN_ADDR")?);
    let channel = Endpoint::new(address)?.timeout(Duration::from_secs(5)).connect_lazy();
    let mut messages = MessageServiceClient::with_interceptor(channel.clone(), with_key.clone());
    let mut events = EventServiceClient::with_interceptor(channel, with_key);

    // Take a cursor first, so that even the quickest delivery comes after it.
    let mut stream = events.watch_events(WatchEventsRequest::default()).await?.into_inner();
    let cursor = stream.message().await?.context("no cursor")?.cursor;
    drop(stream);

    // Every try has the same request id, so at most one message is sent.
    let request = SendMessageRequest {
        request_id: uuid::Uuid::new_v4().to_string(),
        to,
        template: "order_shipped".into(),
        params: [("order_id".into(), "A17".into())].into(),
        ..Default::default()
    };
    let mut tries = 0;
    let id = loop {
        tries += 1;
        match messages.send_message(request.clone()).await {
            Ok(answer) => break answer.into_inner().message.unwrap_or_default().id,
            Err(status) if status.code() == Code::ResourceExhausted => {
                let wait = status.get_details_retry_info().and_then(|it| it.retry_delay);
                bail!("try again in {} s", wait.unwrap_or_default().as_secs_f64().ceil());
            }
            Err(status) if is_passing(status.code()) && tries < 5 => {
                sleep(Duration::from_secs(tries)).await;
            }
            Err(status) => return Err(status.into()),
        }
    };

    let mut watch = WatchEventsRequest { cursor, start_time: None };
    let mut follow = async || -> tonic::Result<()> {
        let mut stream = events.watch_events(watch.clone()).await?.into_inner();
        while let Some(response) = stream.message().await? {
            for event in response.events {
                if let Some(Kind::Message(message)) = event.kind
                    && message.id == id
                {
                    println!("{id} {}", message.state().as_str_name());
                    return Ok(());
                }
            }
            watch.cursor = response.cursor;
        }
        Err(tonic::Status::unavailable("the stream ended"))
    };
    let until_it_ends = async {
        loop {
            match follow().await {
                Err(status) if is_passing(status.code()) => sleep(Duration::from_secs(1)).await,
                ended => break ended,
            }
        }
    };
    Ok(timeout(Duration::from_secs(60), until_it_ends).await??)
}

/// tonic reports its own timeout as cancelled, and a broken connection as unknown or internal.
fn is_passing(code: Code) -> bool {
    use Code::*;
    matches!(code, Unavailable | DeadlineExceeded | Cancelled | Unknown | Internal)
}
