use std::io::ErrorKind::BrokenPipe;
use std::io::{self, Write};
use std::time::Duration;

use hongyan_core::redact::mask_numbers;
use hongyan_proto::v1::event::Kind;
use hongyan_proto::v1::event_service_client::EventServiceClient;
use hongyan_proto::{json, v1};
use prost_reflect::prost_types::Timestamp;
use tonic::Code;

use super::messages::state_of;
use super::output::{masked, time};
use super::{Api, LARGEST_ANSWER, when};

#[derive(clap::Args)]
pub struct Events {
    /// Begin at a time, or a length of time ago such as 2h [default: now]
    #[arg(long, value_name = "WHEN", value_parser = when::past)]
    since: Option<Timestamp>,
}

impl Events {
    pub async fn run(self, api: &Api) -> anyhow::Result<()> {
        let mut request = v1::WatchEventsRequest { cursor: String::new(), start_time: self.since };
        loop {
            let Err(error) = follow(api, &mut request).await else { continue };
            if error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == BrokenPipe) {
                return Ok(());
            }
            let code = error.downcast_ref::<tonic::Status>().map(tonic::Status::code);
            let is_passing =
                matches!(code, Some(Code::Unavailable | Code::Unknown | Code::Internal));
            if request.cursor.is_empty() || !is_passing {
                return Err(error);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

async fn follow(api: &Api, request: &mut v1::WatchEventsRequest) -> anyhow::Result<()> {
    let mut client =
        EventServiceClient::new(api.channel.clone()).max_decoding_message_size(LARGEST_ANSWER);
    let mut stream = client.watch_events(api.as_app(request.clone())?).await?.into_inner();
    while let Some(response) = stream.message().await? {
        for event in &response.events {
            let text = if api.json() { json::compact(event)? } else { line(event) };
            writeln!(io::stdout(), "{text}")?;
        }
        request.cursor = response.cursor;
    }
    Ok(())
}

fn line(event: &v1::Event) -> String {
    let what = match &event.kind {
        Some(Kind::Message(it)) => {
            format!("{} {} {} {}", it.id, masked(&it.to), it.template, state_of(it))
        }
        Some(Kind::Reply(it)) => {
            format!("{} {} replied {:?}", it.id, masked(&it.from), mask_numbers(&it.text))
        }
        None => event.id.clone(),
    };
    format!("{} {what}", time(event.create_time))
}
