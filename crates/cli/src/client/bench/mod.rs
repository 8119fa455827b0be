//! A load generator, for sizing a cluster of one's own.

mod load;
mod report;

use std::num::NonZeroU32;

use anyhow::{Context, ensure};
use hongyan_core::{Period, PhoneNumber};
use hongyan_proto::v1;

use super::Api;
use super::messages::{param, params_from};

#[derive(clap::Args)]
pub struct Bench {
    /// A template in the catalog
    template: String,
    /// The template's parameters
    #[arg(value_name = "NAME=VALUE", value_parser = param)]
    params: Vec<(String, String)>,
    /// How many messages to send, each to a number of its own
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    count: u32,
    /// Messages a second. Times then run from when each was due [default: as fast as it goes]
    #[arg(long)]
    rate: Option<NonZeroU32>,
    /// How many calls may await an answer
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u16).range(1..=4096))]
    concurrency: u16,
    /// Messages in a call. More than one uses BatchSendMessages
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    batch: u32,
    /// How many connections share the calls. Behind a load balancer, give several for each gateway
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    connections: u16,
    /// The numbers count up from this one [default: a random one under +86 139]
    #[arg(long, value_name = "NUMBER")]
    first_number: Option<PhoneNumber>,
    /// Do not wait to hear how the messages end
    #[arg(long)]
    accept_only: bool,
    /// Give up when no message has ended for this long
    #[arg(long, default_value = "1m", conflicts_with = "accept_only")]
    timeout: Period,
    /// Send even if a channel is not simulated. Strangers may get the messages, and you the bill
    #[arg(long)]
    allow_real_vendors: bool,
}

impl Bench {
    pub async fn run(self, api: &Api) -> anyhow::Result<()> {
        let first_number = match &self.first_number {
            Some(number) => number.e164().parse()?,
            None => 8_613_900_000_000 + fastrand::u64(..90_000_000),
        };
        let sample = v1::SendMessageRequest {
            template: self.template.clone(),
            params: params_from(self.params.clone())?,
            ..Default::default()
        };
        if !self.allow_real_vendors {
            refuse_real_vendors(api).await?;
        }
        let report = load::run(api, &self, sample, first_number).await?;
        report.show(api.json())?;
        report.verdict()
    }
}

/// It looks at every channel, since a route can turn on the number and a failure can pick another.
async fn refuse_real_vendors(api: &Api) -> anyhow::Result<()> {
    let request = api.as_admin(v1::ListChannelsRequest {});
    let request = request.context("cannot check that the vendors are simulated")?;
    let listed = api.routing().list_channels(request).await?.into_inner();
    ensure!(listed.workers > 0, "no worker is running to say that the vendors are simulated");
    let real =
        Vec::from_iter(listed.channels.iter().filter(|it| !it.simulated).map(|it| &*it.name));
    ensure!(
        real.is_empty(),
        "nothing was sent, because these channels may reach a real vendor: {}. Point their \
         accounts at the simulator, or give --allow-real-vendors",
        real.join(", ")
    );
    Ok(())
}
