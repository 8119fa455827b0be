use std::process::ExitCode;

use hongyan_limiter::Limiter;
use hongyan_runtime::service_main;
use hongyan_store::Store;

fn main() -> ExitCode {
    service_main("hongyan-dispatcher-worker", "Sends messages through vendors", async |process| {
        let store = Store::start(process).await?;
        let limiter = Limiter::connect(process).await?;
        let feeds = hongyan_queue::consume(process).await?;
        hongyan_dispatcher_worker::start(process, store, limiter, feeds);
        Ok(())
    })
}
