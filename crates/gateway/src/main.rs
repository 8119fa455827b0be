use std::process::ExitCode;
use std::sync::Arc;

use hongyan_limiter::Limiter;
use hongyan_queue::Publisher;
use hongyan_runtime::service_main;
use hongyan_store::Store;

fn main() -> ExitCode {
    service_main("hongyan-gateway", "Accepts messages over gRPC", async |process| {
        hongyan_gateway::check_settings(&process.settings)?;
        let limiter = Limiter::connect(process).await?;
        let publisher = Publisher::start(process).await?;
        let store = Store::start(process).await?;
        hongyan_gateway::publish_events(process, store.clone())?;
        hongyan_gateway::start(process, store, limiter, Arc::new(publisher)).await
    })
}
