use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use hongyan_limiter::Limiter;
use hongyan_queue::Publisher;
use hongyan_runtime::{Settings, service_main};
use hongyan_store::Store;

fn main() -> ExitCode {
    // `hongyan doctor` asks this, since the command itself is built without Kafka's client.
    if std::env::args_os().nth(1).is_some_and(|it| it == "--check-kafka") {
        let file = std::env::var_os("HONGYAN_CONFIG").map(PathBuf::from);
        let settings = Settings::load(file.as_deref()).map_err(Into::into);
        let checked = settings.and_then(|it| hongyan_queue::check_topics(&it));
        let checked = checked.inspect_err(|cause| eprintln!("{cause:#}"));
        return if checked.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    service_main("hongyan-gateway", "Accepts messages over gRPC", async |process| {
        hongyan_gateway::check_settings(&process.settings)?;
        let limiter = Limiter::connect(process).await?;
        let publisher = Publisher::start(process).await?;
        let store = Store::start(process).await?;
        hongyan_gateway::publish_events(process, store.clone())?;
        hongyan_gateway::start(process, store, limiter, Arc::new(publisher), None).await
    })
}
